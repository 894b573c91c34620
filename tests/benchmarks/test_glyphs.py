"""The built-in data set."""

import numpy as np
import pytest

import zsl
from book.support.photographs import as_pictures
from zsl.app.tables.class_table import Classes
from zsl.benchmarks import SPLITS, glyphs


@pytest.mark.parametrize("split", SPLITS)
def test_held_out_letters_are_new_pairs_of_seen_parts(split):
    data = zsl.load_dataset("glyphs", split=split)
    learnt = np.setdiff1d(data.seen_classes, data.validation_classes)
    assert (data.prototypes.iloc[learnt].sum() >= 2).all()
    assert len(data.unseen_classes) == len(data.validation_classes) == 24
    assert bool(len(data.test_seen)) == (split == "proposed")
    assert len(data.trainval) + len(data.test_seen) + len(data.test_unseen) == len(data.X)


def test_descriptions_follow_unicode_and_are_distinct():
    row = zsl.load_dataset("glyphs").prototypes.loc["é"]
    assert list(row.index[row > 0]) == ["letter e", "acute accent"]
    assert (zsl.load_dataset("glyphs").prototypes.sum() >= 4).all()
    for semantics in ("attributes", "words"):
        assert not zsl.load_dataset("glyphs", semantics=semantics).prototypes.duplicated().any()


def test_sources_join_under_their_names():
    data = zsl.load_dataset("Glyphs", semantics=["Attributes", "words"])
    assert data.semantics == "attributes+words"
    assert data.prototypes.columns[0] == "attributes:letter a"
    assert np.bincount(Classes.of(data.prototypes).sources).tolist() == [36, 24]


def test_drawing_again_gives_the_same_pictures_whatever_a_caller_did():
    first = zsl.load_dataset("glyphs")
    fingerprint = first.fingerprint()
    first.X[:] = 0
    assert zsl.load_dataset("glyphs").fingerprint() == fingerprint
    glyphs._render.cache_clear()
    assert zsl.load_dataset("glyphs").fingerprint() == fingerprint


def test_a_letter_that_no_face_has_is_not_drawn(monkeypatch):
    monkeypatch.setattr(glyphs, "LETTERS", ["é", "字"])
    assert set(glyphs._render.__wrapped__()[1]) == {0}


def test_pictures_are_upright():
    data = zsl.load_dataset("glyphs")
    above, below = (
        as_pictures(data.X[data.y == data.prototypes.index.get_loc(letter)]).mean(axis=0)
        for letter in "ȧạ"
    )
    assert (above - below)[:8].sum() > 1 and (below - above)[-5:].sum() > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semantics": "wrods"}, "did you mean 'words'"),
        ({"semantics": ["words", "words"]}, "distinct"),
        ({"semantics": []}, "one or more"),
        ({"features": "res101"}, "choose from pixels"),
        ({"split": "random"}, "proposed or standard"),
    ],
)
def test_unknown_choices_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        zsl.load_dataset("glyphs", **options)
