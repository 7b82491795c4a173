import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from npexp.workflow import schema

DOCS = Path(__file__).parents[1] / "docs"


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(block, names)
    assert names["result"].parameters["chirp_mass"]["median"] == pytest.approx(1.2041, abs=0.002)
    assert names["posterior"].summary()["status"] == "ok"


def test_every_config_key_is_in_the_manual():
    named = set(re.findall(r"\w+", (DOCS / "config.md").read_text() + (DOCS / "eos_sets.md").read_text()))
    groups = [group for group in vars(schema).values() if is_dataclass(group) and group is not schema.RerunConfig]
    assert {item.name for group in groups for item in fields(group)} - named == {"experiment_name", "rerun"}
