import gzip

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_curvirl import CurvirlError
from napari_curvirl.files.datasets import open_dataset
from napari_curvirl.files.export import export, find_slot
from napari_curvirl.files.images import read_image, read_mask
from tests.pictures import curves, f1, load, save

IMAGE, MASK = curves()
GREY = MASK.astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("ones.png", GREY),
        ("deep.png", GREY * np.uint16(65535)),
        ("blue.png", np.dstack([GREY * 0, GREY * 0, GREY * 255])),
        ("off black.png", GREY * 248 + 4),
        ("on clear.png", np.dstack([GREY * 0] * 3 + [GREY * 255])),
        ("nearly opaque.png", np.dstack([GREY * 255] * 3 + [255 - np.eye(200, 240, dtype="u1")])),
        ("labels.png", GREY * (1 + np.arange(240) // 20).astype(np.uint8)),
        ("soft.png", cv2.GaussianBlur(GREY * 255, (0, 0), 0.6)),
        ("probability.tif", GREY * np.float32(0.9) + np.float32(0.02)),
        ("lossy.jpg", GREY * 255),
    ],
)
def test_masks_as_people_save_them(tmp_path, name, pixels):
    assert f1(read_mask(save(tmp_path / name, pixels), MASK.shape), MASK) > 0.99


def test_a_photograph_is_read_upright(tmp_path, crop):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(crop)).save(tmp_path / "é 1.jpg", exif=exif, quality=95)
    assert np.abs(read_image(tmp_path / "é 1.jpg") - crop.astype(int)).mean() < 2


def test_a_gzipped_image(tmp_path, crop):
    packed = tmp_path / "a.ppm.gz"
    packed.write_bytes(gzip.compress(save(tmp_path / "a.ppm", crop).read_bytes()))
    assert np.array_equal(read_image(packed), crop)


def test_a_deep_tiff_with_its_channels_one_after_another(tmp_path, crop):
    deep = crop.astype(np.uint16) * 257
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(deep, 2, 0), **options)
    assert np.array_equal(read_image(tmp_path / "a.tif"), deep)


def test_a_stack_is_not_taken_for_its_first_page(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([IMAGE] * 5))
    with pytest.raises(CurvirlError, match=r"stack\.tif is a stack"):
        read_image(tmp_path / "stack.tif")


@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i2", "i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("colour", [False, True])
def test_an_export_reads_back_and_keeps_its_place(tmp_path, crop, dtype, colour):
    image, mask = (crop if colour else crop[..., 1]).astype(dtype), crop[..., 1] < 90
    for _ in range(2):
        export(find_slot(tmp_path, "a", image), image, mask)
    (example,) = open_dataset(tmp_path)
    assert np.array_equal(example.image, image) and np.array_equal(example.mask, mask)
    assert np.array_equal(load(tmp_path / "masks/a.png"), mask * np.uint8(255))


def test_two_pictures_of_one_name_get_their_own_files(tmp_path):
    export(find_slot(tmp_path, "a", IMAGE), IMAGE, MASK)
    export(find_slot(tmp_path, "A", ~IMAGE), ~IMAGE, ~MASK)
    assert np.array_equal(load(tmp_path / "masks/a.png") > 0, MASK)
    assert np.array_equal(load(tmp_path / "masks/A-2.png") > 0, ~MASK)


def test_a_name_cannot_lead_out_of_the_dataset(tmp_path):
    export(find_slot(tmp_path / "set", "../../a", IMAGE), IMAGE, MASK)
    assert len(list(open_dataset(tmp_path / "set"))) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


def test_an_original_in_the_dataset_is_left_alone(tmp_path):
    original = save(tmp_path / "images/a.jpg", IMAGE)
    image = read_image(original)
    export(find_slot(tmp_path, "a", image), image, MASK)
    assert list((tmp_path / "images").iterdir()) == [original]
    assert (tmp_path / "masks/a.png").exists()
