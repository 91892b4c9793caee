"""The examples of docs/teaching.md."""

import re

import pytest
from conftest import ROOT
from ruamel.yaml import YAML
from teaching.analysing import analyse, near

MANUAL = (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("example", blocks("yaml"), ids=lambda example: example.split()[1])
def test_each_example_runs_and_its_tables_are_described(example):
    keys = YAML(typ="safe").load(example)
    section = MANUAL.split(f"\n## {keys['kind']}\n")[1].split("\n## ")[0]
    for name, table in analyse(keys.pop("kind"), **keys).items():
        assert f"`{name}.csv`" in section
        assert [column for column in table if not re.search(rf"\b{column}\b", section)] == []


def test_the_python_example():
    names = {}
    exec(blocks("python")[0], names)
    assert names["exam"].probabilities.exact[0] == near(0.06954527985)
    assert list(names["rates"].posteriors.a) == [7, 12]
