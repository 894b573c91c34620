"""Write the README's figures from the recorded results."""

import re
from textwrap import fill

import pandas as pd

from book.experiments.results import BOOK, by_origin, published, recorded, select
from book.experiments.studies.unlabelled import FULL, MOST
from book.support.names import data_name
from book.support.opening import aoac_in_brief, sadle_in_brief
from book.support.prose import span
from book.support.reporting import benchmarks
from book.support.tables import markdown_table

README = BOOK.parent / "README.md"
_GENERATED = re.compile(r"(?s)(?<=by book/support/readme.py -->\n).*(?=<!-- end -->)")
_ABOVE_THE_TABLE = """\
Each cell below gives the accuracy on unseen classes, and then H, the harmonic mean of the
accuracies on seen and unseen classes. For H, each method lowers its scores for seen classes by an
offset. The figures are recorded on each benchmark's usual, *proposed*, split, with our
preprocessing; a network's are means of three seeds. Every setting was chosen on held-out training
classes. The aerial scenes have only five test classes, so their figures are rough. CADA-VAE is a
later, generative, method."""
_ABOVE_THE_PAPERS = """\
The papers' figures come from other features, so they cannot be compared directly with ours."""
_METHODS = {
    "kernelmeans": "The default, `kernelmeans`",
    "sadle": "SADLE",
    "aoac": "AOAC",
    "cadavae": "CADA-VAE, trained briefly",
}


def _table(lines: list[list[str]]) -> str:
    return markdown_table(pd.DataFrame(lines[1:], columns=lines[0]))


def accuracies() -> str:
    """Tabulate ZSL accuracy and H on the proposed split."""
    rows = by_origin(select(benchmarks(recorded("comparison")), split="proposed"))
    means = rows.pivot_table("value", ["method", "dataset", "features"], "metric")
    sets = list(rows[["dataset", "features"]].drop_duplicates().itertuples(index=False))
    lines = [["Data and features", *_METHODS.values()]]
    for one in sets:
        cells = means.reindex([(method, *one) for method in _METHODS]).itertuples()
        lines.append([data_name(*one), *(f"{c.zsl:.1f} / {c.harmonic:.1f}" for c in cells)])
    return _table(lines)


def beside_the_papers() -> str:
    """Set each paper's figure for CUB beside ours, without and with our preprocessing."""
    quoted = {
        "aoac": published("AOAC Table I"),
        "sadle": select(published("SADLE Table 2"), variant="CE", semantics="attributes"),
    }
    where = {"split": "standard", "features": "resnet_logits"}
    ours = [select(recorded(name), **where) for name in ("as_printed", "comparison")]
    columns = "Published, GoogLeNet", "Recorded, ResNet outputs as stored", "With our preprocessing"
    lines = [["Birds 2011, standard split", *columns]]
    for method, paper in quoted.items():
        runs = (select(rows, method=method, dataset="CUB", metric="zsl") for rows in (paper, *ours))
        lines.append([method.upper(), *(f"{rows['value'].mean():.1f}" for rows in runs)])
    return _table(lines)


def without_labels() -> str:
    """Give the accuracy from 200 names and an unlabelled folder."""
    rows = select(recorded("unlabelled"), x=200, variant=FULL)
    means = rows.groupby("metric")["value"].mean()
    return fill(
        f"With 200 bird names and {MOST} unlabelled pictures of each, `zsl fit` gets "
        f"{means['accuracy']:.1f}% on fresh pictures, where SigLIP alone gets "
        f"{means['untrained']:.1f}%.",
        100,
    )


def speeds() -> str:
    """Give the headline ratios of the benchmark."""
    ratios = select(recorded("benchmark"), metric="ratio")
    jobs = {
        "AOAC fit": "Fitting AOAC, against SciPy's Sylvester solver",
        "SADLE fit": "Training SADLE in bfloat16, against a plain loop",
        "zsl extract": "`zsl extract`, against a plain transformers script",
    }
    return "\n".join(
        f"- {text}: {span(select(ratios, method=job)['value'])} times as fast."
        for job, text in jobs.items()
    )


def updated(readme: str) -> str:
    """Return the README with its generated part written afresh."""
    parts = [
        fill(f"**AOAC** {aoac_in_brief()}", 100),
        fill(f"**SADLE** {sadle_in_brief()}", 100),
        _ABOVE_THE_TABLE,
        accuracies(),
        _ABOVE_THE_PAPERS,
        beside_the_papers(),
        without_labels(),
        "In the package's benchmark, on two cores:",
        speeds(),
    ]
    return _GENERATED.sub(lambda _: "\n" + "\n\n".join(parts) + "\n\n", readme)


if __name__ == "__main__":
    README.write_text(updated(README.read_text("utf-8")), "utf-8")
