"""The ridges that lead to either infinity of a coordinate which steepens walls, as a generalised gamma's q does.

With few rows each ridge is a maximum of its own, and a search never crosses from one to the other. A profile is the
highest of its branches, so it follows them all.
"""

import numpy as np

from verosim.arrays import Flags, Floats, Integers
from verosim.inference.profile.sides import Sides
from verosim.numerics.newton import climb
from verosim.numerics.objective import renumbered

_ON_RIDGE = 3.0
"""Of that coordinate."""
_TOLERANCE = 1e-4


class Ridges:
    """Arrays are by ridge, then side."""

    def __init__(self, sides: Sides) -> None:
        model = sides.model
        places = list(model.geometry.obstacles.steepening) if len(model.starts) > 1 else []
        self._places, self._signs = np.repeat(places, 2).astype(np.intp), np.tile([1, -1], len(places))
        self.tops = np.zeros((len(self._places), *sides.maxima.theta.shape))
        self.drifts = self.tops.copy()
        """The last stretch of the way to each."""
        self.roots = np.full(self.tops.shape[:2], np.inf)
        """Of the deviance at those tops."""
        if places:
            self._find_tops(sides)
        self._points = self.tops.copy()
        """The last that was found on each."""

    def __len__(self) -> int:
        return len(self.tops)

    def _find_tops(self, sides: Sides) -> None:
        model = sides.model
        members, which = np.unique(sides.members, return_inverse=True)
        starts = np.concatenate([each[members] for each in model.starts[1:]])
        objective = renumbered(model.search_objective, np.resize(members, len(starts)))
        found = climb(objective, starts, model.geometry.obstacles, _TOLERANCE, value_only=True)
        for number, is_on in enumerate(self._holds(found.theta)):
            values = np.where(is_on, found.value, -np.inf).reshape(-1, len(members))
            best = (values.argmax(axis=0) * len(members) + np.arange(len(members)))[which]
            self.tops[number], self.drifts[number] = found.theta[best], found.drift[best]
            self.roots[number] = np.sqrt(2 * np.maximum(sides.maxima.value - values.max(axis=0)[which], 0))

    def others(self, which: Integers, theta: Floats, root: Floats) -> tuple[Integers, Floats]:
        """For the ridges that rise within each `root` and do not hold `theta`: places in `which`, and starts."""
        numbers, places = np.nonzero((self.roots[:, which] < root) & ~self._holds(theta))
        return places, self._points[numbers, which[places]]

    def note(self, which: Integers, theta: Floats) -> None:
        numbers, places = np.nonzero(self._holds(theta))
        self._points[numbers, which[places]] = theta[places]

    def _holds(self, theta: Floats) -> Flags:
        return np.asarray((theta[:, self._places] * self._signs).T > _ON_RIDGE)
