"""The tables of `kind: likelihood`."""

from verosim.kinds.modelled.schema import Estimated
from verosim.tables.schema import Columns, Published, Several, Working


class OfRows(Columns):
    group: str
    rows: int


class Point(Columns):
    parameters: Several
    loglik: float
    likelihood: float


class Points(OfRows, Published):
    point: Point


class Grid(OfRows, Published):
    point: Point
    points: int


class Best(OfRows, Published):
    method: str
    point: Point
    points: int | None
    status: str
    error: float | None


class Intervals(OfRows, Published):
    parameter: str
    answer: Estimated


class Contributions(OfRows, Published):
    REVEALS_DATA = True

    row: int
    point: Point


class Ascent(OfRows, Published):
    step: int
    point: Point


class Curves(OfRows, Working):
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
