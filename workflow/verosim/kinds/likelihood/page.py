"""The page of `kind: likelihood`."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import pandas as pd

from verosim.kinds.likelihood import schema
from verosim.kinds.teaching.phrases import all_rows, parameter_columns, point_text
from verosim.kinds.teaching.pieces import Cells, first_and_rest, groups_not_drawn, in_group, tabulate
from verosim.site.page import Page, Piece, Table
from verosim.study.likelihood import LikelihoodSettings
from verosim.wording.report import Report

Likelihood = Report[LikelihoodSettings]
DIGITS = 7


def page(report: Likelihood) -> Page:
    words, best = report.words, all_rows(report.table(schema.Best))
    names, family = parameter_columns(best), report.family(report.settings.family)
    optima = best[(best.method == "mle") & (best.status != "failed")]

    def say(row: Any) -> str:
        point = point_text(report, {name: row[name] for name in names})
        return words("likelihood.finding", family=family, point=point, loglik=words.fixed(row["loglik"], 2))

    return Page(
        *first_and_rest(report, optima, say),
        notes=list(_notes(report, best)),
        methods=words("likelihood.methods", family=family, level=report.confidence),
        pieces=_pieces(report, names),
        variables=_variables(report, best[best.group == optima.group.iloc[0]], names),
        figure="likelihood" if len(parameter_columns(report.table(schema.Curves))) == 1 else "surface",
    )


def _notes(report: Likelihood, best: pd.DataFrame) -> Iterator[str]:
    for row in best[best.status != "ok"].drop_duplicates("status").to_dict("records"):
        yield in_group(report, row["group"], report.words(f"likelihood.status.{row['status']}"))
    yield from groups_not_drawn(report, schema.Best, schema.Curves)
    drawn = parameter_columns(report.table(schema.Curves))
    if held := [name for name in parameter_columns(best) if name not in drawn]:
        yield report.words("likelihood.held", parameters=report.words.listed(map(report.parameter, held)))
    if report.settings.data:
        yield report.words("likelihood.unchecked")


def _values(report: Likelihood) -> list[str]:
    """The first rows, as recorded. They reach the site only where a written page cites them."""
    words, values = report.words, []
    for lower, upper, trials in report.table(schema.FirstRows).itertuples(index=False):
        value = words.number(lower, 12) if lower == upper else words("common.range", lower=lower, upper=upper)
        values.append(
            report.label(value) if pd.isna(trials) else words("likelihood.out_of", value=value, trials=trials)
        )
    return values


def _variables(report: Likelihood, best: pd.DataFrame, names: list[str]) -> dict[str, str | float]:
    values, totals = _values(report), report.table(schema.Totals).iloc[0]
    variables: dict[str, str | float] = {"values": " ".join(values), "first": values[0], "rows": best.rows.iloc[0]}
    variables |= totals.to_dict() | {"rest": totals["size"] - totals["sum"]}
    for row in best.drop_duplicates("method").to_dict("records"):
        columns = [*names, "loglik", "likelihood", "error", "points"]
        variables |= {f"{row['method']}.{name}": row[name] for name in columns if pd.notna(row[name])}
    for name, axis in report.settings.grid.items():
        variables |= {
            f"axis.{name}.from": axis.start,
            f"axis.{name}.to": axis.to,
            f"axis.{name}.points": axis.resolutions[0],
        }
    if len(path := report.table(schema.Ascent)):
        variables["steps"] = path.step[path.group == path.group.iloc[0]].max()
    return variables


def _pieces(report: Likelihood, names: list[str]) -> dict[str, Piece]:
    words = report.words

    def precisely(column: str) -> Callable[[Any], str]:
        return lambda row: words.number(row[column], DIGITS)

    rows: Cells = {words("likelihood.rows_used"): itemgetter("rows")} if report.settings.first else {}
    point: Cells = {report.parameter(name): precisely(name) for name in names}
    loglik: Cells = {words("likelihood.loglik"): precisely("loglik")}
    named = dict(rows)
    if len(names) > 1:
        named[words("teaching.parameter")] = lambda row: report.parameter(row["parameter"])
    limits: Cells = {words(f"teaching.{name}"): itemgetter(name) for name in ("estimate", "lower", "upper")}

    def method(row: Any) -> str:
        if row["method"] == "grid":
            return words("likelihood.grid_of", points=row["points"])
        return words(f"likelihood.method.{row['method']}")

    best = all_rows(report.table(schema.Best))
    best = best.assign(order=pd.factorize(best.group)[0]).sort_values(["order", "points"], kind="stable")
    caption = words("likelihood.intervals", level=report.confidence)
    pieces: dict[str, Piece] = {
        "best": tabulate(report, words("likelihood.best"), best, {words("teaching.method"): method} | point | loglik),
        "intervals": tabulate(report, caption, report.table(schema.Intervals), named | limits, len(named)),
    }
    if report.settings.at:
        plain: Cells = {words("teaching.likelihood"): lambda row: words.number(row["likelihood"] or float("nan"), 4)}
        columns = rows | point | plain | loglik
        pieces["points"] = tabulate(report, words("likelihood.at"), report.table(schema.Points), columns, labels=0)
        pieces["contributions"] = _contributions(report, names)
    return pieces


def _contributions(report: Likelihood, names: list[str]) -> Table:
    """It holds rows of the data, so the generated page leaves it to written pages."""
    words, shares = report.words, report.table(schema.Contributions)
    shares = shares[shares.group == shares.group.iloc[0]]
    values = _values(report)
    by_row = [(row, each.likelihood.tolist()) for row, each in shares[shares.row <= len(values)].groupby("row")]
    rows = [[row, values[row - 1], *chances] for row, chances in by_row]
    points = [point_text(report, {name: at[name] for name in names}) for at in report.settings.at]
    return Table(
        words("likelihood.contributions"),
        [words("likelihood.row"), words("teaching.value"), *points],
        rows,
        2,
        shares.rows.iloc[0],
    )
