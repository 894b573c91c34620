"""Extraction, by the command and from Python."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import zsl
from zsl.app.encoders import pretrained
from zsl.app.encoders.converted import Converted, has_bfloat16
from zsl.app.encoders.identity import parts
from zsl.app.files.features import read_features
from zsl.app.tables.reading import read_classes
from zsl.cli import main
from zsl.core.linalg import unit_rows
from zsl.methods.default.kernelmeans import KernelMeans


def test_three_commands(photos, encoders, run):
    shutil.copytree(encoders / "vit", "vit")
    shutil.copytree(encoders / "resnet", "resnet")
    run("extract photos -o f.csv --encoder vit")
    run("fit f.csv --classes classes.csv -o model --no-tune")
    names = sorted(folder.name for folder in photos.iterdir())
    predict = "predict model {} --classes classes.csv".format
    rows = [line.split(",")[:2] for line in run(predict("photos")).out.splitlines()[1:]]
    assert rows == [[f"{name}/{n}.png", name] for name in names for n in range(4)]
    assert rows == [line.split(",")[:2] for line in run(predict("f.csv")).out.splitlines()[1:]]
    Path("vit").rename("moved")
    assert "say where with --encoder" in run(predict("photos"), 1).err
    assert "\n1.png,red," in run(predict("photos/red/1.png --encoder moved")).out

    run("extract photos -o other.npz --encoder resnet")
    assert read_features("other.npz").X.shape == read_features("f.csv").X.shape
    assert "comes from the encoder" in run(predict("other.npz"), 1).err
    assert "would go through" in run(predict("photos --encoder resnet"), 1).err
    np.save("bare.npy", read_features("other.npz").X)
    assert "an unrecorded encoder" in run(predict("bare.npy"), 1).err


def test_resumes_and_notices_changes(photos, encoders, monkeypatch):
    def extract(**options):
        return zsl.extract(photos, encoders / "vit", **options).X

    fresh, encode, calls = extract(), Converted.__call__, []

    def interrupted(network, picture):
        calls.append(picture)
        if stop and min(picture.getpixel((0, 0))[:2]) > 200:
            raise KeyboardInterrupt  # yellow, the last four
        return encode(network, picture)

    monkeypatch.setattr(Converted, "__call__", interrupted)
    stop = True
    with pytest.raises(KeyboardInterrupt):
        extract(cache="cache")
    stop, calls = False, []
    np.testing.assert_array_equal(extract(cache="cache"), fresh)
    assert len(calls) == 4
    Image.new("RGB", (9, 9), "grey").save(photos / "blue" / "0.png")
    assert np.flatnonzero((extract(cache="cache") != fresh).any(axis=1)).tolist() == [0]
    assert len(calls) == 5


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_bfloat16_has_vectors_of_its_own_in_the_cache(photos, encoders, device):
    exact, halved = (
        zsl.extract(photos, encoders / "vit", device=device, bfloat16=choice, cache="cache").X
        for choice in (False, True)
    )
    gap = np.abs(halved - exact).max()
    assert 1e-4 < gap < 0.1 if device == "cpu:0" or has_bfloat16() else gap == 0


def test_a_model_encodes_pictures_as_precisely_as_its_features_were(photos, encoders, monkeypatch):
    if not has_bfloat16():
        pytest.skip("this processor has no bfloat16 products")
    exact = zsl.extract(photos, encoders / "vit")
    monkeypatch.setattr(pretrained, "_MEASURED_IN_BFLOAT16", [parts(exact.encoder)[0].digest])
    monkeypatch.setattr(pretrained, "may_have_gpu", lambda: False)
    halved = zsl.extract(photos, encoders / "vit")
    assert "+bf16]" in halved.encoder and not np.array_equal(halved.X, exact.X)
    np.testing.assert_array_equal(zsl.extract(photos, encoders / "vit", bfloat16=False).X, exact.X)
    for own, other in (exact, halved), (halved, exact):
        model = KernelMeans().fit(own, prototypes="classes.csv")
        np.testing.assert_array_equal(model.transform(photos), model.transform(own))
        assert model.predict(other).tolist() == model.predict(own).tolist()


def test_unreadable_files_are_named(photos, encoders):
    whole = (photos / "red" / "0.png").read_bytes()
    (photos / "red" / "cut.png").write_bytes(whole[:200])
    (photos / "red" / "phone.heic").write_text("no")
    (photos / "red" / ".DS_Store").write_text("no")
    Image.new("RGB", (1, 500)).save(photos / "red" / "sliver.png")
    with pytest.warns(UserWarning, match="skipped") as caught:
        features = zsl.extract(photos, encoders / "vit")
    named = [Path(str(warning.message).split(": ")[0]).name for warning in caught]
    assert named == ["cut.png", "phone.heic", "sliver.png"]
    assert len(features.X) == 20


def test_text_becomes_a_class_table(photos, encoders):
    Path("text.csv").write_text("class,description\nNA,red\n007,blue cyan lime yellow\n")
    for source in "text.csv", "classes.csv":
        assert main(["extract", source, "-o", f"v_{source}", f"--encoder={encoders / 'text'}"]) == 0
    described, named = read_classes("v_text.csv"), read_classes("v_classes.csv")
    assert list(described.index) == ["NA", "007"]
    # "red" is padded in one batch and not in the other.
    np.testing.assert_allclose(described.loc["NA"], named.loc["red"], atol=1e-5)
    assert not np.allclose(named.loc["red"], named.loc["blue"], atol=1e-2)


@pytest.mark.parametrize(
    ("source", "encoder", "message"),
    [
        ("photos", "text", "as an image encoder"),
        ("classes.csv", "vit", "as a text encoder"),
        ("photos", "blip", "pools and projects pictures is not known"),
        ("classes.csv", "blip", "pools and projects text is not known"),
        ("photos", ".", "has no model.safetensors"),
    ],
)
def test_the_wrong_encoder(photos, encoders, capsys, source, encoder, message):
    assert main(["extract", source, "-o", "out.csv", f"--encoder={encoders / encoder}"]) == 1
    assert message in capsys.readouterr().err
    assert not Path("out.csv").exists()


def test_a_bad_device_is_named(photos, encoders, run):
    line = f"extract photos -o f.csv --encoder {encoders / 'vit'} --device"
    assert "cannot use the device 'abacus'" in run(f"{line} abacus", 1).err
    run(f"{line} cpu")


def test_batches_in_torch_agree_and_keep_their_order(photos, encoders):
    (photos / "cyan" / "1.png").write_text("no")
    with pytest.warns(UserWarning, match="skipped"):
        # A numbered device takes the path of a GPU.
        batched, converted = (
            zsl.extract(photos, encoders / "vit", device=d) for d in ("cpu:0", "cpu")
        )
    assert batched.ids == converted.ids and len(batched) == 19
    np.testing.assert_allclose(batched.X, converted.X, atol=1e-5)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", ["vit", "resnet", "mae", "clip", "siglip"])
def test_a_gpu_gives_the_vectors_of_the_cpu(photos, encoders, name):
    expected = zsl.extract(photos, encoders / name, device="cpu").X
    for bfloat16, tolerance in (False, 2e-3), (True, 5e-2):
        X = zsl.extract(photos, encoders / name, device="cuda", bfloat16=bfloat16).X
        assert np.linalg.norm(X - expected) < tolerance * np.linalg.norm(expected)


def test_every_file_gets_a_row(photos, encoders, run):
    (photos / "blue" / "00.png").write_text("no")
    assert "(1 skipped)" in run(f"extract photos -o f.npz --encoder {encoders / 'vit'}").out
    run("fit f.npz --classes classes.csv -o model --no-tune")
    said = run("predict model photos/blue")
    rows = pd.read_csv(io.StringIO(said.out), index_col="id")["prediction"].fillna("")
    assert rows.to_dict() == {"00.png": ""} | {f"{n}.png": "blue" for n in range(4)}
    assert rows.index[1] == "00.png" and "skipped 1 of 5 files" in said.err
    said = run("predict model photos/red/1.png photos/red/0.png photos/blue --report page.html")
    several = pd.read_csv(io.StringIO(said.out), index_col="id")["prediction"].fillna("")
    assert several.index[:2].tolist() == ["photos/red/1.png", "photos/red/0.png"]
    assert several[2:].equals(rows.add_prefix("photos/blue/")) and set(several[:2]) == {"red"}
    assert Path("page.html").read_text("utf-8").count("UklGR") == 6  # how a WebP starts


def test_a_report_on_pictures_keeps_their_features_for_a_refit(photos, encoders, run):
    run(f"extract photos -o known.npz --encoder {encoders / 'vit'}")
    run("fit known.npz --classes classes.csv -o model.zsl")
    run("predict model.zsl photos/red/0.png photos/blue/1.png --report page.html")
    page, [kept] = Path("page.html").read_text("utf-8"), Path().glob("page-*.parquet")
    assert page.count("data:image/webp") == 2 and f"zsl fit KNOWN {kept} " in page
    Path("labels.csv").write_text("id,label\nphotos/red/0.png,red\nphotos/blue/1.png,blue\n")
    assert (
        "on 22 x"
        in run(f"fit known.npz {kept} --classes classes.csv --labels labels.csv -o m.zsl").out
    )


def test_corrections_survive_another_extraction(photos, encoders, run):
    line = f"extract photos -o f.csv --encoder {encoders / 'vit'}"
    run(line)
    table = pd.read_csv("f.csv")
    table.loc[0, "label"] = "cyan"
    table.to_csv("f.csv", index=False)
    shutil.copy(photos / "red" / "0.png", photos / "blue" / "!.png")
    assert "kept the labels" in run(line).err
    assert read_features("f.csv").labels[:3] == ["blue", "cyan", "blue"]

    (photos / "blue" / "0.png").unlink()
    assert "would lose the label 'cyan' of blue/0.png" in run(line, 1).err
    run(f"{line} --force")
    pd.read_csv("f.csv").assign(notes="checked").to_csv("f.csv", index=False)
    assert "would lose its column 'notes'" in run(line, 1).err
    assert "exists, and is not" in run(line.replace("f.csv", "classes.csv"), 1).err


@pytest.mark.parametrize("recorded", [True, False])
def test_deleted_and_added_rows_are_not_lost(photos, encoders, run, recorded):
    line = f"extract photos -o f.csv --encoder {encoders / 'vit'}"

    def save(table):
        table.to_csv("f.csv", index=False)
        if not recorded:  # as after version 0.2
            Path("f.csv.cache").unlink()

    run(line)
    table = pd.read_csv("f.csv")
    for name in "museum.png", "red/0.png":
        save(pd.concat([table, table[:1].assign(id=name)]))
        assert f"would lose the row '{name}'" in run(line, 1).err
        assert len(pd.read_csv("f.csv")) == 21
    save(table[2:])
    if recorded:
        shutil.copy(photos / "red" / "0.png", photos / "red" / "new.png")
        (photos / "yellow" / "3.png").unlink()
        for _ in range(2):
            assert "deleted from f.csv: 2" in run(line).err
            assert set(read_features("f.csv").ids) == {*table["id"][2:-1], "red/new.png"}
    else:
        assert "deletion of the row 'blue/0.png'" in run(line, 1).err
    run(f"{line} --force")
    save(pd.read_csv("f.csv"))
    os.utime("f.csv", (0, Path("f.csv").stat().st_mtime - 0.05))  # a clock's ticks are coarse
    shutil.copy2(photos / "red" / "0.png", photos / "red" / "newer.png")
    run(line)
    assert len(read_features("f.csv")) == 21


def test_the_test_folder_is_predicted_but_never_learnt_from(photos, encoders, run):
    shutil.copytree(photos, "data/train")
    shutil.copytree(photos / "red", "data/test/blue")  # learning from these would show
    shutil.copy(photos / "red" / "0.png", "data/test/loose.png")
    run(f"extract data -o f.csv --encoder {encoders / 'vit'}")
    said = run("fit f.csv --classes classes.csv -o model --no-tune")
    assert said.err.count("left out the 5 pictures in test/") == 1
    assert len(run("predict model f.csv").out.splitlines()) == 1 + 25
    features, train = read_features("f.csv"), zsl.extract(photos, encoders / "vit")
    expected = KernelMeans().fit(train, prototypes="classes.csv").decision_function(features)
    with pytest.warns(UserWarning, match="left out"):
        models = [
            KernelMeans().fit(features, features.labels, "classes.csv"),
            KernelMeans().fit(pd.read_csv("f.csv"), prototypes="classes.csv"),
        ]
        tuned = zsl.tune(zsl.make_model("eszsl"), "f.csv", "classes.csv").model
    for model in zsl.load("model"), *models:
        np.testing.assert_allclose(model.decision_function(features), expected, 1e-3, 1e-3)
    alone = zsl.tune(zsl.make_model("eszsl"), train, "classes.csv").model
    np.testing.assert_allclose(tuned.decision_function(train), alone.decision_function(train), 1e-3)


def test_an_edited_output_is_not_replaced(photos, encoders, run):
    run(f"extract photos -o f.csv --encoder {encoders / 'vit'}")
    run("fit f.csv --classes classes.csv -o model --no-tune")
    for line in "predict model f.csv", f"extract classes.csv --encoder {encoders / 'text'}":
        run(f"{line} -o out.csv --force")
        Path("out.csv").rename("moved.csv")
        run(f"{line} -o moved.csv")
        edited = Path("moved.csv").read_bytes().replace(b"blue,", b"teal,", 1)
        Path("moved.csv").write_bytes(edited)
        assert "is not an unedited table" in run(f"{line} -o moved.csv", 1).err
        assert Path("moved.csv").read_bytes() == edited
        Path("moved.csv").unlink()


def test_output_is_utf_8_whatever_the_streams_encoding(photos, encoders, monkeypatch):
    for name in "stdout", "stderr":
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["extract", "photos", "-o", "křídla.csv", f"--encoder={encoders / 'vit'}"]) == 0
    assert main(["extract", "peří", "-o", "f.csv"]) == 1
    assert "křídla" in sys.stdout.buffer.getvalue().decode()
    assert "peří" in sys.stderr.buffer.getvalue().decode()


def test_joined_encoders(photos, encoders, run):
    names = [encoders / "vit", encoders / "clip"]
    run("extract photos -o f.csv" + "".join(f" --encoder {name}" for name in names))
    joined = read_features("f.csv")
    assert [part.has_text for part in parts(joined.encoder)] == [False, True]
    for part, name in zip(parts(joined.encoder), names, strict=True):
        alone = zsl.extract(photos, name)
        assert str(part) == alone.encoder
        np.testing.assert_allclose(joined.X[:, part.columns], unit_rows(alone.X), atol=1e-6)
    run("fit f.csv --classes classes.csv -o model --no-tune")
    assert "\n1.png,red," in run("predict model photos/red/1.png").out


class Halving(KernelMeans):
    """Has no fast path, and treats its input as an array."""

    search_space = {"seen_offset": [0.0]}

    def fit(self, X, y=None, prototypes=None):
        assert isinstance(X, np.ndarray)
        return super().fit(X / 2, y, prototypes)

    def decision_function(self, X, candidates=None):
        return super().decision_function(X / 2, candidates)


@pytest.mark.parametrize(
    "fit",
    [
        lambda features, table: KernelMeans().fit(features, features.labels, table),
        lambda features, table: KernelMeans().fit(features, prototypes=table),
        lambda features, table: KernelMeans().fit(features[::2], features.labels[::2], table),
        lambda features, table: zsl.tune(zsl.make_model("eszsl"), features, table).model,
        lambda features, table: zsl.tune(Halving(), features, table).model,
    ],
)
def test_a_model_from_python_remembers_its_encoder(photos, encoders, fit):
    features = zsl.extract(photos, encoders / "vit")
    model = fit(features, pd.read_csv("classes.csv", index_col=0))
    zsl.save(model, "model")
    model = zsl.load("model", type(model))
    expected = model.predict(features.X).tolist()
    assert len(set(expected)) > 2
    assert model.predict(features).tolist() == model.predict("photos").tolist() == expected
    assert model.predict([photos / features.ids[n] for n in (19, 0)]).tolist() == expected[::-19]
    for one in photos / features.ids[7], features.X[7], features.X[7].tolist():
        assert model.predict(one).tolist() == expected[7:8]
    with pytest.raises(ValueError, match="comes from the encoder"):
        model.predict(zsl.extract(photos, encoders / "resnet"))
    with pytest.raises(ValueError, match="would not line up"), pytest.warns(UserWarning):
        model.predict(["classes.csv", "photos/red/0.png"])


def test_a_dataset_takes_extracted_features(photos, encoders):
    features = zsl.extract(photos, encoders / "vit")
    data = zsl.Dataset(features, features.labels, "classes.csv", range(12), range(12, 20))
    assert np.array_equal(data.X, features.X)
    assert list(data.prototypes.index[data.y]) == features.labels


def test_a_converted_encoder_needs_no_torch_and_reports_to_no_one(photos, encoders, tmp_path):
    zsl.extract(photos, encoders / "vit")
    script = f"""
import sys, zsl
zsl.extract("photos", {str(encoders / "vit")!r})
assert "openvino" in sys.modules and not {{"torch", "transformers"}} & sys.modules.keys()
assert not [name for name in sys.modules if "telemetry" in name and "openvino" in name]
"""
    (home := tmp_path / "home").mkdir()
    places = {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | places)
    assert not list(home.iterdir())  # where telemetry would keep its identifier and its queue
