"""Answers about a new observation at chosen points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.estimands import Estimands, Functions, Label, Setting, objects
from verosim.answers.restricted_mean import RestrictedMean
from verosim.arrays import ONLY, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.language.dates import dates_of
from verosim.language.events import Event
from verosim.language.labels import Day, label_of, quoted
from verosim.models.quantities import Chance, Mean, Points, Quantile, Quantity
from verosim.models.regression import Regression

_TAIL_ROWS = 40
"""A quantile or a chance costs about as much as so many rows of a likelihood."""


@dataclass(frozen=True)
class Questions:
    points: Sequence[Mapping[str, Any]] = ()
    quantiles: Sequence[float] = ()
    events: Sequence[str] = ()
    restricted_means: Sequence[float] = ()

    def __bool__(self) -> bool:
        return bool(self.points or self.quantiles or self.events or self.restricted_means)

    @property
    def quantities(self) -> dict[str, Quantity]:
        """By their names in tables."""
        found: dict[str, Quantity] = {"mean": Mean()}
        found |= {f"q{q:g}": Quantile(q) for q in self.quantiles}
        found |= {f"rmean{label_of(limit)}": RestrictedMean(limit) for limit in self.restricted_means}
        return found | {text: Chance(Event(text)) for text in self.events}

    @property
    def point_names(self) -> list[str]:
        return [", ".join(f"{key} = {label_of(value)}" for key, value in each.items()) for each in self.points or [{}]]


def points_of(sample: Sample, questions: Questions, needed: Sequence[str], locators: Sequence[str] = ()) -> Points:
    """A point must give every covariate in `needed`, and any of the `locators` that another point gives.

    `trials` and `exposure` default to 1.
    """
    given, problems = questions.points or [{}], []
    needed = [*needed, *(name for name in locators if name not in needed and any(name in each for each in given))]
    labels = [name for name in needed if name not in sample.covariates]
    sizes = [name for name in ("trials", "exposure") if getattr(sample, name) is not None]
    trials_vary = sample.trials is not None and np.ptp(sample.trials) > 0
    known = [*sample.covariates.columns, *sizes, *labels]
    for number, point in enumerate(given):
        key = f"predict.{number}" if questions.points else "predict"
        faults = [f'no model uses "{name}".{suggestion(name, known)}' for name in point if name not in known]
        if missing := [name for name in needed if name not in point]:
            faults.append(f"give a value of {', '.join(missing)}, which a model needs for its predictions.")
        if (
            trials_vary
            and "trials" not in point
            and (questions.quantiles or questions.events or questions.restricted_means)
        ):
            faults.append("give trials, as in {trials: 40}: quantiles and events are about the number of successes.")
        faults += filter(
            None,
            (value_fault(sample, name, value) for name, value in point.items() if name in known and name not in labels),
        )
        problems += [Problem(key, fault) for fault in faults]
    if problems:
        raise InputError(*problems)

    frame = pd.DataFrame(index=range(len(given)))
    for name in needed:
        values = [value_of(sample, name, point[name]) for point in given]
        is_factor = name in labels or isinstance(sample.covariates[name].dtype, pd.CategoricalDtype)
        frame[name] = pd.Categorical([label_of(each) for each in values]) if is_factor else np.array(values, float)
    usual_trials = 1.0 if sample.trials is None or trials_vary else sample.trials[0]
    defaults = {"trials": usual_trials, "exposure": 1.0}
    return Points(
        frame,
        is_located=True,
        **{name: np.array([each.get(name, defaults[name]) for each in given], float) for name in sizes},
    )


def points_for(model: Regression, questions: Questions) -> Points:
    """A cluster's label has no bearing on a model that cannot locate it, as a covariate that it lacks has none."""
    description = model.description
    idle = set(model.sample.labels) - {*model.sample.covariates, *description.locators}
    points = [{name: value for name, value in each.items() if name not in idle} for each in questions.points]
    return points_of(model.sample, replace(questions, points=points), description.columns, description.locators)


def value_of(sample: Sample, name: str, given: Any) -> Any:
    """A date as a number, and any other value as it is."""
    is_date = name in sample.dates and not isinstance(sample.covariates[name].dtype, pd.CategoricalDtype)
    return Day(dates_of(label_of(given)).clock) if is_date else given


def value_fault(sample: Sample, name: str, value: Any) -> str | None:
    if name in sample.covariates and isinstance(sample.covariates[name].dtype, pd.CategoricalDtype):
        levels, label = list(sample.covariates[name].cat.categories), label_of(value)
        hint = suggestion(label, levels) or f" Its levels are {quoted(levels)}."
        return None if label in levels else f'{name} is never "{label}".{hint}'
    try:
        value = value_of(sample, name, value)
    except InputError as error:
        return f"{name} holds dates, and {error}"
    if isinstance(value, str) or not np.isfinite(value):
        return f"{name} must be a number."
    if name == "trials" and (value < 1 or value % 1):
        return "trials must be a whole number, at least 1."
    return "exposure must be above 0." if name == "exposure" and value <= 0 else None


def predictions(model: Regression, members: Integers, questions: Questions) -> list[Estimands]:
    """By quantity, each for every member and point. A family without tails or moments skips what needs them."""
    if not all(0 < q < 1 for q in questions.quantiles):
        raise InputError(Problem("quantiles", "must lie between 0 and 1."))
    if not all(0 < limit < np.inf for limit in questions.restricted_means):
        raise InputError(Problem("restricted_means", "must be above 0."))
    points = points_for(model, questions)
    settings = (
        tuple(Setting(name, value_of(model.sample, name, value)) for name, value in point.items())
        for point in questions.points or [{}]
    )
    at, cell = (np.tile(objects(each), len(members)) for each in (settings, questions.point_names))
    quantities = questions.quantities | ({"typical": Mean(typical=True)} if model.integration else {})
    quantities = {name: each for name, each in quantities.items() if each.applies_to(model.family)}
    if model.description.mean_of == "restricted" and not quantities:
        quantities = {"q0.5": Quantile(0.5)}
    support = model.family.support
    for level, name in zip(support.levels, support.names, strict=False):
        quantities[f"P({name})"] = Chance(Event(f"Y = {label_of(level)}"))
    return [
        _predicted(model, members, points, quantity, Label("prediction", name, at=at, cell=cell))
        for name, quantity in quantities.items()
    ]


def _predicted(model: Regression, members: Integers, points: Points, quantity: Quantity, label: Label) -> Estimands:
    """With trials, a mean is of their number of successes."""
    trials = None if points.trials is None else np.tile(points.trials, len(members))

    def natural(linked: Floats) -> Floats:
        found = quantity.natural(model.family, linked)
        if trials is None or not model.family.has_trials:
            return found
        return np.asarray(found * trials if isinstance(quantity, Mean) else np.minimum(found, trials))

    functions = Functions.of(np.repeat(members, len(points)), model.target(quantity, points, members), _TAIL_ROWS)
    is_angle = model.family.support.circular and isinstance(quantity, Mean)
    return Estimands.of(label, functions, natural, priority="asked", is_angle=is_angle)


def known_points(model: Regression, questions: Questions) -> Questions | None:
    """A group may lack a level that some point names, and then goes without that point. None if no point is left."""

    def is_known(points: Sequence[Mapping[str, Any]]) -> bool:
        try:
            asked = points_for(model, replace(questions, points=points))
            model.target(Mean(), asked, ONLY)
        except InputError:
            return False
        return True

    if is_known(questions.points):
        return questions
    points = [point for point in questions.points if is_known([point])]
    return replace(questions, points=points) if points else None
