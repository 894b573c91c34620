"""New tables are read as the fitted one was, and checked against it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zsl
from zsl.methods.comparators.eszsl import ESZSL

pytestmark = pytest.mark.filterwarnings("ignore::zsl.app.files.cells.TableNotice")
RESPELLINGS = [str, str.upper, lambda s: s.replace(" ", "_"), lambda s: f" {s.replace('-', ' ')} "]
QUICK = {"space": {"preprocess": ["whiten"]}, "validation_classes": ["Small Hawk", "Large Tiger"]}
KNOWN = np.arange(16) < 12


@pytest.fixture(scope="module")
def model(study):
    return zsl.make_model().fit(study.X, study.y, study.by_hand[:12])


@pytest.fixture(scope="module")
def gappy(study):
    blank = np.random.default_rng(1).random(study.sheet.shape) < 0.1
    return study.sheet.mask(blank & (np.arange(7) > 1))


@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(st.integers(0, 2**16), st.sampled_from(RESPELLINGS), st.sampled_from(RESPELLINGS))
def test_order_and_spelling_change_no_score(study, gappy, seed, at_fit, at_predict):
    rng = np.random.default_rng(seed)

    def disturbed(table, respell):
        table = table.iloc[rng.permutation(len(table)), rng.permutation(table.shape[1])]
        texts = table.columns.intersection(["Moth", "Wing", "label"])
        table = table.assign(**{c: table[c].map(respell, na_action="ignore") for c in texts})
        return table.rename(columns=respell)

    expected = ESZSL(seen_offset=0.1).fit(study.known, gappy).decision_function(study.new, gappy)
    model = ESZSL(seen_offset=0.1).fit(disturbed(study.known, at_predict), disturbed(gappy, at_fit))
    new, candidates = disturbed(study.new, at_predict), disturbed(gappy, at_predict)
    scores = model.decision_function(new, candidates)
    assert np.allclose(scores, expected[new.index][:, candidates.index], atol=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_rows_changes_no_search(study, gappy, seed):
    both = study.known, gappy
    first, second = (
        zsl.tune(zsl.make_model(), *tables).model
        for tables in (both, [table.sample(frac=1, random_state=seed) for table in both])
    )
    assert first.seen_offset == pytest.approx(second.seen_offset, rel=1e-3)
    assert np.array_equal(first.predict(study.new), second.predict(study.new))


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(st.lists(st.integers(0, 15), min_size=1, unique=True))
def test_a_score_ignores_the_other_candidates(study, gappy, rows):
    model = ESZSL(seen_offset=0.1).fit(study.known, gappy[:12])
    expected = model.decision_function(study.new, gappy)[:, rows]
    assert np.allclose(model.decision_function(study.new, gappy.iloc[rows]), expected, atol=1e-5)


@pytest.mark.parametrize("rows", [slice(None), slice(12, None)])
@pytest.mark.parametrize("factor", [0.01, 100])
@pytest.mark.parametrize("columns", [slice(None), ["Span"]])
def test_another_scale_is_refused(study, model, rows, factor, columns):
    table = study.by_hand[rows].copy()
    table.loc[:, columns] *= factor
    with pytest.raises(ValueError, match="another scale.* times as large in '(Span|Wing)"):
        model.predict(study.X, table)


def test_two_scales_in_one_table_are_refused(study):
    table = study.by_hand / study.by_hand.max()
    with pytest.raises(ValueError, match="mixes two scales"):
        zsl.make_model().fit(study.known, pd.concat([100 * table[:12], table[12:]]))


def test_another_unit_is_refused(study):
    in_mm, in_cm = (study.sheet.assign(Span=study.sheet["Span"] + unit) for unit in (" mm", " cm"))
    with pytest.raises(ValueError, match="'Span' is in cm, but the model was fitted on mm"):
        zsl.make_model().fit(study.known, in_mm).predict(study.X, in_cm)


@pytest.mark.parametrize("respell", [*RESPELLINGS, lambda s: s.replace("É", "E"), "01.{}".format])
def test_known_classes_are_recognised_however_spelt(study, model, respell):
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(model.seen_mask(study.by_hand.rename(index=respell)), KNOWN)


def test_letter_case_counts_where_a_table_says_so(study):
    names = [*"abcdefghijkl", *"ABCD"]
    table = study.by_hand.set_axis(names)
    model = zsl.make_model().fit(study.X, np.repeat(names[:12], 5), table)
    assert not model.seen_mask(table[12:]).any()


@pytest.mark.parametrize("index", [pd.Index(range(1, 17)).map(str), pd.RangeIndex(16)])
def test_rounding_hides_no_known_class(study, index):
    table = (study.by_hand + np.random.default_rng(0).random((16, 9))).set_axis(index)
    model = zsl.make_model().fit(study.X, np.repeat(index[:12], 5), table)
    with warnings.catch_warnings(action="error"):
        assert np.array_equal(model.seen_mask(table.round(1)), KNOWN)
    assert not model.seen_mask(table[12:].set_axis(index[:4])).any()


def test_an_edited_known_class_is_named(study, model):
    table = study.by_hand.copy()
    table.loc["Large Hawk", "Span"] += 9
    with pytest.warns(UserWarning, match=r"differ from those at fit: 'Large Hawk' \(Span\)"):
        model.predict(study.X, table)


def test_a_new_category_adds_nothing_and_a_lost_trait_is_refused(study):
    model = zsl.make_model().fit(study.known, study.sheet)
    new = study.sheet[12:]
    with pytest.warns(UserWarning, match="no known class has Colour=pink"):
        scores = model.decision_function(study.X, new.assign(Colour=new["Colour"] + "; pink"))
    assert np.array_equal(scores, model.decision_function(study.X, new))
    with pytest.raises(ValueError, match="lacks the model's column 'Wing'"):
        model.predict(study.X, new.drop(columns="Wing"))


class Subclass(ESZSL):
    def decision_function(self, X, candidates=None):
        assert candidates is None or np.isfinite(np.asarray(candidates, float)).all()
        return super().decision_function(X, candidates)


class OwnFit(zsl.ZeroShotEstimator):
    def fit(self, X, y, prototypes):
        targets = np.asarray(prototypes.loc[y], float)
        self.weights_ = np.linalg.lstsq(np.asarray(X), targets, rcond=None)[0]
        return self

    def decision_function(self, X, candidates):
        return np.asarray(X) @ self.weights_ @ np.asarray(candidates, float).T


@pytest.mark.parametrize("kind", [ESZSL, Subclass, OwnFit])
def test_any_method_predicts_from_a_sheet_after_saving(study, folder, kind):
    expected = zsl.tune(kind(), study.X, study.y, study.by_hand, **QUICK).model
    zsl.save(zsl.tune(kind(), "known.csv", "sheet.csv", **QUICK), "model.zsl")
    predicted = zsl.load("model.zsl").predict("new.csv", study.sheet[12:])
    assert np.array_equal(predicted, expected.predict(study.new.iloc[:, :-1], study.by_hand[12:]))


def test_an_evaluated_model_predicts_from_a_sheet(study, gappy):
    data = zsl.load_tables(study.known, gappy)
    model = zsl.evaluate(Subclass(), data, tune=False).model
    assert np.allclose(
        model.decision_function(data.X, data.prototypes.loc[gappy["Moth"]]),
        np.concatenate(list(model.score_chunks(data.X, gappy))),
        atol=1e-5,
    )
