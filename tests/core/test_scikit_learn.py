"""scikit-learn's tools give the right value, or say why they cannot."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import zsl


@pytest.fixture
def named(training):
    """Return the seen classes alone, in a table that is not sorted, and labels that are names."""
    X, y, table = training
    return X, table.index.to_numpy()[y], table.iloc[np.random.default_rng(0).permutation(22)]


@pytest.mark.parametrize("scoring", ["roc_auc_ovr", "top_k_accuracy", "accuracy"])
def test_scorers_read_the_columns_in_the_right_order(named, scoring):
    X, y, table = named
    model = zsl.make_model().fit(X, y, table)
    assert_array_equal(model.classes_, np.unique(y))
    assert get_scorer(scoring)(model, X, y) > 0.9


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_cross_val_predict_is_right_or_names_the_remedy(named, method):
    X, y, table = named
    with pytest.raises(ValueError, match="sort_index"):
        cross_val_predict(zsl.AOAC(), X, y, method=method, params={"prototypes": table}, cv=2)
    params = {"prototypes": table.sort_index()}
    found = cross_val_predict(zsl.AOAC(), X, y, method=method, params=params, cv=2)
    assert np.mean(np.unique(y)[found.argmax(axis=1)] == y) > 0.7


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
@pytest.mark.parametrize("piped", [False, True])
def test_cross_val_predict_needs_a_table_of_just_the_classes_in_y(named, toy, method, piped):
    X, y, _ = named
    model = make_pipeline(StandardScaler(), zsl.AOAC()) if piped else zsl.AOAC()
    options = {"method": method, "cv": GroupKFold(4), "groups": y}
    key = "aoac__prototypes" if piped else "prototypes"
    with pytest.raises(ValueError, match=r"classes with no image: give table.loc\[np.unique"):
        cross_val_predict(model, X, y, params={key: toy.prototypes}, **options)
    params = {key: toy.prototypes.loc[np.unique(y)]}
    found = cross_val_predict(model, X, y, params=params, **options)
    assert np.mean(np.unique(y)[found.argmax(axis=1)] == y) > 0.5


def test_true_row_numbers_of_an_unsorted_table_are_accepted(named):
    X, y, table = named
    rows = table.index.get_indexer(y)
    assert zsl.AOAC().fit(X, rows, table).score(X, rows) > 0.7


def test_a_grid_search_by_the_harmonic_mean_keeps_the_seen_classes(training, toy):
    X, y, table = training
    grid = {"seen_offset": [-9.0, 0.05, 9.0]}
    scoring = {"H": zsl.harmonic_scorer, "zsl": zsl.zsl_scorer}
    search = GridSearchCV(zsl.AOAC(), grid, cv=zsl.ZeroShotSplit(), scoring=scoring, refit="H")
    results = search.fit(X, y, prototypes=table).cv_results_
    assert search.best_params_ == {"seen_offset": 0.05}
    assert results["mean_test_H"][[0, 2]].tolist() == [0, 0]
    assert np.ptp(results["mean_test_zsl"]) == 0

    result, rows = zsl.evaluate(search.best_estimator_, toy), np.r_[toy.test_seen, toy.test_unseen]
    scores = [scorer(result.model, toy.X[rows], toy.y[rows]) for scorer in scoring.values()]
    assert_allclose(scores, [result.harmonic / 100, result.zsl / 100])


def test_the_harmonic_mean_needs_folds_that_test_seen_classes(training):
    X, y, table = training
    options = {"groups": y, "cv": GroupKFold(2), "params": {"prototypes": table}}
    with pytest.raises(ValueError, match="ZeroShotSplit"):
        cross_val_score(
            zsl.AOAC(), X, y, scoring=zsl.harmonic_scorer, error_score="raise", **options
        )


def test_a_pipeline_scores_with_metadata_routing(training):
    X, y, table = training
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), zsl.AOAC()).fit(X, y, prototypes=table)
        assert pipeline.score(X, y) == pipeline[-1].score(pipeline[0].transform(X), y) > 0.7


@pytest.mark.parametrize("tune", [False, True])
def test_a_pipeline_is_evaluated_as_its_last_step_on_transformed_features(toy, tune):
    model = zsl.make_model("sae", preprocess="standard")
    piped = zsl.evaluate(make_pipeline(FunctionTransformer(np.tanh), model), toy, tune)
    toy.X = np.tanh(toy.X)
    direct = zsl.evaluate(model, toy, tune)
    assert (piped.zsl, piped.harmonic) == pytest.approx((direct.zsl, direct.harmonic))
    assert piped.model[-1].lambda1 == direct.model.lambda1
    assert piped.model[-1].seen_offset == pytest.approx(direct.model.seen_offset, abs=1e-4)


def test_calibrated_classifier_works_or_says_why_not(named, toy):
    X, y, table = named
    calibrated = CalibratedClassifierCV(zsl.AOAC(), cv=2)
    assert calibrated.fit(X, y, prototypes=table).score(X, y) > 0.7
    with pytest.raises(ValueError, match="needs images of every class"):
        calibrated.fit(X, y, prototypes=toy.prototypes)


def test_row_numbers_are_scored_against_named_candidates(training, toy):
    model, new = zsl.AOAC().fit(*training), toy.prototypes[22:][::-1]
    X, y = toy.X[toy.test_unseen], toy.y[toy.test_unseen]
    assert model.score(X, y, new) == model.score(X, toy.prototypes.index[y], new) > 0.7


@pytest.mark.parametrize("route", ["keyword", "set_params", "clone", "file"])
def test_a_given_value_is_kept_even_if_it_is_the_default(training, route, tmp_path):
    model = zsl.AOAC().set_params(lambda1=1.0) if route == "set_params" else zsl.AOAC(lambda1=1.0)
    if route == "file":
        zsl.save(model.fit(*training), tmp_path / "model")
        model = zsl.load(tmp_path / "model")
    trials = zsl.tune(clone(model) if route == "clone" else model, *training).trials
    assert set(trials) == {"preprocess", "lambda2", "max_iter", "accuracy"}


def test_names_numbers_and_the_order_of_rows_give_the_same_search(named):
    X, y, table = named
    rows, order = table.index.get_indexer(y), np.random.default_rng(1).permutation(len(y))
    forms = (X, rows, table), (X, rows, table.to_numpy()), (X[order], y[order], table.sort_index())
    expected = zsl.tune(zsl.make_model("sae"), X, y, table)
    for arguments in forms:
        found = zsl.tune(zsl.make_model("sae"), *arguments)
        assert_allclose(found.trials["accuracy"], expected.trials["accuracy"])
        assert found.model.seen_offset == pytest.approx(expected.model.seen_offset, abs=1e-4)


def test_a_class_with_no_weight_is_left_out_of_the_score(training):
    X, y, table = training
    model, kept = zsl.AOAC().fit(X, y, table), y != y[0]
    assert model.score(X, y, sample_weight=1.0 * kept) == model.score(X[kept], y[kept])
