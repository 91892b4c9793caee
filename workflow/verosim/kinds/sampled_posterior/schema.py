"""The tables of `kind: posterior` with `models`. An `estimate` is a posterior median."""

from verosim.kinds.modelled.schema import Estimated, OfPrior
from verosim.tables.schema import Published, Working


class Summarised(Estimated):
    mean: float
    ess: float
    method: str


class Models(OfPrior, Published):
    """How each posterior was found, or why it was not."""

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


class Coefficients(OfPrior, Published):
    parameter: str
    term: str
    mean: float
    sd: float
    lower: float
    upper: float
    mcse: float
    ess: float
    median: float


class Priors(OfPrior, Published):
    parameter: str
    term: str
    source: str
    """`given` or `default`; or a default whose `distribution` is of something else: `joint`, of a formula's average,
    and `standardised`, of random effects once their columns are centred and orthogonal."""
    distribution: str
    lower: float
    upper: float


class Evidence(OfPrior, Published):
    log_evidence: float
    mcse: float
    measure: str
    probability: float
    """Among the models of the same group, prior and measure, if they were equally probable before."""


class Effects(OfPrior, Published):
    covariate: str
    level: str
    against: str
    within: str
    measure: str
    answer: Estimated
    probability: float
    """That the mean is greater at `level`."""
    ess: float
    at_level: float
    at_against: float
    parameter: str
    subject: str
    step: float
    method: str


class Margins(OfPrior, Published):
    factor: str
    level: str
    answer: Summarised
    letters: str
    category: str


class Pairs(OfPrior, Published):
    factor: str
    level: str
    against: str
    measure: str
    answer: Estimated
    probability: float
    ess: float
    method: str
    category: str


class Derived(OfPrior, Published):
    quantity: str
    within: str
    answer: Summarised


class Predictions(OfPrior, Published):
    point: str
    quantity: str
    answer: Summarised


class Probabilities(OfPrior, Published):
    event: str
    probability: float
    mcse: float


class Checks(OfPrior, Published):
    check: str
    statistic: float
    replicated: float
    lower: float
    upper: float
    p_value: float
    verdict: str
    column: str


class Densities(OfPrior, Working):
    """Of each coefficient, in the first group."""

    parameter: str
    term: str
    x: float
    before: float
    after: float


class Replicates(OfPrior, Working):
    """The quantiles of the data, and of the data sets drawn from the posterior, in the first group."""

    share: float
    observed: float
    replicated: float
    lower: float
    upper: float


class Leading(Working):
    """Each group's first prior that gave a posterior. The findings are from it."""

    group: str
    prior: str


class Conflicts(OfPrior, Working):
    """What the data alone say of a coefficient whose given prior they contradict."""

    parameter: str
    term: str
    answer: Estimated
