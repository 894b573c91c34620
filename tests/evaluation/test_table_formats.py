import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import zsl
from book.support.latex import to_latex
from book.support.tables import Table

AWKWARD = '[a] *b \\input{x} & 50% $_^#~ <|> "Grèbe" αΩλ ± − → ą 鳥 🐦 \x00\n\n' + "W" * 70
needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def test_every_number_gets_a_column():
    heads = pd.MultiIndex.from_tuples([("CUB", "gain"), ("CUB", "ZSL"), ("ms", ""), ("note", "")])
    body = [["+1.7 [-0.3, 3.0]", "55.1 ± 0.4", "1,200", "-1 [a]"], [None, "60.0", "3.5", "2"]]
    table = pd.read_csv(io.StringIO(Table(pd.DataFrame(body, columns=heads), "t").to_csv()))
    assert table.iloc[0].to_dict() == {
        "CUB / gain": 1.7,
        "CUB / gain low": -0.3,
        "CUB / gain high": 3.0,
        "CUB / ZSL": 55.1,
        "CUB / ZSL sd": 0.4,
        "ms": 1200,
        "note": "'-1 [a]",
    }
    assert table.iloc[1].isna().tolist() == [True, True, True, False, True, False, False]


def awkward_tables():
    heads = pd.MultiIndex.from_product(
        [[f"CUB2010 (dinov2_small {n})" for n in range(6)], ["ZSL", "H"]]
    )
    yield pd.DataFrame("55.1 ± 10.3", [f"ClassNorm {n}" for n in range(20)], heads)
    yield pd.DataFrame(np.arange(4000.0).reshape(200, 20))
    names = pd.MultiIndex.from_product([[AWKWARD, "*"], ["[x]", AWKWARD]], names=[AWKWARD, None])
    yield pd.DataFrame(AWKWARD, names, [AWKWARD, "b"])
    yield pd.DataFrame()


def compiles_and_fits(body, folder):
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (folder / "page.tex").write_text(f"{opening}\n{body}\\end{{document}}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout and "too large" not in run.stdout, run.stdout


@needs_pdflatex
def test_the_books_latex_compiles_and_fits(tmp_path):
    first, *others = (to_latex(table, "50% & more") for table in awkward_tables())
    body = "\n".join([rf"\begin{{table}}{first}\caption{{On one page.}}\end{{table}}", *others])
    compiles_and_fits(body, tmp_path)
    assert first.count("55.1") == 240 and all(f"{n}.0 " in others[0] for n in range(4000))


@needs_pdflatex
def test_a_comparisons_latex_compiles_and_fits(toy, tmp_path):
    methods = {AWKWARD: "sae", "*": "eszsl", "[x]": "aoac"}
    datasets = dict.fromkeys((AWKWARD, *"abcde"), toy)
    compiles_and_fits(zsl.compare(methods, datasets, (0, 1), tune=False).to_latex(), tmp_path)
