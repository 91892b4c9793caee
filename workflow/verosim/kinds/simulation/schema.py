"""The tables of `kind: simulation`."""

from verosim.tables.schema import Columns, Published, Working


class Matches(Published):
    group: str
    p: float
    repeats: int
    matches: int
    exact: float
    loglik: float
    successes: int
    trials: int


class Round(Columns):
    group: str
    p: float
    round: int
    successes: int
    match: bool


class Draws(Round, Published):
    """Every round of every machine."""


class Rounds(Round, Working):
    """The first Draws of the first groups."""
