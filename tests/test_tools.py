"""Cut, Width, Clear and Redo here, on shapes with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_curvirl import Annotation
from tests.pictures import curves, disc, f1, near, photographed, pieces, rectangle, tube

CENTRE = np.array([100, 120])


def of(mask, scale=1):
    return Annotation(photographed(mask), mask=mask, scale=scale)


def towards(degrees, length):
    return CENTRE + length * np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


@given(st.integers(0, 179), st.integers(45, 135), st.sampled_from([(1.3, 1.3), (3, 2), (7, 4)]))
def test_cut_leaves_the_trunk_without_stub_or_notch(heading, angle, widths):
    trunk = tube(towards(heading, -90), towards(heading, 90), widths[0])
    annotation = of(trunk | tube(CENTRE, towards(heading + angle, 80), widths[1]))
    assert annotation.cut(towards(heading + angle, 50))
    mask = annotation.mask
    assert pieces(mask) == 1 and not mask[~near(trunk, 1)].any()
    assert (trunk & ~mask).sum() <= 2


@pytest.mark.parametrize("scale", [1, 0.4, 0.16])
@pytest.mark.parametrize("length", [14, 30])
def test_a_short_spur_does_not_take_its_trunk_with_it(scale, length):
    trunk = tube((100, 0), (100, 239), 3)
    annotation = of(trunk | tube(CENTRE, towards(90, length), 3), scale)
    annotation.cut(towards(90, length - 2))
    assert np.array_equal(annotation.mask, trunk)


@pytest.mark.parametrize("scale", [1, 0.3])
def test_cut_takes_only_what_lies_between_two_junctions(scale):
    rails = tube((30, 5), (30, 235), 7) | tube((170, 5), (170, 235), 7)
    rungs = tube((5, 60), (195, 60), 5) | tube((30, 180), (170, 180), 3)
    annotation = of(rails | rungs, scale)
    annotation.cut((100, 63))  # beside it
    wanted = rails | rungs & ~rectangle(rails.shape, 30, 50, 140, 20)
    assert np.array_equal(annotation.mask, wanted)


def test_cut_takes_a_whole_island_or_ring_and_the_agent_leaves_no_outline():
    trunk, ring = tube((20, 5), (20, 235), 5), disc((200, 240), 50) & ~disc((200, 240), 46)
    forked = tube((180, 20), (180, 38), 3) | tube((180, 29), (170, 29), 3)
    annotation = of(trunk | ring | forked)
    for point in ((100, 168), (180, 22)):
        annotation.cut(point)
    assert np.array_equal(annotation.mask, trunk)
    annotation.run()
    assert not annotation.mask[near(ring | forked, 1)].any()


def test_cut_can_take_all_that_is_connected():
    tree, other = (
        tube((60, 5), (60, 235), 5) | tube((60, 99), (190, 99), 3),
        tube((9, 9), (9, 99), 3),
    )
    annotation = of(tree | other)
    annotation.cut((150, 99), whole=True)
    assert np.array_equal(annotation.mask, other)


@pytest.mark.parametrize("tool", ["cut", "widen"])
def test_a_click_on_no_branch_says_why(tool):
    annotation = of(rectangle((200, 240), 0, 0, 200, 150))
    for point, why in (((200, 5), "outside"), ((100, 200), "no mask"), ((100, 70), "too wide")):
        outcome = getattr(annotation, tool)(point)
        assert not outcome and why in outcome.message
    assert not annotation.undo()


@pytest.mark.parametrize("heading", [90, 70, 55])
def test_width_changes_one_branch_a_pixel_at_a_time(heading):
    trunk, branch = tube((100, 5), (100, 235), 7), tube(CENTRE, towards(heading, 90), 3)
    annotation, middle = of(trunk | branch), towards(heading, 50)
    section = tube(towards(heading, 35), towards(heading, 65), 40)

    def width():
        return annotation.mask[section].sum() / 70

    for by in (1, 1, -1, -2):
        before = width()
        assert annotation.widen(middle, by)
        assert width() - before == pytest.approx(by, abs=0.45)
    for _ in range(4):
        outcome = annotation.widen(middle, -1)
    assert not outcome and "as thin as" in outcome.message and pieces(annotation.mask) == 1
    assert annotation.mask[trunk].all() and not annotation.mask[~trunk & ~near(branch, 2)].any()
    narrowed = annotation.mask[section]
    annotation.run()
    assert np.array_equal(annotation.mask[section], narrowed)


def test_a_ring_is_widened_all_round():
    ring = disc((200, 240), 50) & ~disc((200, 240), 47)
    annotation = of(ring)
    annotation.widen((100, 168), 2)
    assert f1(annotation.mask, disc((200, 240), 51) & ~disc((200, 240), 46)) > 0.93


@pytest.mark.parametrize("outside", [False, True])
def test_a_cleared_area_stays_clear(outside):
    image, _ = curves()
    annotation, untouched = Annotation(image), Annotation(image)
    annotation.clear([(-20, 50), (-20, 149), (119, 149), (119, 50)], outside=outside)
    annotation.run()
    untouched.run()
    kept = rectangle(image.shape, 0, 50, 120, 100) == outside
    assert untouched.mask[~kept].any() and np.array_equal(annotation.mask, untouched.mask & kept)


@pytest.mark.parametrize(
    "outline", [[(5, 5)], [(5, 5), (9, 9), (20, 20)], [(-9, 0), (-9, 9), (-2, 0)]]
)
def test_a_slip_of_the_lasso_does_not_clear_the_image(outline):
    annotation = of(tube((20, 5), (20, 235), 5))
    assert not annotation.clear(outline, outside=True) and not annotation.undo()


def test_small_islands_go_in_one_step():
    large, small = rectangle((200, 240), 10, 10, 5, 10), rectangle((200, 240), 16, 10, 7, 7)
    mask = large | small | rectangle((200, 240), 199, 239, 1, 1)
    annotation = of(mask)
    annotation.clear_islands(50)
    assert np.array_equal(annotation.mask, large)
    assert "no island" in annotation.clear_islands(50).message
    assert annotation.undo() and np.array_equal(annotation.mask, mask)


@pytest.mark.parametrize("scale", [1, 0.7])
def test_redo_here_segments_its_box_and_keeps_earlier_corrections(scale):
    image, truth = curves()
    annotation = Annotation(image, mask=np.zeros_like(truth), scale=scale)
    box, erased = rectangle(truth.shape, 40, 50, 160, 120), rectangle(truth.shape, 0, 100, 200, 12)
    painted = rectangle(truth.shape, 50, 60, 3, 3)
    annotation.paint(erased, False)
    annotation.paint(painted)
    assert annotation.refine((40, 50, 500, 120))
    mask = annotation.mask
    assert f1(mask, truth & box & ~erased) > 0.85 and not mask[~box | erased].any()
    assert mask[painted].all()
    annotation.run()
    assert annotation.mask[mask].all()
    annotation.seek(0)
    assert annotation.undo() and np.array_equal(annotation.mask, painted)
    assert "outside" in annotation.refine((300, 0, 10, 10)).message


def test_redo_here_builds_on_a_correction():
    trunk, faint = tube((30, 0), (30, 239), 6), tube((30, 120), (190, 120), 2)
    noise = np.random.default_rng(1).normal(0, 2.5, trunk.shape)
    image, hints = (
        150 - 35 * trunk - 1.5 * faint + noise,
        faint & (np.arange(200)[:, None] % 20 < 10),
    )
    found = []
    for hinted in (False, True):
        annotation = Annotation(image, mask=trunk, scale=1)
        annotation.paint(hints & hinted)
        annotation.refine((0, 0, 200, 240))
        found.append(near(annotation.mask, 1)[faint & ~near(hints | trunk, 2)].mean())
    assert found[1] > found[0] + 0.3
