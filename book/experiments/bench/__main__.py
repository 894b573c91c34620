"""Run the benchmark and record it in ``book/results``."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from math import isnan

import zsl
from book.experiments.bench import closed_forms, commands, pictures, sadle, scale
from book.experiments.bench.timing import Timing
from book.experiments.lab import Lab, Record
from book.experiments.record import record
from book.experiments.studies import Experiment
from zsl.benchmarks import feature_sets
from zsl.protocol.dataset import Dataset


@cache
def load(root: str | None, split: str) -> list[Dataset]:
    """Load each feature set that has this split, CUB first; or glyphs, if there is none."""
    found = [(name, features) for name, features, has in feature_sets(root) if has == split]
    found.sort(key=lambda entry: entry[0] != "CUB")
    found = found or [("glyphs", "pixels")]
    return [zsl.load_dataset(name, root, features, split) for name, features in found]


def as_records(timings: Iterable[Timing]) -> Iterator[Record]:
    """Print each timing, and lay it out for the long table with its job as the method."""
    for job, case, baseline_seconds, seconds, agreement in timings:
        ratio = baseline_seconds / seconds
        beside = "" if isnan(ratio) else f", baseline {baseline_seconds:.4g} s, {ratio:.3g}x"
        print(f"{job}, {case}: {seconds:.4g} s{beside}")
        print(f"    {agreement}", flush=True)
        metrics = {"baseline seconds": baseline_seconds, "seconds": seconds, "ratio": ratio}
        yield Record(job, metrics, case, facts={"agreement": agreement}, where=scale.NO_DATA_SET)


def main() -> None:
    jobs: dict[str, Callable[[], Iterable[Timing]]] = {
        "aoac": lambda: closed_forms.aoac_fits(load(root, "standard")),
        "search": lambda: closed_forms.aoac_searches(load(root, "proposed")),
        "eszsl": lambda: closed_forms.eszsl_processes(load(root, "proposed"), root),
        "predict": lambda: closed_forms.predictions(load(root, "proposed")),
        "default": lambda: closed_forms.default_against_classnorm(load(root, "proposed")),
        "sadle": lambda: sadle.jobs(load(root, "proposed")),
        "sadle-gpu": lambda: sadle.gpu_jobs(load(root, "proposed")),
        "extract": lambda: pictures.photographs(root),
        "extract-large": pictures.large_pictures,
        "picture": pictures.one_picture,
        "export": commands.export,
        "commands": commands.jobs,
    }
    names = [*jobs, "scale", "classes"]
    parser = argparse.ArgumentParser(prog="python -m book.experiments.bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--root", help="the folder of data sets; by default $ZSL_DATA")
    options = parser.parse_args()
    root = options.root

    def benchmark(_: Lab) -> Iterator[Record]:
        for name in options.only:
            yield from as_records(jobs[name]()) if name in jobs else ()

    record(Experiment(benchmark, (), alone=True), Lab())
    if "scale" in options.only:
        record(Experiment(scale.scaling, (), alone=True), Lab(full=True))
    if "classes" in options.only:
        record(Experiment(scale.many_classes, (), alone=True), Lab(full=True))


if __name__ == "__main__":
    main()
