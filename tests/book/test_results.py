import base64
import io
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import zsl
from book.experiments import record, results, verify
from book.experiments.cache import remember
from book.experiments.lab import Lab, Record
from book.experiments.provenance import source_hash
from book.experiments.results import as_table, per_class, provenance, published, recorded, select
from book.experiments.studies import all_experiments, experiment
from book.experiments.studies.comparison import comparison
from book.support.tables import BLANK, Table, side_by_side
from zsl.benchmarks.xlsa17 import write_xlsa17

MADE_BY_BENCH = "benchmark", "scaling", "many_classes"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "CACHE", tmp_path / "cache")


def yielding(*records, then=None):
    @experiment("proposed")
    def trial(lab):
        yield from records
        if then:
            raise then

    return trial


def test_a_record_reads_back_with_its_names_curves_and_classes(tmp_path):
    metrics = {"zsl": np.array([10.0, 30.0]), "curve": {1: 5.0, 2: 6.0}, "seconds": 0.25}
    one = Record("007", metrics, variant="NA", facts={"settings": {"preprocess": None}})
    record.record(yielding(one), Lab(), tmp_path)
    rows = recorded("trial", tmp_path)
    pd.testing.assert_frame_equal(rows, Lab().rows("trial", [one], "recorded"))
    assert rows["value"].tolist() == [20, 5, 6, 0.25]
    assert per_class(select(rows, metric="zsl")).tolist() == [[10, 30]]
    (facts,) = provenance("trial", tmp_path).to_dict("records")
    assert facts["fingerprint"] == Lab().data().fingerprint()
    assert (facts["method"], facts["settings"]) == ("007", {"preprocess": None})


def test_a_rerun_replaces_its_own_rows_and_no_others(tmp_path):
    old = [Record("a", {"zsl": 1}), Record("a", {"zsl": 2}, "dropped"), Record("b", {"zsl": 3})]
    record.record(yielding(*old), Lab(), tmp_path)
    record.record(yielding(Record("a", {"zsl": 4})), Lab(split="standard"), tmp_path)
    record.record(yielding(Record("a", {"zsl": 5})), Lab(), tmp_path)
    assert sorted(recorded("trial", tmp_path)["value"]) == [3, 4, 5]
    assert len(provenance("trial", tmp_path)) == 3


def test_an_interrupt_keeps_finished_runs_and_older_ones(tmp_path):
    old = [Record("a", {"zsl": 1}, x=x) for x in (1, 2)]
    record.record(yielding(*old), Lab(), tmp_path)
    with pytest.raises(KeyboardInterrupt):
        broken = yielding(Record("a", {"zsl": 7}, x=1), then=KeyboardInterrupt)
        record.record(broken, Lab(), tmp_path)
    assert recorded("trial", tmp_path).set_index("x")["value"].to_dict() == {1: 7, 2: 1}


def test_writers_lose_none_of_each_others_rows(tmp_path):
    def write(seed):
        rows = as_table([{"method": "a", "seed": seed, "value": seed}], "")[results.COLUMNS]
        results.save(rows, tmp_path / "trial.csv", results.RUN)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(12)))
    assert sorted(recorded("trial", tmp_path)["value"]) == list(range(12))


def test_a_value_is_computed_once_for_each_key():
    calls = []
    values = [remember(key, lambda: calls.append(0) or len(calls)) for key in "aaba"]
    assert values == [1, 1, 2, 1]


def test_another_environment_is_not_served_from_the_cache(monkeypatch):
    assert remember("key", lambda: "here") == "here"
    monkeypatch.setattr("book.experiments.provenance.hardware", lambda: "another processor")
    assert remember("key", lambda: "there") == "there"


def test_the_source_hash_covers_every_module_but_no_comment(tmp_path, monkeypatch):
    def hashed(version, text):
        (tmp_path / version / "methods").mkdir(parents=True)
        (tmp_path / version / "methods" / "never_imported.py").write_text(text)
        monkeypatch.setattr("book.experiments.provenance._PACKAGE", tmp_path / version)
        return source_hash()

    assert hashed("a", "x = 1") == hashed("b", '"""Why."""\nx = 1  # why') != hashed("c", "x = 2")


