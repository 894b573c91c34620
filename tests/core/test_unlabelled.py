"""Learning from names with few labels or none, with a made-up vision-language encoder."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl
from tests.core.test_names import vectors
from zsl.app.encoders import pretrained
from zsl.app.files.features import Features
from zsl.app.names import learning
from zsl.app.names.learning import balanced, evenness
from zsl.cli import main
from zsl.core.linalg import unit_rows

ENCODER = "plain[24]@aa + dual[48+text]@bb"
BIRDS = ["curlew", "dunlin", "egret", "gannet", "heron", "kite"]
NAMES = sorted(f"{size} {bird}" for size in ("great", "little", "red") for bird in BIRDS)
TRAITS = np.random.default_rng(0).random((len(NAMES), 6))
CLASSES = np.arange(len(NAMES))
FOLDER, FRESH = np.repeat(CLASSES, 15), np.repeat(CLASSES, 40)


class TextSide:
    encode_text = staticmethod(vectors)


@pytest.fixture(autouse=True)
def text_side(monkeypatch):
    monkeypatch.setattr(pretrained, "load_encoder", lambda part: TextSide)


def pictures(y, seed=1):
    """Make features whose cosines with the names are as small, and as flawed, as SigLIP's."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    looks = np.hstack([2 * TRAITS, fixed.normal(size=(len(NAMES), 18))])
    dual = vectors(NAMES) + 0.15 * fixed.normal(size=(len(NAMES), 48))
    # Pictures and text lie far apart: all pictures share a direction that no name has.
    apart = np.linalg.svd(vectors(NAMES))[2][-1]
    plain = looks[y] + 0.8 * rng.normal(size=(len(y), 24))
    dual = 10 * apart + dual[y] + 0.3 * rng.normal(size=(len(y), 48))
    return np.hstack([unit_rows(plain), unit_rows(dual)]).astype(np.float32)


def folder(y):
    return Features(Path("folder"), pictures(y), encoder=ENCODER)


def labels_of(y, known):
    return np.where(known, np.array(NAMES, object)[y], None)


def gain(model, candidates=None):
    """Return how many points the model is ahead of the names alone, on fresh pictures."""
    X = pictures(FRESH, seed=2)
    alone = (X[:, 24:] @ vectors(NAMES).T).argmax(axis=1)
    answers = model.predict(X, candidates)
    return 100 * (np.mean(answers == np.array(NAMES)[FRESH]) - np.mean(alone == FRESH))


def test_evenness_is_the_share_of_classes_that_have_pictures():
    assert evenness(np.array([7, 7, 7, 0, 0, 0, 0, 0, 0, 0])) == pytest.approx(0.3)


def test_a_name_that_draws_too_many_pictures_gives_them_back():
    y = np.repeat(range(6), 10)
    logits = 4 * np.eye(6)[y] + np.array([4.5, 0, 0, 0, 0, 0]) * (y == 1)[:, None]
    assert (logits.argmax(axis=1) != y).sum() == 10
    assert (balanced(logits).argmax(axis=1) == y).all()
    assert (balanced(logits[y == 2]).argmax(axis=1) == 2).all()  # one class is not dealt out


@pytest.mark.parametrize("table", [NAMES, pd.DataFrame(TRAITS, NAMES, [*"uvwxyz"])])
def test_unlabelled_pictures_beat_the_names_alone(table):
    model = zsl.make_model().fit(folder(FOLDER), table)
    assert gain(model) > 10
    tuning = zsl.tune(zsl.make_model(), folder(FOLDER), [None] * len(FOLDER), table)
    assert tuning.estimate is None and gain(tuning.model) == gain(model)


@pytest.mark.parametrize("y", [[3], [3, 3], [3, 9], [3] * 40, CLASSES, FOLDER[FOLDER < 5]])
def test_a_poor_folder_costs_nothing(y):
    assert gain(zsl.make_model().fit(folder(y), NAMES)) > -1


