"""The sample: a fundus photograph by Mikael Häggström (CC0), which comes with scikit-image."""

from typing import Any

from skimage import data


def retina_layers() -> list[tuple[Any, dict[str, Any], str]]:
    return [(data.retina(), {"name": "retina"}, "image")]
