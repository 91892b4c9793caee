"""Beside these, it has every table of a fit, with `response` as the first column."""

from verosim.tables.schema import Published, Working


class Summary(Published):
    """Each response's headline, in each group."""

    response: str
    group: str
    model: str
    subject: str
    measure: str
    at: str
    level: str
    baseline: str
    step: float
    estimate: float
    lower: float
    upper: float
    p_value: float
    """The headline's `p_adjusted`, which allows for the choices within its own analysis."""
    p_holm: float
    """The same, allowing also for all the other rows."""
    clear: str


class Parts(Working):
    response: str
    result: object
