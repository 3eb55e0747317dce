"""Whatever is done in whatever order, corrections stand, and undoing them leaves no trace."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_curvirl import Annotation
from tests.pictures import rectangle

SHAPE = (130, 150)
points = st.tuples(st.integers(-2, 132), st.integers(-2, 152))
boxes = st.tuples(st.integers(0, 120), st.integers(0, 140), st.integers(1, 80), st.integers(1, 80))
# An index picks a pixel of the mask, or a suggestion.
indices = st.integers(0, 5000)
actions = st.one_of(
    st.tuples(st.sampled_from(["step", "back", "run", "undo", "redo"])),
    st.tuples(st.just("paint"), boxes, st.booleans()),
    st.tuples(st.just("trace"), st.lists(points, min_size=1, max_size=3)),
    st.tuples(st.just("cut"), indices),
    st.tuples(st.just("widen"), indices, st.sampled_from([-1, 1, 3])),
    st.tuples(st.just("clear"), st.lists(points, min_size=3, max_size=5)),
    st.tuples(st.just("clear_islands"), st.integers(0, 60)),
    st.tuples(st.just("refine"), boxes),
    st.tuples(st.sampled_from(["accept", "reject"]), indices),
)


def correct(annotation, name, first, *rest):
    """Return the marks that the tool said it made, or None if it did nothing."""
    marks = np.zeros(SHAPE, np.int8)
    if name == "paint":
        annotation.paint(rectangle(SHAPE, *first), *rest)
        return np.where(rectangle(SHAPE, *first), 1 if rest[0] else -1, 0)
    if name in ("cut", "widen", "accept", "reject"):
        choices = (
            np.argwhere(annotation.mask) if name in ("cut", "widen") else annotation.suggestions()
        )
        if not len(choices):
            return None
        first = choices[first % len(choices)]
    outcome = getattr(annotation, name)(first, *rest)
    if name == "reject":
        return marks
    marks[outcome.box.slices] = outcome.marks
    return marks if outcome else None


@settings(max_examples=30)
@given(actions=st.lists(actions, min_size=5, max_size=20), scale=st.sampled_from([0.45, 1, 1.3]))
def test_corrections_outlast_anything_and_undo_to_the_agents_mask(crop, actions, scale):
    annotation, alone = (Annotation(crop[:130, :150], scale=scale) for _ in range(2))
    standing, undone = [np.zeros(SHAPE, np.int8)], []
    for name, *arguments in actions:
        if name in ("undo", "redo"):
            possible = len(standing) > 1 if name == "undo" else bool(undone)
            assert getattr(annotation, name)() == possible
            source, target = (standing, undone) if name == "undo" else (undone, standing)
            target.extend([source.pop()] if possible else [])
        elif not arguments:
            getattr(annotation, name)()
            getattr(alone, name)()
        elif (marks := correct(annotation, name, *arguments)) is not None:
            # What the model proposes yields to what a person has decided.
            under, over = (marks, standing[-1])[:: 1 if name in ("refine", "accept") else -1]
            standing.append(np.where(over, over, under))
            undone.clear()
        assert np.array_equal(annotation.mask, np.where(standing[-1], standing[-1] > 0, alone.mask))
    assert sum(iter(annotation.undo, False)) == len(standing) - 1
    assert np.array_equal(annotation.mask, alone.mask) and not annotation.corrections.any()
