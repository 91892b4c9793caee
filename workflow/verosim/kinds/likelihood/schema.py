"""The tables of `kind: likelihood`."""

from verosim.tables.schema import Published, Several, Working


class Points(Published):
    group: str
    rows: int
    parameters: Several
    loglik: float
    likelihood: float


class Grid(Published):
    group: str
    rows: int
    parameters: Several
    loglik: float
    likelihood: float
    points: int


class Best(Published):
    group: str
    rows: int
    method: str
    parameters: Several
    loglik: float
    likelihood: float
    points: int | None
    status: str
    error: float | None


class Intervals(Published):
    group: str
    rows: int
    parameter: str
    estimate: float
    lower: float
    upper: float


class Contributions(Published):
    REVEALS_DATA = True

    group: str
    rows: int
    row: int
    parameters: Several
    loglik: float
    likelihood: float


class Ascent(Published):
    group: str
    rows: int
    step: int
    parameters: Several
    loglik: float
    likelihood: float


class Curves(Working):
    group: str
    rows: int
    parameters: Several
    loglik: float
    drop: float


class FirstRows(Working):
    lower: float
    upper: float
    trials: float


class Totals(Working):
    sum: float
    size: float
    zeros: float


class Frequencies(Working):
    x: float
    width: float
    count: float


class Cutoffs(Working):
    region: float
