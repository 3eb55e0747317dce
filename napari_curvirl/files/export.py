"""Writing an image and its mask into a dataset of our own layout."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from napari_curvirl.errors import CurvirlError
from napari_curvirl.files import images
from napari_curvirl.files.datasets import files_by_key
from napari_curvirl.files.layouts import OURS


@dataclass(frozen=True)
class Slot:
    """The place of one image in a dataset."""

    folder: Path
    name: str
    has_image: bool
    mask_file: Path


def find_slot(folder: Path, name: str, image: np.ndarray) -> Slot:
    """The slot of this name, or a numbered one if another picture has that name already."""
    pictures, masks = (files_by_key(folder, part, OURS) for part in (OURS.images, OURS.masks))
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name)[:120].strip(". ") or "image"
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        key = candidate.casefold()
        mask_file = masks.get(key, (folder / OURS.masks).with_name(f"{candidate}.png"))
        if key in pictures:
            if np.array_equal(images.read_image(pictures[key]), image, equal_nan=True):
                break
        elif key not in masks:
            break
    if mask_file.suffix.lower() != ".png":
        raise CurvirlError(f"{mask_file} is this image's mask already, so choose another folder.")
    return Slot(folder, candidate, key in pictures, mask_file)


def export(slot: Slot, image: np.ndarray, mask: np.ndarray) -> None:
    # The image goes first: an image without a mask is ignored, but a mask alone is an error.
    if not slot.has_image:
        images.write_image((slot.folder / OURS.images).parent, slot.name, image)
    images.write_mask(slot.mask_file, mask)
