from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone

import zsl
from zsl.app.confidence.estimate import honest_accuracies
from zsl.core.labelled import LabelledFeatures
from zsl.core.metrics import per_class_accuracy
from zsl.protocol.folds import make_folds
from zsl.protocol.margins import Margins


def scrambled(data):
    """Replace every test image, test label and unseen description."""
    rng, X, y = np.random.default_rng(1), data.X.copy(), data.y.copy()
    for rows in (data.test_seen, data.test_unseen):
        X[rows], y[rows] = rng.normal(size=X[rows].shape), rng.permutation(y[rows])
    prototypes = data.prototypes.copy()
    prototypes.iloc[data.unseen_classes] = rng.normal(size=(len(data.unseen_classes), 1))
    return replace(data, X=X, y=y, prototypes=prototypes)


def assert_test_data_chooses_nothing(model, data, **options):
    honest, blind = (zsl.evaluate(model, d, True, **options) for d in (data, scrambled(data)))
    assert honest.params == blind.params
    assert honest.params["seen_offset"] != 0
    assert_frame_equal(honest.tuning.trials, blind.tuning.trials)
    assert honest.zsl > blind.zsl


def test_test_data_chooses_nothing(toy, each_method):
    assert_test_data_chooses_nothing(each_method, toy)


def test_test_data_chooses_nothing_on_awa1_v1(benchmarks):
    data = zsl.load_dataset("AWA1", benchmarks)
    data = replace(data, X=data.X[:, :96])
    assert_test_data_chooses_nothing(zsl.AOAC(), data, space={"lambda1": [0.1, 1, 10]})


def test_validation_reads_no_test_row(toy):
    expected = zsl.evaluate(zsl.make_model(), toy, True, validation=True)
    toy.X[toy.test_seen] = toy.X[toy.test_unseen] = np.nan
    assert zsl.evaluate(zsl.make_model(), toy, True, validation=True).harmonic == expected.harmonic


@pytest.mark.parametrize("name", ["aoac", "sae", "eszsl", "kernelmeans"])
def test_trials_equal_separate_fits_and_the_winner_is_refitted(training, name):
    X, y, table = training
    X = X + np.random.default_rng(0).normal(size=X.shape)
    tuned, trials, _ = zsl.tune(zsl.make_model(name), X, y, table, validation_classes=range(6))
    fold = make_folds(LabelledFeatures.of(X, y, table), [np.arange(6)], 0)[1][0]
    fit_rows = fold.fitted.rows
    assert y[fit_rows].min() == 6 and not np.intersect1d(fit_rows, fold.seen).size
    for setting in trials.sample(6, random_state=0).to_dict("records"):
        accuracy = setting.pop("accuracy")
        model = zsl.make_model(name, **setting).fit(X[fit_rows], y[fit_rows], table)
        predicted = model.predict(X[y < 6], table.to_numpy()[:6])
        assert accuracy == pytest.approx(per_class_accuracy(y[y < 6], predicted))
    best = trials.drop(columns="accuracy").loc[trials["accuracy"].idxmax()].to_dict()
    assert best.items() <= tuned.get_params().items()
    refit = clone(tuned).fit(X, y, table)
    assert_allclose(tuned.decision_function(X, table), refit.decision_function(X, table), atol=1e-4)


def test_changed_and_pinned_settings_stay(training):
    model = zsl.AOAC(lambda2=7, preprocess=None)
    tuned, trials, _ = zsl.tune(model, *training, pinned=["max_iter", "seen_offset"])
    assert list(trials) == ["lambda1", "accuracy"]
    assert (tuned.lambda2, tuned.preprocess, tuned.max_iter, tuned.seen_offset) == (7, None, 5, 0)
    assert not hasattr(model, "span_")


@pytest.mark.parametrize("n_folds", [1, 4])
def test_picking_the_luckiest_setting_does_not_raise_the_estimate(n_folds):
    noise = np.random.default_rng(0).normal(50, 10, size=(2000, 200))
    honest = honest_accuracies(np.split(noise, n_folds, axis=1))
    assert honest.mean() < 51.5 < noise.mean(axis=1).max()


def test_four_classes_of_one_image_suffice_and_three_do_not():
    rng = np.random.default_rng(0)
    X, prototypes = rng.normal(size=(4, 9)), rng.random((4, 3))
    assert zsl.tune(zsl.make_model(), X, range(4), prototypes).estimate.n_candidates == 2
    with pytest.raises(ValueError, match="at least 4 classes"):
        zsl.tune(zsl.make_model(), X[:3], range(3), prototypes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"lambda1": 1}}, "list of values"),
        ({"space": {"lambda1": [-1]}}, "above 0"),
        ({"space": {"lamda1": [1]}}, "lamda1"),
        ({"pinned": ["lamda1"]}, "lamda1"),
        ({"validation_classes": [0]}, "at least 2"),
    ],
)
def test_bad_searches_are_named(training, options, message):
    with pytest.raises(ValueError, match=message):
        zsl.tune(zsl.AOAC(), *training, **options)


def test_a_dask_cluster_chooses_the_same(training, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("zsl.core.arrays.CHUNK_SIZE", 1000)  # several shards
    options = {"space": {"lambda1": [0.01, 1, 100], "max_iter": [1, 2]}}
    alone = zsl.tune(zsl.AOAC(), *training, **options)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **cluster) as client, parallel_config("dask"):
        with distributed.get_task_stream(client) as stream:
            spread = zsl.tune(zsl.AOAC(), *training, **options)
        assert stream.data
    assert_frame_equal(alone.trials, spread.trials)
    assert alone.model.seen_offset == pytest.approx(spread.model.seen_offset, abs=1e-4)


def test_a_second_split_of_the_same_images_reuses_no_sums(training):
    images = LabelledFeatures.of(*training)
    for held_out in (np.arange(6), np.arange(6, 12)):
        fitted = make_folds(images, [held_out], 0)[1][0].fitted
        assert_allclose(fitted.sums(None).mean, images.X[fitted.rows].mean(axis=0))


def test_the_offset_is_the_best_one_on_the_held_out_images(training):
    X, y, table = training
    model = zsl.AOAC(preprocess="standard")
    tuned = zsl.tune(model, *training, space={}, validation_classes=range(6)).model
    fold = make_folds(LabelledFeatures.of(*training), [np.arange(6)], 0)[1][0]
    fitted, held_out = fold.fitted.rows, np.append(fold.unseen, fold.seen)
    scores = model.fit(X[fitted], y[fitted], table).decision_function(X[held_out], table[:22])
    expected = Margins.of(scores, y[held_out], np.arange(22) >= 6).best_offset()
    assert tuned.seen_offset == pytest.approx(expected, rel=1e-2)
