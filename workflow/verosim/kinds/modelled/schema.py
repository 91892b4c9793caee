"""The tables that every kind of model has. In a run of `covariates`, the column for `dose` is `x:dose`."""

from verosim.tables.schema import Columns, Published, Several, Working


class OfModel(Columns):
    group: str
    model: str


class OfPrior(OfModel):
    prior: str


class Estimated(Columns):
    estimate: float
    lower: float
    upper: float


class Reported(Estimated):
    model_lower: float
    model_upper: float
    """The model's own limits, before any widening."""
    method: str


class Findings(OfModel, Published):
    """A row for each thing that the page states. A group's first row is its headline."""

    subject: str
    measure: str
    at: str
    answer: Estimated
    p_value: float
    clear: str
    depends_on: str
    level: str
    baseline: str
    step: float
    at_level: float
    at_baseline: float
    p_adjusted: float
    model_lower: float
    model_upper: float
    method: str


class Answers(OfPrior, Working):
    """Every estimate with its interval. The published tables of estimates are parts of it, and sentences its rows."""

    # What it is: see `Label`.
    topic: str
    quantity: str
    measure: str
    subject: str
    parameter: str
    term: str
    covariate: str
    level: object
    baseline: object
    step: float
    across: object
    at: object
    cell: str
    # The answer to report.
    answer: Estimated
    se: float
    """Only where it belongs with the interval."""
    p_value: float
    p_adjusted: float
    """For the comparisons that it was chosen from, with which its interval holds if it `is_simultaneous`."""
    is_simultaneous: bool
    method: str
    strength: float
    """About how many standard errors it lies from no effect. It orders what p-values are too small to."""
    at_level: float
    at_baseline: float
    """Of a claim: the two values that it compares."""
    is_turn: bool
    """Whether its `level` is where a curve peaks or dips."""
    # Where the interval is widened.
    model_lower: float
    model_upper: float
    allows_for: str
    alike_in: str
    """The column that `allows_for` is about."""
    depends_on: str
    """An undeclared column without which the interval would exclude no effect, being from `settled_lower` up."""
    settled_lower: float
    settled_upper: float
    # Of a fit's coefficients and derived quantities.
    likeliest: float
    likeliest_se: float
    profile_lower: float
    profile_upper: float
    # Of a posterior.
    probability: float
    mean: float
    ess: float
    is_of_prior: bool
    """Whether no row bears on it."""


class Headlines(Answers):
    """The answers that the page states, each group's in order."""

    position: int
    """Of its subject. The headline's is 0."""
    name: str
    speaker: str
    """The model behind the page's tables. It differs from `model` for predictions that average the models."""
    excludes_null: bool
    p_picked: float
    picked_from: int
    clear: bool
    """Whether the interval excludes no effect, even allowing for the pick among so many claims."""
    is_misshapen: bool
    """Whether the model plainly misses the response's shape along the covariate."""


class Descriptions(Working):
    model: str
    description: object
    centre: str
    """`mean` or `median`: what stands for the response."""


class Standings(OfModel, Working):
    """How the models compare, by whatever criterion."""

    family: str
    status: str
    reason: str
    n: int
    measure: str
    delta: float
    weight: float
    rank: float
    integration: str


class Diagnoses(OfPrior, Working):
    """Why a model lies on a boundary or has failed; or else, whatever its status, a note for the reader."""

    is_note: bool
    diagnosis: object


class Advice(Working):
    """A change that answers a failed check, and that has been tried."""

    model: str
    misfit: str
    setting: str
    """As YAML."""
    gain: float
    """In units of AIC."""


class Omitted(OfModel, Working):
    """What a table lacks because it would be too much work."""

    table: str
    covariate: str


class Shortcuts(OfModel, Working):
    budget: str
    """A field of `Policy` that was passed."""


class Clusters(OfModel, Working):
    """How many each factor of a mixed model has."""

    factor: str
    count: int


class Covariates(Working):
    name: str
    type: str
    """factor, number or date."""
    least: float
    most: float
    values: int
    """How many different ones it has."""
    levels: object
    """Of a factor, in order."""


class Response(Working):
    """One row, about the whole sample. Each row of the data counts as often as its weight says."""

    n: int
    censored: int
    right_censored: int
    least: float
    most: float
    """Of the recorded values, for one trial or one unit of exposure."""
    missing: object
    """By column, how many rows were left out for lacking it."""
    is_skewed: bool
    """Whether it spans so many powers of ten that it is drawn on a logarithmic axis."""
    is_discrete: bool
    is_circular: bool
    is_binary: bool
    labels: object
    """For ordered labels, those that the values 1, 2, 3... stand for."""


class Observations(Working):
    group: str
    value: float
    side: str
    weight: float
    trials: float
    covariates: Several


class Cells(Working):
    group: str
    cell: str
    covariates: Several


class Curves(OfPrior, Working):
    layout: object
    covariate: str
    """The layout's `x`, if that is a number."""
    quantity: str
    """`mean` or `median`, or the number of the category whose chance it is."""
    at: object
    cell: str
    x: float
    answer: Estimated
    method: str


class Bands(OfPrior, Working):
    """Along a smooth, with intervals that hold together: its own `curve`, or the `gap` between two levels."""

    parameter: str
    term: str
    sort: str
    level: str
    baseline: str
    measure: str
    x: float
    answer: Estimated


class Paths(OfPrior, Working):
    """The response's centre along some series, and past their ends. `is_data` marks an observation."""

    series: str
    x: float
    answer: Estimated
    is_forecast: bool
    is_data: bool


class Maps(OfPrior, Working):
    """What a field or a surface adds to its formula on a grid, less its average; and without an effect, some rows."""

    parameter: str
    term: str
    level: str
    x: float
    y: float
    effect: float
