"""SADLE against a plain loop that starts from the same weights and sees the same batches."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import torch
from sklearn.base import clone
from torch.nn.functional import cross_entropy

from book.experiments.bench.timing import Timing, best_of, case_name
from zsl.core.labelled import LabelledFeatures
from zsl.core.metrics import per_class_accuracy
from zsl.core.scoring import similarity
from zsl.core.training import Training, prepare
from zsl.methods.networks.hardware import Hardware
from zsl.methods.sadle import SADLE
from zsl.protocol.dataset import Dataset

STRIDE = 100  # steps between looks at the validation accuracy


def plain_sadle(model: SADLE, train: Training) -> Iterator[tuple[dict, list]]:
    """Train in eager float32, with default Adam and the penalty in the loss.

    Yield the weights and the losses so far, every `STRIDE` steps.
    """
    put = partial(torch.tensor, device=model.device)
    X, y, Z = put(train.X), put(train.y), put(train.prototypes.astype(np.float32))
    counts = torch.bincount(y)[:, None].float()
    w = {name: put(array, requires_grad=True) for name, array in model.start(train).items()}
    optimiser, losses = torch.optim.Adam(w.values(), model.learning_rate), []

    def class_sums(labels: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return values.new_zeros(len(counts), values.shape[1]).index_add(0, labels, values)

    means = class_sums(y, (X @ w["encoder"].detach()).relu()) / counts
    for _, block in zip(
        range(0, model.max_steps, STRIDE), model.stream(train, STRIDE), strict=False
    ):
        for rows, mates in put(block):
            labels, h = y[rows], (X[rows] @ w["encoder"]).relu()
            phi = (
                (Z @ w["hidden0"] + w["hidden0_bias"]).relu() @ w["output"] + w["output_bias"]
            ).relu()
            sums = class_sums(labels, h)
            estimate = sums * (len(X) / len(rows) / counts)
            mu = means + (estimate - estimate.detach())
            loss = (
                model.alpha1 * (h @ w["encoder"].T - X[mates]).square().sum(1).mean()
                + model.alpha2 * (h - phi[labels]).square().sum(1).mean()
                + model.alpha3 * (mu - phi).square().sum(1).mean()
                + model.alpha4 * cross_entropy(h @ w["classifier"] + w["classifier_bias"], labels)
            )
            optimiser.zero_grad()
            (loss + model.beta / 2 * sum(weight.square().sum() for weight in w.values())).backward()
            optimiser.step()
            present = class_sums(labels, torch.ones_like(h[:, :1]))
            means += (sums.detach() - present * means) / present.maximum(counts.clamp(max=10))
            losses.append(loss.detach())
        yield w, losses


def plain_losses(model: SADLE, train: Training) -> np.ndarray:
    *_, (_, losses) = plain_sadle(model, train)
    return torch.stack(losses).cpu().numpy()


def prepared(model: SADLE, data: Dataset) -> Training:
    """Preprocess, and take a few steps each way, so that no timing pays for first use."""
    train = prepare(model, LabelledFeatures.of(data.X, data.y, data.prototypes, data.trainval))
    brief = clone(model).set_params(latent_size=8, hidden_size=8, max_steps=STRIDE)
    plain_losses(brief, train)
    brief.learn(train)
    return train


def agreement(model: SADLE, expected: np.ndarray) -> str:
    gap = np.abs(model.loss_curve_ - expected).sum() / expected.sum()
    assert gap < 0.02, f"the losses differ by {gap:.1%}"
    return f"{model.precision_} losses agree to {gap:.0e}"


def job_name(job: str, model: SADLE) -> str:
    """Keep timings on a GPU, and in float32, apart from those in bfloat16 on a CPU."""
    hardware = Hardware(model.device, model.precision)
    if hardware.is_gpu:
        return f"{job}, GPU"
    return f"{job}, float32" if hardware.precision == "float32" else job


def same_steps(model: SADLE, data: Dataset) -> Iterator[Timing]:
    """On a CPU with bfloat16 products, also show what one without them would get."""
    train = prepared(model, data)
    baseline, expected = best_of(partial(plain_losses, model, train), 2)
    variants = clone(model).set_params(precision="float32"), model
    jobs = {job_name("SADLE fit", variant): variant for variant in variants}
    for job, ours in jobs.items():
        seconds, _ = best_of(partial(ours.learn, train), 2)
        case = case_name(data, f"{model.max_steps} steps")
        yield Timing(job, case, baseline, seconds, agreement(ours, expected))


def sweep(model: SADLE, data: Dataset, n_seeds: int = 8) -> Timing:
    """The baseline runs one setting, and its time is multiplied by their number."""
    train = prepared(model, data)
    models = [
        clone(model).set_params(beta=model.beta / 10**power, random_state=seed)
        for power in range(4)
        for seed in range(n_seeds)
    ]
    baseline, expected = best_of(partial(plain_losses, models[-1], train), 1)
    seconds, fitted = best_of(lambda: list(model.fast_paths.learn_all(train, models)), 1)
    assert len(fitted) == len(models), "a setting diverged"
    case = case_name(data, f"{len(models)} settings")
    check = f"{agreement(models[-1], expected)}; one baseline run, times {len(models)}"
    return Timing("SADLE sweep, GPU", case, len(models) * baseline, seconds, check)


def scorer(model: SADLE, train: Training, data: Dataset) -> Callable[[dict[str, Any]], float]:
    """Return a function from weights to their accuracy on the unseen classes of ``data``."""
    X, scored = np.concatenate(list(train.blocks(data.test_unseen))), clone(model)
    assert train.prototype_map is not None
    candidates = train.prototype_map(data.prototypes.to_numpy()[data.unseen_classes])

    def accuracy(weights: dict[str, Any]) -> float:
        scored.keep(train, weights)
        scores = similarity(scored.map_images(X), scored.map_classes(candidates), model.metric)
        return per_class_accuracy(data.y[data.test_unseen], data.unseen_classes[scores.argmax(1)])

    return accuracy


def time_to_accuracy(model: SADLE, data: Dataset) -> Timing:
    """Train until within one point of the baseline's best validation accuracy."""
    train = prepared(model, data)
    accuracy, times, accuracies = scorer(model, train, data), [], []
    start = perf_counter()
    for weights, _ in plain_sadle(model, train):
        times.append(perf_counter() - start)
        accuracies.append(accuracy({name: w.detach().numpy() for name, w in weights.items()}))
        start = perf_counter()
    target = max(accuracies) - 1
    needed = 1 + int(np.argmax(np.array(accuracies) >= target))

    stops = range(STRIDE, 2 * model.max_steps, STRIDE)
    path = model.fast_paths.learn_all(
        train, [clone(model).set_params(max_steps=stop) for stop in stops]
    )
    ours = next((fitted for fitted in path if accuracy(fitted.weights_) >= target), None)
    assert ours is not None, f"no checkpoint reached {target:.1f}"
    seconds, _ = best_of(partial(ours.learn, train), 1)
    check = f"{target:.1f}% after {needed * STRIDE} steps; ours after {ours.max_steps}"
    job = job_name("SADLE to an accuracy", model)
    return Timing(job, case_name(data, "validation"), sum(times[:needed]), seconds, check)


