"""The keys that choose data, shared by every kind that takes data."""

from verosim.study.base import Analysis, Settings


class Observed(Settings):
    successes: int
    trials: int


class Interval(Settings):
    lower: str
    upper: str


class Truncation(Settings):
    above: float | str | None = None
    below: float | str | None = None


class DataAnalysis(Analysis):
    """An analysis of a response, from a data set or from one observed proportion."""

    data: str | None = None
    observed: Observed | None = None
    response: str | Interval | None = None
    trials: str | None = None
    success: str | None = None
    where: str | None = None
    by: list[str] = []
    weights: str | None = None
    exposure: str | None = None
    censored: str | None = None
    truncated: Truncation | None = None
    rounded_to: float | None = None

    def covariates(self) -> dict[str, str]:
        """The further columns that the analysis needs, each with the key that first asks for it."""
        return {}
