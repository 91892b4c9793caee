"""The tables of one fitted model of states."""

from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Flags, Floats
from verosim.datasets.sample import Sample
from verosim.families.support import turns_to_wrap
from verosim.inference.bootstrap import percentile_limits
from verosim.inference.intervals import PROFILED_WORK, coefficient_intervals, interval, with_profiles
from verosim.inference.posterior.angles import periodic_places
from verosim.inference.targets import joined
from verosim.kinds.states.fitting import Fitted
from verosim.language.labels import label_of
from verosim.models.quantities import Mean, Points, Quantile, Quantity
from verosim.models.states.emission import Emission
from verosim.models.states.model import Role
from verosim.models.states.paths import most_likely_path
from verosim.models.states.targets import Chance, StandardDeviation, log_odds
from verosim.numerics.objective import linear_target

LIMITS = ["estimate", "lower", "upper"]
_LOW_AND_HIGH = (0.1, 0.9)
"""The quantiles of a numeric covariate between which its effect is given."""
_ONLY = np.zeros(1, np.intp)


def typical_row(sample: Sample) -> pd.DataFrame:
    """Each number's median, and each factor's commonest level."""
    columns = {
        name: column.mode().array[:1] if column.dtype == "category" else [column.quantile(0.5, "lower")]
        for name, column in sample.covariates.items()
    }
    return pd.DataFrame(columns, index=[0])


def varied(sample: Sample, covariate: str, values: Any) -> pd.DataFrame:
    """The typical row, with each of these values of one covariate."""
    return typical_row(sample).iloc[[0] * len(values)].reset_index(drop=True).assign(**{covariate: values})


def chances(fitted: Fitted, wanted: list[Chance], inputs: Floats, level: float, profiled: bool = True) -> Floats:
    """The estimate and two limits of each chance's logit."""
    target = log_odds(fitted.model.composition, wanted, inputs)
    return interval(fitted.fits, np.zeros(len(wanted), np.intp), target, level, profiled)


def estimates(fitted: Fitted, level: float | None, refitted: list[Floats] | None = None) -> pd.DataFrame:
    """With limits, if there is a `level`."""
    fits, composition = fitted.fits, fitted.model.composition
    table = pd.DataFrame(fitted.model.roles, columns=Role._fields)
    table["estimate"], table["se"] = fits.estimates[0], fits.standard_errors[0]
    if level is not None:
        fits = with_profiles(fits, level)
        table["lower"], table["upper"] = coefficient_intervals(fits, level)[:, 0]
        table["profile_lower"], table["profile_upper"] = coefficient_intervals(fits, level, small_sample=False)[:, 0]
        table["boot_lower"], table["boot_upper"] = percentile_limits(refitted, level) if refitted else (np.nan, np.nan)
    is_angle = [np.tile(_periodic(each), composition.states) for each in composition.emissions]
    return _turned(table, np.concatenate([*is_angle, np.zeros(composition.switching.size, bool)]))


def _periodic(emission: Emission) -> Flags:
    """Which of a state's coefficients can gain a whole turn without changing any row's direction."""
    angles = {each.name for each in emission.family.parameters if each.is_angle}
    is_periodic = np.array([name in angles and not term for name, term in emission.pooled.coefficients.names], bool)
    is_periodic[periodic_places(emission.pooled)] = True
    return is_periodic


@np.errstate(invalid="ignore")
def _turned(table: pd.DataFrame, is_angle: Any) -> pd.DataFrame:
    """Directions from -π to π, with their limits moved alike."""
    turns = np.where(is_angle, np.nan_to_num(turns_to_wrap(table["estimate"].to_numpy())), 0)
    return table.assign(**{name: table[name] + turns for name in table if name.endswith(tuple(LIMITS))})


