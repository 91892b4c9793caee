"""The tables of `kind: fit`, beside those that all models share.

A new one is its class here, and a call of `Collector.add`.
"""

from verosim.kinds.modelled.schema import Estimated, OfModel, Reported
from verosim.tables.schema import Published, Working


class Models(OfModel, Published):
    family: str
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
    measure: str
    criterion: str
    rank: float
    reason: str
    details: str
    """The diagnosis's details as JSON, for readers of the CSV file. Pages read Diagnoses."""
    intervals: str
    refits: int
    refits_failed: int
    refits_boundary: int
    resampling: str
    integration: str
    loglik_error: float
    """Where a large field is approximated."""
    r2: float
    r2_conditional: float
    icc: float
    i2: float


class Estimates(OfModel, Published):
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
    baseline: str
    reml: float
    model_lower: float
    model_upper: float
    method: str


class Effects(OfModel, Published):
    parameter: str
    covariate: str
    level: str
    baseline: str
    within: str
    measure: str
    answer: Estimated
    step: float
    subject: str
    interacts_with: str
    p_value: float
    model_lower: float
    model_upper: float
    method: str


class Terms(OfModel, Published):
    parameter: str
    term: str
    statistic: float
    df: int
    p_value: float
    test: str
    df_residual: float
    model_p_value: float
    method: str
    vif: float


class Margins(OfModel, Published):
    factor: str
    level: str
    answer: Reported
    letters: str
    category: str


class Pairs(OfModel, Published):
    factor: str
    level: str
    against: str
    measure: str
    p_adjusted: float
    answer: Reported
    category: str


class Derived(OfModel, Published):
    quantity: str
    within: str
    profile_lower: float
    profile_upper: float
    answer: Reported


class Means(OfModel, Published):
    cell: str
    quantity: str
    answer: Reported


class Categories(OfModel, Published):
    """For an ordered response, the chance of each level in each cell of the model's own factors."""

    cell: str
    level: str
    value: float
    """The number that the level is, or for a label its rank."""
    observed: float
    answer: Reported


class Checks(OfModel, Published):
    check: str
    statistic: float
    p_value: float
    verdict: str
    p_adjusted: float
    refits: int
    column: str


class Tests(OfModel, Published):
    against: str
    statistic: float
    df: int
    p_value: float
    boundary: bool


class Predictions(OfModel, Published):
    point: str
    quantity: str
    answer: Reported


class Random(OfModel, Published):
    """With a number for each label, such as each patient's, it is as private as the data."""

    REVEALS_DATA = True

    parameter: str
    factor: str
    level: str
    term: str
    estimate: float
    se: float


class Rows(OfModel, Published):
    REVEALS_DATA = True

    line: int
    fitted: float
    residual: float
    influence: float
    file: str
    """In a stack of files."""


class Studies(OfModel, Working):
    """The rows of a meta-analysis. Its pooled estimate and prediction interval are the means `mean` and `new_study`."""

    label: str
    answer: Estimated
    weight: float


class Smooths(OfModel, Published):
    parameter: str
    term: str
    edf: float
    p_value: float
    basis: int
    shape: str
    model_p_value: float


class ClusterRanges(OfModel, Working):
    """Between which means or medians most clusters lie, in one cell and at the numeric covariates' medians."""

    factor: str
    quantity: str
    cell: str
    low: float
    high: float


class ClusterLines(OfModel, Working):
    """The fit in some clusters: in each cell of the model's own factors, and along a covariate if one varies there."""

    cluster: int
    factor: str
    level: str
    covariate: str
    quantity: str
    cell: str
    x: float
    estimate: float
    typical: float


class ClusterObservations(OfModel, Working):
    """The data of the clusters of ClusterLines."""

    cluster: int
    cell: str
    x: float
    value: float
    side: str
    weight: float
    trials: float
    is_whole: bool
    """Whether all the cluster's rows are here."""


class Bins(OfModel, Working):
    left: float
    right: float
    observed: float
    expected: float
    scale: str


class Density(OfModel, Working):
    x: float
    density: float


class Cdf(OfModel, Working):
    """The data's own curve has no model, and a fitted one has no method."""

    method: str
    x: float
    probability: float


class LevelCdf(OfModel, Working):
    """As Cdf, for the censored rows of each level of a factor."""

    factor: str
    level: str
    method: str
    x: float
    probability: float
    lower: float
    upper: float
    is_censored: bool
    at_risk: float
    """Only at round values of `x`."""


class Trends(OfModel, Working):
    """Residuals along the fitted values or a covariate, and their mean in each class."""

    check: str
    x: float
    residual: float
    is_mean: bool


class Qq(OfModel, Working):
    theoretical: float
    residual: float


class Lags(OfModel, Working):
    previous: float
    current: float


class Profiles(OfModel, Working):
    parameter: str
    term: str
    value: float
    deviance: float


class Surface(OfModel, Working):
    x_parameter: str
    y_parameter: str
    x: float
    y: float
    deviance: float
