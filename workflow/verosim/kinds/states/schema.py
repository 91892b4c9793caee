"""The tables of `kind: states`. States count from 1."""

from verosim.kinds.modelled.schema import Estimated, Reported
from verosim.tables.schema import Published, Several, Working


class Models(Published):
    model: str
    states: int
    switching: str
    status: str
    n: int
    k: int
    loglik: float
    aic: float
    aicc: float
    bic: float
    delta: float
    weight: float
    message: str
    criterion: str
    rank: float
    reason: str
    details: str
    """The diagnosis's details as JSON."""
    starts: int
    starts_at_best: int
    starts_collapsed: int
    searched: int
    """The number of steps on which the starts were tried."""
    next_peak: float
    """How much lower the next peak's log-likelihood is."""
    refits: int
    refits_failed: int
    initial: str


class Estimates(Published):
    model: str
    state: int
    response: str
    """Empty for the log-odds of switching."""
    parameter: str
    term: str
    estimate: float
    se: float
    lower: float
    upper: float
    profile_lower: float
    profile_upper: float
    boot_lower: float
    boot_upper: float
    model_lower: float
    model_upper: float
    method: str


class Transitions(Published):
    model: str
    from_: int
    to: int
    answer: Reported


class Summaries(Published):
    model: str
    state: int
    response: str
    quantity: str
    """A response's `mean`, `median` or `sd`; or the `share` of the rows, `long_run` share or mean `stay` in steps."""
    answer: Reported


class Effects(Published):
    """The odds ratio of a switch against staying, where a covariate is `level` and not `baseline`."""

    model: str
    covariate: str
    level: str
    baseline: str
    from_: int
    to: int
    chance: float
    baseline_chance: float
    answer: Estimated
    step: float
    """For a straight line, the increase that the odds ratio is for. The chances are at the ends of its range."""
    within: str
    p_value: float
    model_lower: float
    model_upper: float
    method: str


class Checks(Published):
    model: str
    response: str
    check: str
    statistic: float
    p_value: float
    verdict: str
    p_adjusted: float
    refits: int


class Tests(Published):
    model: str
    against: str
    statistic: float
    df: int
    p_value: float


class States(Published):
    REVEALS_DATA = True

    model: str
    line: int
    sequence: str
    step: int
    state: int
    """On the most likely path."""
    chances: Several
    """`p1`, `p2`...: of each state, given all rows."""
    file: str
    """In a stack of files."""


class Facts(Working):
    described: str
    """The model that the page is about; empty if all failed."""
    rows: int
    sequences: int
    steps: int
    interval: float
    unit: str


class Responses(Working):
    response: str
    centre: str
    is_angle: bool
    is_logged: bool
    """Whether its figures need a logarithmic axis."""
    is_discrete: bool
    is_ranked: bool
    """Whether it is ordered labels, which count 1, 2, 3…"""


class Typical(Working):
    """The value at which a covariate is held."""

    response: str
    covariate: str
    number: float
    level: str


class Histograms(Working):
    response: str
    left: float
    right: float
    height: float
    """The bin's share of the rows, over its width along the axis."""


class Expected(Working):
    """Each state's part of the histogram's height."""

    response: str
    state: int
    x: float
    height: float


class Switches(Working):
    covariate: str
    x: float
    level: str
    is_cut: bool
    """Whether the covariate has more levels than these."""
    from_: int
    to: int
    answer: Estimated


class Decoded(Working):
    """The first sequences."""

    sequence: str
    step: int
    value: float
    state: int
    east: float
    north: float
    """From the sequence's first known position."""


class Residuals(Working):
    response: str
    expected: float
    score: float
