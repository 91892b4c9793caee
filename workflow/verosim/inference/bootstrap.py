"""Refits to fresh data, in blocks that each have their own random stream, so that any split gives the same result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats
from verosim.errors import InputError, Problem
from verosim.families.base import Eta
from verosim.inference.batch import Batch
from verosim.inference.newton import End
from verosim.inference.profile import Maxima, spread
from verosim.inference.recording import Recorder
from verosim.inference.rows import Rows
from verosim.inference.search import outcomes, search
from verosim.inference.starts import scattered
from verosim.study.fit import MAX_REFITS

MAX_BOOTSTRAP_ROWS = 20_000_000
MAX_BOOTSTRAP_WORK = 10**11
_BLOCK_VALUES = 1 << 18
_BLOCK_REFITS = 500
# A refit ends with one more Newton step, which squares this error.
_REFIT_TOLERANCE = 1e-4


def block_size(rows: float) -> int:
    return int(min(max(_BLOCK_VALUES // rows, 1), _BLOCK_REFITS))


def check_size(rows: float, refits: int, models: int = 1) -> None:
    if refits > MAX_REFITS or (refits and rows > MAX_BOOTSTRAP_ROWS) or rows * refits * models > MAX_BOOTSTRAP_WORK:
        text = (
            f"{refits:,} refits of {rows:,.0f} observations are too many. The limits are {MAX_REFITS:,} refits, "
            f"{MAX_BOOTSTRAP_ROWS:,} observations, and {MAX_BOOTSTRAP_WORK:,} for their product over all models."
        )
        raise InputError(Problem("bootstrap", text))


@dataclass(frozen=True)
class Refits:
    samples: Rows
    theta: Floats
    coefficients: Floats
    """As tables report them; NaN where a refit failed."""
    status: Floats
    rng: np.random.Generator
    """The block's stream, for whatever else is random about these refits."""


class Bootstrap:
    @np.errstate(all="ignore")
    def __init__(self, batch: Batch, line: int, seed: int) -> None:
        self.batch, self.line, self.seed = batch, line, seed
        problems = batch.problems
        self.basis = problems.basis.line(line)
        self.rows = problems.rows.line(line).in_order(problems.keys)
        self.inputs = problems.covariates.inputs(self.rows.source, self.basis.rotations)
        self.recorder = Recorder(self.rows, batch.family, self.eta(batch.summit.theta[line : line + 1]))

    def eta(self, theta: Floats) -> Eta:
        return [each.value for each in self.inputs.etas(self.batch.structure, theta * self.basis.units)]

    def blocks(self, refits: int, chosen: slice = slice(None)) -> Iterator[tuple[int, Refits]]:
        size = block_size(self.rows.width)
        for number in range(-(-refits // size))[chosen]:
            yield number, self._block(np.random.default_rng([self.seed, number]), min(size, refits - number * size))

    @np.errstate(all="ignore")
    def _block(self, rng: np.random.Generator, count: int) -> Refits:
        batch, problems, lines = self.batch, self.batch.problems, np.arange(count)
        samples = self.recorder.samples(rng, count)
        likelihood = problems.likelihood(samples.collapsed(problems.keys), self.basis)
        starts = [np.tile(each[self.line], (count, 1)) for each in (batch.summit.theta, *problems.starts)]
        home = starts[1]
        # From a boundary there is no slope to follow back, so those refits start as the fit itself did.
        summit = search(
            likelihood, lines, starts[:1] if batch.maxima.is_peak[self.line] else starts[1:2], _REFIT_TOLERANCE
        )
        is_nonlinear = batch.structure.is_nonlinear
        doubt = End.DRIFT if len(problems.starts) > 1 or is_nonlinear else End.RIDGE
        if len(lost := np.flatnonzero(summit.end >= doubt)):
            others = starts[1:2] if batch.maxima.is_peak[self.line] else starts[:1] + starts[2:]
            others += scattered(batch.structure, home)[:8] if is_nonlinear else []
            summit.improve(lost, search(likelihood, lost, [each[lost] for each in others], _REFIT_TOLERANCE))
        outcome = outcomes(likelihood, summit, lines, home, thorough=False)
        status = np.where(outcome == "", "ok", np.where(outcome == "boundary", "boundary", "failed"))

        turned = batch.to_coefficients[self.line]
        coefficients = summit.theta @ turned.T
        if len(edge := np.flatnonzero(status == "boundary")):
            maxima = Maxima.of(summit.take(edge), home[edge], batch.structure)
            is_unlimited = np.stack([spread(maxima, np.tile(each, (len(edge), 1)))[1] for each in turned], axis=1)
            travel = (summit.theta - home)[edge] @ turned.T
            coefficients[edge] = np.where(is_unlimited, travel * np.inf, coefficients[edge])
        coefficients[status == "failed"] = np.nan
        return Refits(samples, summit.theta, batch.structure.reported(coefficients), status, rng)


def percentile_limits(blocks: Iterable[Floats], level: float) -> Floats:
    """The lower and upper limit of each coefficient. They are values that occurred, so an infinite one stays so."""
    values = np.sort(np.concatenate(list(blocks)), axis=0)
    count = (~np.isnan(values)).sum(axis=0)
    place = np.maximum(np.floor((count + 1) * (1 - level) / 2 + 1e-9).astype(int), 1)
    return np.take_along_axis(values, np.stack([place - 1, np.maximum(count - place, 0)]), axis=0)
