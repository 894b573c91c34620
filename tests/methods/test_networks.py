"""The shared loop, through each network. The objectives have their own file."""

import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from joblib import parallel_config
from sklearn.base import clone
from torch.utils._python_dispatch import TorchDispatchMode

import zsl
from zsl.core.fast_paths import group
from zsl.core.labelled import LabelledFeatures
from zsl.core.training import prepare
from zsl.methods.networks import cuda, loop
from zsl.methods.networks.adam import Adam
from zsl.methods.networks.hardware import Hardware
from zsl.methods.networks.network import shuffled_rows

SMALL = {
    "sadle": {"latent_size": 24, "batch_size": 16, "max_steps": 30, "learning_rate": 3e-3},
    "dem": {"max_steps": 30, "learning_rate": 3e-3},
    "classnorm": {"batch_size": 64, "epochs": 4, "hidden_size": 48, "learning_rate": 3e-3},
}
VARIATIONS = {
    "sadle": [{"alpha1": 0.0}, {"alpha3": 0.5, "beta": 0.1}, {"alpha4": 0.0}, {"latent_size": 9}],
    "dem": [{"penalty": 0.1}],
    "classnorm": [{"scale": 5.0}, {"penalty": 0.1}],
}
each_network = pytest.mark.parametrize("name", SMALL)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def small(name, **settings):
    shared = {"hidden_size": 16, "precision": "float32", "device": "cpu"}
    return zsl.make_model(name, **shared | SMALL[name] | settings)


def sweep(name, **shared):
    changes = [{}, {"random_state": 1}, {"learning_rate": 1e-3}, *VARIATIONS[name]]
    return [small(name, **shared | change) for change in changes]


def fit_together(models, training, **options):
    train = prepare(models[0], LabelledFeatures.of(*training))
    checkpoints = models[0].fast_paths.checkpoints
    return list(checkpoints.learn(train, group(models, {checkpoints.setting}), **options))


def assert_same(first, second, tolerance=0.0):
    for name, array in first.weights_.items():
        np.testing.assert_allclose(array, second.weights_[name], tolerance, tolerance, err_msg=name)


def assert_same_losses(first, second):
    np.testing.assert_allclose(first.loss_curve_, second.loss_curve_, rtol=2e-3)


@each_network
def test_a_seed_fixes_the_run_and_leaves_global_state_alone(name, training):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, again = small(name).fit(*training), small(name).fit(*training)
    assert_same(first, again)
    other = small(name, random_state=1).fit(*training)
    assert not np.allclose(first.weights_["output"], other.weights_["output"])
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])  # noqa: NPY002


@pytest.mark.parametrize(
    ("name", "stops"), [("sadle", (7, 100, 130)), ("dem", (1, 101)), ("classnorm", (3, 27))]
)
def test_a_checkpoint_equals_a_fresh_fit(name, stops, training):
    models = [small(name, **{small(name).fast_paths.checkpoints.setting: stop}) for stop in stops]
    assert fit_together(models, training) == models
    for model in models:
        assert_same(model, clone(model).fit(*training))


@each_network
def test_stacked_models_train_as_they_do_alone(name, training):
    models = sweep(name)
    assert len(fit_together(models, training, stack_size=4)) == len(models)
    for model in models:
        assert_same_losses(model, clone(model).fit(*training))


def test_the_loop_is_adam_with_the_penalty_in_the_loss():
    rng = np.random.default_rng(0)
    start, targets = rng.normal(size=(2, 3)).astype("f4"), torch.tensor(rng.normal(size=(9, 3)))
    rows = rng.integers(9, size=(2 * loop.BLOCK, 4))

    def loss(weights, batch):
        return (weights["w"].sum(1, keepdim=True) - targets[batch]).square().mean((1, 2))

    hardware, batches = Hardware("cpu", "float32"), iter(np.split(rows, 2))
    adam = Adam(hardware, [{"w": start}], [(0.01, 0.3)])
    steps = loop.take_steps(hardware, loss, adam, [batches])
    weight = torch.tensor(start, requires_grad=True)
    mean, square = 0, 0
    for step, batch in enumerate(rows[:150], 1):
        factor = 1.0 if step <= 120 else 0.1
        value = loss({"w": weight[None]}, batch[None])
        adam.scale_rates(factor)
        assert next(steps).item() == pytest.approx(value.item(), rel=1e-4)
        (gradient,) = torch.autograd.grad(value + 0.15 * weight.square().sum(), weight)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        move = mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)).sqrt() + 1e-8)
        weight.data -= 0.01 * factor * move
    np.testing.assert_allclose(adam.weights["w"][0], weight.detach(), atol=1e-5)


@each_network
def test_each_network_learns_in_either_precision(name, toy):
    length = {"epochs": 15} if name == "classnorm" else {"max_steps": 200}
    for precision in ("float32", "bfloat16"):
        result = zsl.evaluate(small(name, precision=precision, **length), toy)
        assert result.zsl > 70
        assert result.model.precision_ == precision


