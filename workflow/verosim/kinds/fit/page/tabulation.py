"""How any table of a fit's page is laid out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from verosim.kinds.fit.page.comparison import TIE
from verosim.kinds.fit.page.phrases import numbers
from verosim.kinds.fit.report import FitReport
from verosim.site.page import MAX_TABLE_ROWS, Table
from verosim.tables.schema import Schema
from verosim.wording.numbers import MISSING

MAX_GROUP_ROWS = 24
IN_SECTIONS = ("effects", "estimates", "other_estimates", "predictions", "derived")


class Column(NamedTuple):
    heading: str
    cell: Callable[[Any], str | float]


def table(
    fit: FitReport,
    key: str,
    rows: pd.DataFrame,
    names: list[Column],
    values: Sequence[Column] = (),
    notes: Sequence[str] = (),
    caption: str = "",
) -> Table | None:
    """The group and, where there are several, the model come first. `key` holds the usual caption."""
    if rows.empty:
        return None
    one_model = rows["model"].nunique() == 1 and key not in ("ranking", "tests", "diagnoses")
    # As headings, models' names leave a phone room for the numbers.
    in_sections = not (one_model or fit.settings.by) and key in IN_SECTIONS
    if not (one_model or in_sections):
        names = [Column(heading(fit, "model"), lambda row: fit.model(row.model)), *names]
    if fit.settings.by:
        names = [Column(fit.labels(fit.settings.by), lambda row: fit.label(row.group)), *names]
    caption = caption or fit.words(
        f"fit.tables.{key}", level=fit.confidence, quantity=fit.quantity(fit.centre), mean=fit.quantity()
    )
    if one_model:
        caption += " " + fit.words("fit.tables.of_model", model=fit.model(rows["model"].iloc[0]))
    if "estimate" in rows and rows["estimate"].isna().any():
        notes = [*notes, fit.words("fit.tables.inestimable")]
    columns = [*names, *values]
    shown = rows.head(MAX_GROUP_ROWS if len(fit.groups) > MAX_GROUP_ROWS else MAX_TABLE_ROWS)
    cells = [[column.cell(row) for column in columns] for row in shown.itertuples()]
    starts = (shown["model"] != shown["model"].shift()).to_numpy() & in_sections
    sections = {
        int(start): fit.words("fit.tables.section", model=fit.model(shown["model"].iloc[start]))
        for start in starts.nonzero()[0]
    }
    # A name that repeats the one above it is left out, so that the eye finds where the next begins.
    for number in reversed(range(1, len(cells))):
        for position in range(len(names) - 1):
            if number in sections or cells[number][position] != cells[number - 1][position]:
                break
            cells[number][position] = ""
    return Table(
        caption, [column.heading for column in columns], cells, len(names), len(rows), " ".join(notes), sections
    )


def heading(fit: FitReport, name: str) -> str:
    return fit.words(f"fit.heading.{name}", level=fit.confidence)


def estimate_columns(fit: FitReport, percent: bool = False) -> list[Column]:
    return [
        Column(heading(fit, "estimate"), lambda row: numbers(fit, row, percent)["estimate"]),
        Column(heading(fit, "interval"), lambda row: limits(fit, row, percent)),
    ]


def limits(fit: FitReport, row: Any, percent: bool = False) -> str:
    return fit.words("common.range", **numbers(fit, row, percent)) if row.lower <= row.upper else MISSING


def contenders(fit: FitReport, schema: type[Schema]) -> pd.DataFrame:
    """A table's rows for the model of the finding and, without groups, for those that tie for first place."""
    models = fit.chosen if fit.settings.by else pd.concat([fit.chosen, fit.contending[fit.contending["delta"] < TIE]])
    return fit.of_models(models.drop_duplicates(["group", "model"]), fit.table(schema))