def test_a_single_worker_trains_on_one_thread(tmp_path):
    script = (
        "import sys; from book.experiments import record; record.main(sys.argv[1:]); "
        "import torch; print(torch.get_num_threads())"
    )
    options = f"--jobs 1 --experiment dataset_sizes --root {tmp_path} --out {tmp_path}".split()
    two = os.environ | {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    command = [sys.executable, "-c", script, *options]
    assert subprocess.check_output(command, cwd=results.BOOK.parent, env=two).strip() == b"1"


def test_shards_divide_the_work(tmp_path, capsys):
    write_xlsa17(Lab().data(), tmp_path / "mine")

    def passes(*options):
        record.main(["--root", str(tmp_path), "--list", *options])
        return capsys.readouterr().out.splitlines()

    assert sorted(passes("--shard", "1", "2") + passes("--shard", "2", "2")) == sorted(passes())


def test_runs_are_shared_until_settings_or_data_change(monkeypatch):
    calls, evaluate = [], zsl.evaluate
    monkeypatch.setattr(zsl, "evaluate", lambda *a, **k: calls.append(0) or evaluate(*a, **k))
    lab = Lab()
    first = lab.run("sae", {"lambda1": 1.0})
    assert Lab().run("sae").zsl == first.zsl and len(calls) == 1
    lab.run("sae", {"lambda1": 2.0})
    lab.run("sae", data=lab.data("words"))
    assert len(calls) == 3


def test_a_search_keeps_a_setting_that_equals_its_default():
    result = Lab().run("sae", {"lambda1": 1.0, "preprocess": "unit"}, tune=True)
    assert list(result.tuning.trials) == ["match_in", "accuracy"]


def test_an_outside_method_joins_the_comparison_and_matches_evaluate():
    name = "book.experiments.ridge:Ridge"
    rows = comparison.live(Lab(methods=(name,), full=True))
    direct = zsl.evaluate(zsl.make_model(name), Lab().data(), tune=True)
    values = select(rows, method=name, seed=0).set_index("metric")["value"]
    expected = [direct.zsl, direct.seen, direct.unseen, direct.harmonic, *direct.uncalibrated]
    names = ["seen", "unseen", "harmonic"]
    assert values[["zsl", *names, *(f"plain_{n}" for n in names)]].tolist() == pytest.approx(
        expected
    )


def test_the_command_finds_new_data_and_refuses_wrong_names(tmp_path, capsys):
    write_xlsa17(Lab().data(), tmp_path / "mine")
    options = ["--root", str(tmp_path), "--list", "--experiment", "comparison"]
    assert record.main(options) == 0
    assert re.search(r"^comparison mine \S+ proposed$", capsys.readouterr().out, re.M)
    for wrong in (["--experiment", "comparision"], ["--dataset", "CUB"], ["--method", "aoca"]):
        with pytest.raises(SystemExit, match="2"):
            record.main([*options, *wrong])
        assert wrong[1] in capsys.readouterr().err


def test_every_recorded_file_has_an_experiment_and_one_row_a_key():
    for path in (results.RESULTS / "provenance").glob("*.csv"):
        assert path.stem in {*all_experiments(), *MADE_BY_BENCH}
        assert not recorded(path.stem).duplicated(results.KEY).any()


def test_every_experiment_is_recorded_in_a_form_that_can_be_compared():
    assert [name for name in all_experiments() if recorded(name).empty] == []
    assert verify.main(["--complete", "--against", str(results.RESULTS)]) == 0


def test_published_harmonic_means_agree_with_their_own_columns():
    table = published("SADLE Table 3").pivot_table("value", ["method", "dataset"], "metric")
    S, U = table["plain_seen"], table["plain_unseen"]
    assert len(table) == 31
    np.testing.assert_allclose(2 * S * U / (S + U), table["plain_harmonic"], atol=0.15)


def test_a_cell_that_rounds_to_zero_has_no_sign():
    rows = [{"method": "a", "value": -0.04}, {"method": "b", "value": -0.06}]
    assert side_by_side(as_table(rows, "live")).iloc[:, 0].tolist() == ["0.0", "-0.1"]


def test_each_kind_of_number_has_its_column():
    quoted = [{"method": m, "dataset": "SUN", "features": "G", "value": 1} for m in ("a", "b")]
    ours = [
        {"method": "a", "dataset": "CUB", "features": "f", "seed": s, "value": s} for s in (1, 3)
    ]
    live = [{"method": "c", "dataset": "glyphs", "features": "pixels", "value": 9}]
    rows = pd.concat(map(as_table, (quoted, ours, live), ("published", "recorded", "live")))
    assert side_by_side(rows).to_numpy().tolist() == [
        ["2.0 ± 1.4", "1.0", BLANK],
        [BLANK, "1.0", BLANK],
        [BLANK, BLANK, "9.0"],
    ]
    with pytest.raises(ValueError, match="several results"):
        side_by_side(pd.concat([rows, rows]))


@pytest.mark.parametrize(
    ("change", "n_columns"),
    [
        ({}, 1),
        ({"value": 40.1, "classes": "40.2 40"}, 1),
        ({"value": 40.1}, 2),
        ({"value": 41.0, "classes": "42 40"}, 2),
        ({"split": "other"}, 2),
        ({"method": "new"}, 2),
    ],
)
def test_a_live_column_appears_only_if_it_differs_from_a_recorded_one(change, n_columns):
    a, b = ({"method": m, "dataset": "CUB", "value": v} for m, v in (("a", 70.0), ("b", 40.0)))
    rows = pd.concat([as_table([a, b], "recorded"), as_table([a, b | change], "live")])
    assert side_by_side(rows).shape[1] == n_columns


@pytest.mark.parametrize(("best", "marked"), [("max", ["10.0", "3", "3"]), ("min", ["9.5 ± 1"])])
def test_the_best_number_of_each_column_is_bold_on_the_page_only(best, marked):
    frame = pd.DataFrame({"a": ["9.5 ± 1", "10.0", BLANK], "b": [BLANK, "3", "3"]})
    table = Table(frame if best == "max" else frame[["a"]], "t", best=best)
    assert re.findall("<strong>(.*?)</strong>", table._repr_html_()) == marked
    assert table.to_csv() == Table(table.frame, "t").to_csv()


def test_names_stay_text_in_every_export():
    frame = pd.DataFrame(
        {"=1+1": ["<b>50%_&", "-1.5"]}, pd.Index(["@cmd", "\\input{x}"], name="a_b")
    )
    table = Table(frame, '"><i>', "<script>")
    html = table._repr_html_()
    assert not re.search("<(b|i|script)>", html)
    csv, latex = (base64.b64decode(code).decode() for code in re.findall(r'base64,(.*?)"', html))
    assert pd.read_csv(io.StringIO(csv), header=None, dtype=str).to_numpy().tolist() == [
        ["a_b", "'=1+1"],
        ["'@cmd", "<b>50%_&"],
        ["\\input{x}", "-1.5"],
    ]
    assert r"50\%\_\&" in latex and r"a\_b" in latex and r"\input" not in latex
