import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", ["reference.md", "evaluation.md", "correcting.md"])
def test_the_pages_example_runs(name, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / name).read_text(encoding="utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
