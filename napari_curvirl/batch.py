"""Segmenting files into a folder."""

from pathlib import Path
from typing import Any

from napari_curvirl.annotation import segment
from napari_curvirl.errors import CurvirlError
from napari_curvirl.files import images


def plan(inputs: list[Path], out: Path) -> dict[Path, Path]:
    """The mask file for each image. A folder stands for the images in it."""
    sources: dict[str, Path] = {}
    for given in inputs:
        for path in images.images_at(given):
            # Ignoring case, as the file systems of Windows and macOS do.
            other = sources.setdefault(images.stem(path).casefold(), path)
            if other.resolve() != path.resolve():
                raise CurvirlError(f"{other} and {path} would share one mask file, so rename one.")
    return {path: out / f"{images.stem(path)}.png" for path in sources.values()}


def segment_file(source: Path, target: Path, **options: Any) -> None:
    """Replaces an earlier result, but never an input or a mask that a person has worked on."""
    image = images.read_image(source)
    if target.exists() and (target.samefile(source) or not images.is_model_output(target)):
        raise CurvirlError(f"{target} is not an untouched result, so it was not overwritten.")
    try:
        mask = segment(image, **options).mask
    except CurvirlError as error:
        raise CurvirlError(f"{source}: {error}") from error
    images.write_mask(target, mask, model_output=True)
