"""The value behind a `var` citation, such as `estimates.pooled.p.estimate:7`."""

import re

import pandas as pd

from verosim.errors import InputError, suggestion
from verosim.site.page import Page
from verosim.study.base import Analysis
from verosim.wording.report import Report
from verosim.wording.words import Words

DIGITS = 4
FORMAT = re.compile(r"(?P<count>1[0-5]|[1-9]|0(?=f))?(?P<decimals>f)?(?P<percent>%)?")
OPERATORS = {"<=": " le ", ">=": " ge ", "≤": " le ", "≥": " ge ", "<": " lt ", ">": " gt "}


def cite(report: Report[Analysis], page: Page, citation: str) -> str:
    name, _, style = citation.partition(":")
    named = {"title": report.title, "finding": page.finding, "level": report.confidence, **page.variables}
    table, _, rest = name.partition(".")
    if name in named:
        value = named[name]
    elif table in report.result.tables and rest:
        value = _cell(report.result.tables[table], rest.split("."))
    else:
        known = [*named, *report.result.tables]
        hint = suggestion(name, known) or suggestion(table, known) or f" It has: {', '.join(known)}."
        raise InputError(f'{report.name} has no result "{name}".{hint}')
    return _formatted(value, style, report.words)


def slug(label: str) -> str:
    """A label as a citation spells it: `c / Tacul` is `c_Tacul`, `X >= 150` is `X_ge_150`."""
    for sign, word in OPERATORS.items():
        label = label.replace(sign, word)
    return re.sub(r"\W+", "_", label).strip("_")


def _cell(table: pd.DataFrame, path: list[str]) -> str | float:
    *selectors, column = path
    if column not in table.columns:
        raise InputError(f'the table has no column "{column}". It has: {", ".join(table.columns)}.')
    labels = table.select_dtypes(exclude=["number", "bool"]).astype(str).map(slug)
    for selector in selectors:
        # A label can stand in several columns, as a model's name and as its family: the leftmost one decides.
        matches = next((found for name in labels if (found := labels[name] == selector).any()), None)
        if matches is not None:
            labels = labels[matches]
        elif selector.isdecimal() and 1 <= int(selector) <= len(labels):
            labels = labels.iloc[[int(selector) - 1]]
        else:
            raise InputError(f'the table has no row "{selector}".{suggestion(selector, labels.to_numpy().ravel())}')
    if len(labels) != 1:
        raise InputError(f"{len(labels)} rows of the table match. Name one by its labels or by its number.")
    value: str | float = table.at[labels.index[0], column]
    if pd.isna(value):
        raise InputError("that cell of the table is empty.")
    return value


def _formatted(value: str | float, style: str, words: Words) -> str:
    form = FORMAT.fullmatch(style)
    if form is None:
        raise InputError(f'"{style}" is not a format. Write :7 for digits, :2f for decimals, and % for a percentage.')
    if isinstance(value, str):
        return value
    if pd.api.types.is_bool(value):
        return words("common.yes" if value else "common.no")
    count = int(form["count"] or DIGITS)
    value = 100.0 * value if form["percent"] else value
    text = words.fixed(value, count) if form["decimals"] else words.number(value, count)
    return words.as_percent(text) if form["percent"] else text
