"""Reasons for predictions, and the forecast."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import zsl
from zsl.app.reports.traits import Traits


class Linear:
    """Scores a description by its product with the features."""

    def decision_function(self, X, candidates):
        return np.asarray(X) @ np.asarray(candidates).T


def test_a_linear_score_is_split_exactly():
    table = pd.DataFrame([[1, 0, 5, 2], [0, 1, 2, 2], [0, 0, 0, 0]], [*"abc"], [*"wxyz"])
    found = zsl.explain(Linear(), [[2, 1, 1, 9]], table)
    assert found.drop(columns="effect").to_numpy().tolist() == [
        [0, "a", "b", "y", "5", "2"],
        [0, "a", "b", "w", "1", "0"],
    ]
    assert_allclose(found["effect"], [3, 2])


def test_swapping_the_reason_moves_the_answer_more_than_swapping_another(
    each_method, toy, training
):
    model, table = each_method.fit(*training), toy.prototypes[22:]
    X, losses = toy.X[toy.test_unseen[:8]], []
    for line in zsl.explain(model, X, table, n_traits=1).itertuples():
        pair, named = table.loc[[line.prediction, line.runner_up]].to_numpy(), line.trait
        swapped = np.vstack([np.where(table.columns == t, pair[::-1], pair) for t in table])
        scores = model.decision_function(X[[line.row]], swapped)[0]
        leads = pd.Series(scores[::2] - scores[1::2], table.columns)
        losses.append(leads.drop(named).mean() - leads[named])
    assert len(losses) > 5 and np.mean(np.greater(losses, 0)) > 0.7


def test_a_seen_class_is_explained_by_its_description(toy, training):
    X, y, table = training
    model = zsl.make_model().fit(X, y, table.to_numpy())
    found = zsl.explain(model, X[:20])
    copies = zsl.explain(model, X[:20], table.to_numpy() + 1e-3)
    both = found.merge(copies, on=["row", "prediction", "runner_up", "trait"])
    assert len(both) > 20
    assert_allclose(both["effect_x"], both["effect_y"], rtol=0.1, atol=1e-3)


def test_coordinates_of_a_vector_are_no_traits(toy, training):
    X, y, table = training
    model = zsl.make_model().fit(X, y, table.set_axis([f"words:{n}" for n in range(8)], axis=1))
    assert zsl.explain(model, X).empty and zsl.forecast(model).traits.empty


def test_the_forecast_names_near_twins_and_the_trait_that_shows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(50, 6)), columns=[*"abcdef"]).rename(index=str)
    table.iloc[47] = table.iloc[42] + 0.01
    y = np.repeat(range(40), 5)
    X = table.to_numpy()[y] * [0.1, 0.1, 3, 0.1, 0, 0] + rng.normal(size=(200, 6))
    model = zsl.make_model().fit(X, table.index[y], table)
    pairs, traits = zsl.forecast(model)
    assert pairs.loc[0, ["first", "second"]].tolist() == ["42", "47"]
    assert traits.index[0] == "c" and traits.sum() == pytest.approx(100)
    with pytest.raises(ValueError, match="new classes; got 1"):
        zsl.forecast(model, table[:41])


def test_traits_and_values_are_spelt_as_the_user_wrote_them():
    colours, stripes = ["red", "blue", "green"] * 4, ["yes", "no"] * 6
    table = pd.DataFrame({"colour": colours, "striped": stripes, "size": np.arange(12.0) ** 0.5})
    table, y = table.rename(index="class {}".format), np.repeat(range(12), 4)
    X = pd.get_dummies(table).to_numpy(float)[y] + np.random.default_rng(0).normal(0, 0.05, (48, 6))
    model = zsl.make_model().fit(X[:36], table.index[y[:36]], table)
    found = zsl.explain(model, X[36:37], table[9:11]).set_index("trait")
    assert found.loc["colour", ["value", "runner_up_value"]].tolist() == ["red", "blue"]
    assert found.loc["striped", ["value", "runner_up_value"]].tolist() == ["no", "yes"]
    assert set(zsl.forecast(model).traits.index) == set(table)


def test_one_far_larger_candidate_is_explained(toy, training):
    X, y, table = training
    model, candidates = zsl.make_model().fit(X, y, table.to_numpy()), table.to_numpy()[22:].copy()
    candidates[0] *= 30
    assert len(zsl.explain(model, toy.X, candidates[:3])) > len(toy.X)


def test_a_difference_is_put_in_words():
    table = {"has_bill_shape::hooked": [4.5, 68.7], "webbed_feet": [1, 0], "Mass": [1192.4, 533]}
    traits = Traits.of(Linear(), pd.DataFrame(table, ["ibis", "heron"]))
    assert [traits.contrast(trait, 0, 1) for trait in table] == [
        "Bill shape: less often hooked",
        "Webbed feet: yes, against no",
        "Mass: higher (1190 against 533)",
    ]
