class CurvirlError(ValueError):
    """A problem that the user can fix. Its message is one sentence, shown as it is."""


def size_text(shape: tuple[int, ...]) -> str:
    """Width by height, as image viewers state it."""
    return " x ".join(str(side) for side in reversed(shape[:2])) + " px"
