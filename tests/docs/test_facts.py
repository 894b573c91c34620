"""The messages and constants that the reference pages quote are those of the code."""

import ast
import re

from PIL import Image

from book.experiments import agreement
from tests.docs.markdown import ROOT, table_rows
from zsl.app.files import cells, pictures, rows
from zsl.benchmarks import xlsa17
from zsl.core import arrays, scoring
from zsl.methods import cadavae, kernelmeans, refinement, sse

UNITS = {"": 1, "million": 10**6, "GB": 10**9, "GiB": 2**30}


def plain(text):
    """Keep the words alone, since the search ignores case and punctuation."""
    return re.sub(r"[\W_]+", " ", text.lower()).strip()


def strings(node):
    """Yield each string in the code, but for docstrings, with a mark where a value is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(p.value if isinstance(p, ast.Constant) else " X0 " for p in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


def test_each_troubleshooting_phrase_is_part_of_a_message():
    sources = [*(ROOT / "zsl").rglob("*.py"), *(ROOT / "book/experiments/recipes").glob("*.py")]
    messages = [plain(text) for path in sources for text in strings(ast.parse(path.read_bytes()))]
    missing = [
        phrase
        for phrases, _ in table_rows("troubleshooting.md", "The message says")
        for phrase in phrases.split(";")
        if not any(all(plain(part) in text for part in phrase.split("…")) for text in messages)
    ]
    assert missing == []


def test_the_limits_are_those_of_the_code():
    listed = []
    for _, limit in table_rows("commands.md", "What"):
        number, _, unit = limit.partition(" ")
        listed.append(int(number.replace(",", "")) * UNITS[unit])
    assert listed == [
        arrays.MAX_COLUMNS,
        rows.MAX_BYTES,
        cells.MAX_PARQUET_CELLS,
        kernelmeans.KernelMeans.max_classes,
        refinement.MAX_CELLS,
        scoring.MAX_BATCH_ROWS,
        scoring.MAX_BATCH_CELLS,
        cadavae.MAX_CELLS,
        sse.MAX_CELLS,
        xlsa17.MAX_BYTES,
        2 * Image.MAX_IMAGE_PIXELS,
        pictures.MAX_ASPECT_RATIO,
    ]


def test_the_tolerances_are_those_of_the_code():
    listed = [float(points) for _, points in table_rows("recording.md", "Run")]
    assert listed == [agreement.TIGHT, agreement.LOOSE]
