import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import recall_score

import zsl
from zsl.benchmarks import feature_sets


def test_figures_equal_independent_scoring(toy):
    toy.X += np.random.default_rng(0).normal(size=toy.X.shape)
    model = zsl.AOAC(seen_offset=0.05)
    result, table = zsl.evaluate(model, toy), toy.prototypes

    def accuracy(rows, candidates):
        truth, predicted = table.index[toy.y[rows]], result.model.predict(toy.X[rows], candidates)
        return 100 * recall_score(truth, predicted, labels=truth.unique(), average="macro")

    seen, unseen = accuracy(toy.test_seen, table), accuracy(toy.test_unseen, table)
    assert result.zsl == pytest.approx(accuracy(toy.test_unseen, table.iloc[22:]))
    assert (result.seen, result.unseen) == pytest.approx((seen, unseen))
    assert result.harmonic == pytest.approx(2 * seen * unseen / (seen + unseen))
    assert result.uncalibrated[2] == pytest.approx(zsl.evaluate(zsl.AOAC(), toy).harmonic)
    assert result.per_class.groupby("seen")["generalised"].mean()[True] == pytest.approx(seen)
    assert result.confusions["images"].sum() == round(90 * (1 - result.per_image / 100))
    assert not hasattr(model, "span_")


def test_without_test_seen_the_generalised_fields_are_null(toy):
    result = zsl.evaluate(zsl.AOAC(), replace(toy, test_seen=[]), transductive=True)
    fields = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert [fields[name] for name in ("seen", "unseen", "harmonic")] == [None] * 3
    assert fields["transductive"] and "transductive" in repr(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"test_seen": d.trainval[:1]}, "in both trainval and test_seen"),
        (lambda d: {"test_unseen": d.test_seen, "test_seen": []}, "both trainval and test_unseen"),
        (lambda d: {"test_unseen": [10**6]}, "X has 420 rows"),
        (lambda d: {"validation_classes": [0, 27]}, "'class 27' is a validation class"),
    ],
)
def test_leaky_or_broken_splits_are_refused(toy, change, message):
    with pytest.raises(ValueError, match=message):
        replace(toy, **change(toy))


def test_the_fingerprint_follows_the_data(toy):
    before = toy.fingerprint()
    toy.X[toy.test_seen[0], 0] += 1
    assert toy.fingerprint() != before


def test_closed_forms_never_import_torch():
    script = """
import sys, zsl
for name in ("aoac", "sae", "eszsl", "kernelmeans"):
    zsl.evaluate(zsl.make_model(name), zsl.load_dataset("glyphs"), transductive=True)
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("method", ["aoac", "sadle"])
def test_both_methods_beat_chance_on_every_real_feature_set(benchmarks, method):
    found = [entry for entry in feature_sets(benchmarks) if entry[2] == "proposed"]
    assert found
    for name, features, _ in found:
        data = zsl.load_dataset(name, benchmarks, features).validation()
        model = zsl.make_model(method, **({"max_steps": 100} if method == "sadle" else {}))
        result = zsl.evaluate(model, data)
        assert result.zsl > 1.5 * 100 / len(data.unseen_classes), (name, features)
        assert result.seen > 1.5 * 100 / len(data.seen_classes), (name, features)
