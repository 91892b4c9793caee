"""A first config.yaml for a user's table."""

import json
import re
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment

from verosim import families
from verosim.api.arguments import settings_from
from verosim.commands import SCAFFOLD
from verosim.commands.guess import are_numbered_labels, comparable_families, is_block, usual_families
from verosim.commands.question import Question, question_in, term
from verosim.datasets.clusters import is_named_like_clusters, likely_clusters
from verosim.datasets.definitions import plain_terms
from verosim.datasets.frames import column_in
from verosim.datasets.notices import likely_codes, likely_status, notices
from verosim.datasets.places import find_name
from verosim.datasets.read import read
from verosim.datasets.rows import expression_in
from verosim.datasets.select import select
from verosim.errors import InputError, Problem, under
from verosim.kinds.fit.analysis import validate
from verosim.kinds.interface import Context
from verosim.study import strict_yaml
from verosim.study.dataset import Dataset
from verosim.study.fit import FitSettings
from verosim.study.model import MAX_NAME
from verosim.study.model_settings import ModelSettings

MAX_SUGGESTIONS = 12
MAX_LEVELS = 30
MAX_TREATMENTS = 12
"""Labels that repeat are taken for clusters if there are more, whatever their column is called."""


@dataclass(frozen=True)
class Request:
    data: Path
    response: str | None
    formula: str | None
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
    notices: list[str]
    """What the user should look at before the first run."""


def draft(request: Request, title: str, path: str) -> Draft:
    """`path` is where the study will find the file. Raises the faults that the first run would meet."""
    reading = _reading(request.reading)
    frame = read(_dataset(request.data, reading), request.data)
    dataset = _name(request.data.stem, "data")
    with under("--formula"):
        asked = question_in(request.formula, request.response, frame) if request.formula else None
    question = asked or Question(str(request.response))
    settings = _settings(request, question, frame, dataset)
    sample = select(frame, settings)
    suited, remark = comparable_families(sample, settings.response in frame)
    if not suited:
        raise InputError(Problem("response", f"no built-in family suits {settings.response}. Check its values."))
    told = [remark] if remark else []
    if question.formula:
        chosen = usual_families(sample, suited, are_times=bool(settings.censored))
        settings = settings.model_copy(update={"models": {name: _model(name, question.formula) for name in chosen}})
        settings, remarks = _answering(settings, frame, request.data, reading)
        told += remarks
    used = {settings.response, settings.trials, *(_column(name, frame) for name in settings.covariates())}
    others = [name for name in frame.columns if name not in used]
    status = None if settings.trials or settings.success or settings.censored else _status(frame[others])
    if status:
        told.append(
            f"{status.column} may say which rows are censored. If {settings.response} is a time to an event, choose a "
            "censored line in config.yaml: until then, every row counts as an event."
        )
    # A family with no room for extra spread would credit that spread to any covariate.
    suggested = next((name for name in suited if len(families.EVERY[name].parameters) > 1), suited[0])
    others = [] if question.formula else others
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
        models={name: _model(name, question.formula).parameters for name in (*settings.models, *suited)},
        remark=remark,
        suggested=suggested,
        parameter=_lead_key(suggested),
        covariates=list(covariates.values())[:MAX_SUGGESTIONS],
        clusters=list({each.model: each for each in clusters.values()}.values())[:MAX_SUGGESTIONS],
    )
    return Draft(config, told)


def _lead_key(family: str) -> str:
    """Each category has odds of its own, as `odds[b]`, and one key gives the formula of them all."""
    return families.EVERY[family].parameters[0].name.partition("[")[0]


def _model(family: str, formula: str | None) -> ModelSettings:
    parameters = {_lead_key(family): formula} if formula else {}
    return ModelSettings.model_validate({"family": family} | parameters)


