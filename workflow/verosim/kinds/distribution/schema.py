"""The tables of `kind: distribution`."""

from verosim.tables.schema import Columns, Published, Several, Working


class OfSet(Columns):
    set: int
    parameters: Several


class Moments(OfSet, Published):
    expected: float
    variance: float
    standard_deviation: float
    median: float


class Densities(OfSet, Published):
    x: float
    density: float


class Cdf(OfSet, Published):
    x: float
    cdf: float


class Probabilities(OfSet, Published):
    event: str
    probability: float


class Curves(Working):
    set: int
    x: float
    density: float
    discrete: bool
