import numpy as np
import pytest

from napari_curvirl import Annotation, CurvirlError
from tests.pictures import f1, near, photographed, pieces, tube

TRUNK = tube((30, 0), (36, 239), 6)


def lacking(line, mask=TRUNK, **options):
    """An annotation of the trunk and the line, whose mask has only the trunk."""
    return Annotation(photographed(TRUNK | line), mask=mask, **{"scale": 1} | options)


@pytest.mark.parametrize("width", [2, 4, 7])
@pytest.mark.parametrize("click", [(108, 149), (71, 127)], ids=["at the tip", "beside the middle"])
def test_one_click_draws_a_branch_at_its_width_and_joins_it(width, click):
    branch = tube((33, 100), (110, 150), width)
    annotation = lacking(branch)
    assert "joined" in annotation.trace([click]).message
    added, wanted = annotation.mask & ~TRUNK, branch & ~TRUNK
    assert pieces(annotation.mask) == 1 and f1(added, wanted) > 0.75
    assert abs(added.sum() - wanted.sum()) / 88 < 1  # over its length: the error in width


def test_a_line_is_followed_beyond_the_first_window():
    branch = tube((33, 10), (190, 225), 3)
    annotation = lacking(branch)
    annotation.trace([(188, 222)])
    assert pieces(annotation.mask) == 1 and f1(annotation.mask & ~TRUNK, branch & ~TRUNK) > 0.75


@pytest.mark.parametrize("length", [1, 3, 7, 40])
def test_a_gap_is_closed_at_both_ends(length):
    annotation = lacking(TRUNK, mask=TRUNK & ~tube((0, 120), (60, 120), length))
    annotation.trace([(33, 120)])
    assert pieces(annotation.mask) == 1 and f1(annotation.mask, TRUNK) > 0.97


@pytest.mark.parametrize("points", [[(80, 112)], [(108, 129), (52, 101)]])
def test_a_separate_line_stays_separate(points):
    loose = tube((50, 100), (110, 130), 3)
    annotation = lacking(loose)
    assert "apart" in annotation.trace(points).message
    assert pieces(annotation.mask) == 2 and f1(annotation.mask & ~TRUNK, loose) > 0.7


def test_further_points_choose_between_two_ways():
    left, right = (tube((110, 120), (33, col), 3) for col in (70, 170))
    for wanted, other, waypoint in ((left, right, (72, 95)), (right, left, (72, 145))):
        annotation = lacking(left | right)
        annotation.trace([(110, 120), waypoint])
        assert pieces(annotation.mask) == 1 and annotation.mask[waypoint]
        assert annotation.mask[wanted].mean() > 0.7
        assert not annotation.mask[other & ~near(wanted | TRUNK, 2)].any()


@pytest.mark.parametrize("contrast", [-35, 35], ids=["dark", "bright, unknown to the model"])
def test_two_points_start_a_structure_in_an_empty_mask(contrast):
    bent = tube((100, 40), (75, 110), 3) | tube((75, 110), (110, 190), 3)
    annotation = Annotation(photographed(bent, contrast), mask=np.zeros_like(bent), scale=1)
    annotation.trace([(100, 40), (110, 190)])
    assert pieces(annotation.mask) == 1 and near(bent, 2)[annotation.mask].mean() > 0.9


@pytest.mark.parametrize(("zoom", "scale"), [(3, 1 / 3), (0.5, 2)])
def test_points_and_widths_are_in_the_users_pixels(zoom, scale):
    shape = (int(200 * zoom), int(240 * zoom))
    trunk, branch = (
        tube(np.multiply(start, zoom), np.multiply(end, zoom), width * zoom, shape)
        for start, end, width in (((30, 0), (36, 239), 6), ((33, 100), (110, 150), 4))
    )
    annotation = Annotation(photographed(trunk | branch), mask=trunk, scale=scale)
    annotation.trace([(108 * zoom, 149 * zoom)])
    assert pieces(annotation.mask) == 1 and f1(annotation.mask & ~trunk, branch & ~trunk) > 0.7


def test_the_preview_is_what_a_click_does_and_changes_nothing():
    annotation = lacking(tube((33, 100), (110, 150), 3))
    preview = annotation.preview.trace([(108, 149)])
    assert preview and annotation.revision is None
    annotation.trace([(108, 149)])
    assert np.array_equal(annotation.corrections[preview.box.slices], preview.marks)


@pytest.mark.parametrize(
    ("points", "why"),
    [
        ([(-3, 50)], "outside"),
        ([(100, 100), (100, 240)], "outside"),
        ([(150, 120)], "no line"),
        ([(33, 120)], "already"),
    ],
)
def test_a_click_on_nothing_says_why(points, why):
    annotation = lacking(TRUNK)
    outcome = annotation.trace(points)
    assert not outcome and why in outcome.message
    assert not annotation.undo() and np.array_equal(annotation.mask, TRUNK)


@pytest.mark.parametrize("points", [[], [(1, 2, 3)], [(np.nan, 1)], "here", [(1, 2), (3,)]])
def test_what_is_no_point_is_refused(points):
    with pytest.raises(CurvirlError, match="row, column"):
        lacking(TRUNK).trace(points)
