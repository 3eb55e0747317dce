"""What a training run is asked to do, and what it reports. Free of torch."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from napari_curvirl.files.layouts import Split
from napari_curvirl.files.models import DEFAULT_MODEL

UNTRAINED = "none"


@dataclass(frozen=True)
class Job:
    datasets: tuple[Path, ...]
    out: Path
    minutes: float = 2.0
    start: str = DEFAULT_MODEL
    recipe: str | None = None  # that of the starting model, or else the default one
    split: Split = "train"
    seed: int = 0
    device: str | None = None

    def command(self) -> str:
        """The command for the model's card, without the paths of anybody's machine."""
        datasets = " ".join(f'"{folder.resolve().name}"' for folder in self.datasets)
        recipe = f" --recipe {self.recipe}" if self.recipe else ""
        split = f" --split {self.split}" if self.split != Job.split else ""
        return (
            f'curvirl train {datasets} --out "{self.out.resolve().name}"{recipe}{split}'
            f' --from "{Path(self.start).name}" --minutes {self.minutes:g} --seed {self.seed}'
        )


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float
    figures: dict[str, float]

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in self.figures.items())
        return f"{self.stage}: {figures}" if figures else self.stage


Reports = Generator[Progress, None, None]