@pytest.mark.parametrize("y", [[3], [3, 9, 9], np.repeat(range(5), 3)])
def test_a_few_labels_and_nothing_else_cost_nothing(y):
    assert gain(zsl.tune(zsl.make_model(), folder(y), labels_of(y, True), NAMES)[0]) > -1


def test_more_labels_do_not_hurt():
    alone = (pictures(FOLDER)[:, 24:] @ vectors(NAMES).T).argmax(axis=1)
    corrections = (alone != FOLDER) & (FOLDER < 3)
    none, *others = (
        gain(zsl.tune(zsl.make_model(), folder(FOLDER), labels_of(FOLDER, known), NAMES).model)
        for known in (False, corrections, FOLDER < 4, FOLDER < 12, np.arange(len(FOLDER)) > 0)
    )
    assert corrections.any() and min(others) > none - 1


def test_labels_that_contradict_the_names_leave_the_other_rows_out():
    table = pd.DataFrame(TRAITS, [f"mystery {name}" for name in NAMES], [*"uvwxyz"])
    y, known = table.index.to_numpy(object)[FOLDER], np.arange(len(FOLDER)) % 3 == 0
    with pytest.warns(UserWarning, match="left out 180 rows with no label"):
        model = zsl.make_model().fit(folder(FOLDER), np.where(known, y, ""), table)
    X = pictures(FOLDER)
    plain = zsl.make_model().fit(X[known], FOLDER[known], TRAITS)
    assert np.allclose(model.decision_function(X), plain.decision_function(X), atol=1e-4)


def test_other_methods_say_that_they_need_labels():
    with pytest.raises(ValueError, match="270 rows have no label: only the default"):
        zsl.make_model("eszsl").fit(folder(FOLDER), NAMES)


def test_the_model_is_an_ordinary_one(tmp_path):
    zsl.save(zsl.make_model().fit(folder(FOLDER[FOLDER < 16]), NAMES[:16]), tmp_path / "model")
    model, X = zsl.load(tmp_path / "model"), pictures(FRESH, seed=2)
    chances = model.predict_proba(X, NAMES)
    assert np.allclose(model.predict_proba(X[:1], NAMES), chances[:1], atol=1e-4)
    right = chances.argmax(axis=1) == FRESH
    assert gain(model, NAMES) > 5 and right[FRESH >= 16].mean() > 0.5
    assert abs(chances.max(axis=1).mean() - right.mean()) < 0.1


def test_a_doubtful_picture_in_the_folder_stays_doubtful(monkeypatch):
    between = (pictures(FOLDER[::5], seed=3) + pictures(FOLDER[::-5], seed=4)) / 2
    features = Features(Path("folder"), np.vstack([pictures(FOLDER), between]), encoder=ENCODER)

    def n_doubtful():
        chances = zsl.make_model().fit(features, NAMES).predict_proba(between)
        return np.sum(chances.max(axis=1) < 0.9)

    usual = n_doubtful()
    monkeypatch.setattr(learning, "_SURE", 0)
    assert usual > n_doubtful()


def test_the_order_of_the_rows_does_not_matter():
    features = folder(FOLDER)
    first, second = (zsl.make_model().fit(f, NAMES) for f in (features, features[::-1]))
    assert np.allclose(*(m.decision_function(features.X) for m in (first, second)), atol=1e-3)


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Return a function that runs `zsl fit` on a list of names, and returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    Path("names.txt").write_text("\n".join(NAMES))

    def fit(*words, status=0):
        assert main(["fit", "--classes", "names.txt", "-o", "model.zsl", *words]) == status
        return "".join(capsys.readouterr())

    return fit


def write(name, y, folders, encoder=ENCODER):
    """Write features as `zsl extract` does, of pictures that are dealt into ``folders``."""
    labels = np.resize(folders, len(y))
    ids = [f"{label}/{row}.jpg".lstrip("/") for row, label in enumerate(labels)]
    given = {"labels": labels} if any(folders) else {}
    np.savez(name, features=pictures(y), ids=ids, encoder=encoder, **given)


