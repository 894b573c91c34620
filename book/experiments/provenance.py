"""The code, data, libraries and machine that a run depends on."""

import ast
import os
import platform
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_info

import zsl
from zsl.protocol.dataset import Dataset

_PACKAGE = Path(zsl.__file__).parent
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "torch")


def source_hash(*modules: str) -> str:
    """Hash all the code of ``zsl``, and that in the folders of any other ``modules``."""
    files = set(_PACKAGE.rglob("*.py"))
    for name in modules:
        # A class defined in a notebook has no file, and scikit-learn is known by its version.
        path = getattr(sys.modules[name], "__file__", None)
        if path and not name.startswith("sklearn."):
            files |= set(Path(path).parent.glob("*.py"))
    return joblib.hash(sorted(map(_code_hash, files)))[:12]


@cache
def _code_hash(path: Path) -> str:
    """Hash a file's code. Comments, docstrings and layout do not count."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return joblib.hash((path.name, ast.dump(tree)))


def commit() -> str:
    """Name the checkout's commit, with "-dirty" if its code differs. Outside git, return ""."""

    def git(*arguments: str) -> str:
        run = subprocess.run(["git", *arguments], cwd=_PACKAGE.parent, capture_output=True)
        return run.stdout.decode().strip()

    if not (shutil.which("git") and (_PACKAGE.parent / ".git").exists()):
        return ""
    changed = git("status", "--porcelain", "zsl", "book/experiments")
    return git("rev-parse", "--short=12", "HEAD") + "-dirty" * bool(changed)


def data_facts(data: Dataset) -> dict[str, Any]:
    """Return the data's fingerprint, and a sketch of its features that rounding hardly moves.

    The sketch holds u'Xv / |X| for a few random u and v. Two sketches differ by about the relative
    difference of their features.
    """
    X = data.X[np.concatenate([data.trainval, data.test_seen, data.test_unseen])]
    rng = np.random.RandomState(0)  # whose numbers are the same in every version of NumPy
    left, right = (rng.randn(size, 8).astype(np.float32) for size in X.shape)
    sketch = np.sum(left * (X @ right), axis=0, dtype=float) / np.sqrt(np.sum(X**2, dtype=float))
    return {"fingerprint": data.fingerprint(), "sketch": sketch.round(5).tolist()}


def environment() -> dict[str, str]:
    """Describe the libraries and the machine, either of which can change a result's last digits."""
    return {"versions": _versions(), "hardware": hardware()}


@cache
def _versions() -> str:
    libraries = (f"{name}={version(name)}" for name in _LIBRARIES)
    return " ".join([f"python={platform.python_version()}", *libraries])


def hardware() -> str:
    """Describe the processor, and the threads and kernels that linear algebra is using."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = {name.strip(): value for name, _, value in (line.partition(": ") for line in lines)}
    # Virtual machines give many generations of processor one name.
    family = f" (family {cpu['cpu family']})" if "cpu family" in cpu else ""
    blas: dict = next((pool for pool in threadpool_info() if pool["user_api"] == "blas"), {})
    return (
        f"{cpu.get('model name', platform.machine())}{family}, {os.cpu_count()} cores, "
        f"BLAS threads {blas.get('num_threads')}, kernels {blas.get('architecture')}"
    )
