"""What is asked of one fitted model of states, and its tables."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim.answers.engine import PLAIN_LIMITS, Answers, take, within_half_a_turn
from verosim.answers.estimands import Estimands, Functions, Label, Priority, Setting, objects
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.means import centre_of, unless_endless
from verosim.answers.questions import Affordable, Survey
from verosim.answers.reference_grid import ReferenceGrid
from verosim.arrays import ONLY, Flags, Floats
from verosim.datasets.sample import Sample
from verosim.families.support import wrapped
from verosim.inference.bootstrap import percentile_limits
from verosim.inference.intervals import with_profiles
from verosim.inference.posterior.angles import periodic_places
from verosim.kinds.modelled.laid_out import steps_of
from verosim.kinds.modelled.publishing import of_topic
from verosim.kinds.states import schema
from verosim.kinds.states.fitting import Fitted
from verosim.models.quantities import Mean, Points, Quantile, Quantity
from verosim.models.states.model import Role, States
from verosim.models.states.paths import most_likely_path
from verosim.models.states.targets import Chance, StandardDeviation, in_each_state, log_odds
from verosim.policy import Policy

STATE = " state"
"""The name of a `Setting` that no column can have, as their names are trimmed."""
REPORTED = ["estimate", "lower", "upper", "model_lower", "model_upper", "method"]


def typical_row(sample: Sample) -> pd.DataFrame:
    """Each number's median, and each factor's commonest level."""
    columns = {
        name: column.mode().array[:1] if column.dtype == "category" else [column.quantile(0.5, "lower")]
        for name, column in sample.covariates.items()
    }
    return pd.DataFrame(columns, index=[0])


def varied(sample: Sample, values: pd.DataFrame) -> pd.DataFrame:
    """The typical row, with each row of these values put in."""
    typical = typical_row(sample).iloc[[0] * len(values)].reset_index(drop=True)
    return typical.assign(**{str(name): column.array for name, column in values.items()})


def _are_angles(model: States) -> Flags:
    """Which coefficients can gain a whole turn without changing any row's direction."""
    flags = []
    for pooled in (each.pooled for each in model.composition.emissions):
        own = np.array(
            [not term and pooled.description[name].parameter.is_angle for name, term in pooled.coefficients.names], bool
        )
        own[periodic_places(pooled)] = True
        flags.append(np.tile(own, model.composition.states))
    return np.pad(found := np.concatenate(flags), (0, len(model.coefficients) - len(found)))


@np.errstate(invalid="ignore")
def point_estimates(fitted: Fitted) -> pd.DataFrame:
    estimates = fitted.fits.estimates[0]
    estimates = np.where(_are_angles(fitted.model), wrapped(estimates), estimates)
    return pd.DataFrame(fitted.model.roles, columns=Role._fields).assign(
        estimate=estimates, se=fitted.fits.standard_errors[0]
    )


def _stay(logit: Floats) -> Floats:
    """The mean number of steps in a state, from the chance of remaining."""
    return np.asarray(1 + np.exp(logit))


