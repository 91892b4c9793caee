"""What the pages of the teaching kinds share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from verosim.kinds.teaching.phrases import event_text
from verosim.site.page import MAX_TABLE_ROWS, Table
from verosim.study.base import Analysis
from verosim.study.choice import DataAnalysis
from verosim.tables.schema import Schema
from verosim.wording.report import Report
from verosim.wording.words import Words

# A finding quotes this many groups, priors or events at most. The tables have the rest.
MOST_QUOTED = 4

Cells = dict[str, Callable[[Any], str | float]]


def tabulate(
    report: Report[Analysis],
    caption: str,
    frame: pd.DataFrame,
    columns: Mapping[str, Callable[[Any], str | float]],
    labels: int = 1,
    note: str = "",
) -> Table:
    """Each column is a heading and what it shows of a row. A column for the group comes first, if there are groups."""
    by = report.settings.by if isinstance(report.settings, DataAnalysis) and "group" in frame else []
    if by:
        columns = {" / ".join(map(report.label, by)): lambda row: report.label(row["group"]), **columns}
    rows = [[cell(row) for cell in columns.values()] for row in frame[:MAX_TABLE_ROWS].to_dict("records")]
    return Table(caption, list(columns), rows, labels + bool(by), len(frame), note)


def in_group(report: Report[Analysis], group: str, sentence: str) -> str:
    return report.words("teaching.in_group", group=report.label(group), sentence=sentence) if group else sentence


def first_and_rest(report: Report[Analysis], frame: pd.DataFrame, say: Callable[[Any], str]) -> tuple[str, list[str]]:
    """A sentence about the first row, for the finding, and about the next few."""
    first, *rest = (in_group(report, row.get("group", ""), say(row)) for row in frame[:MOST_QUOTED].to_dict("records"))
    return first, rest + [report.words("teaching.more")] * (len(frame) > MOST_QUOTED)


def groups_not_drawn(report: Report[Analysis], complete: type[Schema], drawn: type[Schema]) -> list[str]:
    """A note, if the figures' table has fewer groups than the results' has."""
    total, shown = (report.table(each).group.nunique() for each in (complete, drawn))
    return [report.words("teaching.not_drawn", shown=shown, total=total)] * (shown < total)


def event_variables(words: Words, events: Sequence[str]) -> dict[str, str]:
    return {f"event.{number}": event_text(words, event) for number, event in enumerate(events, 1)}
