"""The true values of each scenario, as estimates.csv would give them, and the same with a larger or smaller effect."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from verosim.answers import effects, means
from verosim.answers.derived import spellings
from verosim.answers.estimands import Estimands
from verosim.answers.planned import Truth
from verosim.answers.reference_grid import ReferenceGrid
from verosim.answers.scales import WHOLE, OnFormula, OnMean, scales_of
from verosim.arrays import Flags, Floats
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.inference.estimation import estimate
from verosim.inference.restricted import restricted
from verosim.kinds.power.design import Size
from verosim.kinds.power.planning import check_model
from verosim.kinds.power.trials import Trials
from verosim.models import redrawn
from verosim.models.coefficients import Name
from verosim.models.population import Population, theta_of
from verosim.models.quantities import Mean

_REACHES = 2.0 ** np.arange(-30, 40, 2)
"""Multiples of a noticeable effect, among which the one that was asked for is bracketed."""
_NO_EFFECT = 1e-6
"""An estimate of 0 may be this far from it, in coordinates."""


class Scenario(NamedTuple):
    values: Floats
    """The printed coefficients, and then those of any smooths."""
    sources: list[str]


class Assumptions:
    def __init__(self, trials: Trials, sample: Sample, estimates: Mapping[Name, float]) -> None:
        """`sample` is the pilot and `estimates` are its own; or it is the design, at a size that holds the model."""
        self.trials, self.settings, self._estimates = trials, trials.settings, estimates
        self.workload, self.model = trials.laid_over(sample)
        check_model(self.settings, self.model)
        description, fitted = self.model.description, None
        if estimates and (description.smooths or self.model.nuisance_size):
            fits = estimate(self.model, policy=self.workload.policy)
            fitted = (restricted(fits) or fits).maxima.theta[0]
        self.population = Population(self.model, trials.model, fitted, self.settings.baseline_median)
        self.names = self.model.coefficients.printed.names
        lead = description.lead
        # A change in the spread is no part of an effect on the centre, and stays when that is set or removed.
        is_of_lead = trials.covariates <= set(lead.covariates) and lead.effect(alone=False).subject in WHOLE
        self._parameters = {lead.name} if is_of_lead else {each.name for each in description.definitions}
        own = [each for each in description.terms if each.parameter in self._parameters]
        terms = [each.weights for each in own if trials.covariates <= each.covariates]
        weights = np.vstack([self._of_smooths(), *(self._padded(each) for each in terms)])
        self._projection = np.linalg.pinv(weights) @ weights
        """Onto the part of the values that is the focus's effect."""
        self._of_focus, self._ways = np.asarray(weights.any(axis=0)), len(weights)

    def _padded(self, weights: Floats) -> Floats:
        """Of the printed coefficients alone."""
        own = weights[:, : len(self.names)]
        return np.pad(own, ((0, 0), (0, len(self.names) + len(self.population.curves) - own.shape[1])))

    def _of_smooths(self) -> Floats:
        """A row for each coefficient of the focus's smooths."""
        frame, count = self.workload.sample.covariates, len(self.names)
        differs = np.zeros(count + len(self.population.curves), bool)
        for each in self.model.description.smooths:
            if each.parameter in self._parameters and self.trials.covariates <= {*each.term.columns, each.term.by}:
                name = min(self.trials.covariates)
                moved = frame.assign(**{name: frame[name].array.take(np.roll(range(len(frame)), 1))})
                before, after = (self.model.formula_weights(each.parameter, own) for own in (frame, moved))
                differs[count:] |= ~np.isclose(before, after)[:, count:].all(axis=0)
        return np.eye(len(differs))[differs]

    @property
    def can_scale(self) -> bool:
        """False where the focus acts through an expression, which has no term to remove."""
        definitions = self.model.description.definitions
        by_label = {name for each in self.model.description.terms for name in each.covariates}
        curved = {name for each in definitions if each.form == "expression" for name in each.covariates}
        return bool(self._ways) and self.trials.covariates.isdisjoint(curved - by_label)

    @cached_property
    def _pivot(self) -> Floats:
        """How the other values follow the focus's, so that a slope turns about the middle of the data, not about 0."""
        covariates, found = self.workload.sample.covariates, np.zeros(self._projection.shape)
        numbers = {name: covariates[name].median() for name in self.trials.covariates if name in self.trials.steps}
        others, cuts = ~self._of_focus, np.flatnonzero(list(map(self._is_cut, self.names)))
        for definition in self.model.description.using(min(numbers)) if numbers else ():
            if definition.form == "formula":
                weights = self._padded(self.model.formula_weights(definition.name, covariates.assign(**numbers)))
                if definition.parameter.has_intercept:
                    found[others] -= np.linalg.lstsq(weights[:, others], weights * self._of_focus)[0].round(12)
                else:
                    found[cuts] += weights.mean(axis=0) * self._of_focus
        return np.asarray(found @ self._projection)

    @cached_property
    def _is_given(self) -> Flags:
        known = spellings(self.names)
        return np.isin(np.arange(len(self._of_focus)), [known[name] for name in self.settings.values])

    def scaled(self, values: Floats, factor: float, keeps_given: bool = True) -> Floats:
        """With the focus's terms so many times as large."""
        following = np.where(self._is_given & keeps_given, 0, self._pivot @ values)
        return np.asarray(values + (factor - 1) * (self._projection @ values + following))

    def reach(self, values: Floats) -> float:
        """The greatest factor on the effect that is worth trying: on a link, ten times a noticeable change."""
        definitions = self.model.description.using(min(self.trials.covariates))
        if all(each.link == "identity" and not each.parameter.measure for each in definitions):
            return float(_REACHES[-1])
        return 10 / self._change(values, self.scaled(values, 0))

    def claim(self, values: Floats) -> pd.DataFrame:
        """The row of Headlines that a study without noise would give."""
        truth = Truth(theta_of(self.model, values), self.trials.context.level)
        if (found := self.trials.claims(self.workload, self.model, truth, truth.members)).empty:
            raise InputError(Problem("focus", "the model gives it no effect that a finding could state."))
        unknown = dict.fromkeys(() if self._has_true_means else ("at_level", "at_baseline"), np.nan)
        return found.assign(
            **unknown, clear=True, excludes_null=True, name="", speaker=found["model"], is_misshapen=False
        )

    @property
    def _has_true_means(self) -> bool:
        """Those of a baseline hazard or a field follow the sample's own response, and not only the values."""
        description = self.model.description
        has_field = any(each.term.kind == "field" for each in description.processes)
        return not (has_field or self.model.nuisance_size)

    def example(self, values: Floats, size: Size) -> Sample:
        grown = self.trials.design.grown(size)
        return redrawn.with_response(
            grown.part(size)[1], self.trials.drawn(self.population, values, grown, range(1)), 0
        )

    @cached_property
    def scenarios(self) -> list[Scenario]:
        known, given = spellings(self.names), self.settings.values
        if unknown := [name for name in given if name not in known]:
            listed = f"Its coefficients are {_quoted(self.names)}."
            text = "the model has no such coefficient.{} " + listed.replace("{", "{{").replace("}", "}}")
            raise InputError(*(Problem(f"values.{name}", text.format(suggestion(name, known))) for name in unknown))
        if self.settings.effect and not self.can_scale:
            raise InputError(
                Problem("effect", "the focus acts through an expression. Give its coefficients in values.")
            )
        places = [known[name] for name in given]
        return [
            scenario
            for chosen in product(*given.values())
            for scenario in self._with_effects(self._completed(dict(zip(places, chosen, strict=True))))
        ]

    def _completed(self, given: dict[int, float]) -> Scenario:
        values = np.array([given.get(n, self._estimates.get(name, np.nan)) for n, name in enumerate(self.names)], float)
        sources = ["given" if place in given else "pilot" for place in range(len(self._of_focus))]
        of_focus = self._of_focus[: len(values)]
        variances = self.model.description.variances
        is_correlation = np.array([name in variances and bool(variances[name].other) for name in self.names])
        # A pilot has no correlation of effects that do not vary.
        values[is_correlation & np.isnan(values) & bool(self._estimates)] = 0
        if self.settings.effect and of_focus.sum() == 1 and not np.isfinite(values[of_focus]).all():
            values[of_focus] = 0
        with np.errstate(all="ignore"):
            free = self.model.coefficients.printed.from_reported(values)
        # A series or a field may hold all the noise.
        may_vanish = [*variances, Name("sd", "")] if self.model.description.processes else variances
        is_usable = np.isfinite(free) | (np.isinf(free) & [name in may_vanish for name in self.names])
        if outside := [self.names[place] for place in given if not is_usable[place]]:
            raise InputError(
                Problem("values", f"{_quoted(outside)} cannot take that value. Give one inside its range.")
            )
        if lacking := [name for name, usable in zip(self.names, is_usable, strict=True) if not usable]:
            cause = "The pilot's estimate is on a boundary, or unknown" if self._estimates else "Nothing is assumed"
            raise InputError(Problem("values", f"give a value for {_quoted(lacking)}. {cause}."))
        cuts = [values[n] for n, name in enumerate(self.names) if self._is_cut(name)]
        if (np.diff(cuts) <= 0).any() or np.isnan(theta_of(self.model, values)).any():
            raise InputError(Problem("values", "cut points must rise, and correlations must be possible together."))
        return Scenario(np.append(values, self.population.curves), sources)

    def _is_cut(self, name: Name) -> bool:
        return not name.term and any(
            each.is_cut and each.name == name.parameter for each in self.model.family.parameters
        )

    def _with_effects(self, scenario: Scenario) -> Iterator[Scenario]:
        if not (effect := self.settings.effect):
            yield scenario
            return
        is_changed = self._of_focus | (self._pivot.any(axis=1) & ~self._is_given)
        sources = ["effect" if own else each for own, each in zip(is_changed, scenario.sources, strict=True)]
        values = self._noticeable(scenario.values)
        if isinstance(effect, str):
            yield Scenario(values, sources)
            return
        for measure, amounts in effect.items():
            wanted = self._comparison(measure, values)
            yield from (Scenario(self._solved(values, wanted, amount), sources) for amount in amounts)

    def _noticeable(self, values: Floats) -> Floats:
        """With an effect of the same pattern, or else an increase, that is not 0."""
        if self._change(values, self.scaled(values, 0)) > _NO_EFFECT:
            return values
        step = self._projection[:, np.flatnonzero(self._of_focus)[-1]]
        step = step + np.where(self._is_given, 0, self._pivot @ step)
        return np.asarray(values + step / self._change(values, values + step))

    def _change(self, before: Floats, after: Floats) -> float:
        """In the model's coordinates, where 1 is noticeable."""
        return float(np.linalg.norm(theta_of(self.model, after) - theta_of(self.model, before)))

    def _comparison(self, measure: str, values: Floats) -> Estimands:
        """The one that the finding states."""
        model, workload = self.model, self.workload
        if self._ways > 1 or len(self.trials.covariates) > 1 or self.claim(values)["is_turn"].any():
            text = "needs a focus of two levels or one slope, in no interaction. Give the coefficients in values."
            raise InputError(Problem("effect", text))
        (focus,), grid = self.trials.covariates, ReferenceGrid(workload.sample, workload.factors)
        scales = [each for each in scales_of(model, grid, focus) if isinstance(each, OnFormula)]
        usable = [each for each in scales if each.subject in (*WHOLE, "hazard") and each.measure != "link"]
        averages = (
            means.measures(Mean().link(model.family)) if model.description.has_mean and self._has_true_means else []
        )
        has_two_values = workload.sample.covariates[focus].nunique() == 2
        by_measure = {each: OnMean(model, grid, each) for each in averages if has_two_values}
        found = by_measure | {each.measure: each for each in usable}
        if measure not in found:
            text = f"this model's effect is no {measure}. Give {' or '.join([*found, 'its coefficient in values'])}."
            raise InputError(Problem("effect", text))
        scale, cells, step = found[measure], grid.cells([]), self.trials.steps.get(focus, np.nan)
        if focus not in grid.factors and effects.bends(scale, grid, focus):
            return scale.estimands(effects.between_ends(grid, focus, cells))
        return scale.estimands(effects.contrast_of(scale, grid, focus, cells, step))

    @np.errstate(all="ignore")
    def _solved(self, values: Floats, wanted: Estimands, amount: float) -> Floats:
        def excess(factor: float) -> float:
            truth = Truth(theta_of(self.model, self.scaled(values, factor)), self.trials.context.level)
            return float(truth.estimates(wanted)[0]) - amount

        if amount == wanted.natural(np.zeros(1))[0]:
            return self.scaled(values, 0)
        at_none = excess(0)
        for end in (sign * reach for reach in _REACHES for sign in (1, -1)):
            if excess(end) * at_none < 0:
                return self.scaled(values, brentq(excess, 0, end, xtol=abs(end) * 1e-12))
        raise InputError(Problem("effect", f"no coefficient gives {amount:g} at the other values. Check its scale."))

    @property
    def is_pilots(self) -> bool:
        """Whether the effect is the pilot's own estimate."""
        sources = np.array(self.scenarios[0].sources)
        return bool((sources[self._of_focus if self.can_scale else slice(None)] == "pilot").all())


def _quoted(names: list[Name]) -> str:
    return ", ".join(f'"{name}"' for name in names)