class StateAnswers:
    """Where there are covariates, these are at their typical values."""

    def __init__(self, fitted: Fitted, level: float, policy: Policy, priority: Priority = "asked") -> None:
        self.model, self.level, self.priority = fitted.model, level, priority
        self.fitted = replace(fitted, fits=replace(fitted.fits, policy=policy))
        self.engine = LikelihoodEngine(self.fitted.fits, level)
        self.switching, self.states = self.model.composition.switching, range(self.model.composition.states)
        self.theta = fitted.fits.maxima.theta[0]

    @cached_property
    def smoothed(self) -> Floats:
        """The chance of each state in each slot, given all rows."""
        with np.errstate(all="ignore"):
            return np.asarray(self.model.objective.smoothed(self.theta[None], ONLY)[0])

    @cached_property
    def coefficients(self) -> Answers:
        fits = with_profiles(self.fitted.fits, self.level)
        return within_half_a_turn(LikelihoodEngine(fits, self.level).coefficients(), _are_angles(self.model))

    @np.errstate(invalid="ignore")
    def estimates(self, refitted: list[Floats] | None = None) -> pd.DataFrame:
        found = self.coefficients
        table = point_estimates(self.fitted).assign(**{name: found[name] for name in ("lower", "upper", *PLAIN_LIMITS)})
        turns = np.nan_to_num(found["estimate"] - self.fitted.fits.estimates[0])
        table["boot_lower"], table["boot_upper"] = (
            percentile_limits(refitted, self.level) + turns if refitted else (np.nan, np.nan)
        )
        return table.assign(**{name: found[name] for name in REPORTED[3:]})

    def chances(self, wanted: list[Chance], covariates: pd.DataFrame, priority: Priority) -> Answers:
        """As logits."""
        target = log_odds(self.model.composition, wanted, self.switching.inputs_at(covariates))
        functions = Functions.of(np.zeros(len(wanted), np.intp), target)
        return self.engine.answer([Estimands.of(Label("mean", "logit"), functions, np.asarray, priority=priority)])[0]

    @cached_property
    def _logits(self) -> dict[Chance, dict[str, Any]]:
        if len(self.states) == 1:
            return {}
        origins = [-1, *self.states] if self.switching.is_chain else [-1]
        is_pair = len(self.states) == 2
        wanted = [Chance(state, origin) for origin in origins for state in ([0] if is_pair else self.states)]
        rows = pd.DataFrame(self.chances(wanted, typical_row(self.model.sample), self.priority))[REPORTED]
        logits = dict(zip(wanted, rows.to_dict("records"), strict=True))
        # Of two states, the second's chance is the rest.
        opposite = dict(zip(REPORTED[:5], ("estimate", "upper", "lower", "model_upper", "model_lower"), strict=True))
        rest = {
            each._replace(state=1): row | {key: -row[other] for key, other in opposite.items()}
            for each, row in logits.items()
        }
        return logits | rest if is_pair else logits

    def _chance(self, chance: Chance, natural: Any = special.expit) -> dict[str, Any]:
        with np.errstate(over="ignore"):
            return {
                key: each if key == "method" else float(natural(each)) for key, each in self._logits[chance].items()
            }

    def transitions(self) -> pd.DataFrame:
        """Every row of a mixture's is its shares."""
        rows = [
            {"from": origin + 1, "to": state + 1}
            | self._chance(Chance(state, origin if self.switching.is_chain else -1))
            for origin in self.states
            for state in self.states
            if self._logits
        ]
        return pd.DataFrame(rows, columns=["from", "to", *REPORTED])

    @cached_property
    def centres(self) -> list[Answers]:
        """For each response and quantity, its answer in each state. The label's `term` names the response."""
        found = []
        for response in range(len(self.model.composition.emissions)):
            engine = LikelihoodEngine(self.fitted.about(response), self.level)
            found += engine.answer(list(self._of_response(response)))
        return found

    @cached_property
    def centre_names(self) -> dict[str, str]:
        """What stands for each response: its median, if it has one that differs from its mean."""
        known = {(each["term"][0], each["quantity"][0]): each["estimate"] for each in self.centres}
        return {
            each.name: unless_endless(
                centre_of(each.family, (each.name, "median") in known), known.get((each.name, "mean"), np.empty(0))
            )
            for each in self.model.composition.emissions
        }

    def _of_response(self, response: int) -> Iterator[Estimands]:
        emission = self.model.composition.emissions[response]
        family, typical = emission.family, typical_row(emission.pooled.sample)
        quantities: dict[str, Quantity] = {"mean": Mean()}
        if not (family.discrete or family.support.circular or family.support.point_masses):
            quantities["median"] = Quantile(0.5)
        if not (family.discrete or family.support.circular):
            quantities["sd"] = StandardDeviation()
        held = [Setting(name, typical.at[0, name]) for name in emission.pooled.description.covariates]
        at = objects((Setting(STATE, state + 1), *held) for state in self.states)
        for name, quantity in quantities.items():
            if quantity.applies_to(family):
                target = in_each_state(self.model.composition, response, quantity, Points(typical))
                yield Estimands.of(
                    Label("mean", name, term=emission.name, at=at),
                    Functions.of(np.zeros(len(self.states), np.intp), target),
                    partial(quantity.natural, family),
                    priority=self.priority,
                    is_angle=family.support.circular,
                )

    def summaries(self) -> pd.DataFrame:
        rows = [
            {"state": state + 1, "response": each["term"][0], "quantity": each["quantity"][0]}
            | {key: each[key][state] for key in REPORTED}
            for each in self.centres
            for state in self.states
        ]
        for state in self.states if len(self.states) > 1 else ():
            rows += [
                {"state": state + 1, "response": "", "quantity": name} | each
                for name, each in self._of_time(state).items()
            ]
        table = pd.DataFrame(rows, columns=["state", "response", "quantity", *REPORTED])
        return table.sort_values("state", kind="stable", ignore_index=True)

    def _of_time(self, state: int) -> dict[str, dict[str, Any]]:
        long_run = self._chance(Chance(state))
        if not self.switching.is_chain:
            return {"share": long_run}
        share = {"estimate": self.smoothed[state, self.model.is_observed].mean(), "method": ""}
        return {"share": share, "long_run": long_run, "stay": self._chance(Chance(state, state), _stay)}

    @cached_property
    def switching_effects(self) -> list[Answers]:
        """For each covariate and move, with the chances of that move at the two values compared."""
        sample, policy = self.model.sample, self.fitted.fits.policy
        factors = list(sample.covariates.select_dtypes("category"))
        affordable = Affordable(policy.comparisons, policy.averaged_work)
        survey = Survey(self.model, ReferenceGrid(sample, factors), ONLY, affordable, steps_of(sample, factors))
        wanted = [replace(each, priority="asked") for each in survey.effects()]
        return [
            found | self._chances_compared(each) for each, found in zip(wanted, self.engine.answer(wanted), strict=True)
        ]

    def _move(self, parameter: str) -> tuple[int, int]:
        return self.switching.moves[[each.name for each in self.model.description.definitions].index(parameter)]

    def _chances_compared(self, effect: Estimands) -> dict[str, Floats]:
        theta, (origin, state) = (
            self.theta[None, self.model.composition.of_switching],
            self._move(effect.label.parameter),
        )
        inputs = (self.switching.inputs_at(varied(self.model.sample, cells)) for cells in effect.corners)
        chances = (self.switching.matrices(theta, each)[0, origin, state] for each in inputs)
        return dict(zip(("at_level", "at_baseline"), chances, strict=True))

    def effects(self) -> pd.DataFrame:
        columns = [name for name in schema.Effects.columns() if name != "model"]
        if not self.switching_effects:
            return pd.DataFrame(columns=columns)
        answers = pd.concat(map(pd.DataFrame, self.switching_effects), ignore_index=True)
        # Even a slope has the two values at which its chances are given.
        rows = of_topic(answers.assign(step=np.nan), "effect").assign(step=answers["step"])
        origins, states = np.array([self._move(each) for each in rows["parameter"]]).T + 1
        return rows.assign(
            **{"from": origins}, to=states, chance=rows["at_level"], baseline_chance=rows["at_baseline"]
        )[columns]

    def claims(self) -> Iterator[Answers]:
        """For each covariate its clearest effect, with Bonferroni's p-value among its effects on all the moves."""
        for covariate in self.model.description.covariates:
            if own := [each for each in self.switching_effects if each["covariate"][0] == covariate]:
                every = {name: np.concatenate([each[name] for each in own]) for name in own[0]}
                found = take(every, np.nan_to_num(every["p_value"], nan=2).argmin(keepdims=True))
                adjusted = np.minimum(found["p_value"] * len(every["member"]), 1)
                yield found | {"topic": objects(["claim"]), "quantity": objects(["switch"]), "p_adjusted": adjusted}

    def states_by_row(self) -> pd.DataFrame:
        """In the order of the sequences. `step` counts from 1 in each, gaps included."""
        sample, timeline = self.model.sample, self.model.timeline
        assert sample.sequences
        with np.errstate(all="ignore"):
            path = most_likely_path(self.model.objective, self.theta)
        firsts = np.maximum.accumulate(np.where(timeline.is_start, np.arange(len(timeline)), 0))
        columns = {
            **sample.places(np.arange(len(sample))),
            "sequence": pd.array(sample.sequences.names, "str").take(sample.sequences.numbers),
            "step": timeline.slots - firsts[timeline.slots] + 1,
            "state": path[timeline.slots] + 1,
        }
        return pd.DataFrame(columns | {f"p{each + 1}": self.smoothed[each, timeline.slots] for each in self.states})
