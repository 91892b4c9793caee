"""The manual's fragments of YAML, each completed to a study, and the Python of pages with no test of their own."""

import re
from copy import deepcopy

import pytest
import verosim
from builder import DOCS, from_r, gallery
from ruamel.yaml import YAML
from verosim.datasets.select import select
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.study.dataset import Dataset
from verosim.study.model import KINDS, Study
from workflow.manual import BLOCK

KEY = re.compile(r"\w+: ")
REPLACED = re.compile(r"(?:in place of|and no) ((?:`\w+`(?:, | and )?)+)")
STEPS = ("compute", "filter", "longer", "join", "summarise")


def blocks(page, language):
    return [content for its, content in BLOCK.findall(page.read_text("utf-8")) if its == language]


def keys_in(snippets):
    return {key: value for each in snippets if KEY.match(each) for key, value in YAML(typ="safe").load(each).items()}


def changed(config, keys, removed=()):
    """The study with each key where it belongs. Any other key goes to the last analysis's first model."""
    config = deepcopy(config)
    dataset, analysis = next(iter(config["datasets"].values())), [*config["analyses"].values()][-1]
    model = next(iter(analysis.get("models", {}).values()), {})
    for key in removed:
        assert analysis.pop(key, None) or model.pop(key, None), key
    for key, value in keys.items():
        if key in KINDS[keys.get("kind", analysis["kind"])].model_fields:
            analysis[key] = value
        elif key in STEPS:
            dataset.setdefault("steps", []).append({key: value})
        else:
            (config if key in Study.model_fields else dataset if key in Dataset.model_fields else model)[key] = value
    return config


def study_of(kind="fit", **keys):
    analysis = {"kind": kind} | ({"data": "d", "response": "y"} if kind == "fit" else {}) | keys
    pilot = {"kind": "fit", "data": "d", "response": "count", "models": {"m": {"family": "poisson", "mean": "~ arm"}}}
    return {
        "datasets": {"d": {"path": "d.csv"}, "sites": {"path": "s.csv"}},
        "analyses": {"eaten": pilot, "a": analysis},
    }


def translations():
    """Each row of from-r.md with keys. One that names no family or kind continues the last that made R's `m`."""
    last, dataset = study_of(), {}
    for row in from_r.rows():
        keys = keys_in(row.ours)
        if keys.get("kind") == "states":
            config = changed(study_of("states", data="d"), dataset | keys)
        elif keys.get("kind") == "power":
            config = changed(study_of("power"), keys)
            config["analyses"]["eaten"]["models"]["m"]["mean"] += " + (1 | site)"
        else:
            config = changed(study_of(models={"m": {}}) if "family" in keys else last, keys)
        dataset = keys if "track" in keys else {}
        if row.theirs[0].startswith("m <- "):
            last = config
        if keys and not dataset:
            yield pytest.param(config, id=row.theirs[0])


@pytest.mark.parametrize("config", [*translations()])
def test_a_translation_from_r_suits_the_data_that_r_is_given(config):
    tables, settings = from_r.tables(), Study.model_validate(config).analyses["a"]
    keys = {key: value for key, value in config["datasets"]["d"].items() if key != "path"}
    for step in keys.get("steps", []):
        step.get("join", {}).update({"with": tables["sites"].rename(columns={"forest": "cover"})})
    frame = verosim.read(tables["d"], **keys)
    kind_of(settings).analyser().validate(settings, select(frame, settings), Context())


@pytest.mark.parametrize("page", gallery.PAGES, ids=lambda page: page.stem)
def test_each_change_that_a_design_suggests_is_a_valid_study(page):
    rows = re.findall(r"^\| .+? \| (.*`.*) \|$", page.read_text("utf-8").split("## For your own data")[1], re.MULTILINE)
    assert rows
    for row in rows:
        removed = [key for keys in REPLACED.findall(row) for key in from_r.code_in(keys)]
        config = gallery.config_of(page)
        config["analyses"] = {"eaten": next(iter(study_of()["analyses"].values()))} | config["analyses"]
        config["datasets"]["d"] = {"path": "d.csv"}
        Study.model_validate(changed(config, keys_in(from_r.code_in(row)), removed))


FRAGMENTS = [
    pytest.param(block, id=page.stem)
    for page in sorted(DOCS.glob("*.md"))
    for block in blocks(page, "yaml")
    if page.stem != "teaching"
]


@pytest.mark.parametrize("block", FRAGMENTS)
def test_a_block_of_yaml_is_part_of_a_valid_study(block):
    keys = YAML(typ="safe").load(block)
    model = {"family": "weibull", "scale": "~ group + depth + week + diet + site + dose"}
    config = study_of(**keys) if "kind" in keys else study_of(models={"m": model})
    if "analyses" in keys:
        config["analyses"] |= keys["analyses"]
    elif "kind" not in keys:
        config = changed(config, keys)
    named = {analysis["data"]: {"path": "d.csv"} for analysis in config["analyses"].values() if "data" in analysis}
    Study.model_validate(config | {"datasets": named | keys.get("datasets", {})})


@pytest.mark.parametrize("page", ["mixed.md", "smooths.md", "power.md"])
def test_the_python_of_a_page_prints_its_result(page, capsys):
    exec("\n".join(blocks(DOCS / page, "python")), {})
    assert re.search(r"\d", capsys.readouterr().out)
