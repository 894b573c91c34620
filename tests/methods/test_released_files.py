"""Files that an earlier release wrote give the answers that it gave."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import zsl
from zsl.app.files.features import read_features
from zsl.cli import main

STORED = Path(__file__).parents[1] / "stored" / "release-0.1"
ANSWERS = pd.read_csv(STORED / "answers.csv", index_col="method")
TABLE = pd.read_csv(STORED / "classes.csv", index_col=0)
each_model = pytest.mark.parametrize("method", ANSWERS.index.unique())


@each_model
def test_a_model_keeps_its_scores_even_when_saved_again(method, tmp_path):
    X, expected = read_features(STORED / "new.csv").X, ANSWERS.loc[method]
    zsl.save(zsl.load(STORED / f"{method}.zsl"), tmp_path / "again.zsl")
    for model in map(zsl.load, [STORED / f"{method}.zsl", tmp_path / "again.zsl"]):
        scores = expected[TABLE.index].to_numpy()
        assert_allclose(model.decision_function(X, TABLE), scores, atol=1e-4 * np.abs(scores).max())
        assert_array_equal(model.predict(X, TABLE), expected["prediction"])


@each_model
def test_the_command_keeps_its_predictions(method, tmp_path):
    files = [STORED / f"{method}.zsl", STORED / "new.csv", "--classes", STORED / "classes.csv"]
    assert main(["predict", *map(str, files), "-o", str(tmp_path / "out.csv")]) == 0
    predicted = pd.read_csv(tmp_path / "out.csv")["prediction"]
    assert_array_equal(predicted, ANSWERS.loc[method, "prediction"])


@pytest.mark.parametrize("suffix", ["csv", "npz", "parquet"])
def test_a_feature_file_opens_whole(suffix):
    features = read_features(STORED / f"features.{suffix}")
    expected = pd.read_csv(STORED / "features.csv")
    assert features.encoder == "example/encoder@0123456789ab"
    assert (features.ids, features.labels) == (list(expected["id"]), list(expected["label"]))
    assert_allclose(features.X, expected.iloc[:, 2:], rtol=1e-6)


SECOND = STORED.with_name("release-0.2")
SECOND_ANSWERS = pd.read_csv(SECOND / "answers.csv", index_col="model")


def input_of(name):
    return SECOND / ("joined.npz" if name.startswith("names") else "new.csv")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", SECOND_ANSWERS.index.unique())
def test_a_model_of_a_field_sheet_keeps_every_answer(name, tmp_path):
    X, expected = input_of(name), SECOND_ANSWERS.loc[name]
    sheet = None if name == "names-alone" else SECOND / "classes.csv"
    zsl.save(zsl.load(SECOND / f"{name}.zsl"), tmp_path / "again.zsl")
    for model in map(zsl.load, [SECOND / f"{name}.zsl", tmp_path / "again.zsl"]):
        in_sheet_order = model.classes_ if sheet is None else expected.columns[3:]
        for candidates, columns in (None, model.classes_), (sheet, in_sheet_order):
            scores = expected[columns].to_numpy()
            found = model.decision_function(X, candidates)
            assert_allclose(found, scores, atol=1e-4 * np.abs(scores).max())
            assert_array_equal(model.predict(X, candidates), expected["prediction"])
        assert_allclose(model.predict_proba(X).max(axis=1), expected["probability"], atol=1e-3)
        assert_array_equal(model.unfamiliar(X), expected["unfamiliar"])


@pytest.mark.parametrize("name", SECOND_ANSWERS.index.unique())
def test_the_command_keeps_its_predictions_and_probabilities(name, tmp_path):
    files = [SECOND / f"{name}.zsl", input_of(name), "-o", tmp_path / "out.csv"]
    assert main(["predict", *map(str, files)]) == 0
    found, expected = pd.read_csv(tmp_path / "out.csv"), SECOND_ANSWERS.loc[name]
    assert_array_equal(found["prediction"], expected["prediction"])
    assert_allclose(found["probability"], expected["probability"], atol=1e-3)
