"""Small parts of sentences that a fit's page uses throughout."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from verosim.kinds.fit.report import FitReport

Finding = tuple[str, list[str]]
"""A clause, which others may extend, and further paragraphs."""
MAX_LISTED = 3
"""Values in one sentence. Of more, it gives the least and the greatest."""
MAX_SPELLED_OUT = 6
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


def with_interval(
    fit: FitReport, row: Any, *, percent: bool = False, key: str = "fit.with_interval", unit: str = ""
) -> str:
    """As `0.60 (95% CI 0.52 to 0.67)`; the estimate alone if it is fixed or has no interval."""
    if pd.isna(row.estimate):
        return fit.words("fit.inestimable")
    fields = numbers(fit, row, percent)
    if unit:
        fields["estimate"] = fit.words(unit, value=fields["estimate"])
    return fit.words(key, level=fit.confidence, **fields) if row.lower < row.upper else fields["estimate"]


def extremes(rows: pd.DataFrame) -> tuple[Any, Any]:
    """The rows with the least and the greatest estimate."""
    least, most = rows.dropna(subset="estimate").sort_values("estimate", kind="stable").iloc[[0, -1]].itertuples()
    return least, most


def test_result(fit: FitReport, row: Any) -> str:
    """As `χ² = 11.5 on 3 df, p = 0.0092`, for a row of Terms."""
    words = fit.words
    fields = {"statistic": words.fixed(row.statistic, 1), "df": int(row.df), "p": words.p_equals(row.p_value)}
    return (
        words("fit.test.f", residual=row.df_residual, **fields)
        if row.test == "f"
        else words("fit.test.chi_square", **fields)
    )


def criterion(row: Any) -> str:
    return "AICc" if row.criterion == "aicc" else "AIC"
