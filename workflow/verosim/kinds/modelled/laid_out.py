"""An analysis's models laid over its sample: all that is known of them before any is fitted or sampled."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from verosim import families
from verosim.answers.derived import check_derived, spellings
from verosim.answers.effects import step_for
from verosim.answers.findings import Finder
from verosim.answers.layouts import MAX_CELLS
from verosim.answers.means import centre_of
from verosim.answers.predictions import Questions, points_of, value_fault, value_of
from verosim.answers.questions import Asked
from verosim.answers.restricted_mean import MOST_COUNTS
from verosim.answers.solving import check_solve, solved_name
from verosim.datasets.sample import Sample
from verosim.errors import Problem, Problems, suggestion, under
from verosim.families.base import Family
from verosim.inference.grouping import factors_of
from verosim.kinds.interface import Context
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.observations import Values
from verosim.language.labels import label_of, quoted
from verosim.models.build import Blueprint
from verosim.models.coefficients import Name
from verosim.study.model_settings import ModelSettings
from verosim.study.questioned import Questioned
from verosim.tables.schema import Filled

_DAYS_IN_A_YEAR = 365.25


class LaidOut:
    def __init__(self, settings: Questioned, sample: Sample, context: Context, for_pages: bool = True) -> None:
        """Unless it is `for_pages`, the tables that only figures need are not made."""
        self.settings, self.sample, self.context, self.for_pages = settings, sample, context, for_pages
        self.policy = settings.policy
        self.models = settings.models or {name: ModelSettings(family=name) for name in families.suited(sample)}

    @property
    def new_events(self) -> list[str]:
        """Those of the settings' events that are about a new observation."""
        return self.settings.events

    @cached_property
    def asked(self) -> Asked:
        settings = self.settings
        questions = Questions(settings.predict, settings.quantiles, self.new_events, settings.restricted_means)
        return Asked(questions, settings.derived, settings.solve)

    def family_of(self, model: ModelSettings) -> Family:
        with under("family"):
            found = self.context.families.get(model.family)
            found = found or families.find(model.family, self.context.folder, self.settings.kind)
        return found.for_model(self.sample, model)

    @cached_property
    def families(self) -> dict[str, Family]:
        return {name: self.family_of(model) for name, model in self.models.items()}

    @cached_property
    def blueprints(self) -> dict[str, Blueprint]:
        return {name: Blueprint(self.sample, self.families[name], model) for name, model in self.models.items()}

    @cached_property
    def factors(self) -> list[str]:
        return factors_of(self.sample, list(self.models.values()))

    @cached_property
    def steps(self) -> dict[str, float]:
        return steps_of(self.sample, self.factors)

    @cached_property
    def effects_at(self) -> dict[str, list[float]]:
        given = self.settings.effects_at
        return {name: [value_of(self.sample, name, each) for each in values] for name, values in given.items()}

    @cached_property
    def two_valued(self) -> list[str]:
        return [name for name in self.steps if self.sample.covariates[name].nunique() == 2]

    @cached_property
    def values(self) -> Values:
        return Values(self.sample, [family.support for family in self.families.values()])

    @cached_property
    def centres(self) -> dict[str, str]:
        prefers_median = self.values.is_skewed or not self.values.is_exact.all()
        return {name: centre_of(family, prefers_median) for name, family in self.families.items()}

    def tested(self, names: list[Name]) -> list[Name]:
        """The focus, if it is a slope or a contrast among these coefficients."""
        place = spellings(names).get(self.settings.focus or "")
        focused = [] if place is None else [names[place]]
        return [name for name in focused if any(_is_slope(each, name) for each in self.blueprints.values())]

    def finder(self, answers: pd.DataFrame, standings: pd.DataFrame, finding_from: str | None = None) -> Finder:
        settings, sample = self.settings, self.sample
        has_known_sd = any(
            each.description.columns and not each.description.covariates for each in self.blueprints.values()
        )
        is_difference = (
            bool(sample.lower.min() < 0 < sample.upper.max()) or "-" in sample.response.replace("`", " ").split()
        )
        return Finder(
            answers,
            standings[standings["status"] != "failed"],
            self.centres,
            self.context.level,
            settings.focus,
            finding_from,
            unasked=["mean", "typical", *settings.events, *self._unasked],
            blocks={name for each in self.blueprints.values() for name in each.description.strata},
            tests_mean=(has_known_sd or is_difference) and not self.values.is_circular,
        )

    @property
    def _unasked(self) -> list[str]:
        """What stands for the mean in the predictions of a model that has none."""
        shares = [f"P({name})" for family in self.families.values() for name in family.support.names]
        return shares + ([] if 0.5 in self.settings.quantiles else ["q0.5"])

    def described(self) -> list[Filled]:
        sample, values = self.sample, self.values
        units = next((each for each in (sample.trials, sample.exposure) if each is not None), 1)
        per_unit = np.stack([sample.lower, sample.upper]) / units
        response = sample.censoring_counts() | {
            "least": per_unit.min(where=np.isfinite(per_unit), initial=np.inf),
            "most": per_unit.max(where=np.isfinite(per_unit), initial=-np.inf),
            "missing": sample.missing,
            "labels": sample.response_labels,
            "is_binary": sample.trials is None
            and any(f.has_trials and not f.needs_trials for f in self.families.values()),
        }
        response |= {name: getattr(values, name) for name in ("is_skewed", "is_discrete", "is_circular")}
        descriptions = [
            {"model": name, "description": blueprint.description, "centre": self.centres[name]}
            for name, blueprint in self.blueprints.items()
        ]
        return [
            schema.Descriptions.of(descriptions),
            schema.Response.of([response]),
            covariates_of(sample, self.factors),
        ]

    # What can be known to be wrong.

    def check_models(self) -> None:
        problems, blueprints = Problems(), {}
        for name, model in self.models.items():
            with problems.under(f"models.{name}"):
                family = self.family_of(model)
                with problems.under(f"models.{name}"):
                    Blueprint.check_response(self.sample, family)
                problems.extend(
                    Problem(key, f"under {family.name}, {reason}")
                    for key, reason in family.refuses.items()
                    if (self.new_events if key == "events" else getattr(self.settings, key, None))
                )
                blueprints[name] = Blueprint(self.sample, family, model)
        problems.raise_any()
        self.blueprints = blueprints

    def check_questions(self, problems: Problems) -> None:
        settings, questions = self.settings, self.asked.questions
        if questions:
            with problems.under():
                descriptions = [each.description for each in self.blueprints.values()]
                needed = list(dict.fromkeys(name for each in descriptions for name in each.columns))
                points = points_of(self.sample, questions, needed, [n for each in descriptions for n in each.locators])
                for blueprint in self.blueprints.values():
                    with problems.under("predict"):
                        blueprint.check_points(points.frame)
        with problems.under():
            check_derived(settings.derived, [each.description.names for each in self.blueprints.values()])
        if solve := settings.solve:
            with problems.under():
                check_solve(solve.covariate, solve.mean, list(self.steps), list(self.families.values()))
        if settings.focus is not None and settings.focus not in (subjects := self.subjects()):
            text = f'there is no covariate, coefficient, derived quantity or prediction "{settings.focus}".'
            problems.append(Problem("focus", text + suggestion(settings.focus, subjects)))
        problems.extend(self._of_figure())
        problems.extend(self._of_numbers("axes", settings.axes))
        problems.extend(self.moderator_problems())
        for name in (each for each, scale in settings.axes.items() if scale == "log" and each in self.steps):
            if self.sample.covariates[name].min() < 0:
                problems.append(Problem(f"axes.{name}", "a log axis cannot hold its negative values. Remove this key."))
        if max(settings.restricted_means, default=0) > MOST_COUNTS and any(f.discrete for f in self.families.values()):
            problems.append(Problem("restricted_means", f"for counts, a limit may be at most {MOST_COUNTS:,}."))

    def subjects(self) -> list[str]:
        """All that a focus may name."""
        settings, questions = self.settings, self.asked.questions
        found = [*self.sample.covariates, *settings.derived, *(questions.quantities if questions else ())]
        found += [name for model in self.models.values() for name in model.coefficients]
        for description in (each.description for each in self.blueprints.values()):
            found += spellings(description.names)
            crossed = [term.covariates for term in description.terms if len(term.covariates) > 1]
            found += [":".join(order) for each in crossed for order in permutations(each)]
        if solve := settings.solve:
            found += [solved_name(solve.covariate, mean) for mean in solve.mean]
        return found

    def moderator_problems(self) -> Iterator[Problem]:
        yield from self._of_numbers("effects_at", self.settings.effects_at)
        for name in filter(self.steps.__contains__, self.settings.effects_at):
            faults = [value_fault(self.sample, name, each) for each in self.settings.effects_at[name]]
            if not any(each.description.partners(name) for each in self.blueprints.values()):
                faults = [f"no effect depends on it. Cross it with another covariate, as in ~ x * {name}."]
            yield from (Problem(f"effects_at.{name}", fault) for fault in faults if fault)

    def _of_figure(self) -> Iterator[Problem]:
        roles = self.settings.figure.roles if self.settings.figure else {}
        each_models = [blueprint.description.covariates for blueprint in self.blueprints.values()]
        known = list(dict.fromkeys(name for covariates in each_models for name in covariates))
        for role, name in roles.items():
            if name in self.settings.by:
                yield Problem(f"figure.{role}", f'the groups of "{name}" already get a panel each. Remove this key.')
            elif name not in known:
                hint = suggestion(name, known) or (f" They have {quoted(known)}." if known else " Remove `figure`.")
                yield Problem(f"figure.{role}", f'no model has a covariate "{name}" outside its random effects.{hint}')
        if not (named := set(roles.values())) <= set(known):
            return
        if not any(named <= set(covariates) for covariates in each_models):
            yield Problem("figure", f"no one model has {quoted(list(roles.values()))}. Name covariates of one model.")
        elif roles and (factors := [name for name in roles.values() if name in self.factors]):
            count, most = len(self.sample.covariates.value_counts(factors).loc[lambda rows: rows > 0]), MAX_CELLS
            if roles["x"] in factors and count > most:
                yield Problem("figure", f"it would have {count:,} means, and holds {most}. Name fewer covariates.")

    def _of_numbers(self, key: str, given: Mapping[str, Any]) -> Iterator[Problem]:
        for name in given.keys() - self.steps.keys():
            yield Problem(f"{key}.{name}", f'no model has a numeric covariate "{name}".{suggestion(name, self.steps)}')


def _is_slope(blueprint: Blueprint, name: Name) -> bool:
    description = blueprint.description
    return bool(description.parts.get(name)) and description[name.parameter].form == "formula"


def steps_of(sample: Sample, factors: list[str]) -> dict[str, float]:
    """The increase of each numeric covariate that an effect is for, the same in every group. A date's is in days."""
    steps = {}
    for name, column in sample.covariates.items():
        if name in sample.dates:
            steps[name] = _DAYS_IN_A_YEAR if np.ptp(column) > _DAYS_IN_A_YEAR else 1.0
        elif name not in factors:
            steps[name] = step_for(column.to_numpy())
    return {name: step for name, step in steps.items() if name not in factors}


def covariates_of(sample: Sample, factors: list[str]) -> Filled:
    rows = []
    for name, column in sample.covariates.items():
        least, most = (np.nan, np.nan) if name in factors else (column.min(), column.max())
        sort = "factor" if name in factors else "date" if name in sample.dates else "number"
        levels = list(map(label_of, pd.factorize(column, sort=True)[1])) if name in factors else []
        rows.append(
            {"name": name, "type": sort, "least": least, "most": most, "values": column.nunique(), "levels": levels}
        )
    return schema.Covariates.of(rows)
