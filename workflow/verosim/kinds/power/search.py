"""The least size, or the least effect, at which simulations reach a goal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.kinds.power.design import Size
from verosim.kinds.power.trials import MEASURED

RESOLUTION = 0.05
"""The share of the answer within which it is known. Power then differs by about 2 points, the simulation's error."""
_ROUGH_STEPS, _NEAR = 12, 1.3
ROUGH_SIMULATIONS = 100
_LEAP = 4.0
_AROUND = 3
"""Steps of the resolution, on each side of a rough answer, that hold the exact one five times in six."""


@dataclass(frozen=True)
class Case:
    """Some simulations of one design at one set of values."""

    scenario: int
    size: Size
    values: Floats
    simulations: int
    outcomes: pd.DataFrame
    tried: float = 0
    """In a search: the first size, or the factor on the effect."""


@dataclass(frozen=True)
class Search:
    """A *shortfall* is the factor by which a trial says that its argument must grow: 1 or less reaches the goal."""

    step: float
    """Only its multiples are tried, unless it is 0."""
    lowest: float
    highest: float

    def allowed(self, value: float) -> float:
        return float(np.clip(round(value / self.step) * self.step if self.step else value, self.lowest, self.highest))

    def _guess(self, value: float, shortfall: float) -> float:
        return self.allowed(value * np.clip(shortfall, 1 / _LEAP, _LEAP))

    def roughly(self, shortfall: Callable[[float], float], start: float) -> float:
        value = self.allowed(start)
        for _ in range(_ROUGH_STEPS):
            last, value = value, self._guess(value, shortfall(value))
            if 1 / _NEAR < value / last < _NEAR:
                break
        return value

    def around(self, guess: float) -> set[float]:
        """What is worth trying all at once."""
        return {self.allowed(guess + steps * self._gap(guess)) for steps in range(-_AROUND, _AROUND + 1)}

    def least(self, shortfall: Callable[[float], float], value: float, known: Mapping[float, float]) -> float:
        """It has been tried, and one at most the resolution below it falls short. Or it is an end of the range."""
        enough = min((each for each in known if known[each] <= 1), default=np.inf)
        short = max((each for each in known if each < enough), default=0.0)
        value = (short if np.isinf(enough) else enough) if known else value
        while True:
            found = shortfall(value)
            short, enough = (short, value) if found <= 1 else (value, enough)
            gap = self._gap(value)
            if enough <= self.lowest or short >= self.highest or enough - short <= 1.01 * self._gap(enough, short):
                return value if np.isinf(enough) else enough
            least, most = short + gap, enough - gap
            value = self.allowed(
                np.clip(self._guess(value, found), least, most) if least <= most else least / 2 + most / 2
            )

    def _gap(self, *values: float) -> float:
        """The resolution at the least of these values that is known."""
        reach = RESOLUTION * max(each for each in values if np.isfinite(each))
        return max(reach // self.step, 1) * self.step if self.step else reach


@dataclass(frozen=True)
class Quest:
    """A search by simulation: for one scenario's least size, or for the least effect at one size."""

    search: Search
    start: float
    simulate: Callable[[float, range, float, int], Case]
    """From a value, the simulations, the largest value whose data it is a part of, and how many are measured."""
    shortfall: Callable[[Case], float]
    curve: tuple[float, ...] = ()
    """The multiples of the answer that are shown beside it."""

    @cached_property
    def _guess(self) -> float:
        few = range(ROUGH_SIMULATIONS)
        return self.search.roughly(lambda value: self.shortfall(self.simulate(value, few, value, 0)), self.start)

    def _case(self, value: float, simulations: range) -> Case:
        largest = self.search.allowed(self._guess * max(self.curve, default=1))
        return self.simulate(value, simulations, largest, MEASURED)

    def share(self, simulations: range) -> list[Case]:
        """Some simulations of all that is likely to be needed."""
        likely = self.search.around(self._guess) | {self.search.allowed(self._guess * each) for each in self.curve}
        return [self._case(each, simulations) for each in sorted(likely)]

    def settled(self, simulations: range, shared: list[Case]) -> list[Case]:
        cases = {case.tried: case for case in shared}

        def shortfall(value: float) -> float:
            cases[value] = cases.get(value) or self._case(value, simulations)
            return self.shortfall(cases[value])

        found = self.search.least(shortfall, self._guess, {each: shortfall(each) for each in cases})
        for multiple in () if shared else self.curve:
            shortfall(self.search.allowed(found * multiple))
        return list({case.tried: case for case in cases.values()}.values()) if self.curve else [cases[found]]
