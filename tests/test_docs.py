import re
from pathlib import Path


def test_the_references_example_runs():
    page = (Path(__file__).parents[1] / "docs/reference.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