def precisions(model: SADLE, data: Dataset, n_seeds: int = 3) -> Timing:
    """The baseline is our own loop in float32."""
    train = prepared(model, data)
    accuracy, (seconds, accuracies) = scorer(model, train, data), np.empty((2, 2, n_seeds))
    for row, seed in np.ndindex(2, n_seeds):
        ours = clone(model).set_params(precision=("float32", "bfloat16")[row], random_state=seed)
        seconds[row, seed], _ = best_of(partial(ours.learn, train), 1)
        accuracies[row, seed] = accuracy(ours.weights_)
    means, spreads = accuracies.mean(axis=1), accuracies.std(axis=1, ddof=1)
    check = "{:.1f} ± {:.1f}% in float32, {:.1f} ± {:.1f}% in bfloat16".format(
        *np.c_[means, spreads].flat
    )
    assert means[1] > means[0] - max(2 * spreads.max(), 0.5), check
    case = case_name(data, f"validation, {n_seeds} seeds")
    return Timing("SADLE in bfloat16", case, seconds[0].min(), seconds[1].min(), check)


def jobs(sets: list[Dataset]) -> Iterator[Timing]:
    """Time the first set, and the widest, on the CPU."""
    first, widest = sets[0], max(sets, key=lambda data: data.X.shape[1])
    for data in dict.fromkeys([first, widest]):
        yield from same_steps(SADLE(device="cpu", max_steps=300), data)
    yield time_to_accuracy(SADLE(device="cpu"), first.validation())
    if Hardware("cpu").precision == "bfloat16":
        yield precisions(SADLE(device="cpu", max_steps=750), first.validation())


def gpu_jobs(sets: list[Dataset]) -> Iterator[Timing]:
    """Time one fit and a sweep on the first set, if there is a GPU."""
    if Hardware().is_gpu:
        model = SADLE(device="cuda", max_steps=3000)
        for timing in (*same_steps(model, sets[0]), sweep(model, sets[0])):
            yield timing._replace(case=f"{timing.case}, {torch.cuda.get_device_name()}")