class Answers:
    """Where there are covariates, these are at their typical values."""

    def __init__(self, fitted: Fitted, level: float, profiled: bool = True) -> None:
        """Unless `profiled`, the limits of means, medians and chances are the delta method's."""
        self.fitted, self.model, self.level, self.profiled = fitted, fitted.model, level, profiled
        self.switching, self.states = self.model.composition.switching, range(self.model.composition.states)
        self.theta = fitted.fits.maxima.theta[0]

    @cached_property
    def smoothed(self) -> Floats:
        """The chance of each state in each slot, given all rows."""
        with np.errstate(all="ignore"):
            return np.asarray(self.model.objective.smoothed(self.theta[None], _ONLY)[0])

    @cached_property
    def _logits(self) -> dict[Chance, Floats]:
        if len(self.states) == 1:
            return {}
        origins = [-1, *self.states] if self.switching.is_chain else [-1]
        # Of two states, the second's chance is the rest.
        wanted = [
            Chance(state, origin) for origin in origins for state in (self.states if len(self.states) > 2 else [0])
        ]
        found = chances(
            self.fitted, wanted, self.switching.inputs_at(typical_row(self.model.sample)), self.level, self.profiled
        )
        logits = dict(zip(wanted, found.T, strict=True))
        rest = {each._replace(state=1): -ends[[0, 2, 1]] for each, ends in logits.items() if len(self.states) == 2}
        return logits | rest

    def transitions(self) -> pd.DataFrame:
        """Every row of a mixture's is its shares."""
        rows = [
            (
                origin + 1,
                state + 1,
                *special.expit(self._logits[Chance(state, origin if self.switching.is_chain else -1)]),
            )
            for origin in self.states
            for state in self.states
            if self._logits
        ]
        return pd.DataFrame(rows, columns=["from", "to", *LIMITS])

    def summaries(self) -> pd.DataFrame:
        rows = [row for response in range(len(self.model.composition.emissions)) for row in self._of_response(response)]
        rows += [row for state in self.states for row in self._of_time(state)]
        table = pd.DataFrame(sorted(rows, key=itemgetter(0)), columns=["state", "response", "quantity", *LIMITS])
        angles = [each.name for each in self.model.composition.emissions if each.family.support.circular]
        return _turned(table, table["response"].isin(angles).to_numpy())

    def _of_response(self, response: int) -> Iterator[tuple[Any, ...]]:
        emission = self.model.composition.emissions[response]
        family, points = emission.family, Points(typical_row(emission.pooled.sample))
        quantities: dict[str, Quantity] = {"mean": Mean()}
        if not (family.discrete or family.support.circular or family.support.point_masses):
            quantities["median"] = Quantile(0.5)
        if not (family.discrete or family.support.circular):
            quantities["sd"] = StandardDeviation()
        wanted = [(state, *each) for state in self.states for each in quantities.items() if each[1].applies_to(family)]
        # Profiles are quicker side by side, but too many at once would be left to the delta method.
        size = max(PROFILED_WORK // self.model.geometry.work, 1)
        for batch in (wanted[first : first + size] for first in range(0, len(wanted), size)):
            targets = [self.model.focused(response, state).target(each, points, _ONLY) for state, _, each in batch]
            members = np.zeros(len(batch), np.intp)
            target = joined(targets, [1] * len(targets))
            found = interval(self.fitted.about(response), members, target, self.level, self.profiled)
            for (state, name, quantity), linked in zip(batch, found.T, strict=True):
                with np.errstate(all="ignore"):
                    natural = quantity.natural(family, linked)
                yield state + 1, emission.name, name, *natural

    def _of_time(self, state: int) -> Iterator[tuple[Any, ...]]:
        if len(self.states) == 1:
            return
        long_run = special.expit(self._logits[Chance(state)])
        if not self.switching.is_chain:
            yield state + 1, "", "share", *long_run
            return
        yield state + 1, "", "share", self.smoothed[state, self.model.is_observed].mean(), np.nan, np.nan
        yield state + 1, "", "long_run", *long_run
        with np.errstate(over="ignore"):
            yield state + 1, "", "stay", *(1 + np.exp(self._logits[Chance(state, state)]))

    def effects(self) -> pd.DataFrame:
        """A covariate in an interaction has no one effect, and so no row."""
        sample, composition, parts = self.model.sample, self.model.composition, []
        for covariate in self.switching.lone_covariates:
            column = sample.covariates[covariate]
            if column.dtype == "category":
                values = pd.Categorical(column.cat.categories, dtype=column.dtype)
            else:
                values = _contrasted(column)
            inputs, moves = self.switching.inputs_at(varied(sample, covariate, values)), self.switching.moves
            matrices = self.switching.matrices(self.theta[None, composition.of_switching], inputs)[0]
            directions = np.zeros(((len(values) - 1) * len(moves), composition.size))
            changes = inputs.T[1:] - inputs.T[0]
            directions[:, composition.of_switching] = np.concatenate(
                [np.kron(np.eye(len(moves)), each) for each in changes]
            )
            found = interval(
                self.fitted.fits, np.zeros(len(directions), np.intp), linear_target(directions), self.level
            )
            rows = [
                (
                    covariate,
                    label_of(values[n]),
                    label_of(values[0]),
                    i + 1,
                    j + 1,
                    matrices[i, j, n],
                    matrices[i, j, 0],
                )
                for n in range(1, len(values))
                for i, j in moves
            ]
            with np.errstate(over="ignore"):
                parts += [(*row, *ends) for row, ends in zip(rows, np.exp(found.T), strict=True)]
        names = ["covariate", "level", "baseline", "from", "to", "chance", "baseline_chance", *LIMITS]
        return pd.DataFrame(parts, columns=names)

    def states_by_row(self) -> pd.DataFrame:
        """In the order of the sequences. `step` counts from 1 in each, gaps included."""
        sample, timeline = self.model.sample, self.model.timeline
        assert sample.sequences
        with np.errstate(all="ignore"):
            path = most_likely_path(self.model.objective, self.theta)
        firsts = np.maximum.accumulate(np.where(timeline.is_start, np.arange(len(timeline)), 0))
        columns = {
            "line": sample.lower.astype(np.int64) if sample.lines is None else sample.lines,
            "sequence": pd.array(sample.sequences.names, "str").take(sample.sequences.numbers),
            "step": timeline.slots - firsts[timeline.slots] + 1,
            "state": path[timeline.slots] + 1,
        }
        return pd.DataFrame(columns | {f"p{each + 1}": self.smoothed[each, timeline.slots] for each in self.states})


def _contrasted(column: "pd.Series[float]") -> Any:
    """A low and a high value that occur, rounded for quoting where that keeps them well apart."""
    low, high = (column.quantile(share, "lower" if share < 0.5 else "higher") for share in _LOW_AND_HIGH)
    low, high = (low, high) if low < high else (column.min(), column.max())
    rounded = np.round([low, high], 1 - int(np.floor(np.log10(high - low))))
    return np.clip(rounded, column.min(), column.max())
