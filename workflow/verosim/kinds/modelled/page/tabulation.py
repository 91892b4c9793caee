"""How any table of a model's page is laid out."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from verosim.answers.ranking import TIE
from verosim.kinds.modelled.phrases import capital, interval_name, limits, numbers
from verosim.kinds.modelled.report.models import AnyReport
from verosim.site.page import MAX_TABLE_ROWS, Table
from verosim.tables.records import records

MAX_GROUP_ROWS = 24
IN_SECTIONS = ("effects", "estimates", "other_estimates", "predictions", "derived", "results")


class Column(NamedTuple):
    heading: str
    cell: Callable[[Any], str | float]


def table(
    report: AnyReport,
    key: str,
    rows: pd.DataFrame,
    names: list[Column],
    values: Sequence[Column] = (),
    notes: Sequence[str] = (),
    by_model: bool = False,
) -> Table | None:
    """The group and, where there are several, the model come first. `key` holds the caption.

    A table that is `by_model` names even a lone model in a column.
    """
    if rows.empty:
        return None
    one_model = rows["model"].nunique() == 1 and not by_model
    # As headings, models' names leave a phone room for the numbers.
    in_sections = not (one_model or report.settings.by) and key in IN_SECTIONS
    if not (one_model or in_sections):
        names = [Column(heading(report, "model"), lambda row: report.model(row.model)), *names]
    if "prior" in rows and rows["prior"].nunique() > 1:
        names = [*names, Column(heading(report, "prior"), lambda row: report.label(row.prior))]
    if report.settings.by:
        names = [Column(report.labels(report.settings.by), lambda row: report.label(row.group)), *names]
    caption = report.words(
        key if "." in key else f"answer_tables.{key}",
        level=report.confidence,
        quantity=report.quantity(report.centre),
        mean=report.quantity(),
    )
    if one_model and len(report.families) > 1:
        caption += " " + report.words("answer_tables.of_model", model=report.model(rows["model"].iloc[0]))
    if "estimate" in rows and rows["estimate"].isna().any():
        notes = [*notes, report.words("answer_tables.inestimable")]
    columns = [*names, *values]
    shown = rows.head(MAX_GROUP_ROWS if len(report.groups) > MAX_GROUP_ROWS else MAX_TABLE_ROWS)
    cells = [[column.cell(row) for column in columns] for row in records(shown)]
    starts = (shown["model"] != shown["model"].shift()).to_numpy() & in_sections
    sections = {
        int(start): report.words("answer_tables.section", model=report.model(shown["model"].iloc[start]))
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


def heading(report: AnyReport, name: str) -> str:
    return report.words(f"answer_tables.heading.{name}", level=report.confidence)


def estimate_columns(report: AnyReport) -> list[Column]:
    """Of answers."""
    return [
        Column(heading(report, "estimate"), lambda row: numbers(report, row)["estimate"]),
        Column(capital(interval_name(report)), lambda row: limits(report, row)),
    ]


def contenders(report: AnyReport, topic: str) -> pd.DataFrame:
    """A topic's answers under the model of the finding and, without groups, under those that tie for first place."""
    ties = report.contending[(report.contending["delta"] < TIE) & (not report.settings.by)]
    return report.of_models(pd.concat([report.chosen, ties]).drop_duplicates(["group", "model"]), report.every(topic))