@pytest.mark.parametrize(("name", "rate"), [("sadle", 30.0), ("dem", 1e3), ("classnorm", 1e30)])
def test_divergence_is_an_error_and_spares_the_rest_of_a_stack(name, rate, training):
    with pytest.raises(FloatingPointError, match="diverged"):
        small(name, learning_rate=rate).fit(*training)
    sound = small(name)
    assert fit_together([small(name, learning_rate=rate), sound], training, stack_size=2) == [sound]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "gpu"}, "device must be"),
        ({"device": "cuda:99"}, "no such GPU"),
        ({"latent_size": 10**6}, "latent_size must be"),
        (dict.fromkeys(["alpha1", "alpha2", "alpha3", "alpha4"], 0), "nothing to learn"),
    ],
)
def test_bad_settings_are_named(settings, message, training):
    with pytest.raises(ValueError, match=message):
        small("sadle", **settings).fit(*training)


@pytest.mark.parametrize("count", [3, 7, 20])
def test_batches_pass_over_every_row_in_turn(count):
    stream = shuffled_rows(7, np.random.default_rng(0), count)
    passes = np.concatenate([next(stream) for _ in range(7)]).reshape(count, 7)
    assert (np.sort(passes) == np.arange(7)).all()
    assert len(np.unique(passes, axis=0)) > 1


def test_saved_networks_predict_without_torch(training, tmp_path):
    for name in SMALL:
        zsl.save(small(name).fit(*training), tmp_path / name)
    script = (
        "import sys, numpy as np, zsl\n"
        "for path in sys.argv[1:]: zsl.load(path).predict(np.ones((1, 20)), np.eye(8))\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)


class Recording(TorchDispatchMode):
    """What a CUDA graph keeps of a step: its kernels, on fixed memory, and none of its Python."""

    def __init__(self):
        super().__init__()
        self.calls, self.n_replays = [], 0

    @classmethod
    def _should_skip_dynamo(cls):  # spares a slow import
        return False

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        # These wait for the device or copy from the host, which a capture forbids.
        assert not any(word in str(kernel) for word in ("_local_scalar", "nonzero", "lift_fresh"))
        result = kernel(*args, **kwargs or {})
        if not kernel.is_view:
            self.calls.append((kernel, args, kwargs or {}, result))
        return result

    @torch.no_grad()
    def replay(self):
        self.n_replays += 1
        # A real capture runs nothing. This one ran the step, which stands for the first replay.
        for kernel, args, kwargs, memory in self.calls if self.n_replays > 1 else []:
            result = kernel(*args, **kwargs)
            if not kernel._schema.is_mutable:
                memory.data.copy_(result)


def imitate_a_gpu(monkeypatch):
    """Run the GPU's path on the CPU, with a `Recording` for each graph. Return those recordings."""
    graphs, set_up = [], Hardware.__init__

    def as_gpu(hardware, *settings):
        set_up(hardware, *settings)
        hardware.is_gpu = True

    def capture(graph, **options):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(Hardware, "__init__", as_gpu)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Recording)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    for name in ("Stream", "stream", "device", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, nullcontext)
    return graphs


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@each_network
def test_replaying_one_recorded_step_equals_running_each(name, precision, training, monkeypatch):
    length = {"epochs": 27} if name == "classnorm" else {"max_steps": loop.BLOCK + 10}
    eager, replayed = (sweep(name, precision=precision, **length)[:3] for _ in range(2))
    fit_together(eager, training, stack_size=3)
    graphs = imitate_a_gpu(monkeypatch)
    fit_together(replayed, training)
    assert [graph.n_replays for graph in graphs] == [len(eager[0].loss_curve_) - cuda.WARM_UP_STEPS]
    for pair in zip(eager, replayed, strict=True):
        assert_same(*pair)


@needs_gpu
@each_network
def test_a_captured_stack_follows_the_cpu(name, training):
    length = {"epochs": 27} if name == "classnorm" else {"max_steps": loop.BLOCK + 10}
    models = sweep(name, device="cuda", **length)
    assert len(fit_together(models, training)) == len(models)
    for model in models:
        expected = clone(model).set_params(device="cpu").fit(*training).loss_curve_
        np.testing.assert_allclose(model.loss_curve_[:20], expected[:20], rtol=2e-3)
        np.testing.assert_allclose(model.loss_curve_, expected, rtol=0.05, atol=0.01)


@needs_gpu
def test_auto_takes_the_gpu_and_reproduces_a_run(toy):
    assert Hardware().is_gpu
    model = small("sadle", device="auto", precision="auto", max_steps=200)
    first, again = zsl.evaluate(model, toy), zsl.evaluate(model, toy)
    assert_same(first.model, again.model)
    assert first.zsl > 70


@needs_gpu
def test_threads_can_tune_on_one_gpu(training):
    model = small("sadle", device="cuda")
    with parallel_config("threading", n_jobs=4):
        together = zsl.tune(model, *training).trials
    assert together.equals(zsl.tune(model, *training).trials)
