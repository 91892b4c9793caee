"""The tables of `kind: fit`, beside those that all models share.

A new one is its class here, and a call of `Collector.add`.
"""

from verosim.tables.schema import Published, Working


class Models(Published):
    group: str
    model: str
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
    r2: float
    r2_conditional: float
    icc: float
    i2: float


class Estimates(Published):
    group: str
    model: str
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


class Effects(Published):
    group: str
    model: str
    parameter: str
    covariate: str
    level: str
    baseline: str
    within: str
    measure: str
    estimate: float
    lower: float
    upper: float
    step: float
    subject: str
    interacts_with: str
    p_value: float
    model_lower: float
    model_upper: float
    method: str


class Terms(Published):
    group: str
    model: str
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


class Margins(Published):
    group: str
    model: str
    factor: str
    level: str
    estimate: float
    lower: float
    upper: float
    model_lower: float
    model_upper: float
    method: str
    letters: str


class Pairs(Published):
    group: str
    model: str
    factor: str
    level: str
    against: str
    measure: str
    p_adjusted: float
    estimate: float
    lower: float
    upper: float
    model_lower: float
    model_upper: float
    method: str


class Derived(Published):
    group: str
    model: str
    quantity: str
    within: str
    profile_lower: float
    profile_upper: float
    estimate: float
    lower: float
    upper: float
    model_lower: float
    model_upper: float
    method: str


class Means(Published):
    group: str
    model: str
    cell: str
    quantity: str
    estimate: float
    lower: float
    upper: float
    model_lower: float
    model_upper: float
    method: str


class Categories(Published):
    """For an ordered response, the chance of each level in each cell of the model's own factors."""

    group: str
    model: str
    cell: str
    level: str
    value: float
    """The number that the level is, or for a label its rank."""
    observed: float
    estimate: float
    lower: float
    upper: float
    model_lower: float
    model_upper: float
    method: str


class Checks(Published):
    group: str
    model: str
    check: str
    statistic: float
    p_value: float
    verdict: str
    p_adjusted: float
    refits: int
    column: str


class Tests(Published):
    group: str
    model: str
    against: str
    statistic: float
    df: int
    p_value: float
    boundary: bool


class Predictions(Published):
    group: str
    model: str
    point: str
    quantity: str
    estimate: float
    lower: float
    upper: float
    model_lower: float
    model_upper: float
    method: str


class Random(Published):
    """With a number for each label, such as each patient's, it is as private as the data."""

    REVEALS_DATA = True

    group: str
    model: str
    parameter: str
    factor: str
    level: str
    term: str
    estimate: float
    se: float


class Rows(Published):
    REVEALS_DATA = True

    group: str
    model: str
    line: int
    fitted: float
    residual: float
    influence: float
    file: str
    """In a stack of files."""


class Studies(Working):
    """The rows of a meta-analysis. Its pooled estimate and prediction interval are the means `mean` and `new_study`."""

    group: str
    model: str
    label: str
    cell: str
    """Of the model's own factors."""
    estimate: float
    lower: float
    upper: float
    weight: float


class Smooths(Published):
    group: str
    model: str
    parameter: str
    term: str
    edf: float
    p_value: float
    basis: int
    shape: str
    model_p_value: float


class Bands(Working):
    """Along a smooth, with intervals that hold together: its own `curve`, or the `gap` between two levels."""

    group: str
    model: str
    parameter: str
    term: str
    sort: str
    level: str
    baseline: str
    measure: str
    x: float
    estimate: float
    lower: float
    upper: float


class Paths(Working):
    """The response's centre along some series, and past their ends. `is_data` marks an observation."""

    group: str
    model: str
    series: str
    x: float
    estimate: float
    lower: float
    upper: float
    is_forecast: bool
    is_data: bool


class Maps(Working):
    """What a field adds to its formula on a grid, less its average; and without an effect, some sampled places."""

    group: str
    model: str
    x: float
    y: float
    effect: float


class Baselines(Working):
    """On their way to Estimates."""

    group: str
    model: str
    parameter: str
    term: str
    baseline: str


class ClusterRanges(Working):
    """Between which means or medians most clusters lie, in one cell and at the numeric covariates' medians."""

    group: str
    model: str
    factor: str
    quantity: str
    cell: str
    low: float
    high: float


class ClusterLines(Working):
    """The fit in some clusters: in each cell of the model's own factors, and along a covariate if one varies there."""

    group: str
    model: str
    cluster: int
    factor: str
    level: str
    covariate: str
    quantity: str
    cell: str
    x: float
    estimate: float
    typical: float


class ClusterObservations(Working):
    """The data of the clusters of ClusterLines."""

    group: str
    model: str
    cluster: int
    cell: str
    x: float
    value: float
    side: str
    weight: float
    trials: float
    is_whole: bool
    """Whether all the cluster's rows are here."""


class Bins(Working):
    group: str
    model: str
    left: float
    right: float
    observed: float
    expected: float
    scale: str


class Density(Working):
    group: str
    model: str
    x: float
    density: float


class Cdf(Working):
    """The data's own curve has no model, and a fitted one has no method."""

    group: str
    model: str
    method: str
    x: float
    probability: float


class LevelCdf(Working):
    """As Cdf, for the censored rows of each level of a factor."""

    group: str
    model: str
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


class Trends(Working):
    """Residuals along the fitted values or a covariate, and their mean in each class."""

    group: str
    model: str
    check: str
    x: float
    residual: float
    is_mean: bool


class Qq(Working):
    group: str
    model: str
    theoretical: float
    residual: float


class Lags(Working):
    group: str
    model: str
    previous: float
    current: float


class Profiles(Working):
    group: str
    model: str
    parameter: str
    term: str
    value: float
    deviance: float


class Surface(Working):
    group: str
    model: str
    x_parameter: str
    y_parameter: str
    x: float
    y: float
    deviance: float


class Cutoffs(Working):
    """The deviances that bound an interval and a region of two parameters."""

    interval: float
    region: float
