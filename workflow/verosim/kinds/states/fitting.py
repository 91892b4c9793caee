"""From settings to each model's fit. The work is in pieces that any job may do, with the same result."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from verosim import families
from verosim.datasets.joint import JointSample
from verosim.datasets.sample import Sample
from verosim.errors import InputError, under
from verosim.families.base import Family
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.kinds.interface import Context
from verosim.models.diagnosis import Diagnosis
from verosim.models.independent.model import Independent
from verosim.models.states import search
from verosim.models.states.initial import contradicts_stationary
from verosim.models.states.model import States
from verosim.models.states.switching import Switching
from verosim.models.states.timeline import Timeline
from verosim.progress import tracked
from verosim.study.states import StatesSettings

_REASONS_AMONG_STATES = {"unbounded": "collapsed", "confounded": "surplus_state", "no_maximum": "surplus_state"}
_SORTED_CHANGES = 8
"""So many changes, all the same way, are no accident."""


def _on_own_links(family: Family) -> Family:
    """On a scale that reaches infinity sooner, a state's edge grows too sharp for a profile to keep to its branch."""
    family = copy(family)
    family.parameters = tuple(replace(each, may_run_off=False) for each in family.parameters)
    return family


@dataclass(frozen=True)
class Fitted:
    fits: Fits
    tally: search.Tally

    @property
    def model(self) -> States:
        assert isinstance(self.fits.model, States)
        return self.fits.model

    @property
    def has_failed(self) -> bool:
        return self.fits.diagnoses[0].status == "failed"

    def about(self, response: int) -> Fits:
        """The same fit, for the checks or predictions of one response."""
        return replace(self.fits, model=self.model.focused(response))


@dataclass(frozen=True)
class Candidates:
    """An analysis's models, laid over its sample."""

    settings: StatesSettings
    sample: JointSample
    context: Context = field(default_factory=Context)
    _as_written: dict[str, Fitted] = field(default_factory=dict, init=False)
    _contradictions: dict[str, bool] = field(default_factory=dict, init=False)

    @staticmethod
    def of(settings: StatesSettings, sample: Sample | None, context: Context) -> "Candidates":
        if not isinstance(sample, JointSample):
            raise InputError("give data, the name of a data set.")
        return Candidates(settings, sample, context)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.sample, any(each.is_chain for each in self.settings.fitted_models.values()))

    @cached_property
    def pooled(self) -> list[Independent]:
        """Each response's model of one state. Whatever rules it out rules out every model."""
        found = []
        for name, settings in self.settings.responses.items():
            with under(f"responses.{name}"):
                own = self.sample.responses[name].sample
                with under("family"):
                    family = families.find(settings.family, self.context.folder)
                found.append(model := Independent.of(own, _on_own_links(family), settings))
                if faults := [*model.faults.values(), *model.notes(0)]:
                    raise InputError(faults[0].message)
        return found

    @cached_property
    def models(self) -> dict[str, States]:
        pooled, timeline, models = self.pooled, self.timeline, {}
        for name, settings in self.settings.fitted_models.items():
            with under(f"models.{name}"):
                with under("switching"):
                    switching = Switching.of(settings, self.sample)
                models[name] = States.of(self.sample, pooled, switching, timeline)
        return models

    def rounds(self, name: str) -> list[range]:
        settings = self.settings.fitted_models[name]
        return search.rounds_of(settings.states, len(self.timeline), self.settings.policy, settings.starts)

    def fit(self, name: str, done: dict[int, search.Round] | None = None) -> Fitted:
        """`done` has the rounds of starts that have been searched already. It gains the others."""
        as_written = self.as_written(name, done)
        if any(self._contradicts_stationary(other) for other in self._sharing_a_start(name)):
            return self._fitted(name, self.models[name].with_estimated_initial(), {})
        return as_written

    def as_written(self, name: str, done: dict[int, search.Round] | None = None) -> Fitted:
        """With a stationary start, unless the user asked for another."""
        if name not in self._as_written:
            self._as_written[name] = self._fitted(name, self.models[name], {} if done is None else done)
        return self._as_written[name]

    def _sharing_a_start(self, name: str) -> list[str]:
        """Chains of as many states leave the default together, so that their tests are of switching alone."""
        models = self.settings.fitted_models
        by_default = [other for other, model in models.items() if model.is_chain and model.initial is None]
        return [other for other in by_default if name in by_default and models[other].states == models[name].states]

    def _contradicts_stationary(self, name: str) -> bool:
        if name not in self._contradictions:
            fitted = self.as_written(name)
            self._contradictions[name] = contradicts_stationary(fitted.model, fitted.fits.maxima.theta)
        return self._contradictions[name]

    def _fitted(self, name: str, model: States, done: dict[int, search.Round]) -> Fitted:
        if (
            model.composition.states > 1
            and sum(each.rows.width for each in model.composition.emissions) <= model.composition.size + 1
        ):
            return Fitted(estimate(replace(model, faults={0: Diagnosis("few_values")})), search.Tally(0, 0, 0, 0))
        for number, starts in enumerate(tracked(self.rounds(name), "starts")):
            if number not in done:
                done[number] = search.search_round(model, starts, self.settings.policy)
        model, tally = search.at_best_peak(model, [done[number] for number in sorted(done)])
        if tally.tried and not tally.reached:
            model = replace(model, faults={0: Diagnosis("unbounded" if tally.collapsed else "impossible")})
        fits = estimate(model, policy=self.settings.policy)
        if model.composition.states > 1 and (reason := _REASONS_AMONG_STATES.get(fits.diagnoses[0].reason)):
            fits = replace(fits, diagnoses=[Diagnosis(reason)])
        return Fitted(fits, tally)

    def refuse_sorted_rows(self) -> None:
        """A chain would take a file that is sorted by its response for states that never change."""
        if self.settings.order or not any(each.is_chain for each in self.settings.fitted_models.values()):
            return
        assert self.sample.sequences
        for name, recorded in self.sample.responses.items():
            is_within = np.diff(self.sample.sequences.numbers[recorded.rows]) == 0
            changes = np.diff(recorded.sample.lower)[is_within]
            rises, falls = (changes > 0).sum(), (changes < 0).sum()
            if min(rises, falls) == 0 and max(rises, falls) >= _SORTED_CHANGES:
                raise InputError(
                    f"the rows are sorted by {name}, so their order says nothing of switching. Name the column of "
                    "times in order, or set switching: independent on each model."
                )