def _answering(
    settings: FitSettings, frame: pd.DataFrame, file: Path, reading: dict[str, Any]
) -> tuple[FitSettings, list[str]]:
    """Checks the formula, and keeps the finding off its blocks. Adds its numbered labels to `reading`'s factors."""
    try:
        select(frame, settings)
        terms = [_column(name, frame) for name in sorted(plain_terms(settings))]
        if numbered := [name for name in terms if are_numbered_labels(name, frame[name])]:
            reading["factors"] = _dataset(file, reading).factors | {name: [] for name in numbered}
            frame = read(_dataset(file, reading), file)
        covariates = list(settings.covariates())
        if str(settings.response) in (_column(name, frame) for name in covariates):
            raise InputError(f"{settings.response} is on both sides of the ~. Remove it from the terms.")
        if any(map(is_block, covariates)):
            settings = settings.model_copy(update={"focus": next(filterfalse(is_block, covariates), None)})
        sample = select(frame, settings)
        validate(settings, sample, Context())
    except InputError as error:
        raise InputError(*dict.fromkeys(Problem("--formula", each.text) for each in error.problems)) from None
    told = [f"{name} is taken for labels. For a trend, remove it from factors in config.yaml." for name in numbered]
    return settings, [*told, *notices(sample, settings)]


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


def _dataset(file: Path, reading: dict[str, Any]) -> Dataset:
    return settings_from(Dataset, {"path": str(file)} | reading)


def _column(text: str, frame: pd.DataFrame) -> str:
    """The table's own spelling of a name. An expression stays as it is."""
    is_expression = expression_in(text, "response", frame.columns)
    return text if is_expression else str(find_name(text, frame.columns, "the table"))


def _settings(request: Request, question: Question, frame: pd.DataFrame, dataset: str) -> FitSettings:
    response, trials, success = _column(question.response, frame), question.trials or request.trials, request.success
    if sum(map(bool, (success, request.trials, question.trials or question.censored))) > 1:
        raise InputError("--success, --trials, cbind() and Surv() are for different responses. Give only one.")
    column = frame.get(response, pd.Series())
    if not (success or trials or question.censored) and column.dtype == "category" and len(column.cat.categories) == 2:
        success = column.cat.categories[1]
    trials = _column(trials, frame) if trials else None
    keys = {"response": response, "trials": trials, "success": success or None, "censored": question.censored}
    return settings_from(FitSettings, {"data": dataset} | keys)


def _status(frame: pd.DataFrame) -> Status | None:
    if (found := likely_status(frame)) is None:
        return None
    name, values = found
    codes = [value if frame[name].dtype == float else json.dumps(value, ensure_ascii=False) for value in values]
    return Status(name, [f"{term(name)} == {code}" for code in codes])


def _covariate(name: str, column: pd.Series) -> Covariate | None:
    """None for a column that could explain nothing: constant, a label for each row, or unreadable."""
    distinct = column.nunique() if column.dtype == float or column.dtype == "category" else 0
    if distinct < 2 or "`" in name:
        return None
    spelled = term(name)
    model = _name(f"by_{name}", "by")
    repeats = distinct <= column.count() / 2
    if column.dtype == "category":
        return (
            Covariate(model, f"~ {spelled}", f"  # {distinct} labels") if repeats and distinct <= MAX_LEVELS else None
        )
    if likely_codes(column.to_numpy()):
        return Covariate(model, f"~ C({spelled})", f"  # {distinct} codes, it seems; for a trend, drop C()")
    return Covariate(model, f"~ {spelled}", "")


def _clusters(frame: pd.DataFrame, names: list[str]) -> dict[str, Covariate]:
    """A model with a random intercept for each column that looks like a site or a subject."""
    found = likely_clusters(lambda name: column_in(frame, name), names)
    counts = {name: len(labels.categories) for name, labels in found.items()}
    return {
        name: Covariate(_name(f"within_{name}", "within"), f"~ 1 + (1 | {term(name)})", f"  # {count} clusters")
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
