"""The examples of docs/posteriors.md."""

import re

import numpy as np
from conftest import ROOT
from ruamel.yaml import YAML
from teaching.analysing import analyse

MANUAL = (ROOT / "docs" / "posteriors.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```$", MANUAL, re.MULTILINE | re.DOTALL)[1]


def test_the_yaml_example_runs_and_its_tables_are_described():
    keys = YAML(typ="safe").load(block("yaml")) | {"checks": False}
    del keys["priors"]["sceptical"]
    forest, patch = np.repeat(["continuous", "fragmented"], 4), np.arange(8) // 2
    plants = {"removed": [9, 7, 8, 6, 2, 5, 3, 3], "fruits": 10, "forest": forest, "patch": patch}
    tables = analyse(keys.pop("kind"), plants, **keys)
    assert tables["probabilities"].probability[0] > 0.5
    del tables["findings"]
    for name, table in tables.items():
        described = re.sub(r" \(.*?\)", "", re.search(rf"^\| `{name}.csv` \| (.*) \|$", MANUAL, re.MULTILINE)[1])
        assert list(table) == ["group", "model", "prior", *described.split(", ")], name


def test_the_python_example():
    names = {}
    exec(block("python"), names)
    assert list(names["found"].predictions.quantity) == ["mean", "q0.1"]
    assert len(names["found"].draws) == 4000
