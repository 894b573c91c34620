"""`zsl show` says what a model knows, and its class table gives the same answers."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import zsl

STORED = Path(__file__).parents[1] / "stored"
FIT = "fit known.csv --classes {} -o {}"


@pytest.fixture(autouse=True)
def sheet(tmp_path, monkeypatch):
    """A field sheet of 12 known and 3 new classes, of which one has a bill that no other has."""
    monkeypatch.chdir(tmp_path)
    rng, names = np.random.default_rng(0), ["=odd, one", *(f"tern {c}" for c in "abcdefghijklmn")]
    sheet = pd.DataFrame(
        {
            "Species": names,
            "Bill": ["hooked", "flat", "hooked; flat", "fine"] * 3 + ["flat", "fine", "crossed"],
            "Wing": [f"{n}-{n + 3} cm" for n in rng.integers(20, 60, 15)],
            "Mass (g)": rng.integers(400, 3000, 15),
            "Crest": rng.choice(["Y", "N"], 15),
        }
    )
    sheet.to_csv("classes.csv", index=False)
    y = np.repeat(range(15), 6)
    X = pd.DataFrame(rng.normal(size=(15, 9))[y] + rng.normal(0, 0.3, (90, 9))).add_prefix("f")
    X.assign(label=np.array(names)[y])[y < 12].to_csv("known.csv", index=False)
    X.to_csv("new.csv", index=False)
    return sheet


def test_it_names_the_classes_the_traits_and_the_settings(run):
    run(FIT.format("classes.csv", "model.zsl"))
    out, model = run("show model.zsl").out, zsl.load("model.zsl")
    assert "Method: kernelmeans" in out and "Known classes (12): =odd, one; tern a;" in out
    assert "New classes (3): tern l; tern m; tern n" in out
    assert "Wing (cm)" in out and "yes/no: Crest" in out
    assert "(tuned)" in out and f"seen_offset={model.seen_offset:.4g}" in out


@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_colleague_adds_a_species_and_the_others_score_as_before(run, sheet, has_gaps):
    if has_gaps:
        sheet.loc[[1, 13], ["Bill", "Wing", "Crest"]] = ""
        sheet.to_csv("classes.csv", index=False)
    run(FIT.format("classes.csv", "model.zsl"))
    run("show model.zsl -o shown.csv")
    lines = Path("shown.csv").read_text().splitlines()
    assert lines[0] == "Species,Bill,Wing,Mass (g),Crest" and lines[1].startswith('"\'=odd, one"')
    assert lines[3].startswith("tern b,flat; hooked,") and ".5 cm," in lines[3]
    Path("shown.csv").write_text("\n".join([*lines, "zebra tern,fine,31 cm,900,yes"]))
    assert "warning" not in run("predict model.zsl new.csv --classes shown.csv").err
    model = zsl.load("model.zsl")
    before, after = (model.decision_function("new.csv", t) for t in (None, "shown.csv"))
    assert_allclose(after[:, :-1], before, atol=1e-5)
    assert "warning" not in run(FIT.format("shown.csv", "again.zsl")).err
    again = zsl.load("again.zsl").decision_function("new.csv")[:, :-1]
    assert (again.argmax(axis=1) == before.argmax(axis=1))[:72].all()
    assert has_gaps or np.allclose(again, before, atol=1e-5)


def test_descriptions_are_written_beside_their_names(run):
    model = zsl.load(STORED / "release-0.2" / "names-alone.zsl")
    described = replace(model.reader_.schema, texts={"ibis": "a wader, with a curved bill"})
    model.reader_ = replace(model.reader_, schema=described)
    zsl.save(model, "model.zsl")
    run("show model.zsl -o shown.csv")
    shown = pd.read_csv("shown.csv", index_col="class")
    assert shown["description"].dropna().to_dict() == described.texts and len(shown) == 12


def test_it_replaces_only_its_own_unedited_table(run):
    run(FIT.format("classes.csv", "model.zsl"))
    original = Path("classes.csv").read_text()
    assert "--force" in run("show model.zsl -o classes.csv", 1).err
    assert Path("classes.csv").read_text() == original
    run("show model.zsl -o shown.csv")
    run("show model.zsl -o shown.csv")
    Path("shown.csv").write_text(Path("shown.csv").read_text() + "zebra tern,fine,31 cm,900,yes\n")
    assert "--force" in run("show model.zsl -o shown.csv", 1).err


def test_a_model_of_plain_arrays_has_numbered_classes(run, toy, training):
    X, y, table = training
    zsl.save(model := zsl.make_model("sae").fit(X, y, table.to_numpy()), "model.zsl")
    assert "New classes (6): 22; 23;" in run("show model.zsl -o shown.csv").out
    assert_allclose(model.decision_function(X, "shown.csv"), model.decision_function(X), atol=1e-5)


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("*/*.zsl")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_a_stored_model_gives_a_table_that_changes_no_score(run, path):
    Path("model.zsl").write_bytes(path.read_bytes())
    assert "Known classes (9)" in run("show model.zsl -o shown.csv").out
    model, X = zsl.load(path), path.with_name("joined.npz" if "names" in path.stem else "new.csv")
    own = (
        pd.read_csv(path.with_name("classes.csv"), index_col=0)[:9]
        if "0.1" in path.parent.name
        else None
    )
    with warnings.catch_warnings(action="error"):
        found = model.decision_function(X, "shown.csv")
    assert_allclose(found, model.decision_function(X, own), atol=1e-5)
    assert (pd.read_csv("shown.csv").shape[1] == 1) == (path.stem == "names-alone")
