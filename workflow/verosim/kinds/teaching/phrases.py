"""Wording that the teaching kinds' figures and pages share."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from verosim.language.syntax import NUMBER
from verosim.study.base import Analysis
from verosim.study.choice import DataAnalysis
from verosim.wording.report import Report
from verosim.wording.words import Words

ALL_DIGITS = 12


def event_text(words: Words, event: str) -> str:
    """`p >= 0.8` as `p ≥ 0,8`."""
    signed = event.replace("<=", "≤").replace(">=", "≥").replace("==", "=").replace(" ", "\xa0")
    return re.sub(rf"(?<![\w.]){NUMBER}", lambda found: words.number(float(found[0]), ALL_DIGITS), signed)


def point_text(report: Report[Analysis], point: Mapping[str, Any], digits: int = 4) -> str:
    """As `shape = 0.59; scale = 0.77`. A comma would be lost among decimal commas."""
    return "; ".join(
        f"{report.parameter(name)} = {report.words.number(value, digits)}" for name, value in point.items()
    )


def group_text(report: Report[DataAnalysis], group: str) -> str:
    """As `forest: continuous`; empty without `by`."""
    columns = " / ".join(map(report.label, report.settings.by))
    return f"{columns}: {report.label(group)}" if columns else ""


def chance_text(words: Words, probability: float, digits: int = 4) -> str:
    """Never rounded up to certainty: floats cannot tell 1 from 1 - 1e-20."""
    nearly = 1 - 10.0**-digits
    return f">\xa0{words.number(nearly, digits)}" if probability > nearly else words.number(probability, digits)


def all_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The part of a likelihood's table that used every row of its group."""
    return table[table.rows == table.groupby("group").rows.transform("max")]


def parameter_columns(table: pd.DataFrame) -> list[str]:
    """In a likelihood's tables the parameters stand between the columns that name a row and `loglik`."""
    return [
        name for name in table.columns[2 : table.columns.get_loc("loglik")] if name not in ("method", "step", "row")
    ]
