"""Class names as evidence, with a made-up vision-language encoder."""

import zlib
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl
from book.experiments.measures import calibration_error
from zsl.app.encoders import pretrained
from zsl.app.files.features import Features
from zsl.app.names.embedding import clean_name, is_code
from zsl.app.names.fusion import Weights, fuse, names_fit
from zsl.cli import main
from zsl.core.labelled import LabelledFeatures
from zsl.core.linalg import unit_rows
from zsl.methods.default.kernelmeans import KernelMeans

ENCODER = "plain[10]@aa + dual[48+text]@bb"
TEXTS = [f"{size} {bird}" for size in ("great", "little", "red") for bird in "abcdefghijkl"]
NAMES = [f"{n:03}.{text.replace(' ', '_')}" for n, text in enumerate(TEXTS)]
N_SEEN = 24


def vectors(texts):
    draws = [np.random.default_rng(zlib.crc32(text.encode())).normal(size=48) for text in texts]
    return unit_rows(np.array(draws))


@pytest.fixture(autouse=True)
def embedded(monkeypatch):
    """Stand in for the text network, and list what it is asked for."""
    asked = []

    class TextSide:
        def encode_text(self, texts):
            asked.extend(texts)
            return vectors(texts)

    monkeypatch.setattr(pretrained, "load_encoder", lambda part: TextSide())
    return asked


@pytest.fixture
def data():
    """Return 24 seen and 12 new classes, of which attributes and names each tell a part."""
    rng = np.random.default_rng(0)
    attributes, y = rng.random((36, 5)), np.repeat(np.arange(36), 20)
    plain = (attributes @ rng.normal(size=(5, 10)))[y] + 0.5 * rng.normal(size=(len(y), 10))
    dual = vectors(TEXTS)[y] + 0.36 * rng.normal(size=(len(y), 48))
    table, seen = pd.DataFrame(attributes, NAMES, list("vwxyz")), y < N_SEEN
    held_back = seen & (np.arange(len(y)) % 5 == 0)
    X = np.hstack([plain, dual])
    return zsl.Dataset(X, y, table, seen & ~held_back, ~seen, held_back, encoder=ENCODER)


def fitted(data, table, model=None, n_seen=N_SEEN):
    rows = data.trainval[data.y[data.trainval] < n_seen]
    known = Features(Path("known"), data.X[rows], encoder=ENCODER)
    training = replace(LabelledFeatures.of(known, data.y[rows], table), keeps_order=True)
    return (model or zsl.make_model()).fit(training)


def accuracy(model, data, candidates):
    scores = model.decision_function(data.X[data.test_unseen], candidates)
    return 100 * np.mean(scores.argmax(axis=1) == data.y[data.test_unseen] - N_SEEN)


def encoder_alone(data):
    best = (data.X[data.test_unseen, 10:] @ vectors(TEXTS[N_SEEN:]).T).argmax(axis=1)
    return 100 * np.mean(best == data.y[data.test_unseen] - N_SEEN)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("012.Yellow_headed_Blackbird", "Yellow headed Blackbird"),
        ("n02085620-Chihuahua", "Chihuahua"),
        ("07 snow  leopard", "snow leopard"),
        ("killer+whale", "killer whale"),
        ("SnowLeopard", "Snow Leopard"),
        *((name, name) for name in ("3-toed sloth", "1.5 litre jug", "iPhone", "C++", "17")),
    ],
)
def test_names_are_cleaned(written, text):
    assert clean_name(written) == text


def test_codes_are_told_from_names():
    assert all(map(is_code, ["sp. 17", "17", "C04", "class 3", "Species A", "new sp. 2b"]))
    assert not any(map(is_code, ["ox", "猫", "spy", "newt", "Boeing 737", "Carex sp. 2", "tick"]))


def test_the_shuffle_test_uses_the_exact_variance():
    noise = np.random.default_rng(0).normal(size=(6, 6))
    for signal in np.linspace(0, 4, 17):
        cosines = noise + signal * np.eye(6)
        traces = [cosines[range(6), order].sum() for order in permutations(range(6))]
        assert names_fit(cosines) == ((traces[0] - np.mean(traces)) / np.std(traces) > 2.5)


def test_new_classes_rank_alike_whether_or_not_seen_ones_are_listed():
    (scores, cosines), seen = np.random.default_rng(0).normal(size=(2, 50, 9)), np.arange(9) < 4
    weights, none = Weights(0.5, 0.2, 2), np.zeros(5, bool)
    among_all = fuse(scores, cosines, weights, seen)
    assert np.allclose(among_all[:, 4:], fuse(scores[:, 4:], cosines[:, 4:], weights, none))
    assert np.allclose(among_all[:, 4:].max(axis=1), (scores + 0.5 * cosines)[:, 4:].max(axis=1))


def test_names_help_every_method(data, each_method):
    new = data.prototypes[N_SEEN:]
    model = fitted(data, data.prototypes, each_method)
    with_names = accuracy(model, data, new)
    best = model.decision_function(data.X[data.test_unseen], new).argmax(axis=1)
    assert (model.predict(data.X[data.test_unseen], new) == new.index[best]).all()
    without = fitted(data, data.prototypes, model.set_params(use_names=False))
    assert with_names > max(accuracy(without, data, new) + 5, encoder_alone(data) - 2)


