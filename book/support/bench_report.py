"""Tables, figures and sentences from the recorded benchmark."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from book.experiments.results import provenance, recorded, select
from book.support.figures import one_legend
from book.support.names import DATASETS, FEATURES, data_name
from book.support.prose import listed, share
from book.support.tables import Table
from book.support.theme import WIDTH, plain

_HEADINGS = {"method": "job", "variant": "case"}
#: What each sweep of the scaling job varies, unless that is the number of images.
_VARIED = {"features": "features", "candidates": "candidate classes"}
#: The size that each sweep holds fixed, as the legend names it.
_SHAPES = {
    "like AWA2": "40 seen classes",
    "features": "40 seen classes",
    "like SUN": "645 seen classes",
    "candidates": "645 seen classes",
    "512 features": "40 seen, 512 features",
}


def timings() -> pd.DataFrame:
    """Return a row for each recorded case: its job, both times, their ratio and its check."""
    rows, columns = recorded("benchmark"), ["baseline seconds", "seconds", "ratio"]
    wide = rows.pivot_table("value", list(_HEADINGS), "metric", sort=False).reindex(columns=columns)
    # This job's baseline is given the image already embedded, so it is no fair comparison.
    wide.loc[wide.index.isin(["One prediction"], level=0), ["baseline seconds", "ratio"]] = None
    notes = provenance("benchmark").reindex(columns=[*_HEADINGS, "agreement"])
    wide = wide.join(notes.set_index(list(_HEADINGS))).reset_index().rename(columns=_HEADINGS)
    names = {rf"^{d} {f}\b": data_name(d, f) for d in DATASETS for f in FEATURES}
    return wide.replace({"case": names}, regex=True)


def _digits(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"


def _range(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(map(_digits, (values.min(), values.max()))))


def headline(cases: pd.DataFrame) -> str:
    """Say how the jobs compare with their baselines, and which GPU figures exist."""
    on_gpu = cases.loc[cases["job"].str.contains("GPU"), "job"].unique()
    gpu = (
        f"Only these jobs ran on a GPU: {'; '.join(on_gpu)}."
        if len(on_gpu)
        else "No GPU time is recorded."
    )
    lowest = cases.groupby("job", sort=False)["ratio"].min().dropna()
    if lowest.empty:
        return f"No timing is recorded yet. {gpu}"
    twice = share(int((lowest >= 2).sum()), len(lowest), "recorded job")
    text = f"The package is at least twice as fast as a plain baseline in {twice}."
    if slower := [f"*{job}*" for job in lowest.index[lowest < 1]]:
        text += f" It is slower on some inputs of these jobs, described below: {listed(slower)}."
    return f"{text} {gpu}"


def jobs(cases: pd.DataFrame, described: Mapping[str, str]) -> str:
    """List the speed-up of each job that is in ``described`` or was timed against a baseline."""
    compared, lines = cases.dropna(subset="ratio"), []
    for name in dict.fromkeys([*described, *compared["job"]]):
        ratios = select(compared, job=name)["ratio"]
        result = f"{_range(ratios)} times as fast" if len(ratios) else "not recorded"
        lines.append(f"- **{name}**: {result}. {described.get(name, '')}")
    return "\n".join(lines)


def commands(cases: pd.DataFrame) -> Table:
    """Tabulate the jobs that have no baseline."""
    rows = cases[cases["ratio"].isna()].set_index(["job", "case"])
    table = pd.DataFrame({"seconds": rows["seconds"].map(_digits), "check": rows["agreement"]})
    caption = "Recorded. An input's size is rows by features." if len(rows) else "Not recorded."
    return Table(table.rename_axis(["job", "input"]), "command-times", caption)


def hardware() -> str:
    """Say, in a folded note, what the benchmark ran on."""
    runs = pd.concat(map(provenance, ("benchmark", "scaling", "many_classes")))
    machines = plain("; ".join(runs["hardware"].unique())) if len(runs) else "nothing yet"
    return f"```{{dropdown}} Where these numbers come from\nRecorded on: {machines}.\n```"


def ratio_plot(cases: pd.DataFrame) -> Figure:
    """Draw a point for each case that has a baseline, and a row for each job."""
    cases = cases.dropna(subset="ratio")
    figure, axes = plt.subplots(figsize=(4.5, 0.9 + 0.27 * cases["job"].nunique()))
    names = cases["job"].str.wrap(24)
    axes.scatter(cases["ratio"], names, s=25, alpha=0.7)
    axes.axvline(1, color="0.2", linewidth=1)
    axes.set(xscale="log", xlabel="Times as fast", ylim=(names.nunique() - 0.5, -0.5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(labelsize=9)
    return figure


def details(cases: pd.DataFrame) -> Table:
    """Give both times of every case, and how the results were compared."""
    rows = cases.dropna(subset="ratio").set_index(["job", "case"])
    table = (1000 * rows[["baseline seconds", "seconds"]]).assign(ratio=rows["ratio"]).map(_digits)
    table = table.set_axis(["baseline (ms)", "ours (ms)", "ratio"], axis=1)
    return Table(table.assign(check=rows["agreement"]), "benchmark", "Each case, recorded.")


def growth_plot(sizes: pd.DataFrame) -> Figure:
    """Draw time and memory against the number of images, of features and of candidates."""
    sizes = sizes.assign(size=sizes["variant"].map(_SHAPES))
    sizes[["stage", "unit"]] = sizes["metric"].str.split(expand=True)
    varied = sizes["variant"].map(_VARIED).fillna("images")
    figure, grid = plt.subplots(3, 2, figsize=(WIDTH, 7))
    lines = {"hue": "size", "hue_order": list(dict.fromkeys(_SHAPES.values())), "style": "stage"}
    panels = [(x, unit) for x in ("images", *_VARIED.values()) for unit in ("seconds", "MB")]
    for axes, (x, unit) in zip(grid.flat, panels, strict=True):
        part = select(sizes[varied == x], unit=unit)
        sns.lineplot(part, x="x", y="value", markers=True, ax=axes, **lines)
    one_legend(figure, n_columns=2, size=9)
    for axes, (x, unit) in zip(grid.flat, panels, strict=True):
        axes.set(xscale="log", yscale="log", xlabel=x, ylabel=unit)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_locator(LogLocator(subs=(1, 3) if x != "images" else (1,)))
            axis.set_major_formatter(lambda value, _: _digits(value))
        if unit == "MB":  # too narrow a range for a logarithmic axis's ticks
            axes.set(yscale="linear")
            axes.set_ylim(bottom=0)
        axes.minorticks_off()
        axes.tick_params(labelsize=9)
    return figure


def growth(sizes: pd.DataFrame) -> str:
    """Describe the largest run in each of two sweeps over the number of images."""
    lines = []
    for sweep, width in ("like AWA2", "2,048"), ("512 features", "512"):
        runs = select(sizes, variant=sweep).pivot_table("value", "x", "metric")
        if len(runs) > 1:
            first, last = runs.iloc[0], runs.iloc[-1]
            lines.append(
                f"- With {width} features, {runs.index[-1]:,.0f} images fit in "
                f"{last['fit seconds']:.1f} s and {last['fit MB']:.0f} MB. That is "
                f"{runs.index[-1] / runs.index[0]:.0f} times the images of the smallest run, for "
                f"{last['fit seconds'] / first['fit seconds']:.0f} times the time."
            )
    return "\n".join(lines)


def many_classes(rows: pd.DataFrame) -> Table:
    """Tabulate the time and memory of fitting and of tuning, by width and number of classes."""
    rows = rows.assign(x=rows["x"].map("{:,.0f}".format))
    table = rows.pivot_table("value", ["variant", "x"], "metric", sort=False).map(_digits)
    table = table.rename_axis(index=["width", "seen classes"], columns=None)
    return Table(table, "many-classes", "Recorded, on generated data.")
