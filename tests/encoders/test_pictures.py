"""Finding, labelling and opening pictures."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from zsl.app.files.pictures import find_pictures, open_picture
from zsl.app.folders import folder_labels, training_rows


def test_links_are_followed_but_not_round_a_loop(photos):
    Path("elsewhere").mkdir()
    (photos / "red").rename("elsewhere/red")
    (photos / "red").symlink_to(Path("elsewhere/red").resolve())
    (photos / "blue" / "up").symlink_to(photos.resolve())
    assert len(find_pictures(photos)) == 20


def test_pictures_open_as_a_viewer_shows_them(tmp_path):
    upright = Image.fromarray(np.arange(72, dtype=np.uint8).reshape(4, 6, 3))
    exif = Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(open_picture(tmp_path / "turned.png"), upright)
    cases = {
        "grey.png": (Image.new("L", (8, 8), 100), (100, 100, 100)),
        "deep.png": (Image.fromarray(np.full((8, 8), 25700, np.uint16)), (100, 100, 100)),
        "cmyk.jpg": (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), (255, 0, 0)),
        "clear.png": (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), (255, 255, 255)),
        "half.png": (Image.new("LA", (8, 8), (0, 51)), (204, 204, 204)),
    }
    for name, (picture, colour) in cases.items():
        picture.save(tmp_path / name)
        assert open_picture(tmp_path / name).getpixel((0, 0)) == pytest.approx(colour, abs=1)


@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u2", 4095), ("u2", 1023), ("u2", 65535), ("i4", 255), ("f4", 255), ("f4", 1)],
)
def test_deep_pictures_keep_their_brightness(tmp_path, dtype, white):
    ramp = np.linspace(0, 0.9, 64).reshape(8, 8)
    Image.fromarray((white * ramp).astype(dtype)).save(tmp_path / "deep.tif")
    shown = np.asarray(open_picture(tmp_path / "deep.tif"))[..., 0]
    np.testing.assert_allclose(shown, 255 * ramp, atol=1.5)


def test_twelve_bits_of_colour_are_refused(tmp_path):
    def write(value):
        rows = zlib.compress(b"\0" + struct.pack(">3H", value, value, value))
        chunks = b"IHDR" + struct.pack(">2I5B", 1, 1, 16, 2, 0, 0, 0), b"IDAT" + rows, b"IEND"
        body = (
            struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
        )
        (tmp_path / "deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(body))
        return tmp_path / "deep.png"

    assert open_picture(write(25700)).getpixel((0, 0)) == (100, 100, 100)
    with pytest.raises(ValueError, match="12 bits"):
        open_picture(write(4000))


def test_heic_and_avif_open_upright(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    picture, exif = Image.new("RGB", (64, 32), (200, 40, 40)), Image.Exif()
    picture.paste((40, 40, 200), (32, 0, 64, 32))
    exif[0x0112] = 6  # turn clockwise to view
    heif.from_pillow(picture).save(tmp_path / "a.heic", exif=exif.tobytes())
    picture.save(tmp_path / "a.avif", exif=exif)
    for name in "a.heic", "a.avif":
        opened = open_picture(tmp_path / name)
        assert opened.size == (32, 64)
        assert opened.getpixel((16, 8)) == pytest.approx((200, 40, 40), abs=8)
    assert "HEIF" not in Image.OPEN


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        (["owl/day/1.jpg", "jay/1.jpg", "1.jpg"], ["owl", "jay", ""]),
        (["train/owl/1.jpg", "Val/jay/1.jpg", "test/1.jpg"], ["owl", "jay", ""]),
        (["train/steam/1.jpg", "bus/red/1.jpg"], ["train", "bus"]),
        (["train/1.jpg"], ["train"]),
        (["training_set/owl/1.jpg", "holdout/jay/1.jpg"], ["owl", "jay"]),
    ],
)
def test_folders_give_labels(ids, labels):
    assert folder_labels(ids) == labels


@pytest.mark.filterwarnings("ignore:left out")
@pytest.mark.parametrize(
    ("ids", "labels", "kept"),
    [
        ("train/owl/1 Valid/owl/1 test/1 test_unseen/jay/1", "owl", [1, 0, 0, 0]),
        (r"D:\birds\train\owl\1 D:\birds\test\owl\1", "owl", [1, 0]),
        ("owl/train/1 owl/test/1 jay/test/1", "owl jay", [1, 0, 1]),
        ("test/train/owl/1 test/train/jay/1", "owl jay", [1, 1]),
        ("test/owl/1 test/jay/1", "owl jay", [1, 1]),
        ("train/1 test_tube/1", "train test_tube", [1, 1]),
        ("1_train/owl/1 2_test/owl/1 images-val/owl/1 contest/owl/1", "owl", [1, 0, 0, 1]),
        ("train/owl/1 testudo/owl/1 test", "owl", [1, 1, 1]),
    ],
)
def test_only_a_held_out_folder_beside_a_training_one_is_left_out(ids, labels, kept):
    assert training_rows(ids.split(), labels.split()).tolist() == kept
