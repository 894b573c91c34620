"""A reader's machine: the unpacked source archive, and an environment in which zsl is new."""

import os
import site
import subprocess
import sysconfig
import tomllib
import venv
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
#: These would lead a command back to this checkout, its data, or the options of `make test`.
_NOT_INHERITED = ("PYTHONPATH", "ZSL_DATA", "ZSL_PHOTOGRAPHS", "MAKEFLAGS", "VENV", "ARGS", "NAME")


@dataclass(frozen=True)
class Reader:
    archive: Path
    source: Path
    environment: Path

    def run(self, *command, folder=None):
        """Run a command in the activated environment, by default in the source; return stdout."""
        variables = {name: text for name, text in os.environ.items() if name not in _NOT_INHERITED}
        variables["PATH"] = f"{self.environment / 'bin'}{os.pathsep}{variables['PATH']}"
        done = subprocess.run(
            command, cwd=folder or self.source, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pip_install(self, *arguments):
        self.run("python", "-m", "pip", "install", *arguments, folder=self.environment)

    def make(self, *arguments):
        return self.run("make", f"VENV={self.environment}", *arguments)


def borrow_dependencies(environment):
    """Create an environment that imports the libraries of the running one, to save installing them.

    Python reads no `.pth` file in a borrowed folder, so an editable zsl there stays out of sight.
    """
    venv.create(environment, symlinks=True, with_pip=not find_spec("pip"))
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    # Commands are not borrowed, and the book's build runs this one.
    command = environment / "bin" / "jupyter-book"
    _, script = Path(sysconfig.get_path("scripts"), command.name).read_text().split("\n", 1)
    command.write_text(f"#!{environment / 'bin' / 'python'}\n{script}")
    command.chmod(0o755)


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    home = tmp_path_factory.mktemp("reader")
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    name = f"zsl_book-{pyproject['project']['version']}"
    reader = Reader(home / f"{name}.tar.gz", home / name, home / "environment")
    borrow_dependencies(reader.environment)

    build = pyproject["build-system"]
    reader.pip_install(*build["requires"])
    pack = f"from {build['build-backend']} import build_sdist; build_sdist({str(home)!r})"
    reader.run("python", "-c", pack, folder=ROOT)
    reader.run("tar", "-xzf", reader.archive, folder=home)

    # make would otherwise replace a borrowed torch of another version by the pinned one.
    with (reader.source / "constraints.txt").open("r+") as constraints:
        constraints.truncate(constraints.write(f"torch=={version('torch')}\n"))
    return reader
