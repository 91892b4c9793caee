"""A first config.yaml for a user's table."""

import json
import keyword
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment
from pydantic import ValidationError

from verosim import families
from verosim.commands import SCAFFOLD
from verosim.datasets.clusters import is_named_like_clusters, likely_clusters
from verosim.datasets.notices import likely_codes, likely_status
from verosim.datasets.places import find_name
from verosim.datasets.read import read
from verosim.datasets.select import select
from verosim.errors import InputError, Problem
from verosim.study import strict_yaml
from verosim.study.dataset import Dataset
from verosim.study.explain import explain
from verosim.study.fit import FitSettings
from verosim.study.model import MAX_NAME

MAX_SUGGESTIONS = 12
MAX_LEVELS = 30
MAX_TREATMENTS = 12
"""Labels that repeat are taken for clusters if there are more, whatever their column is called."""


@dataclass(frozen=True)
class Request:
    data: Path
    response: str
    trials: str | None
    success: str | None
    reading: list[str]
    """Keys of the data set, each as KEY=VALUE."""


class Covariate(NamedTuple):
    model: str
    formula: str
    remark: str


class Status(NamedTuple):
    column: str
    conditions: list[str]


class Draft(NamedTuple):
    config: str
    notice: str
    """What the user should look at before the first run, if anything."""


def draft(request: Request, title: str, path: str) -> Draft:
    """`path` is where the study will find the file. Raises the faults that the first run would meet."""
    reading = _reading(request.reading)
    frame = _read(request.data, reading)
    dataset = _name(request.data.stem, "data")
    settings = _settings(request, frame, dataset)
    suited = families.suited(select(frame, settings))
    if not suited:
        raise InputError(Problem("response", f"no built-in family suits {settings.response}. Check its values."))
    # A family with no room for extra spread would credit that spread to any covariate.
    suggested = next((name for name in suited if len(families.BUILT_IN[name].parameters) > 1), suited[0])
    others = [name for name in frame.columns if name not in (settings.response, settings.trials)]
    status = None if settings.trials or settings.success else _status(frame[others])
    clusters = _clusters(frame, others)
    # The number of a site or a subject measures nothing.
    measured = [
        name
        for name in others
        if name not in clusters or frame[name].dtype != float or likely_codes(frame[name].to_numpy())
    ]
    covariates = {each.model: each for name in measured if (each := _covariate(name, frame[name]))}
    templates = Environment(trim_blocks=True, keep_trailing_newline=True)
    templates.filters["yaml"] = _as_yaml
    config = templates.from_string((SCAFFOLD / "config.yaml.j2").read_text(encoding="utf-8")).render(
        title=title,
        dataset=dataset,
        path=path,
        reading=reading,
        analysis=_name(str(settings.response), "response"),
        settings=settings,
        status=status,
        families=suited,
        suggested=suggested,
        parameter=families.BUILT_IN[suggested].parameters[0].name,
        covariates=list(covariates.values())[:MAX_SUGGESTIONS],
        clusters=list({each.model: each for each in clusters.values()}.values())[:MAX_SUGGESTIONS],
    )
    if status is None:
        return Draft(config, "")
    return Draft(
        config,
        f"{status.column} may say which rows are censored. If {settings.response} is a time to an event, choose a "
        "censored line in config.yaml: until then, every row counts as an event.",
    )


def _reading(pairs: list[str]) -> dict[str, Any]:
    reading = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f'--set takes KEY=VALUE, such as sheet=Plots, not "{pair}".')
        if key == "path":
            raise InputError("--data gives the path. Remove --set path.")
        try:
            reading[key] = _value(value)
        except InputError as error:
            raise InputError(*(Problem(f"--set {key}", each.text) for each in error.problems)) from None
    return reading


def _value(text: str) -> Any:
    # A lone comma or bar is no YAML document, so only lists, blocks and numbers are parsed.
    if re.match(r"[\[{]|\d+$", text):
        return strict_yaml.parse(text.encode())[0]
    return "\t" if text == r"\t" else text  # a tab is hard to type in a shell


def _read(file: Path, reading: dict[str, Any]) -> pd.DataFrame:
    keys = {"path": str(file)} | reading
    try:
        return read(Dataset.model_validate(keys), file)
    except ValidationError as error:
        raise InputError(*(each for fault in explain(error, keys, Dataset) for each in fault.problems)) from None


def _settings(request: Request, frame: pd.DataFrame, dataset: str) -> FitSettings:
    response = str(find_name(request.response, frame.columns, dataset))
    trials = str(find_name(request.trials, frame.columns, dataset)) if request.trials else None
    if request.success and trials:
        raise InputError("--success is for one trial a row, and --trials for counts out of a total. Give only one.")
    success = request.success
    column = frame[response]
    if not (success or trials) and isinstance(column.dtype, pd.CategoricalDtype) and len(column.cat.categories) == 2:
        success = column.cat.categories[1]
    return FitSettings(data=dataset, response=response, trials=trials, success=success or None)


def _term(name: str) -> str:
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def _status(frame: pd.DataFrame) -> Status | None:
    if (found := likely_status(frame)) is None:
        return None
    name, values = found
    codes = [value if frame[name].dtype == float else json.dumps(value, ensure_ascii=False) for value in values]
    return Status(name, [f"{_term(name)} == {code}" for code in codes])


def _covariate(name: str, column: pd.Series) -> Covariate | None:
    """None for a column that could explain nothing: constant, a label for each row, or unreadable."""
    distinct = column.nunique() if column.dtype == float or column.dtype == "category" else 0
    if distinct < 2 or "`" in name:
        return None
    term = _term(name)
    model = _name(f"by_{name}", "by")
    repeats = distinct <= column.count() / 2
    if column.dtype == "category":
        return Covariate(model, f"~ {term}", f"  # {distinct} labels") if repeats and distinct <= MAX_LEVELS else None
    if likely_codes(column.to_numpy()):
        return Covariate(model, f"~ C({term})", f"  # {distinct} whole numbers, likely a factor; for a trend, drop C()")
    return Covariate(model, f"~ {term}", "")


def _clusters(frame: pd.DataFrame, names: list[str]) -> dict[str, Covariate]:
    """A model with a random intercept for each column that looks like a site or a subject."""
    counts = {name: len(labels.categories) for name, labels in likely_clusters(frame, names).items()}
    return {
        name: Covariate(_name(f"within_{name}", "within"), f"~ 1 + (1 | {_term(name)})", f"  # {count} clusters")
        for name, count in counts.items()
        if "`" not in name and (is_named_like_clusters(name) or count > MAX_TREATMENTS)
    }


def _name(text: str, otherwise: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.lower()))[:MAX_NAME] or otherwise


def _as_yaml(value: Any) -> str:
    """Bare where that is safe, also inside braces."""
    is_word = isinstance(value, str) and value.lower() not in ("true", "false", "null")
    if is_word and re.fullmatch(r"(~ )?[^\W\d]([\w ./()=-]*[\w)])?", value):
        return str(value)
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
