"""What every registered method promises."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import zsl
from zsl.methods import method_name


@pytest.fixture
def model(each_method):
    return each_method


def test_learns_to_name_unseen_classes(model, toy):
    assert zsl.evaluate(model, toy).zsl > 55  # chance is 17
    assert type(zsl.make_model(method_name(model))) is type(model)


@pytest.mark.parametrize("offset", [0, 0.1])
def test_predictions_are_the_best_scores_and_ignore_other_rows(model, training, toy, offset):
    model.set_params(seen_offset=offset).fit(*training)
    scores = model.decision_function(toy.X, toy.prototypes)
    assert_array_equal(model.predict(toy.X, toy.prototypes), toy.prototypes.index[scores.argmax(1)])
    # A transductive method may use the other rows, but not the order of the candidates.
    batch = toy.X if getattr(model, "transductive_", False) else toy.X[:1]
    alone = model.decision_function(batch, toy.prototypes.iloc[::-1, ::-1])
    assert_allclose(alone[0, ::-1], scores[0], atol=1e-4 * np.abs(scores).max())


def test_unused_prototypes_and_earlier_fits_leave_no_trace(model, training):
    X, y, table = training
    expected = clone(model).fit(X, table.index[y], table.iloc[:22]).decision_function(X, table)
    model.fit(X[:, :5], y, table).fit(X, y, table)
    assert_array_equal(model.decision_function(X, table), expected)


def test_awkward_input_simply_works(model):
    rng = np.random.default_rng(0)
    X, prototypes = rng.random((9, 30)).astype(np.float16), rng.random((7, 4))
    X[:, 0], prototypes[:, 0] = 0.1, 1
    model.fit(X, [0, 0, 0, 1, 1, 2, 2, 3, 4], prototypes)
    assert np.isfinite(model.decision_function(X, prototypes)).all()


def test_only_seen_candidates_pay_the_offset(training):
    X, _, table = training
    plain, offset = (zsl.AOAC(seen_offset=value).fit(*training) for value in (0, 0.25))
    renamed = table.rename(index={"class 0": "new"})
    for candidates, seen in [(table.to_numpy(np.float32), range(22)), (renamed, range(1, 22))]:
        paid = plain.decision_function(X, candidates) - offset.decision_function(X, candidates)
        assert_allclose(paid[0], 0.25 * np.isin(range(28), seen), atol=1e-6)


def test_frames_and_tensors_agree_with_arrays(training):
    torch = pytest.importorskip("torch")
    X, y, table = training
    expected = zsl.AOAC().fit(X, y, table.to_numpy()).predict(X, table.to_numpy())
    tensors = torch.tensor(X, requires_grad=True), torch.tensor(y), torch.tensor(table.to_numpy())
    assert_array_equal(zsl.AOAC().fit(*tensors).predict(*tensors[::2]), expected)
    frame, numbered = pd.DataFrame(X).add_prefix("x"), table.set_axis(np.arange(28)[::-1])
    model = zsl.AOAC().fit(frame, 27 - y, numbered)
    assert_array_equal(model.predict(frame.iloc[:, ::-1], numbered), 27 - expected)


def spoilt(X, value):
    X = X.astype(object if isinstance(value, str) else float)
    X[3, 2] = value
    return X


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X, y, A: m.fit(spoilt(X, np.nan), y, A), "row 3, column 2 holds nan"),
        (lambda m, X, y, A: m.predict(spoilt(X, -np.inf), A), "row 3, column 2 holds -inf"),
        (lambda m, X, y, A: m.fit(spoilt(X, "n/a"), y, A), "row 3, column 2 holds 'n/a'"),
        (lambda m, X, y, A: m.fit(X, y[1:], A), "one label for each"),
        (lambda m, X, y, A: m.fit(X, y - 1, A), "label -1 has no row"),
        (lambda m, X, y, A: m.fit(X[:1], ["clas 1"], A), "did you mean 'class 1'"),
        (lambda m, X, y, A: m.fit(X, y * 0, A), "at least 2 classes"),
        (lambda m, X, y, A: m.fit(X, y, A * 0), "same description"),
        (lambda m, X, y, A: m.fit(X * 0, y, A), "same features"),
        (lambda m, X, y, A: m.fit(np.zeros((2, 20000)), [0, 1], A), "the limit is"),
        (lambda m, X, y, A: m.predict(X[:, 1:], A), "19 columns; the model was fitted on 20"),
        (lambda m, X, y, A: m.predict(X[:, 0], A), "shape"),
        (lambda m, X, y, A: m.predict(csr_array(X), A), "sparse"),
        (lambda m, X, y, A: zsl.refine(m, csr_array(X), A), "sparse"),
        (lambda m, X, y, A: m.predict(X, A.rename(columns={"a": "aa"})), "column 'a'.*'aa'"),
        (lambda m, X, y, A: m.predict(X, A.iloc[[0, 0]]), "'class 0' appears twice"),
        (lambda m, X, y, A: m.set_params(max_iter=1.5).fit(X, y, A), "max_iter must be a whole"),
        (lambda m, X, y, A: m.set_params(tol=10**400).fit(X, y, A), "tol must be a number"),
        (lambda m, X, y, A: m.set_params(tol=np.nan).fit(X, y, A), "tol must be a number"),
        (lambda m, X, y, A: m.set_params(y_update="x").fit(X, y, A), "'paper' or 'exact'"),
        (lambda m, X, y, A: m.set_params(preprocess="l2").fit(X, y, A), "preprocess must be"),
        (lambda m, X, y, A: zsl.make_model("aoca"), "did you mean 'aoac'"),
        (lambda m, X, y, A: zsl.make_model("aoac", lamda1=1), "did you mean 'lambda1'"),
        (lambda m, X, y, A: zsl.make_model("pathlib:Path"), "not a class with fit"),
        (lambda m, X, y, A: zsl.make_model("sklearn.svm:SVC"), "not a subclass"),
    ],
)
def test_bad_input_is_named(training, call, message):
    with pytest.raises(ValueError, match=message):
        call(zsl.AOAC().fit(*training), *training)


def test_predicting_needs_a_fit(training):
    with pytest.raises(NotFittedError):
        zsl.AOAC().predict(training[0], training[2])


def test_identical_candidates_are_reported(training):
    X, _, table = training
    table.loc["twin"] = table.loc["class 25"]
    with pytest.warns(UserWarning, match="'class 25' and 'twin'"):
        zsl.AOAC().fit(*training).predict(X, table)


@pytest.mark.parametrize("name", ["kernelmeans", "aoac", "sae", "eszsl"])
def test_closed_forms_stream_a_mapped_file(name, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "X.npy", rng.standard_normal((40_000, 128), np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    y, prototypes = rng.integers(8, size=len(X)), rng.random((200, 5))
    expected = zsl.make_model(name).fit(X, y, prototypes).decision_function(X[:50], prototypes)
    monkeypatch.setattr("zsl.core.arrays.CHUNK_SIZE", 2**16)
    tracemalloc.start()
    model = zsl.make_model(name).fit(X, y, prototypes)
    model.predict(X, prototypes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_allclose(model.decision_function(X[:50], prototypes), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["int64", "Int64", "float64", "object", "category"])
def test_numbers_in_an_index_are_labels_whatever_their_type(training, kind):
    X, y, table = training
    expected = zsl.AOAC().fit(*training).predict(X, table.to_numpy())
    table.index = pd.Index(range(1, 29)).astype(kind)
    assert_array_equal(zsl.AOAC().fit(X, y + 1, table).predict(X, table), expected + 1)
    assert_array_equal(zsl.Dataset(X, y + 1, table, y < 9, y >= 9).y, y)


@pytest.mark.parametrize("kind", [int, float, str])
def test_a_new_class_that_shares_only_a_number_is_not_seen(training, kind):
    X, y, table = training
    table.index = [kind(number) for number in range(1, 29)]
    model = zsl.make_model().fit(X, table.index[y], table)
    assert_array_equal(model.seen_mask(table.round(7)), np.arange(28) < 22)
    renumbered = table.iloc[22:].set_axis(table.index[:6])
    assert_array_equal(model.embed_classes(renumbered), model.embed_classes(table.iloc[22:]))


@pytest.mark.parametrize("order", [slice(None, None, -1), [1, 0, *range(2, 20)]])
def test_numbered_columns_out_of_order_are_refused(training, order):
    X, y, table = training
    model = zsl.AOAC().fit(pd.DataFrame(X), y, table)
    assert_array_equal(
        model.predict(pd.DataFrame(X).add_prefix("x"), table), model.predict(X, table)
    )
    with pytest.raises(ValueError, match="out of order"):
        model.predict(pd.DataFrame(X).iloc[:, order], table)


@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize("name", ["sae", "ale"])
def test_nan_is_an_error_and_not_the_first_candidate(training, name, n_rows):
    X, _, table = training
    model = zsl.make_model(name, **({"match_in": "attributes"} if name == "sae" else {}))
    model.fit(*training).projection_[0, 0] = np.nan
    with pytest.raises(FloatingPointError, match="NaN"):
        model.predict(X[:n_rows], table)
