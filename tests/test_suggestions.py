import numpy as np
import pytest

from napari_curvirl import Annotation
from tests.pictures import f1, near, photographed, pieces, tube


def flawed(zoom=1):
    """An annotation with one error of each kind, those errors, and the truth."""
    shape = (200 * zoom, 420 * zoom)

    def line(start, end, width):
        return tube(np.multiply(start, zoom), np.multiply(end, zoom), width * zoom, shape)

    trunk = line((100, 0), (100, 419), 5)
    errors = {
        "missed branch": line((100, 60), (160, 80), 3) & ~trunk,
        "gap": trunk & line((0, 192), (199, 192), 16),  # where two tiles meet
        "spur": line((100, 300), (60, 310), 3) & ~trunk,
        "false island": line((160, 340), (170, 370), 3),
    }
    truth = trunk | errors["missed branch"]
    mask = trunk & ~errors["gap"] | errors["spur"] | errors["false island"]
    return Annotation(photographed(truth), mask=mask, scale=1 / zoom), errors, truth


def on(area, suggestions):
    return [each for each in suggestions if near(area, 1)[tuple(each.path.T)].mean() > 0.6]


@pytest.mark.parametrize("zoom", [1, 3])
def test_each_kind_of_error_is_found_once_and_put_right(zoom):
    annotation, errors, truth = flawed(zoom)
    queue = annotation.suggestions()
    assert [each.chance for each in queue] == sorted((each.chance for each in queue), reverse=True)
    for kind, area in errors.items():
        (suggestion,) = on(area, queue)
        assert (suggestion.kind, suggestion.adds) == (kind, truth[area].all())
        assert (np.abs(np.diff(suggestion.path, axis=0)).max(axis=1) == 1).all()
        assert annotation.accept(suggestion) and not annotation.accept(suggestion)
        assert not on(area, annotation.suggestions())
    assert pieces(annotation.mask) == 1 and f1(annotation.mask, truth) > 0.95
    assert not annotation.mask[(errors["spur"] | errors["false island"]) & ~near(truth, 1)].any()


def test_a_gap_of_two_pixels_is_found():
    line = tube((100, 0), (110, 239), 3)
    mask = line.copy()
    mask[:, 120:122] = False
    annotation = Annotation(photographed(line), mask=mask, scale=1)
    annotation.accept(annotation.suggestions()[0])
    assert pieces(annotation.mask) == 1


def test_a_rejected_suggestion_returns_only_by_undo():
    annotation, errors, _ = flawed()
    before, gap = annotation.mask, errors["gap"]
    annotation.reject(*on(gap, annotation.suggestions()))
    assert np.array_equal(annotation.mask, before) and not annotation.corrections.any()
    annotation.cut((165, 355))
    annotation.run()
    annotation.seek(0)
    assert not on(gap, annotation.suggestions())
    assert annotation.undo() and annotation.undo() and on(gap, annotation.suggestions())


def test_the_queue_follows_the_mask_and_never_questions_a_person():
    annotation, errors, _ = flawed()
    queue = annotation.suggestions()
    annotation.paint(errors["spur"])
    annotation.paint(near(errors["gap"], 2), False)
    annotation.paint(errors["missed branch"])
    for now in (annotation.queue.known(), annotation.suggestions()):
        assert [kind for kind, area in errors.items() if on(area, now)] == ["false island"]
    corrections = annotation.corrections
    for outdated in queue:
        annotation.accept(outdated)
    assert np.array_equal(annotation.corrections[corrections != 0], corrections[corrections != 0])


def test_a_real_image_gets_a_queue_and_a_blank_one_none(retina):
    annotation = Annotation(retina)
    annotation.run()
    assert len(annotation.suggestions()) >= 15
    assert Annotation(np.zeros((50, 60))).suggestions() == []
