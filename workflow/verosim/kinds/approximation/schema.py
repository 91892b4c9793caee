"""The tables of `kind: approximation`."""

from verosim.tables.schema import Published, Working


class Summary(Published):
    group: str
    n: int
    p: float
    mean: float
    sd: float
    rule_of_thumb: bool
    max_error: float
    successes: int | None
    trials: int | None
    max_event_error: float


class Probabilities(Published):
    group: str
    event: str
    exact: float
    normal: float
    corrected: float
    poisson: float
    z_lower: float
    z_upper: float
    predictive: float | None
    from_: float
    to: float
    opposite: float


class Intervals(Published):
    group: str
    method: str
    lower: float
    upper: float


class Masses(Working):
    group: str
    x: float
    probability: float


class Bell(Working):
    group: str
    x: float
    density: float
