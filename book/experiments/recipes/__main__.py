"""`make data`: build the recorded feature sets from their public sources.

Files that are there already are kept, so a build that was interrupted resumes where it stopped.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import zsl
from book.experiments.recipes import awa, cub, cub2010, flo, ucm
from book.experiments.recipes.root import Root
from book.experiments.recipes.sources import SOURCES, Downloads, manifest
from zsl.benchmarks import data_root, feature_sets


def _split_files(root: Root) -> None:
    """AWA2 and SUN come without features, for their sizes."""
    for name in "AWA2", "SUN":
        root.copy(f"{name}/att_splits.mat", "other_splits")


#: Quickest first.
RECIPES: dict[str, Callable[[Root], None]] = {
    "split_files": _split_files,
    "CUB": cub.build,
    "photographs": cub2010.lay_out,
    "AWA1": awa.build,
    "UCM": ucm.build,
    "CUB2010": cub2010.build,
    "FLO": flo.build,
    "siglip": cub2010.build_siglip,
    "siglip2": cub2010.build_siglip2,
}


def _print_sources() -> None:
    for name, sizes in manifest().groupby("source")["bytes"]:
        repository, commit = SOURCES[str(name)]
        print(f"{name:21}{len(sizes):6,} files {sizes.sum() / 1e6:6.1f} MB  {repository}@{commit}")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m book.experiments.recipes", description=__doc__)
    add = parser.add_argument
    add("--root", help="the folder to build in; by default $ZSL_DATA, or else the cache folder")
    add("--only", nargs="+", choices=RECIPES, default=list(RECIPES), help="build only these")
    add("--downloads", type=Path, help="where to keep the sources; by default ROOT/.downloads")
    add("--mirror", help="a host that serves OWNER/REPOSITORY/COMMIT/PATH")
    add("--list", action="store_true", help="print the sources and their sizes, and stop")
    options = parser.parse_args(arguments)
    if options.list:
        _print_sources()
        return 0
    folder = data_root(options.root)
    root = Root(folder, Downloads(options.downloads or folder / ".downloads", options.mirror))
    try:
        for name in options.only:
            RECIPES[name](root)
        for dataset, features, split in feature_sets(folder):
            if dataset in options.only:
                print(zsl.load_dataset(dataset, folder, features, split))
    except (ValueError, OSError) as error:
        print(f"error: {error}\nWhat is done is kept: run it again to go on.", file=sys.stderr)
        return 1
    print(f"The data is in {folder}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
