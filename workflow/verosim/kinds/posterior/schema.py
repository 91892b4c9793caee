"""The tables of `kind: posterior`."""

from verosim.tables.schema import Published, Working


class Posteriors(Published):
    group: str
    prior: str
    prior_a: float
    prior_b: float
    prior_mode: float
    a: float
    b: float
    mean: float
    mode: float
    sd: float
    lower: float
    upper: float
    hdi_lower: float
    hdi_upper: float
    log_evidence: float
    prior_mean: float
    prior_sd: float
    count: int
    size: float


class Probabilities(Published):
    group: str
    prior: str
    event: str
    probability: float


class Contrasts(Published):
    prior: str
    group: str
    against: str
    probability: float


class Predictive(Published):
    group: str
    prior: str
    n: float
    value: int
    probability: float


class Checks(Published):
    group: str
    check: str
    statistic: float
    p_value: float
    verdict: str


class Curves(Working):
    """The densities of the prior, the likelihood and the posterior."""

    group: str
    prior: str
    x: float
    before: float
    likelihood: float
    after: float


class Priors(Working):
    prior: str
    x: float
    density: float
