"""The tables of `kind: posterior` with `models`. An `estimate` is a posterior median."""

from verosim.tables.schema import Published, Working


class Models(Published):
    """How each posterior was found, or why it was not."""

    group: str
    model: str
    prior: str
    family: str
    n: int
    status: str
    reason: str
    message: str
    integration: str
    method: str
    draws: int
    ess: float
    pareto_k: float
    r_hat: float


class Coefficients(Published):
    group: str
    model: str
    prior: str
    parameter: str
    term: str
    mean: float
    sd: float
    lower: float
    upper: float
    mcse: float
    ess: float
    median: float


class Priors(Published):
    group: str
    model: str
    prior: str
    parameter: str
    term: str
    source: str
    """`given` or `default`; or a default whose `distribution` is of something else: `joint`, of a formula's average,
    and `standardised`, of random effects once their columns are centred and orthogonal."""
    distribution: str
    lower: float
    upper: float


class Evidence(Published):
    group: str
    model: str
    prior: str
    log_evidence: float
    mcse: float
    measure: str
    probability: float
    """Among the models of the same group, prior and measure, if they were equally probable before."""


class Effects(Published):
    group: str
    model: str
    prior: str
    covariate: str
    level: str
    against: str
    within: str
    measure: str
    estimate: float
    lower: float
    upper: float
    probability: float
    """That the mean is greater at `level`."""
    ess: float
    at_level: float
    at_against: float
    parameter: str
    subject: str
    step: float
    method: str


class Margins(Published):
    group: str
    model: str
    prior: str
    factor: str
    level: str
    estimate: float
    lower: float
    upper: float
    mean: float
    ess: float
    method: str
    letters: str


class Pairs(Published):
    group: str
    model: str
    prior: str
    factor: str
    level: str
    against: str
    measure: str
    estimate: float
    lower: float
    upper: float
    probability: float
    ess: float
    method: str


class Derived(Published):
    group: str
    model: str
    prior: str
    quantity: str
    within: str
    estimate: float
    lower: float
    upper: float
    mean: float
    ess: float
    method: str


class Predictions(Published):
    group: str
    model: str
    prior: str
    point: str
    quantity: str
    estimate: float
    lower: float
    upper: float
    mean: float
    ess: float
    method: str


class Probabilities(Published):
    group: str
    model: str
    prior: str
    event: str
    probability: float
    mcse: float


class Checks(Published):
    group: str
    model: str
    prior: str
    check: str
    statistic: float
    replicated: float
    lower: float
    upper: float
    p_value: float
    verdict: str
    column: str


class Densities(Working):
    """Of each coefficient, in the first group."""

    group: str
    model: str
    prior: str
    parameter: str
    term: str
    x: float
    before: float
    after: float


class Replicates(Working):
    """The quantiles of the data, and of the data sets drawn from the posterior, in the first group."""

    group: str
    model: str
    prior: str
    share: float
    observed: float
    replicated: float
    lower: float
    upper: float


class Leading(Working):
    """Each group's first prior that gave a posterior. The findings are from it."""

    group: str
    prior: str


class Conflicts(Working):
    """What the data alone say of a coefficient whose given prior they contradict."""

    group: str
    model: str
    prior: str
    parameter: str
    term: str
    estimate: float
    lower: float
    upper: float
