"""Writing a file so that it is either whole or absent."""

import os
from pathlib import Path

from napari_curvirl.errors import CurvirlError


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise CurvirlError(f"Cannot write {path}: {error.strerror}.") from error
