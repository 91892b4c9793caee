"""Values that carry their first and second derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from scipy import special

from verosim.arrays import Flags, Floats

Pair = tuple[int, int]


@dataclass(slots=True, eq=False)
class Jet(NDArrayOperatorsMixin):
    """`first[i]` and `second[i, j]` (i <= j) are derivatives by numbered variables; those left out are zero."""

    value: Any
    first: dict[int, Any] = field(default_factory=dict)
    second: dict[Pair, Any] = field(default_factory=dict)

    @staticmethod
    def of(value: Any) -> "Jet":
        return value if isinstance(value, Jet) else Jet(value)

    @staticmethod
    def variable(value: Floats, number: int, derivatives: bool = True) -> "Jet":
        return Jet(value, {number: 1.0} if derivatives else {})

    def through(self, value: Any, slope: Any, curvature: Any) -> "Jet":
        """A function of this jet, given the function's own value and derivatives."""
        return Jet(value, {0: slope}, {(0, 0): curvature}).compose([self])

    def compose(self, inner: Sequence["Jet"]) -> "Jet":
        """The chain rule, where this jet's variable i is the function `inner[i]`."""
        first: dict[int, Any] = {}
        second: dict[Pair, Any] = {}
        for i, slope in self.first.items():
            for a, part in inner[i].first.items():
                _add(first, a, _times(slope, part))
            for pair, part in inner[i].second.items():
                _add(second, pair, _times(slope, part))
        for (i, j), curvature in self.second.items():
            for a, left in inner[i].first.items():
                for b, right in inner[j].first.items():
                    if i != j or a <= b:
                        term = _times(_times(curvature, left), right)
                        _add(second, (min(a, b), max(a, b)), 2 * term if i != j and a == b else term)
        return Jet(self.value, first, second)

    def map(self, function: Callable[[Any], Any]) -> "Jet":
        """With a function applied to the value and to each derivative, as to reshape or to weigh them."""
        first = {number: function(each) for number, each in self.first.items()}
        return Jet(function(self.value), first, {pair: function(each) for pair, each in self.second.items()})

    def where(self, keep: Flags, other: "Jet") -> "Jet":
        def pick(mine: dict[Any, Any], theirs: dict[Any, Any]) -> dict[Any, Any]:
            return {key: np.where(keep, mine.get(key, 0.0), theirs.get(key, 0.0)) for key in mine | theirs}

        value = np.where(keep, self.value, other.value)
        return Jet(value, pick(self.first, other.first), pick(self.second, other.second))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        jets = [Jet.of(each) for each in inputs]
        values = [jet.value for jet in jets]
        result = ufunc(*values)
        if np.asarray(result).dtype == bool:
            return result
        if not any(jet.first for jet in jets):
            return Jet(result)
        if ufunc in (np.minimum, np.maximum):
            return jets[0].where(values[0] == result, jets[1])
        if ufunc is np.negative:
            return Jet(result, {0: -1.0}).compose(jets)
        if ufunc in _UNARY:
            return jets[0].through(result, *_UNARY[ufunc](values[0], result))
        if ufunc is np.add and not (jets[0].first and jets[1].first):
            moving = jets[0] if jets[0].first else jets[1]
            return Jet(result, dict(moving.first), dict(moving.second))
        return Jet(result, *_BINARY[ufunc](values[0], values[1], result)).compose(jets)


def lambert_w(x: Any) -> Any:
    """The principal branch of the inverse of w exp(w), for an array or a jet. NaN below -1/e."""
    root = special.lambertw(Jet.of(x).value)
    w = np.where(root.imag == 0, root.real, np.nan)[()]
    if not isinstance(x, Jet):
        return w
    slope = np.exp(-w) / (1 + w)
    return x.through(w, slope, -slope * slope * (2 + w) / (1 + w))


def _add(totals: dict[Any, Any], key: Any, term: Any) -> None:
    totals[key] = totals[key] + term if key in totals else term


def _times(left: Any, right: Any) -> Any:
    # Most factors are the literal 1 of a plain variable, and skipping them saves a pass over the rows.
    if isinstance(right, float) and right == 1:
        return left
    return right if isinstance(left, float) and left == 1 else left * right


def _power(x: Floats, y: Floats, result: Floats) -> tuple[dict[int, Any], dict[Pair, Any]]:
    # A dose of 0 raised to a coefficient is constant: the terms that are infinite there multiply a zero.
    log = np.log(np.where(x == 0, 1.0, x))
    once, twice = (np.where((x == 0) & (y < order), 0.0, np.power(x, y - order)) for order in (1.0, 2.0))
    second = {(0, 0): y * (y - 1) * twice, (0, 1): once * (1 + y * log), (1, 1): result * log**2}
    return {0: y * once, 1: result * log}, second


def _logarithm(base: float) -> Callable[[Floats, Floats], tuple[Any, Any]]:
    return lambda x, _: (1 / (x * np.log(base)), -1 / (x * x * np.log(base)))


def _normal_density(z: Floats) -> Any:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


_UNARY: dict[Any, Callable[[Floats, Floats], tuple[Any, Any]]] = {
    np.positive: lambda x, f: (1.0, 0.0),
    np.absolute: lambda x, f: (np.sign(x), 0.0),
    np.exp: lambda x, f: (f, f),
    np.expm1: lambda x, f: (f + 1, f + 1),
    np.log: _logarithm(np.e),
    np.log2: _logarithm(2),
    np.log10: _logarithm(10),
    np.log1p: lambda x, f: (1 / (1 + x), -1 / (1 + x) ** 2),
    np.sqrt: lambda x, f: _power_of_half(x, f),
    np.sin: lambda x, f: (np.cos(x), -f),
    np.cos: lambda x, f: (-np.sin(x), -f),
    np.tanh: lambda x, f: (1 - f * f, -2 * f * (1 - f * f)),
    np.arctan: lambda x, f: (1 / (1 + x * x), -2 * x / (1 + x * x) ** 2),
    special.ndtr: lambda x, f: (_normal_density(x), -x * _normal_density(x)),
    special.ndtri: lambda x, f: (1 / _normal_density(f), f / _normal_density(f) ** 2),
    # expit(-x) keeps the digits that 1 - f loses in the upper tail.
    special.expit: lambda x, f: (f * special.expit(-x), f * special.expit(-x) * (1 - 2 * f)),
    special.logit: lambda x, f: (1 / (x * (1 - x)), (2 * x - 1) / (x * (1 - x)) ** 2),
}
_BINARY: dict[Any, Callable[[Floats, Floats, Floats], tuple[dict[int, Any], dict[Pair, Any]]]] = {
    np.add: lambda x, y, f: ({0: 1.0, 1: 1.0}, {}),
    np.subtract: lambda x, y, f: ({0: 1.0, 1: -1.0}, {}),
    np.multiply: lambda x, y, f: ({0: y, 1: x}, {(0, 1): 1.0}),
    np.divide: lambda x, y, f: ({0: 1 / y, 1: -f / y}, {(0, 1): -1 / (y * y), (1, 1): 2 * f / (y * y)}),
    np.power: _power,
}


def _power_of_half(x: Floats, root: Floats) -> tuple[Floats, Floats]:
    first, second = _power(x, np.asarray(0.5), root)
    return first[0], second[0, 0]