@pytest.mark.parametrize("folders", [[""], ["site 1", "Heron Lake", "2024-05-17"]])
def test_the_short_route(fit, folders):
    write("all.npz", FOLDER, folders)
    printed = fit("all.npz")
    assert "270 pictures have no label" in printed and "cannot be measured" in printed
    assert gain(zsl.load("model.zsl")) > 10
    assert main(["predict", "model.zsl", "all.npz", "--classes", "names.txt", "-o", "a.csv"]) == 0
    assert set(pd.read_csv("a.csv")["prediction"]) == set(NAMES)


def test_fit_and_show_count_the_same_known_classes(fit, run):
    write("all.npz", np.repeat(CLASSES[:7], 15), [""])
    printed, shown = fit("all.npz"), run("show model.zsl").out
    n_known = zsl.load("model.zsl").seen_mask().sum()
    assert 7 <= n_known < len(NAMES)
    assert f"{n_known} known and {len(NAMES) - n_known} new classes" in printed
    assert f"Known classes ({n_known})" in shown
    assert all("if it was given or guessed a picture" in text for text in (printed, shown))


@pytest.mark.filterwarnings("ignore:these folders name no class")
@pytest.mark.parametrize("folders", [["red hreon"], ["red kite", "unsorted", "little egg"]])
def test_a_misspelt_folder_is_caught(fit, folders):
    write("all.npz", FOLDER, folders)
    assert f"{folders[-1]!r} (did you mean" in fit("all.npz", status=1)
    with pytest.raises(ValueError, match="did you mean"):
        zsl.make_model().fit("all.npz", "names.txt")


def test_labels_for_some_rows_of_several_files_override_the_folders(fit):
    write("old.npz", [0, 1, 2, 3], [NAMES[0], NAMES[1], NAMES[1], NAMES[0]])
    write("new.npz", FOLDER, [""])
    rows = [f"{NAMES[1]}/2.jpg,{NAMES[2]}", f"{NAMES[0]}/3.jpg,", f"45.jpg,{NAMES[3]}"]
    Path("labels.csv").write_text("\n".join(["id,label", *rows]))
    printed = fit("old.npz", "new.npz", "--labels", "labels.csv")
    assert "270 pictures have no label" in printed
    assert "Of the 4 with a label, 4 were named rightly" in printed


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1.jpg,red kite", "b.npz/1.jpg"),
        ("9.jpg,red kite", "'9.jpg'"),
        ("b.npz/1.jpg,site 1", "'site 1'"),
    ],
)
def test_a_label_that_could_mean_two_rows_or_none_is_refused(fit, row, message):
    write("a.npz", [0, 1], [""])
    write("b.npz", [2, 3], [""])
    Path("labels.csv").write_text(f"id,label\n{row}\n")
    assert message in fit("a.npz", "b.npz", "--labels", "labels.csv", status=1)
    Path("labels.csv").write_text("id,label\nb.npz/1.jpg,red kite\n")
    assert "3 pictures have no label" in fit("a.npz", "b.npz", "--labels", "labels.csv")


def test_files_of_two_encoders_are_refused(fit):
    write("a.npz", [0, 1], [""])
    write("b.npz", [2, 3], [""], ENCODER.replace("@aa", "@cc"))
    assert "b.npz" in fit("a.npz", "b.npz", status=1)


def test_a_first_row_that_may_be_a_class_is_asked_about(fit):
    write("all.npz", [0, 1], [""])
    Path("names.csv").write_text("\n".join(NAMES))
    assert "'great curlew' may be" in fit("all.npz", "--classes", "names.csv", status=1)


def test_a_list_loses_no_name(tmp_path):
    names = ["Crow, carrion", "Crow, hooded", "Gull, little"]
    for heading in "", "Species\n":
        (path := tmp_path / "names.txt").write_text(heading + "\n".join(names))
        assert zsl.read_classes(path).index.tolist() == names