@pytest.mark.parametrize("n_seen", [2, 10, N_SEEN])
def test_a_list_of_names_is_enough(data, n_seen):
    model = fitted(data, NAMES, n_seen=n_seen)
    assert accuracy(model, data, NAMES[N_SEEN:]) > encoder_alone(data) - 2


@pytest.mark.parametrize("pattern", ["sp. {}", "mystery bird {}"])
def test_meaningless_names_change_nothing(data, pattern, embedded):
    table = data.prototypes.set_axis([pattern.format(n) for n in range(36)])
    named, plain = (fitted(data, table, KernelMeans(use_names=use)) for use in (True, False))
    assert np.array_equal(named.decision_function(data.X), plain.decision_function(data.X))
    assert bool(embedded) != is_code(table.index[0])


def test_new_classes_with_codes_lose_nothing_beside_named_ones(data):
    table = data.prototypes.rename({name: f"sp. {n}" for n, name in enumerate(NAMES[30:])})
    X, y = data.X[data.y >= 30], data.y[data.y >= 30] - N_SEEN
    named, plain = (
        fitted(data, table, KernelMeans(use_names=use)).decision_function(X, table[N_SEEN:])
        for use in (True, False)
    )
    right = plain.argmax(axis=1) == y
    assert right.any()
    assert (named.argmax(axis=1) == y)[right].all()


def test_meaningless_names_alone_get_a_warning(data):
    with pytest.warns(UserWarning, match="no better than"):
        fitted(data, [f"sp. {n}" for n in range(36)])


@pytest.mark.parametrize("columns", [[], list("vwxyz")])
def test_only_new_candidates_are_embedded_after_loading(data, columns, embedded, tmp_path):
    table = data.prototypes[columns]
    model = fitted(data, table[:32])
    zsl.save(model, tmp_path / "model")
    embedded.clear()
    loaded = zsl.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(data.X), model.predict_proba(data.X))
    assert np.allclose(loaded.predict_proba(data.X, table[:32]), model.predict_proba(data.X))
    assert not embedded
    scores = loaded.decision_function(data.X, table)
    assert embedded == TEXTS[32:]
    assert np.allclose(scores, fitted(data, table).decision_function(data.X), atol=1e-5)


def test_names_count_for_less_where_every_class_has_pictures(data):
    with_new, without = (fitted(data, NAMES[:n]).name_evidence_.weights[0] for n in (36, N_SEEN))
    assert without < 0.9 * with_new


@pytest.mark.parametrize("columns", [[], list("vwxyz")])
def test_descriptions_stand_in_for_names(data, columns):
    table = data.prototypes[columns]
    coded = table.set_axis([f"sp. {n}" for n in range(36)])
    model = fitted(data, coded.assign(description=TEXTS))
    expected = fitted(data, table).decision_function(data.X)
    for candidates in (None, coded, coded.assign(description=TEXTS)):
        assert np.allclose(model.decision_function(data.X, candidates), expected, atol=1e-5)


class Undeclared(KernelMeans):
    """It declares no fast paths, so a search calls its ``fit`` and ``decision_function``."""


@pytest.mark.parametrize("model", [KernelMeans(), Undeclared()])
def test_a_search_calibrates_with_the_names(data, model):
    space = {"lift": [1.0]}
    result = zsl.evaluate(model, data, tune=True, space=space)
    without = zsl.evaluate(model, replace(data, encoder=None), tune=True, space=space)
    assert result.harmonic > without.harmonic + 3
    assert abs(result.tuning.estimate.mean - result.zsl) < 10 < result.zsl - without.zsl
    found = result.model.predict_proba(data.X[data.test_unseen], data.prototypes[N_SEEN:])
    right = found.argmax(axis=1) == data.y[data.test_unseen] - N_SEEN
    assert calibration_error(found.max(axis=1), right) < 8


def test_refinement_starts_from_the_names(data):
    bare = replace(data, prototypes=data.prototypes[[]])
    refined = zsl.evaluate(zsl.make_model(), bare, transductive=True)
    assert refined.zsl > encoder_alone(data) - 2


def test_commands_take_names_alone(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    labels, rows = np.array(NAMES)[data.y], data.trainval
    np.savez("all.npz", features=data.X, labels=labels, encoder=ENCODER)
    np.savez("known.npz", features=data.X[rows], labels=labels[rows], encoder=ENCODER)
    np.savez("blind.npz", features=data.X[rows], labels=labels[rows], encoder="plain[58]@aa")
    for name, listed in {"all": NAMES, "known": NAMES[:N_SEEN], "new": NAMES[N_SEEN:]}.items():
        Path(f"{name}.csv").write_text("\n".join(["class", *listed]))

    assert main(["fit", "known.npz", "--classes", "known.csv", "-o", "model"]) == 0
    assert "names are compared with the pictures" in capsys.readouterr().out
    assert main(["predict", "model", "all.npz", "--classes", "new.csv", "-o", "out.csv"]) == 0
    right = (pd.read_csv("out.csv")["prediction"] == labels)[data.test_unseen]
    assert 100 * right.mean() > encoder_alone(data) - 4
    assert main(["evaluate", "all.npz", "--classes", "all.csv", "--no-tune"]) == 0
    assert ", names, " in capsys.readouterr().out
    assert main(["fit", "blind.npz", "--classes", "all.csv", "-o", "other"]) != 0
    assert "--encoder google/siglip2-base-patch16-224" in capsys.readouterr().err
