"""Small parts of sentences that a fit's page uses throughout."""

from collections.abc import Iterable
from typing import Any

from verosim.kinds.fit.report import FitReport

MAX_NAMED = 5
NEGLIGIBLE = 1e-4


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(clause: str) -> str:
    return f"{clause}."


def quoted(fit: FitReport, labels: Iterable[str]) -> str:
    """A list such as `“a”, “b” and 12 more`."""
    names = [fit.words("fit.quoted", label=label) for label in labels]
    if len(names) > MAX_NAMED + 1:
        names[MAX_NAMED:] = [fit.words("fit.more", count=len(names) - MAX_NAMED)]
    return fit.words.listed(names)


def amount(fit: FitReport, row: Any) -> str:
    """The estimate of a row of `means` or `curves`, alone."""
    if fit.is_proportion and not NEGLIGIBLE <= row.estimate <= 1 - NEGLIGIBLE:
        return fit.words("fit.nearly", value=fit.words.percent(round(row.estimate)))
    return numbers(fit, row, fit.is_proportion)["estimate"]


def no_effect(row: Any) -> int:
    return 1 if getattr(row, "measure", "").endswith("ratio") else 0


def numbers(fit: FitReport, row: Any, percent: bool = False) -> dict[str, str]:
    return fit.words.estimate(row.estimate, row.lower, row.upper, percent=percent, landmark=no_effect(row))


def with_interval(fit: FitReport, row: Any, *, percent: bool = False, key: str = "fit.with_interval") -> str:
    """As `0.60 (95% CI 0.52 to 0.67)`; the estimate alone if it is fixed or has no interval."""
    fields = numbers(fit, row, percent)
    return fit.words(key, level=fit.confidence, **fields) if row.lower < row.upper else fields["estimate"]


def criterion(row: Any) -> str:
    return "AICc" if row.criterion == "aicc" else "AIC"
