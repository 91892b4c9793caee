"""The keywords of the Python functions, with the types that a caller may pass, so that an editor can complete them.

Their meanings and defaults are those of the settings in study/, which `arguments.documented` looks up.
"""

from typing import Any, Literal, Required

from typing_extensions import TypedDict

from verosim.policy import Effort, Intervals

Block = dict[str, Any]
"""Keys and their values, as they would stand in config.yaml."""


class PageKeys(TypedDict, total=False):
    title: str | dict[str, str] | None
    description: str | dict[str, str] | None
    caveat: str | dict[str, str] | None
    labels: Block


class DesignKeys(TypedDict, total=False):
    where: str | None
    trials: str | None
    weights: str | None
    exposure: str | None
    rounded_to: float | None


class DataKeys(DesignKeys, total=False):
    observed: dict[str, int] | None
    success: str | float | None
    by: str | list[str]
    censored: str | None
    truncated: dict[str, float | str] | None


class IntervalKeys(PageKeys, total=False):
    order: str | bool | None
    within: str | list[str]
    effort: Effort | None
    intervals: Intervals | None


class ClusterKeys(IntervalKeys, total=False):
    clusters: str | list[str]
    not_clusters: str | list[str]
    coordinates: list[str] | None


class FindingKeys(DataKeys, ClusterKeys, total=False):
    focus: str | None
    effects_at: dict[str, list[Any]]
    checks: bool


class QuestionKeys(FindingKeys, total=False):
    models: dict[str, Block]
    predict: list[Block]
    quantiles: list[float]
    events: list[str]
    restricted_means: list[float]
    derived: dict[str, str]
    solve: Block | None
    axes: dict[str, Literal["linear", "log"]]
    figure: Block | None


class FitKeys(FindingKeys, total=False, extra_items=float | str):  # type: ignore[call-arg]  # mypy lacks PEP 728
    response: str | dict[str, str] | None
    links: dict[str, str]
    coefficients: dict[str, float | Block]
    unit: str | None
    integration: Literal["auto", "laplace"]


class CompareKeys(QuestionKeys, total=False):
    response: str | list[str] | dict[str, str] | None
    finding_from: str | None
    bootstrap: int
    average: bool
    surface: str | None


class PosteriorKeys(QuestionKeys, total=False):
    response: str | dict[str, str] | None
    family: Literal["binomial", "bernoulli", "poisson"] | None
    priors: dict[str, Block]
    n: int | None


class ApproximationKeys(DataKeys, PageKeys, total=False):
    n: Required[int]
    p: float | None
    events: list[str]
    response: str | None


class StatesKeys(IntervalKeys, total=False):
    responses: Required[dict[str, Block]]
    states: Required[int]
    switching: str
    initial: Literal["stationary", "estimated"] | None
    starts: int | None
    where: str | None
    coordinates: dict[str, str] | None


class PowerKeys(DesignKeys, ClusterKeys, total=False):
    model: Block | None
    models: dict[str, Block]
    response: str | None
    values: dict[str, float | list[float]]
    effect: Literal["least"] | dict[str, float | list[float]] | None
    focus: str | None
    sizes: str | dict[str, int | list[int] | None]
    costs: dict[str, float]
    goal: float
    width: float | None
    simulations: int
    group: str
    baseline_median: float
    censored_at: float | None


class ReadKeys(TypedDict, total=False):
    sheet: str | None
    steps: list[Block]
    rename: dict[str, str]
    factors: list[str] | dict[str, list[Any]]
    missing: str | list[Any] | None
    limits: dict[str, str]
    decimal: Literal[".", ","] | None
    similar_labels: Literal["distinct", "merge"] | None
    dates: dict[str, str]
    track: Block | None
    format: str | None
    header: int | None
    skip_lines: int | list[int] | Block | None
    keep_lines: int | list[int] | Literal["all"] | Block | None
    delimiter: str | None
    encoding: str | None
