"""Parametric refits of a model of states, for the bootstrap's limits and for the checks of every response."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.inference.bootstrap import Bootstrap
from verosim.inference.checks import Checker, Observed, judge, refits_within
from verosim.kinds.states.fitting import Fitted
from verosim.models.interface import Model
from verosim.models.states.emission import Emission
from verosim.models.states.model import States
from verosim.numerics.newton import climb
from verosim.numerics.objective import Obstacles
from verosim.numerics.optimum import Ending, Optimum
from verosim.policy import Policy

_COLUMNS = ["check", "statistic", "p_value", "verdict", "p_adjusted", "refits"]
_LOOSE_VARIANCE = 1.0
"""In coordinates, whose unit is a noticeable change."""
_DIFFERENCES = 5
"""How much more a rounded or censored row costs where its derivatives are numerical."""
_ROUGH, _ROUGH_ITERATIONS = 1e-2, 12
"""A decrement that leaves a tenth of a standard error to go. A refit that needs more steps is on a ridge."""
_ROWS_AN_EVALUATION = 1.6
"""What a unit of `refit_work` costs, in the rows of a fit's refit."""
_LEAST_SLOTS = 200
"""However short the data, a refit costs about as much as one of so many slots."""


class Block(NamedTuple):
    coefficients: Floats
    status: Floats
    statistics: Floats


def _row_cost(emission: Emission) -> float:
    family, rows = emission.family, emission.rows
    cost = family.tail_cost(float(rows.trials_or_one.max()))
    if rows.is_plain.all():
        return cost
    eta = emission.pooled.etas(emission.pooled.starts[0], rows.source[:, :1])
    with np.errstate(all="ignore"):
        slopes = family.cdf_derivatives(emission.values[:, :1], eta, rows.trials_or_one[:, :1])
    return cost * (_DIFFERENCES if slopes is None else 1)


def refit_work(model: States) -> float:
    """In evaluations of one row of one response in one state."""
    states, emissions = model.composition.states, model.composition.emissions
    tails = sum(map(_row_cost, emissions))
    # More states also take more steps to converge.
    return (
        max(len(model.timeline), _LEAST_SLOTS) * (states * tails + model.composition.size / 4) * max(states - 1, 1) / 2
    )


def usual_refits(fitted: Fitted, policy: Policy, models: int = 1) -> int:
    """Refits of a model that the data barely determine creep along ridges, so it gets the fewest that will do."""
    model, maxima = fitted.model, fitted.fits.maxima
    if not model.can_simulate:
        return 0
    cost = models * refit_work(model) * _ROWS_AN_EVALUATION
    refits = refits_within(cost, policy)
    is_firm = maxima.is_peak[0] and maxima.covariance[0].diagonal().max(initial=0) < _LOOSE_VARIANCE
    return refits if is_firm or model.composition.states == 1 else int(min(refits, policy.refits_on_ridges))


class _RoughBootstrap(Bootstrap):
    """For the checks alone, whose residuals are the same all along a ridge or an asymptote."""

    def _search(self, draws: Model) -> Optimum:
        start = np.tile(self.theta, (draws.members, 1)) if self.is_peak else draws.starts[0]
        found = climb(draws.objective, start, Obstacles(), _ROUGH, iterations=_ROUGH_ITERATIONS, value_only=True)
        if len(unfinished := np.flatnonzero(found.ending == Ending.STALLED)):
            found.ending[unfinished[~draws.is_spurious(found.theta[unfinished], unfinished)]] = Ending.PEAK
        return found


@dataclass(frozen=True)
class Refitter:
    fitted: Fitted
    seed: int
    checkers: list[Checker]
    """One for each response, or none."""

    @staticmethod
    def of(fitted: Fitted, seed: int, checks: bool = True) -> "Refitter":
        responses = range(len(fitted.model.composition.emissions) * checks)
        return Refitter(fitted, seed, [Checker(fitted.about(each), 0, seed + each) for each in responses])

    def blocks(self, refits: int, chosen: slice = slice(None), *, for_limits: bool = False) -> dict[int, Block]:
        """The coefficients are exact only `for_limits`."""
        bootstrap, found = (Bootstrap if for_limits else _RoughBootstrap)(self.fitted.fits, 0, self.seed), {}
        for number, block in bootstrap.blocks(refits, chosen):
            assert isinstance(block.draws, States)
            statistics = [
                checker.of_refits(bootstrap, replace(block, draws=block.draws.focused(response)))
                for response, checker in enumerate(self.checkers)
                if checker.names
            ]
            found[number] = Block(block.coefficients, block.status, np.hstack(statistics or [np.empty((0, 0))]))
        return found

    def checks(self, blocks: list[Block], level: float, is_ordered: bool = True) -> pd.DataFrame:
        """The checks of all responses are judged together, so that more responses bring no more false alarms."""
        parts = [each.observed for each in self.checkers]
        observed = Observed(
            [name for each in parts for name in each.names],
            np.concatenate([np.empty(0), *(each.statistics for each in parts)]),
            [flag for each in parts for flag in each.is_large],
            [flag for each in parts for flag in each.is_glaring],
            min((each.count for each in parts if each.names), default=0),
        )
        refitted = np.concatenate([np.empty((0, len(observed.names))), *(each.statistics for each in blocks)])
        table = pd.DataFrame([vars(each) for each in judge(observed, refitted, level)], columns=_COLUMNS)
        emissions = self.fitted.model.composition.emissions
        table.insert(0, "response", [emissions[n].name for n, each in enumerate(parts) for _ in each.names])
        if not is_ordered:
            table.loc[(table["check"] == "serial") & (table["verdict"] == "fail"), "verdict"] = "minor"
        return table
