"""One image that the panel works on, and where it comes from."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Layer

from napari_curvirl.agent.scene import enhanced
from napari_curvirl.errors import CurvirlError, size_text
from napari_curvirl.files.models import DEFAULT_MODEL

if TYPE_CHECKING:
    from napari_curvirl.annotation import Annotation

MAX_SIDE = 16_384  # napari draws larger Labels layers with pixels left out


@dataclass(frozen=True)
class Options:
    """The arguments of `Annotation` that the panel can set."""

    model: str = DEFAULT_MODEL
    policy: str | None = None
    scale: float | None = None
    device: str | None = None


@dataclass(frozen=True)
class Plane:
    """The two-dimensional picture that an image layer shows: all of it, or one slice."""

    layer: Layer
    index: tuple[int, ...]

    @classmethod
    def shown(cls, layer: Layer, world_point: tuple[float, ...]) -> "Plane":
        point = np.round(layer.world_to_data(world_point)[:-2])
        index = np.clip(point, 0, layer.level_shapes[0][: layer.ndim - 2] - 1)
        return cls(layer, tuple(int(each) for each in index))

    @property
    def name(self) -> str:
        return "_".join([self.layer.name, *map(str, self.index)])

    def source(self) -> Any:
        """The layer's array at full resolution, which may be lazy."""
        return self.layer.data[0] if self.layer.multiscale else self.layer.data

    def placement(self) -> dict[str, Any]:
        """The layer properties that line a two-dimensional layer up with this plane."""
        corners = [(*self.index, *corner) for corner in ((0, 0), (1, 0), (0, 1))]
        origin, down, right = (np.array(self.layer.data_to_world(each)[-2:]) for each in corners)
        scale = self.layer.scale[-2:]
        affine = np.eye(3)
        affine[:2] = np.column_stack(
            [(down - origin) / scale[0], (right - origin) / scale[1], origin]
        )
        return {"scale": scale, "affine": affine, "units": self.layer.units[-2:]}


@dataclass(eq=False)
class Document:
    plane: Plane
    source: Any  # the layer's array when this was opened; the layer may get another
    annotation: "Annotation"
    enhanced: np.ndarray
    options: Options
    given_mask: np.ndarray | None
    reference: np.ndarray | None = None
    threshold: float | None = None  # if the user has set one
    exported_revision: object | None = None
    exported_files: dict[Path, int] = field(default_factory=dict)  # with their modification times

    @classmethod
    def load(
        cls, plane: Plane, source: Any, name: str, options: Options, mask: np.ndarray | None
    ) -> "Document":
        """Slow, and safe on any thread."""
        from napari_curvirl.annotation import Annotation  # loads torch

        size = source.shape[len(plane.index) :]
        if max(size) > MAX_SIDE:
            raise CurvirlError(
                f"{name} is {size_text(size)}, but the viewer's limit is {MAX_SIDE}."
            )
        annotation = Annotation(np.asarray(source[plane.index]), mask=mask, **vars(options))
        return cls(plane, source, annotation, enhanced(annotation.image), options, mask)

    def succeed(self, old: "Document") -> None:
        """Take over from the same image with other options."""
        self.annotation.trade_corrections(old.annotation)
        self.set_reference(old.reference)
        if old.threshold:
            self.set_threshold(old.threshold)
        self.exported_revision, self.exported_files = old.exported_revision, old.exported_files

    def set_reference(self, mask: np.ndarray | None) -> None:
        self.annotation.trajectory.compare_with(mask)
        self.reference = mask

    def set_threshold(self, value: float) -> None:
        self.threshold = self.annotation.threshold = value

    @cached_property
    def notice(self) -> str:
        if self.given_mask is None:
            return "Play to refine the mask, and correct it at any time."
        if self.given_mask.mean() > 0.5:
            return "Most of the opened mask is foreground: it may be inverted."
        return "Steps replace the opened mask patch by patch; Back restores it."

    @property
    def device(self) -> str:
        from napari_curvirl.agent.devices import describe

        return describe(self.annotation.device)

    @property
    def unexported(self) -> bool:
        """Whether closing would lose corrections."""
        return self.annotation.revision is not self.exported_revision

    @property
    def untouched(self) -> bool:
        """Whether loading it again would give the same."""
        annotation = self.annotation
        work = (annotation.revision, annotation.position, self.exported_files)
        choices = (self.given_mask, self.reference, self.threshold)
        return not any(work) and all(each is None for each in choices)
