"""One claim of a planned study: its true value, and the answer that each of many simulated data sets gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verosim.answers.claims import Answered, Claims
from verosim.answers.engine import Answers, answers_to
from verosim.answers.estimands import Estimands
from verosim.answers.likelihood import LikelihoodEngine, _Plan
from verosim.answers.widened import Found
from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits

_NEAR_NO_EFFECT = 0.25
"""A smaller deviance says little of where an interval ends."""
_LOPSIDED = 2.0
"""A limit further than this factor from Wald's is traced: the constrained fit may have stalled."""


@dataclass(frozen=True)
class ClaimAbout(Claims):
    """The claim about some covariates. Of the tables, it answers only what that claim looks up."""

    covariates: frozenset[str]

    def __iter__(self) -> Iterator[Answers]:
        named = sorted(self.covariates, key=self._precedence)
        return self._of_interaction(named) if len(named) > 1 else self._of_covariate(named[0])

    def _known(self, topic: str, covariate: str, measure: str = "", **more: str) -> Answered | None:
        # A level of zeros has a limit to its mean, unless the zeros have a parameter of their own.
        if topic == "margin" and not self.survey.model.description.lead.parameter.part:
            return None
        for each in self.survey.effects() if topic == "effect" else self.survey.margins_and_pairs():
            if each.label.is_of(topic, covariate, measure, **more):
                return each, self.engine.answer([each])[0]
        return None


class Truth:
    """The `Engine` that knows the coefficients of a batch of one."""

    def __init__(self, theta: Floats, level: float) -> None:
        self.theta, self.level, self.members = theta, level, np.zeros(1, np.intp)

    def screen(self, wanted: Estimands) -> tuple[Floats, Floats]:
        rows = np.arange(len(wanted))
        return wanted.target(rows)(np.tile(self.theta, (len(rows), 1)), rows, order=0).value, np.ones(len(rows))

    def estimates(self, wanted: Estimands) -> Floats:
        return wanted.natural(self.screen(wanted)[0])

    def answer(self, wanted: Sequence[Estimands]) -> list[Answers]:
        found = []
        for each in wanted:
            value = self.screen(each)[0]
            known = dict.fromkeys(("estimate", "lower", "upper"), each.natural(value))
            found.append(answers_to(each.label, each.members, each.repeats, strength=np.abs(value), **known))
        return found


class TestingEngine(LikelihoodEngine):
    """A fit's engine with the same verdicts, which decides a test from the one fit without the effect.

    Only the first `measured` members' intervals are always traced. The others' are *rough*: they end where the signed
    root of the deviance, taken as straight through no effect, reaches its cut-off.
    """

    def __init__(self, fits: Fits, level: float, measured: int) -> None:
        super().__init__(fits, level)
        self.measured, self.has_rough = measured, False
        self._tested: list[tuple[_Plan, Floats]] = []

    def estimates(self, wanted: Estimands) -> Floats:
        """Only sentences need these."""
        return np.full(len(wanted), np.nan)

    def _is_affordable(self, wanted: Estimands) -> bool:
        return wanted.is_tested

    def _traced(self, plans: list[_Plan], slack: float = 0.0) -> list[Floats]:
        return [self._from_test(each) if each.wanted.is_tested else self._in_full(each, each.traced) for each in plans]

    def _in_full(self, plan: _Plan, rows: Integers) -> Floats:
        methods = np.where(np.isin(np.arange(len(plan.methods)), rows), plan.methods, "delta")
        return super()._traced([replace(plan, methods=methods)])[0] if len(rows) else np.empty((3, 0))

    def _from_test(self, plan: _Plan) -> Floats:
        local, at, (deviance,) = plan.local, plan.traced, self._deviances([plan])
        cutoffs = self.fits.model.reference(local.members, local.gradient).cutoffs(plan.levels)[at]
        wald, gap = np.sqrt(cutoffs * local.variance[at]), np.abs(local.value - plan.null)[at]
        half = np.where(deviance < _NEAR_NO_EFFECT, wald, gap * np.sqrt(cutoffs / deviance))
        is_rough = (np.abs(np.log(half / wald)) < np.log(_LOPSIDED)) & ~local.is_on_boundary[at]
        is_rough &= local.members[at] >= self.measured
        self.has_rough = True
        found = local.value[at] + np.stack([0 * half, -half, half])
        found[:, ~is_rough] = self._in_full(plan, at[~is_rough])
        return np.asarray(found)

    def _widened(self, plan: _Plan, found: Found) -> Found:
        """Whether a clear effect stays so when its interval is stretched depends on the very limit."""
        wide = super()._widened(plan, found)
        is_clear = (found.ends[0] > plan.null) | (found.ends[1] < plan.null)
        is_stretched = (wide.ends[0] < found.ends[0]) | (wide.ends[1] > found.ends[1])
        if not len(rows := np.intersect1d(plan.traced, np.flatnonzero(is_clear & is_stretched))):
            return wide
        found.ends[:, rows] = self._in_full(plan, rows)[1:]
        return super()._widened(plan, found)

    def _deviances(self, plans: list[_Plan]) -> list[Floats]:
        """Limits and p-values share them."""
        for plan in plans:
            if not any(plan is known for known, _ in self._tested):
                self._tested.append((plan, super()._deviances([plan])[0]))
        return [next(found for known, found in self._tested if known is plan) for plan in plans]
