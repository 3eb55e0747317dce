"""Scores of a mask against a reference. `docs/evaluation.md` defines each."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from skimage.morphology import skeletonize

from napari_curvirl.analysis.centrelines import grown, pieces_of

TOLERANCES = (0, 2)  # pixels between two centrelines
# Every float16 from 0 to 1, which is how exactly the agent keeps probabilities.
LEVELS = np.arange(np.float16(1).view(np.uint16) + 1, dtype=np.uint16).view(np.float16)


def l1_error(probability: Any, truth: Any) -> Any:
    """Per pixel, of arrays or tensors. It stays linear where resampling has blurred the truth."""
    return probability * (1 - truth) + (1 - probability) * truth


class Confusion(NamedTuple):
    """Pixel counts, at one threshold or as arrays over many. A score of 0 / 0 is NaN."""

    hits: Any
    false_alarms: Any
    misses: Any
    rejections: Any

    @classmethod
    def of(cls, found: np.ndarray, truth: np.ndarray) -> "Confusion":
        hits, marked, true = (np.count_nonzero(each) for each in (found & truth, found, truth))
        return cls(hits, marked - hits, true - hits, found.size - marked - true + hits)

    def scores(self) -> dict[str, Any]:
        hits, false_alarms, misses, rejections = np.array(self, float)
        marked, true, false = hits + false_alarms, hits + misses, rejections + false_alarms
        spread = np.sqrt(marked * true * false * (rejections + misses))
        return {
            "f1": _ratio(2 * hits, marked + true),
            "precision": _ratio(hits, marked),
            "recall": _ratio(hits, true),
            "specificity": _ratio(rejections, false),
            "accuracy": _ratio(hits + rejections, true + false),
            "mcc": _ratio(hits * rejections - false_alarms * misses, spread),
        }


@dataclass(frozen=True)
class Histogram:
    """Background and structure pixels by probability: enough for any curve, and for pooling."""

    counts: np.ndarray = field(default_factory=lambda: np.zeros((2, LEVELS.size), np.int64))

    @classmethod
    def of(cls, probability: np.ndarray, truth: np.ndarray) -> "Histogram":
        levels = probability.clip(0, 1).astype(np.float16).view(np.uint16)
        sides = (levels[~truth], levels[truth])
        return cls(np.stack([np.bincount(each, minlength=LEVELS.size) for each in sides]))

    def __add__(self, other: "Histogram") -> "Histogram":
        return Histogram(self.counts + other.counts)

    def curves(self) -> dict[str, np.ndarray]:
        """Each score with every pixel marked, and then with each of `LEVELS` as the threshold."""
        rejections, misses = np.pad(self.counts.cumsum(axis=1), ((0, 0), (1, 0)))
        return Confusion(
            misses[-1] - misses, rejections[-1] - rejections, misses, rejections
        ).scores()

    def auc(self) -> float:
        curves = self.curves()
        return float(np.trapezoid(curves["recall"], curves["specificity"]))

    def best(self, score: str) -> tuple[float, float]:
        """The threshold with the highest score, and that score."""
        curve = self.curves()[score][1:]
        if np.isnan(curve).all():
            return np.nan, np.nan
        index = np.nanargmax(curve)
        return float(LEVELS[index]), float(curve[index])


def shape_scores(found: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """How well the centrelines and the pieces of two masks agree."""
    found_lines, true_lines = skeletonize(found), skeletonize(truth)
    on_truth, on_found = _share_on(found_lines, truth), _share_on(true_lines, found)
    scores = {"cldice": _combined(on_truth, on_found, lambda a, b: 2 * a * b / (a + b))}
    for tolerance in TOLERANCES:
        within = centreline_scores(found_lines, true_lines, tolerance)
        scores |= {f"{name}_{tolerance}px": score for name, score in within.items()}
    pieces = [int(pieces_of(each).max()) for each in (found, truth)]
    return scores | {"components_off": abs(pieces[0] - pieces[1])}


def centreline_scores(found: np.ndarray, truth: np.ndarray, tolerance: int) -> dict[str, float]:
    correct = _share_on(found, grown(truth, tolerance))
    complete = _share_on(truth, grown(found, tolerance))
    quality = _combined(correct, complete, lambda a, b: 1 / (1 / a + 1 / b - 1))
    return {"correctness": correct, "completeness": complete, "quality": quality}


def _share_on(lines: np.ndarray, area: np.ndarray) -> float:
    return float(_ratio(np.count_nonzero(area[lines]), np.count_nonzero(lines)))


def _combined(first: float, second: float, formula: Any) -> float:
    """0 if either share is, even when the other is undefined: missing everything is a failure."""
    return 0.0 if 0 in (first, second) else float(formula(first, second))


def _ratio(part: Any, whole: Any) -> Any:
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole)
