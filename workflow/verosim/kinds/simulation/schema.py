"""The tables of `kind: simulation`."""

from verosim.tables.schema import Published, Working


class Matches(Published):
    group: str
    p: float
    repeats: int
    matches: int
    exact: float
    loglik: float
    successes: int
    trials: int


class Draws(Published):
    group: str
    p: float
    round: int
    successes: int
    match: bool


class Rounds(Working):
    """The first Draws of the first groups."""

    group: str
    p: float
    round: int
    successes: int
    match: bool
