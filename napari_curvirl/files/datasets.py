"""Datasets: folders of images and masks, which export writes and training reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from napari_curvirl.errors import CurvirlError
from napari_curvirl.files import images


@dataclass(frozen=True)
class Layout:
    images: str
    masks: str
    reviewed: str
    key: str = ".*"  # the part of the stem that an image shares with its masks


OURS = Layout("images", "masks", "reviewed")
LAYOUTS = (OURS, Layout("images", "1st_manual", "mask", key="[^_]*"))  # the second is DRIVE's


@dataclass(frozen=True)
class Example:
    image: np.ndarray
    mask: np.ndarray
    reviewed: np.ndarray  # the pixels that count in losses, rewards and scores
    mask_file: Path


def read_dataset(folder: Path) -> Iterator[Example]:
    layout = next((each for each in LAYOUTS if (folder / each.masks).is_dir()), OURS)
    pictures, masks, regions = (
        _by_key(folder / part, layout) for part in (layout.images, layout.masks, layout.reviewed)
    )
    if not masks:
        raise CurvirlError(
            f"{folder} is not a dataset: it needs files in images/ and masks/, paired by name."
        )
    if orphans := [str(path) for key, path in masks.items() if key not in pictures]:
        raise CurvirlError(f"There is no image for {', '.join(orphans)}.")
    for key, mask in masks.items():
        image = images.read_image(pictures[key])
        everything = np.ones(image.shape[:2], bool)
        reviewed = images.read_mask(regions[key], image.shape) if key in regions else everything
        yield Example(image, images.read_mask(mask, image.shape), reviewed, mask)


@dataclass(frozen=True)
class Slot:
    """The place of one image in a dataset."""

    folder: Path
    name: str
    has_image: bool
    mask_file: Path


def find_slot(folder: Path, name: str, image: np.ndarray) -> Slot:
    """The slot of this name, or a numbered one if another picture has that name already."""
    pictures, masks = (_by_key(folder / part, OURS) for part in (OURS.images, OURS.masks))
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name)[:120].strip(". ") or "image"
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        key = candidate.casefold()
        mask_file = masks.get(key, folder / OURS.masks / f"{candidate}.png")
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
        images.write_image(slot.folder / OURS.images, slot.name, image)
    images.write_mask(slot.mask_file, mask)


def _by_key(folder: Path, layout: Layout) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in images.images_in(folder):
        key = re.findall(layout.key, images.stem(path).casefold())[0]
        if key in found:
            raise CurvirlError(f"{found[key]} and {path.name} share a name, so rename one.")
        found[key] = path
    return found
