"""Each recipe of the manual gives the finding that is quoted under it."""

import re
from pathlib import Path

import pytest
from fit.pages import fitted, said
from ruamel.yaml import YAML
from verosim.datasets.read import read
from verosim.datasets.steps.shaping import shape, with_origin
from verosim.study.model import Study

TEXT = (Path(__file__).parents[2] / "docs/recipes.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"^```yaml\n(.*?)^```\n\n((?:> [^\n]*\n)+)", TEXT, re.MULTILINE | re.DOTALL)


def finding_of(config):
    study = Study.model_validate(YAML(typ="safe").load(config))
    (settings,) = study.analyses.values()
    tables = {name: with_origin(read(dataset, None), name) for name, dataset in study.datasets.items()}
    frame, _ = shape(tables[settings.data], study.datasets[settings.data], tables)
    return said(fitted(settings, frame)).finding


@pytest.mark.parametrize("number", range(TEXT.count("\n## ")))
def test_a_recipe(number):
    config, quote = RECIPES[number]
    assert finding_of(config).split() == quote.replace("> ", "").split()
