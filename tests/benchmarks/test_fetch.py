"""Downloads, from a server on this machine that holds archives of the documented layout."""

import hashlib
import shutil
from dataclasses import replace
from zipfile import ZipFile

import pytest

import zsl
from tests.benchmarks import official
from tests.benchmarks.server import serving
from zsl.benchmarks import feature_sets
from zsl.benchmarks import fetch as fetching
from zsl.benchmarks.fetch import fetch
from zsl.cli import main

SETS = list(fetching.IMAGES)


def zip_up(path, top, write):
    write(path.with_suffix("") / top)
    shutil.make_archive(path.with_suffix(""), "zip", path.with_suffix(""))


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Point every archive at a local server, whose files have the only published sizes."""
    host = tmp_path / "host"
    for name in SETS:
        zip_up(host / "xlsa17.zip", f"xlsa17/data/{name}", official.write_set)
        zip_up(host / "standard_split.zip", f"standard_split/{name}", official.write_standard)
    zip_up(host / "AwA2-base.zip", "Animals_with_Attributes2", official.write_awa_base)
    zip_up(host / "data.zip", "data", official.write_dem)
    zip_up(host / "googleNet_features.zip", "", official.write_sync)
    monkeypatch.setattr(fetching, "IMAGES", dict.fromkeys(SETS, 24))
    monkeypatch.setattr(fetching, "CLASSES", dict.fromkeys(SETS, 6))
    with serving(host, monkeypatch) as server:
        for key, archive in fetching.ARCHIVES.items():
            url = f"{server.url}/{archive.file_name}"
            monkeypatch.setitem(fetching.ARCHIVES, key, replace(archive, url=url, checksums={}))
        yield server


@pytest.fixture
def host(server):
    return server.folder


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


def test_xlsa17_arrives_with_both_splits_and_only_once(host, root):
    assert fetch("awa2", root) == root
    shutil.rmtree(host)
    fetch("xlsa17", root)
    assert sorted(path.name for path in root.iterdir()) == ["awa_base", "xlsa17"]
    assert len(feature_sets(root)) == 10
    for name, features, split in feature_sets(root):
        assert zsl.load_dataset(name, root, features, split).X.shape == (24, 7)
    assert zsl.load_dataset("AWA2", root, semantics="binary").prototypes.loc["ox", "blue"] == 1


def test_a_download_stands_beside_own_features_of_the_same_set(root):
    official.write_split(root / "CUB")
    official.write_features(root / "CUB", "own")
    fetch("CUB", root)
    assert {("CUB", "own", "proposed"), ("CUB", "res101", "standard")} < set(feature_sets(root))
    assert zsl.load_dataset("CUB", root).features == "res101"
    assert zsl.load_dataset("CUB", root, "own").features == "own"


@pytest.mark.parametrize("release", ["googlenet_dem", "googlenet_sync"])
def test_releases_arrive(root, release):
    fetch(release, root)
    assert zsl.load_dataset("AWA1", root, release, "standard").X.shape == (24, 7)


def test_google_drive_files_are_asked_for(root):
    with pytest.raises(
        FileNotFoundError, match="drive.google.*reported dead.*googlenet_sae.awa_demo_data.mat"
    ):
        fetch("googlenet_sae", root)
    official.write_sae(root / "googlenet_sae")
    assert fetch("googlenet_sae", root) == root
    (root / "googlenet_sae" / "cub_demo_data.mat").write_text("<html>Sign in</html>")
    with pytest.raises(ValueError, match="cub_demo_data.mat.*MATLAB file"):
        fetch("googlenet_sae", root)


def write_garbage(folder):
    for path in folder.rglob("*.mat"):
        path.write_text("garbage")


FAULTS = {
    "404": lambda path: path.unlink(),
    "not a zip": lambda path: path.write_text("<html>Sign in</html>"),
    "data.zip.AwA_data.*whole MATLAB file": lambda path: zip_up(path, "data", write_garbage),
    "CUB_data/train_attr.mat": lambda path: shutil.copy(path.with_name("xlsa17.zip"), path),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_leaves_nothing_and_says_where_to_put_the_file(host, root, fault):
    good = (host / "data.zip").read_bytes()
    FAULTS[fault](host / "data.zip")
    with pytest.raises(OSError, match=f"({fault}).*as .*root.data.zip"):
        fetch("googlenet_dem", root)
    assert not list(root.iterdir())
    (root / "data.zip").write_bytes(good)
    fetch("googlenet_dem", root)
    assert len(feature_sets(root)) == 2 and (root / "data.zip").read_bytes() == good


@pytest.mark.parametrize("name", ["xlsa17", "awa_base", "googlenet_dem", "googlenet_sync"])
def test_files_of_other_sizes_than_the_published_are_not_installed(root, name):
    fetching.CLASSES.update(dict.fromkeys(SETS, 7))
    with pytest.raises(OSError, match="has 6 classes, where 7 are published"):
        fetch(name, root)
    assert not list(root.iterdir())


def test_a_standard_split_that_lacks_images_is_not_installed(host, root):
    rows = {"trainval_loc": official.column([1]), "test_unseen_loc": official.column([2])}
    zip_up(
        host / "standard_split.zip",
        "standard_split/SUN/att_splits.mat",
        lambda path: official.save(path, **rows),
    )
    with pytest.raises(OSError, match="SUN's standard split has 2 images"):
        fetch("SUN", root)
    assert not (root / "xlsa17" / "standard_split").exists()


def test_a_second_run_goes_on_where_the_first_was_cut(server, root):
    with ZipFile(server.folder / "data.zip", "a") as archive:
        archive.writestr("padding", bytes(2**22))
    server.faults = ["cut", 404]
    with pytest.raises(OSError, match="404"):
        fetch("googlenet_dem", root)
    fetch("googlenet_dem", root)
    assert server.starts[-1] > 0.95 * 2**22
    assert [path.name for path in root.iterdir()] == ["googlenet_dem"]


def test_unpacking_stays_inside_and_within_the_limit(host, root, tmp_path, monkeypatch):
    with ZipFile(host / "data.zip", "a") as archive:
        archive.writestr("data/../../../escaped", "text")
        archive.writestr(str(tmp_path / "escaped"), "text")
    fetch("googlenet_dem", root)
    assert list(tmp_path.rglob("escaped")) == [root / "googlenet_dem" / "escaped"]
    monkeypatch.setattr(fetching, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(OSError, match="limit is 100"):
        fetch("googlenet_sync", root)


@pytest.mark.filterwarnings("error")
def test_only_a_wrong_checksum_warns_and_the_files_are_kept(host, root):
    right = "md5:" + hashlib.md5((host / "AwA2-base.zip").read_bytes()).hexdigest()
    fetching.ARCHIVES["awa_base"].checksums[""] = right
    fetch("awa_base", root)
    fetching.ARCHIVES["xlsa17"].checksums["data/AWA2/res101.mat"] = right
    with pytest.warns(UserWarning, match="res101.mat.*checksum"):
        fetch("xlsa17", root)
    assert len(feature_sets(root)) == 10


def test_a_folder_in_the_way_is_left_alone(root):
    official.write_features(root / "xlsa17")
    with pytest.raises(FileExistsError, match="in the way"):
        fetch("CUB", root)
    assert (root / "xlsa17" / "res101.mat").exists()
    with pytest.raises(ValueError, match="did you mean 'xlsa17'"):
        fetch("xlsa", root)


def test_the_command_fetches_or_fails_in_one_line(host, root, capsys):
    assert main(["fetch", "cub", "--root", str(root)]) == 0
    assert zsl.load_dataset("CUB", root).features == "res101"
    (host / "data.zip").unlink()
    capsys.readouterr()
    assert main(["fetch", "googlenet_dem", "--root", str(root)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("zsl: error: could not get") and "404" in line
