"""The tables of a fit's page."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import effects
from verosim.kinds.fit.page.cautions import diagnosis
from verosim.kinds.fit.page.comparison import TIE
from verosim.kinds.fit.page.phrases import capital, criterion, numbers
from verosim.kinds.fit.report import FitReport
from verosim.kinds.teaching.phrases import event_text
from verosim.language.labels import label_of
from verosim.site.page import MAX_TABLE_ROWS, Piece, Table
from verosim.tables.schema import Schema
from verosim.wording.numbers import MISSING

MAX_GROUP_ROWS = 24
IN_SECTIONS = ("effects", "estimates", "other_estimates", "predictions")


class Column(NamedTuple):
    heading: str
    cell: Callable[[Any], str | float]


def pieces(fit: FitReport) -> dict[str, Piece]:
    makers = {
        "rates": _rates,
        "effects": _effects,
        "estimates": _estimates,
        "other-estimates": _other_estimates,
        "predictions": _predictions,
        "ranking": _ranking,
        "diagnoses": _diagnoses,
        "tests": _tests,
        "checks": _checks,
        "other-checks": _other_checks,
    }
    return {name: piece for name, make in makers.items() if (piece := make(fit))}


def _table(
    fit: FitReport,
    key: str,
    rows: pd.DataFrame,
    names: list[Column],
    values: Sequence[Column] = (),
    notes: Sequence[str] = (),
) -> Table | None:
    """The group and, where there are several, the model come first. `key` holds the caption."""
    if rows.empty:
        return None
    one_model = rows["model"].nunique() == 1 and key not in ("ranking", "tests", "diagnoses")
    # As headings, models' names leave a phone room for the numbers.
    in_sections = not (one_model or fit.settings.by) and key in IN_SECTIONS
    if not (one_model or in_sections):
        names = [Column(_heading(fit, "model"), lambda row: fit.model(row.model)), *names]
    if fit.settings.by:
        names = [Column(fit.labels(fit.settings.by), lambda row: fit.label(row.group)), *names]
    caption = fit.words(f"fit.tables.{key}", level=fit.confidence, quantity=fit.quantity(fit.centre))
    if one_model:
        caption += " " + fit.words("fit.tables.of_model", model=fit.model(rows["model"].iloc[0]))
    if key in ("rates", "effects") and (covered := rows["group"].nunique()) < len(fit.groups):
        notes = [fit.words("fit.tables.only_first", count=covered, total=len(fit.groups)), *notes]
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


def _heading(fit: FitReport, name: str) -> str:
    return fit.words(f"fit.heading.{name}", level=fit.confidence)


def _estimate_columns(fit: FitReport, percent: bool = False) -> list[Column]:
    return [
        Column(_heading(fit, "estimate"), lambda row: numbers(fit, row, percent)["estimate"]),
        Column(_heading(fit, "interval"), lambda row: _limits(fit, row, percent)),
    ]


def _limits(fit: FitReport, row: Any, percent: bool = False) -> str:
    return fit.words("common.range", **numbers(fit, row, percent)) if row.lower <= row.upper else MISSING


def _contenders(fit: FitReport, table: type[Schema]) -> pd.DataFrame:
    """A table's rows for the best model and those that tie with it; with groups, for each group's best."""
    models = fit.leaders if fit.settings.by else fit.usable[fit.usable["delta"] < TIE]
    return _in_order_of(models, fit.table(table))


def _in_order_of(models: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    return models[["group", "model"]].merge(rows)


def _rates(fit: FitReport) -> Table | None:
    rows, factors = fit.compared_means()
    names = [Column(fit.labels(factors), lambda row: fit.label(row.cell))] if factors else []
    if rows.empty or not (factors or fit.settings.by):
        return None
    held = any(fit.covariates_of(model, "number") for model in rows["model"].unique())
    notes = [fit.words("fit_figures.at_medians")] if held else []
    return _table(fit, "rates", rows, names, _estimate_columns(fit, fit.is_proportion), notes)


def _effects(fit: FitReport) -> Table | None:
    rows = _contenders(fit, schema.Effects).query("parameter != ''")
    if rows.empty:
        return None
    names, columns = (
        [Column(_heading(fit, "comparison"), lambda row: effects.contrast(fit, row))],
        _estimate_columns(fit),
    )
    measures = {effects.measure(fit, row) for row in rows.drop_duplicates(["model", "parameter"]).itertuples()}
    if len(measures) == 1:
        columns[0] = columns[0]._replace(heading=capital(measures.pop()))
    else:
        names.append(Column(_heading(fit, "measure"), lambda row: effects.measure(fit, row)))
    return _table(fit, "effects", rows, names, columns, [fit.words("fit.tables.no_effect")])


def _estimates(fit: FitReport) -> Table | None:
    return _coefficients(fit, "estimates", _contenders(fit, schema.Estimates))


def _other_estimates(fit: FitReport) -> Table | None:
    if fit.settings.by:
        return None
    return _coefficients(
        fit, "other_estimates", _in_order_of(fit.usable[fit.usable["delta"] >= TIE], fit.table(schema.Estimates))
    )


def _coefficients(fit: FitReport, key: str, rows: pd.DataFrame) -> Table | None:
    if rows.empty:
        return None
    values = [*_estimate_columns(fit), Column(_heading(fit, "se"), lambda row: fit.words.number(row.se, 2, pad=True))]
    if rows["boot_lower"].notna().any():
        values.append(
            Column(
                _heading(fit, "bootstrap"),
                lambda row: _limits(fit, row._replace(lower=row.boot_lower, upper=row.boot_upper)),
            )
        )
    linked = fit.rows(schema.Parameters, form="formula").merge(rows[["model", "parameter"]].drop_duplicates())
    notes = [
        fit.words(
            "fit.tables.link_scale", parameter=fit.parameter(row.parameter), link=fit.words(f"fit.link.{row.link}")
        )
        for row in linked[linked["link"] != "identity"].drop_duplicates(["parameter", "link"]).itertuples()
    ]
    names = [Column(_heading(fit, "coefficient"), lambda row: fit.term(row.model, row.parameter, row.term))]
    return _table(fit, key, rows, names, values, notes)


def _predictions(fit: FitReport) -> Table | None:
    rows = _contenders(fit, schema.Predictions)
    if rows.empty:
        return None
    settings = fit.settings
    spelled = [[_point_part(fit, name, value) for name, value in point.items()] for point in settings.predict or [{}]]
    keys = (
        ", ".join(f"{name} = {label_of(value)}" for name, value in each.items()) for each in settings.predict or [{}]
    )
    points = dict(zip(keys, spelled, strict=True))
    common = [part for part in spelled[0] if len(spelled) > 1 and all(part in others for others in spelled)]

    def point(row: Any) -> str:
        return "; ".join(part for part in points[row.point] if part not in common)

    def quantity(row: Any) -> str:
        if row.quantity == "mean":
            return fit.words("fit.predicted.mean")
        if row.quantity in fit.settings.events or not row.quantity.startswith("q"):
            return f"P({event_text(fit.words, row.quantity)})"
        return fit.words("fit.predicted.quantile", share=fit.words.percent(float(row.quantity[1:]), 6))

    names = [Column(_heading(fit, "at"), point)] if any(points.values()) else []
    names.append(Column(_heading(fit, "quantity"), quantity))
    notes = [fit.words("fit.tables.all_at", values="; ".join(common))] if common else []
    return _table(
        fit, "predictions", rows, names, _estimate_columns(fit), [*notes, fit.words("fit.tables.prediction_intervals")]
    )


def _point_part(fit: FitReport, name: str, value: str | float) -> str:
    column = {"trials": fit.settings.trials or fit.words("fit.trials"), "exposure": fit.settings.exposure}.get(name)
    is_level = fit.rows(schema.Covariates, name=name)["type"].eq("factor").any()
    shown = fit.label(label_of(value)) if is_level or isinstance(value, str) else fit.words.number(value, 12)
    return f"{fit.label(column or name)} = {shown}"


def _ranking(fit: FitReport) -> Table | None:
    words = fit.words
    order = {group: position for position, group in enumerate(fit.groups)}
    rows = fit.usable.assign(order=fit.usable["group"].map(order)).sort_values(["order", "measure", "rank"])
    names = " / ".join(sorted({criterion(row) for row in rows.drop_duplicates("criterion").itertuples()}))
    values = [
        Column(f"Δ{names}", lambda row: words.fixed(row.delta, 1)),
        Column(_heading(fit, "weight"), lambda row: words.fixed(row.weight, 2)),
        Column("k", lambda row: int(row.k)),
        Column(_heading(fit, "loglik"), lambda row: words.fixed(row.loglik, 2)),
    ]
    notes, labels = [words("fit.tables.ranking_note")], []
    if rows["measure"].nunique() > 1:
        notes.append(words("fit.tables.ranked_apart"))
        labels.append(Column(_heading(fit, "sort"), lambda row: words(f"fit.sort.{row.measure}")))
    return _table(fit, "ranking", rows, labels, values, notes)


def _diagnoses(fit: FitReport) -> Table | None:
    def explained(row: Any) -> str:
        return f"{fit.words(f'fit.status.{row.status}')} {diagnosis(fit, row)}"

    rows = fit.table(schema.Models).query("status != 'ok'")
    return _table(fit, "diagnoses", rows, [Column(_heading(fit, "why"), explained)])


def _tests(fit: FitReport) -> Table | None:
    words, rows = fit.words, fit.table(schema.Tests)
    values = [
        Column("χ²", lambda row: words.fixed(row.statistic, 2)),
        Column(_heading(fit, "df"), lambda row: int(row.df)),
        Column("p", lambda row: words.p_value(row.p_value) + (" †" if row.boundary else "")),
    ]
    notes = [words("fit.tables.tests_note"), *([words("fit.tables.boundary_test")] if rows["boundary"].any() else [])]
    if len(fit.rows(schema.Checks, check="dispersion", verdict="fail").merge(rows[["group", "model"]])):
        notes.append(words("fit.tables.overdispersed_test"))
    return _table(
        fit, "tests", rows, [Column(_heading(fit, "against"), lambda row: fit.model(row.against))], values, notes
    )


def _checks(fit: FitReport) -> Piece | None:
    words, rows = fit.words, fit.leading(schema.Checks)
    if rows.empty:
        return words("fit.tables.no_checks" if fit.settings.checks else "fit.tables.checks_off")
    if len(fit.groups) > 1:
        return _checks_across_groups(fit, rows)
    values = [
        Column(_heading(fit, "statistic"), lambda row: words.number(row.statistic, 3, pad=True)),
        Column("p", lambda row: words.p_value(row.p_value)),
        Column(_heading(fit, "adjusted"), lambda row: words.p_value(row.p_adjusted)),
    ]
    names = [
        Column(_heading(fit, "check"), lambda row: capital(fit.check(row.check))),
        Column(_heading(fit, "verdict"), lambda row: words(f"fit.verdict.{row.verdict}")),
    ]
    keys = ["ratios_key", "checks_key"] if rows["check"].isin(["dispersion", "zeros"]).any() else ["checks_key"]
    return _table(
        fit, "checks", rows, names, values, [*(words(f"fit.tables.{key}") for key in keys), _refits_note(fit, rows)]
    )


def _refits_note(fit: FitReport, checks: pd.DataFrame) -> str:
    refits = int(checks["refits"].fillna(0).max())
    return fit.words("fit.tables.check_refits", refits=refits) if refits else fit.words("fit.tables.check_no_refits")


def _checks_across_groups(fit: FitReport, checks: pd.DataFrame) -> Table:
    counts = pd.crosstab(checks["check"], checks["verdict"]).loc[checks["check"].unique()]
    verdicts = [each for each in ("pass", "minor", "fail", "untested") if each in counts]
    header = [_heading(fit, "check"), *(capital(fit.words(f"fit.verdict.{each}")) for each in verdicts)]
    rows = [[capital(fit.check(check)), *row] for check, row in counts[verdicts].iterrows()]
    return Table(fit.words("fit.tables.checks_in_groups"), header, rows, note=_refits_note(fit, checks))


def _other_checks(fit: FitReport) -> Table | None:
    checks = fit.table(schema.Checks)
    if fit.settings.by or checks.empty or len(fit.usable) == 1:
        return None

    def failed(row: Any) -> str:
        own = fit.rows(schema.Checks, model=row.model, verdict="fail")["check"]
        return ", ".join(fit.check(check) for check in own) or fit.words("fit.tables.none")

    dispersion = fit.rows(schema.Checks, check="dispersion").set_index("model")["statistic"]
    ratio = Column(
        capital(fit.words("fit.check.dispersion")),
        lambda row: fit.words.number(dispersion.get(row.model, float("nan")), 3, pad=True),
    )
    rows = fit.usable[fit.usable["model"].isin(checks["model"])]
    return _table(
        fit, "other_checks", rows, [Column(_heading(fit, "failed"), failed)], [ratio] if len(dispersion) else []
    )
