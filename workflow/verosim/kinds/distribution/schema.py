"""The tables of `kind: distribution`."""

from verosim.tables.schema import Published, Several, Working


class Moments(Published):
    set: int
    parameters: Several
    expected: float
    variance: float
    standard_deviation: float
    median: float


class Densities(Published):
    set: int
    parameters: Several
    x: float
    density: float


class Cdf(Published):
    set: int
    parameters: Several
    x: float
    cdf: float


class Probabilities(Published):
    set: int
    parameters: Several
    event: str
    probability: float


class Curves(Working):
    set: int
    x: float
    density: float
    discrete: bool
