"""Make example files for the guide, and run its commands on them."""

import shlex
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from html import escape
from io import BytesIO, TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from IPython.display import display_html

from book.support.examples import Examples, trait_and_value
from book.support.theme import say
from zsl.cli import main
from zsl.protocol.splits import rank_within_class

_N_KNOWN_CLASSES, _N_NEW_CLASSES, _N_NEW_PICTURES = 30, 6, 8
_BLANK_SHARE = 0.04
#: A cell also lists the second commonest value, if its frequency exceeds this share of the first's.
_COMMON = 0.6


def field_sheet(examples: Examples, seed: int) -> pd.DataFrame:
    """Rewrite the attributes of birds or glyphs as categories, and blank a few known cells."""
    data = examples.data
    table = data.prototypes.set_axis(pd.Index(examples.names, name="class"))
    if data.name == "glyphs":
        parts = [("Base" if name.startswith("letter") else "Mark", name) for name in table]
    else:
        parts = list(map(trait_and_value, table))
    if not all(value for _, value in parts):
        return table
    table.columns = pd.MultiIndex.from_tuples(parts)
    sheet = pd.DataFrame(
        {trait: table[trait].apply(_commonest, axis=1) for trait in table.columns.unique(0)}
    )
    blank = np.random.default_rng(seed).random(sheet.shape) < _BLANK_SHARE
    blank[data.unseen_classes] = False
    return sheet.mask(blank, "")


def _commonest(shares: pd.Series) -> str:
    top = shares.nlargest(2)
    return "; ".join(top.index[top > _COMMON * top.max()])


class Project:
    """A temporary folder that holds the guide's files, and in which its commands run.

    Without an ``encoder``, features are taken from the data set, and `zsl extract` is not run.
    """

    def __init__(self, examples: Examples, per_class: int, seed: int, encoder: str | None) -> None:
        self._scratch = TemporaryDirectory()
        self.folder, self.examples, self.encoder = Path(self._scratch.name), examples, encoder
        data, self.labels = examples.data, examples.names[examples.data.y]

        rng = np.random.default_rng(seed)

        def some(rows: np.ndarray, n_classes: int, n_pictures: int) -> np.ndarray:
            rows = rows[np.isin(data.y[rows], rng.permutation(np.unique(data.y[rows]))[:n_classes])]
            return rng.permutation(rows[rank_within_class(data.y[rows], seed) < n_pictures])

        known = np.intersect1d(data.trainval, examples.pictured) if encoder else data.trainval
        new = np.intersect1d(data.test_unseen, examples.pictured or data.test_unseen)
        new = some(new, _N_NEW_CLASSES, _N_NEW_PICTURES)
        known = some(known, _N_KNOWN_CLASSES, per_class)
        #: For each folder of pictures, the row of the data behind each file.
        self.files: dict[str, dict[str, int]] = {
            "photos": {f"{self.labels[row]}/{row}.jpg": row for row in np.sort(known)},
            "new": {f"{number:02}.jpg": row for number, row in enumerate(new, 1)},
        }
        self.sheet = field_sheet(examples, seed).iloc[np.unique(data.y[[*known, *new]])]
        self.sheet.to_csv(self.folder / "classes.csv")
        if examples.pictured:
            self._write_pictures("new")

    def _write_pictures(self, folder: str) -> None:
        for name, row in self.files[folder].items():
            path = self.folder / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            self.examples.picture(row).save(path, quality=95)

    def extract(self, folder: str) -> None:
        """Show the command that turns a folder into features, and make that file."""
        line = f"zsl extract {folder} -o {folder}.parquet"
        if self.encoder:
            self._write_pictures(folder)
            self.run(f"{line} --encoder {shlex.quote(self.encoder)}")
            return
        say(f"```sh\n{line}\n```")
        rows = list(self.files[folder].values())
        table = pd.DataFrame(self.examples.data.X[rows]).add_prefix("f")
        table = table.assign(id=list(self.files[folder]))
        table = table.assign(label=self.labels[rows]) if folder == "photos" else table
        table.to_parquet(self.folder / f"{folder}.parquet")

    def run(self, line: str, fails: bool = False, quiet: bool = False) -> None:
        """Run a ``zsl`` command and show it; unless ``quiet``, also what it prints."""
        output, messages = (TextIOWrapper(BytesIO(), "utf-8", newline="") for _ in range(2))
        with (
            chdir(self.folder),
            redirect_stdout(output),
            redirect_stderr(messages),
            warnings.catch_warnings(),
        ):
            # transformers asks for a notebook's progress bars, which a terminal would not.
            warnings.filterwarnings("ignore", "IProgress not found")
            status = main(shlex.split(line)[1:])
        output.seek(0)
        messages.seek(0)
        # Progress bars are the lines with a carriage return.
        said = [text for text in messages if "\r" not in text and text.strip()]
        # The temporary folder's name would differ in every build.
        text = "".join([*said, output.read()]).replace(str(self.folder.resolve()), ".")
        if bool(status) != fails:
            raise RuntimeError(f"`{line}` ended with status {status}: {text}")
        say(f"```sh\n{line}\n```")
        if not quiet:
            display_html(f'<pre class="printed tex2jax_ignore">{escape(text)}</pre>', raw=True)

    def answers(self) -> pd.DataFrame:
        """Read ``answers.csv``, and add each picture's true class and whether it was found."""
        answers = pd.read_csv(
            self.folder / "answers.csv", dtype={"prediction": str}, keep_default_na=False
        )
        truth = self.labels[answers["id"].map(self.files["new"])]
        return answers.assign(truth=truth, right=answers["prediction"] == truth)

    def show_page(self, name: str, title: str) -> None:
        """Show an HTML file of the folder in a frame."""
        page = escape((self.folder / name).read_text("utf-8"))
        frame = f'<iframe class="report" title="{escape(title)}" srcdoc="{page}"></iframe>'
        display_html(frame, raw=True)
