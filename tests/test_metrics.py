"""Each expected figure is worked out in the comment beside it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from napari_curvirl.analysis.metrics import Confusion, Histogram, shape_scores
from tests.pictures import rectangle


def line(row, start, stop, width=1):
    return rectangle((30, 40), row - width // 2, start, width, stop - start)


def test_pixel_scores():
    truth = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0], bool)
    found = np.array([1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0], bool)
    assert Confusion.of(found, truth) == (3, 1, 2, 6)
    assert Confusion.of(found, truth).scores() == approx(
        {
            "f1": 6 / 9,
            "precision": 3 / 4,
            "recall": 3 / 5,
            "specificity": 6 / 7,
            "accuracy": 9 / 12,
            "mcc": (3 * 6 - 1 * 2) / (4 * 5 * 7 * 8) ** 0.5,
        }
    )


def test_mcc_does_not_overflow_on_large_images():
    assert Confusion(3 * 10**8, 10**8, 10**8, 3 * 10**8).scores()["mcc"] == approx(0.5)


def test_auc_and_the_best_threshold():
    probability = np.array([0.125, 0.375, 0.5, 0.25, 0.5, 0.75])
    histogram = Histogram.of(probability, np.array([0, 0, 0, 1, 1, 1], bool))
    assert histogram.auc() == approx((1 + 2.5 + 3) / 9)  # pairs in order; a tie is half
    assert histogram.best("f1") == approx((0.125, 6 / 8))  # 3 hits and 2 false alarms


@given(st.lists(st.tuples(st.integers(0, 8), st.booleans()), max_size=30))
def test_auc_is_the_share_of_pairs_in_order_also_when_pooled(pixels):
    eighths, truth = map(np.array, zip((0, True), (8, False), *pixels, strict=True))
    order = np.sign(eighths[truth][:, None] - eighths[~truth])
    first, second = (Histogram.of(eighths[i::2] / 8, truth[i::2]) for i in (0, 1))
    assert (first + second).auc() == approx((order.mean() + 1) / 2)


def test_a_line_that_overlaps_in_part():
    scores = shape_scores(line(10, 15, 25), line(10, 0, 20))
    # 5 of the 10 found pixels lie on the 20 true ones; within 2 px, 7 of each do.
    assert scores == approx(
        {
            "cldice": 2 * (5 / 10) * (5 / 20) / (5 / 10 + 5 / 20),
            "correctness_0px": 5 / 10,
            "completeness_0px": 5 / 20,
            "quality_0px": 5 / 25,
            "correctness_2px": 7 / 10,
            "completeness_2px": 7 / 20,
            "quality_2px": 1 / (10 / 7 + 20 / 7 - 1),
            "components_off": 0,
        }
    )


@pytest.mark.parametrize(("offset", "exact", "near"), [(0, 1, 1), (2, 0, 1), (3, 0, 0)])
def test_the_tolerance_between_parallel_lines(offset, exact, near):
    scores = shape_scores(line(10 + offset, 5, 35), line(10, 5, 35))
    assert (scores["quality_0px"], scores["quality_2px"]) == (exact, near)


def test_cldice_ignores_width():
    assert (
        shape_scores(line(10, 0, 40), line(10, 5, 35, width=5) | line(10, 0, 40))["cldice"] > 0.95
    )


def test_components_touch_at_corners():
    diagonal, dashes = np.eye(30, 40, dtype=bool), line(5, 0, 9) | line(5, 11, 20) | line(9, 0, 5)
    assert shape_scores(dashes, diagonal)["components_off"] == 2


def test_finding_nothing_is_a_failure_unless_there_is_nothing():
    nothing = line(0, 0, 0)
    assert shape_scores(nothing, line(10, 0, 20))["quality_2px"] == 0
    assert np.isnan(shape_scores(nothing, nothing)["quality_2px"])
    assert np.isnan(Confusion.of(nothing, nothing).scores()["f1"])
