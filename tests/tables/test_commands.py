"""Feature tables, labels and outputs, through the commands and through Python."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zsl
from zsl.cli import main
from zsl.disk.atomic import atomic, atomic_folder

pytestmark = pytest.mark.filterwarnings("ignore::zsl.app.files.cells.TableNotice")
FILES = [f"IMG_{n:03}.jpg" for n in range(60)]


@pytest.fixture
def run(folder, capsys):
    def call(line, status=0):
        assert main(line.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return call


def test_fit_prints_its_reading_and_predict_defaults_to_that_table(run, study):
    printed = run("fit known.csv --classes sheet.csv -o m.zsl --no-tune --column cover=ignore").out
    for line in "names: Moth", "category: Wing (3), Colour (3)", "range: Span", "Cover (as asked)":
        assert line in printed
    default = run("predict m.zsl new.csv")
    named = run("predict m.zsl new.csv --classes sheet.csv")
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(o.out)) for o in (default, named)))
    assert "16 candidates, 12 of them known" in default.err
    assert "'Cover'" in run("fit known.csv --classes sheet.csv -o m.zsl --column covr=id", 1).err


def test_sources_are_printed(run, study):
    study.by_hand.set_axis([f"{'ab'[n % 2]}:{n}" for n in range(9)], axis=1).to_csv("two.csv")
    assert "sources: a (5), b (4)" in run("fit known.csv --classes two.csv -o m --no-tune").out


@pytest.mark.parametrize("first", [0, 1])
def test_labels_and_classes_as_npy(run, study, first):
    for name, values in {"X": study.X, "y": np.repeat(range(12), 5) + float(first)}.items():
        np.save(name, values)
    np.save("known", study.by_hand[:12]), np.save("all", study.by_hand)
    run("fit X.npy --labels y.npy --classes known.npy -o m.zsl --no-tune")
    output = run("predict m.zsl X.npy --classes all.npy")
    assert output.out.splitlines()[1].startswith(f"1,{first},")
    assert "12 of them known" in output.err
    line = "fit X.npy --labels y.npy --classes all.npy -o m.zsl --no-tune"
    assert ("from 0 or from 1" in run(line, first).err) == bool(first)


@pytest.mark.parametrize("heading", ["class", "Species", "moth"])
def test_the_label_may_have_another_heading(study, heading):
    read = zsl.read_features(study.known.rename(columns={"label": heading}).assign(photo=FILES))
    assert (read.labels, read.ids, read.columns) == (list(study.y), FILES, list(study.X))


@pytest.mark.parametrize("ours", ["id", "file", "shot"])
@pytest.mark.parametrize("theirs", ["id", "filename", "picture"])
def test_labels_join_by_whichever_column_holds_the_ids(study, folder, ours, theirs):
    features = study.X.assign(**{ours: FILES})
    labels = pd.DataFrame({theirs: FILES, "label": study.y}).sample(frac=1, random_state=0)
    features.to_csv("f.csv"), labels.reset_index(drop=True).to_csv("l.csv")
    for pair in ("f.csv", "l.csv"), (features, labels), (features.set_index(ours), labels):
        assert zsl.read_features(*pair).labels == list(study.y)
    with pytest.raises(ValueError, match="no row with the id 'IMG_000.jpg'"):
        zsl.read_features(features, labels.assign(**{theirs: "photos/" + labels[theirs]}))
    by_index = features.set_index(ours), labels.set_index(theirs)["label"], study.by_hand
    assert zsl.make_model().fit(*by_index).score(study.X, study.y) > 0.9


@pytest.mark.parametrize("heading", ["image_id", "ImageID", "Sample No.", "index"])
def test_a_column_named_as_an_id_is_no_feature(study, heading):
    table = study.known.assign(**{heading: np.arange(60) // 2 * 50})
    with pytest.warns(UserWarning, match=f"not used as features: '{heading}'"):
        model = zsl.make_model().fit(table, study.by_hand)
    assert model.n_features_in_ == 12
    assert np.array_equal(model.predict(table), model.predict(study.X))


@pytest.mark.parametrize(
    "values", [np.arange(60) + 7, 2019 + np.arange(60) % 3, np.arange(60) * 99.5]
)
def test_other_bookkeeping_is_refused_until_settled(run, study, values):
    study.known.assign(when=values).to_csv("f.csv", index=False)
    line = "fit f.csv --classes sheet.csv -o m.zsl --no-tune"
    assert "--column 'when=ignore' or --column 'when=number'" in run(line, 1).err
    for role, width in ("ignore", 12), ("number", 13):
        assert f"60 x {width}" in run(f"{line} --column when={role}").out
        run("predict m.zsl f.csv")


def test_features_can_have_no_gaps(study, folder):
    table = study.known.astype({"f2": object})
    table.loc[3, "f1"], table.loc[5, "f2"], table.loc[9, "f1"] = -999, "oops", np.nan
    table.to_csv("f.csv", index=False)
    with pytest.raises(ValueError, match="row 5.*'-999.0'; row 7.*'oops'; row 11.* is empty"):
        zsl.read_features("f.csv")
    coded = np.where(np.eye(60, 12), -999, study.X)
    for X, fault in (pd.DataFrame(coded), "gap"), (np.ma.masked_equal(coded, -999), "masked"):
        with pytest.raises(ValueError, match=fault):
            zsl.make_model().fit(X, study.y, study.by_hand)
        with pytest.raises(ValueError, match=fault):
            zsl.make_model().fit(study.X, study.y, study.by_hand).predict(X)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit known.csv --classes sheet.csv --no-tune -o", "by_hand.csv"),
        ("predict m.zsl new.csv -o", "by_hand.csv"),
        ("evaluate known.csv --classes sheet.csv --no-tune --plot", "mine.svg"),
    ],
)
def test_only_an_earlier_output_is_replaced_unasked(run, line, name):
    run("fit known.csv --classes sheet.csv --no-tune -o m.zsl")
    Path("mine.svg").write_text("<svg/>")
    before = Path(name).read_bytes()
    assert "--force" in run(f"{line} {name}", 1).err
    assert Path(name).read_bytes() == before
    run(f"{line} {name} --force")
    run(f"{line} {name}")


def test_a_damaged_tensor_name_is_refused(study, folder):
    zsl.save(zsl.make_model().fit(study.known, study.by_hand), "m.zsl")
    whole = Path("m.zsl").read_bytes()
    Path("m.zsl").write_bytes(
        whole.replace(b'"model.fitted_classes_.values":', b'"model.fitted_classes_.valued":')
    )
    with pytest.raises(ValueError, match="is damaged"):
        zsl.load("m.zsl")


def test_the_next_write_clears_a_killed_command_but_not_a_live_one(tmp_path):
    script = (
        "import sys; from zsl.disk.atomic import atomic\n"
        "with atomic(sys.argv[1]) as draft: draft.touch(); print(draft, flush=True); input()"
    )
    command, pipe = [sys.executable, "-c", script, tmp_path / "a"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as writer:
        unfinished = Path(writer.stdout.readline().strip())
        with atomic(tmp_path / "b") as draft:
            draft.touch()
        assert unfinished.exists()
        writer.kill()
    with atomic_folder(tmp_path / "c") as draft:
        (draft / "file").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["b", "c", "file"]
