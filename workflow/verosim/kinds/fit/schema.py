"""The tables of `kind: fit`.

A new one is its class here, and a call of `Collector.add`. In a run of `covariates`, the column for `dose` is `x:dose`.
"""

from verosim.tables.schema import Published, Several, Working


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


class Margins(Published):
    group: str
    model: str
    factor: str
    level: str
    estimate: float
    lower: float
    upper: float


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


class Means(Published):
    group: str
    model: str
    cell: str
    quantity: str
    estimate: float
    lower: float
    upper: float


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


class Clusters(Working):
    """How many each factor of a mixed model has."""

    group: str
    model: str
    factor: str
    count: int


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


class AddedModels(Working):
    """Each is the model `base` with a random intercept for the `column` in which that failed the check of clusters."""

    model: str
    base: str
    column: str
    settings: object
    """Its ModelSettings."""


class RandomTerms(Working):
    """What each sd and correlation of a mixed model is of. TermParts says what the effects are made of."""

    model: str
    parameter: str
    term: str
    factor: str
    effect: str
    other: str
    """The second effect of a correlation."""


class Notes(Working):
    """What a reader should know of a fit, whatever its status. A fit may have several rows."""

    group: str
    model: str
    diagnosis: object
    """A Diagnosis."""


class Omitted(Working):
    """What a table lacks because it would be too much work."""

    group: str
    model: str
    table: str
    covariate: str


class Diagnoses(Working):
    """A row for each model that lies on a boundary or has failed."""

    group: str
    model: str
    diagnosis: object
    """A Diagnosis."""


class Observations(Working):
    group: str
    value: float
    side: str
    weight: float
    trials: float
    cell: str
    covariates: Several


class Cells(Working):
    group: str
    cell: str
    covariates: Several


class Curves(Working):
    group: str
    model: str
    covariate: str
    quantity: str
    cell: str
    x: float
    estimate: float
    lower: float
    upper: float


class CategoryCurves(Working):
    group: str
    model: str
    covariate: str
    cell: str
    level: str
    value: float
    x: float
    estimate: float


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


class Parameters(Working):
    """How each model defines each parameter of its family."""

    model: str
    family: str
    parameter: str
    form: str
    """constant, fixed, formula or expression."""
    link: str
    measure: str
    """Of a term's effect, as in Effects."""
    definition: str
    value: float
    """Of a fixed parameter."""


class TermParts(Working):
    """What each coefficient is made of: `dose:site[T.b]` has the parts `dose` and `site`, the second at level `b`."""

    model: str
    parameter: str
    term: str
    name: str
    """A variable of a formula, or an unknown of an expression. An intercept has one part, with no name."""
    level: str


class Covariates(Working):
    name: str
    type: str
    """factor or number."""
    least: float
    median: float
    most: float
    values: int
    """How many different ones it has."""


class Counts(Working):
    """Of the rows, each as often as its weight says."""

    n: int
    censored: int
    right_censored: int
    zeros: int


class Cutoffs(Working):
    """The deviances that bound an interval and a region of two parameters."""

    level: float
    interval: float
    region: float
