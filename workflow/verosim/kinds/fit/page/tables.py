"""The tables of a fit's page."""

from typing import Any

import pandas as pd

from verosim.inference.independence import CLUSTERS, SERIAL
from verosim.kinds.fit import schema
from verosim.kinds.fit.page import answer_tables, clusters, effects, values
from verosim.kinds.fit.page.cautions import diagnosis
from verosim.kinds.fit.page.phrases import capital, criterion
from verosim.kinds.fit.page.tabulation import Column, contenders, estimate_columns, heading, limits, table
from verosim.kinds.fit.report import FitReport
from verosim.site.page import Piece, Table
from verosim.study.fit import AVERAGED


def pieces(fit: FitReport) -> dict[str, Piece]:
    makers = {
        "rates": _rates,
        "effects": _effects,
        "derived": answer_tables.derived,
        "terms": answer_tables.terms,
        "margins": answer_tables.margins,
        "pairs": answer_tables.pairs,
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


def _rates(fit: FitReport) -> Table | None:
    rows, factors = fit.means_under(fit.mean_models)
    names = [Column(fit.labels(factors), lambda row: fit.label(row.cell))] if factors else []
    if rows.empty or not (factors or fit.settings.by):
        return None
    held = any(fit.covariates_of(model, "number") for model in rows["model"].unique())
    notes = fit.if_rejected(fit.mean_models) + [fit.words("fit_figures.at_medians")] * held
    columns = estimate_columns(fit, fit.is_proportion)
    if (both := clusters.typical_means(fit, rows)) is not None:
        typical = Column(
            fit.words("fit_clusters.typical.heading"), lambda row: columns[0].cell(row._replace(estimate=row.typical))
        )
        rows, columns, notes = both, [*columns, typical], [*notes, fit.words("fit_clusters.typical.note")]
    return table(fit, "rates", rows, names, columns, notes)


def _effects(fit: FitReport) -> Table | None:
    rows = contenders(fit, schema.Effects)
    if rows.empty:
        return None
    names, columns = (
        [Column(heading(fit, "comparison"), lambda row: effects.contrast(fit, row))],
        estimate_columns(fit),
    )
    measures = {
        effects.measure(fit, row)
        for row in rows.drop_duplicates(["model", "parameter", "measure", "subject"]).itertuples()
    }
    if len(measures) == 1:
        columns[0] = columns[0]._replace(heading=capital(measures.pop()))
    else:
        names.append(Column(heading(fit, "measure"), lambda row: effects.measure(fit, row)))
    notes = [fit.words("fit.tables.no_effect")]
    if len(fit.of_models(rows[rows["measure"] == "odds_ratio"].drop_duplicates("model"), fit.table(schema.Clusters))):
        notes.append(fit.words("fit_clusters.typical.odds"))
    return table(fit, "effects", rows, names, columns, notes)


def _estimates(fit: FitReport) -> Table | None:
    return _coefficients(fit, "estimates", contenders(fit, schema.Estimates))


def _other_estimates(fit: FitReport) -> Table | None:
    if fit.settings.by:
        return None
    rest = fit.usable[~fit.usable["model"].isin(contenders(fit, schema.Models)["model"])]
    return _coefficients(fit, "other_estimates", fit.of_models(rest, fit.table(schema.Estimates)))


def _coefficients(fit: FitReport, key: str, rows: pd.DataFrame) -> Table | None:
    if rows.empty:
        return None
    numbers, is_reml = estimate_columns(fit), rows.groupby("model")["reml"].count() > 0
    if rows["se"].count():
        numbers.append(Column(heading(fit, "se"), lambda row: fit.words.number(row.se, 2, pad=True)))
    if rows["boot_lower"].notna().any():
        numbers.append(
            Column(
                heading(fit, "bootstrap"),
                lambda row: limits(fit, row._replace(lower=row.boot_lower, upper=row.boot_upper)),
            )
        )
    linked = fit.rows(schema.Parameters, form="formula").merge(rows[["model", "parameter"]].drop_duplicates())
    notes = [
        fit.words(
            "fit.tables.link_scale",
            parameter=fit.term(row.model, row.parameter, ""),
            link=fit.words(f"fit.link.{row.link}"),
        )
        for row in linked[linked["link"] != "identity"].drop_duplicates(["parameter", "link"]).itertuples()
    ]
    names = [Column(heading(fit, "coefficient"), lambda row: fit.term(row.model, row.parameter, row.term))]
    caption = fit.words("fit_clusters.reml.caption") * bool(is_reml.all() and key == "estimates")
    notes += [fit.words("fit_clusters.reml.some")] * bool(is_reml.any() and not caption)
    return table(fit, key, rows, names, numbers, notes, caption)


def _predictions(fit: FitReport) -> Table | None:
    rows = contenders(fit, schema.Predictions)
    if rows.empty:
        return None
    if fit.settings.average:
        mixed = fit.rows(schema.Predictions, model=AVERAGED)
        rows = mixed if fit.settings.by else pd.concat([mixed, rows])
    points = values.points_in_words(fit)
    spelled = list(points.values())
    common = [part for part in spelled[0] if len(spelled) > 1 and all(part in others for others in spelled)]

    def point(row: Any) -> str:
        return "; ".join(part for part in points[row.point] if part not in common)

    names = [Column(heading(fit, "at"), point)] if any(points.values()) else []
    names.append(Column(heading(fit, "quantity"), lambda row: values.predicted_name(fit, row.quantity, long=False)))
    notes = [fit.words("fit.tables.all_at", values="; ".join(common))] if common else []
    notes += [fit.words("fit_clusters.typical.note")] * bool(rows["quantity"].eq("typical").any())
    return table(
        fit, "predictions", rows, names, estimate_columns(fit), [*notes, fit.words("fit.tables.prediction_intervals")]
    )


def _ranking(fit: FitReport) -> Table | None:
    words = fit.words
    order = {group: position for position, group in enumerate(fit.groups)}
    rows = fit.usable.assign(order=fit.usable["group"].map(order)).sort_values(["order", "measure", "rank"])
    names = " / ".join(sorted({criterion(row) for row in rows.drop_duplicates("criterion").itertuples()}))
    numbers = [
        Column(f"Δ{names}", lambda row: words.fixed(row.delta, 1)),
        Column(heading(fit, "weight"), lambda row: words.fixed(row.weight, 2)),
        Column("k", lambda row: int(row.k)),
        Column(heading(fit, "loglik"), lambda row: words.fixed(row.loglik, 2)),
    ]
    notes, labels = [words("fit.tables.ranking_note")], []
    if rows["measure"].nunique() > 1:
        notes.append(words("fit.tables.ranked_apart"))
        labels.append(Column(heading(fit, "sort"), lambda row: words(f"fit.sort.{row.measure}")))
    return table(fit, "ranking", rows, labels, numbers, notes)


def _diagnoses(fit: FitReport) -> Table | None:
    def explained(row: Any) -> str:
        return f"{fit.words(f'fit.status.{row.status}')} {diagnosis(fit, row)}"

    rows = fit.table(schema.Models).query("status != 'ok'")
    return table(fit, "diagnoses", rows, [Column(heading(fit, "why"), explained)])


def _tests(fit: FitReport) -> Table | None:
    words, rows = fit.words, fit.table(schema.Tests)
    numbers = [
        Column("χ²", lambda row: words.fixed(row.statistic, 2)),
        Column(heading(fit, "df"), lambda row: int(row.df)),
        Column("p", lambda row: words.p_value(row.p_value) + (" †" if row.boundary else "")),
    ]
    notes = [words("fit.tables.tests_note"), *([words("fit.tables.boundary_test")] if rows["boundary"].any() else [])]
    if len(fit.rows(schema.Checks, check="dispersion", verdict="fail").merge(rows[["group", "model"]])):
        notes.append(words("fit.tables.overdispersed_test"))
    return table(
        fit, "tests", rows, [Column(heading(fit, "against"), lambda row: fit.model(row.against))], numbers, notes
    )


def _checks(fit: FitReport) -> Piece | None:
    words, rows = fit.words, fit.leading(schema.Checks)
    if rows.empty:
        return words("fit.tables.no_checks" if fit.settings.checks else "fit.tables.checks_off")
    if len(fit.groups) > 1:
        return _checks_across_groups(fit, rows)

    def verdict(row: Any) -> str:
        is_allowed = (
            row.check == SERIAL and fit.chosen.loc[fit.chosen["model"] == row.model, "intervals"].eq(SERIAL).any()
        )
        return words("fit_clusters.check.allowed" if is_allowed else f"fit.verdict.{row.verdict}")

    numbers = [
        Column(heading(fit, "statistic"), lambda row: words.number(row.statistic, 3, pad=True)),
        Column("p", lambda row: words.p_value(row.p_value)),
        Column(heading(fit, "adjusted"), lambda row: words.p_value(row.p_adjusted)),
    ]
    names = [
        Column(heading(fit, "check"), lambda row: capital(fit.check(row.check, row.column))),
        Column(heading(fit, "verdict"), verdict),
    ]
    keys = ["ratios_key", "checks_key"] if rows["check"].isin(["dispersion", "zeros"]).any() else ["checks_key"]
    notes = [words(f"fit.tables.{key}") for key in keys]
    notes += [words("fit_clusters.check.key")] * bool(rows["check"].eq(CLUSTERS).any())
    return table(fit, "checks", rows, names, numbers, [*notes, _refits_note(fit, rows)])


def _refits_note(fit: FitReport, checks: pd.DataFrame) -> str:
    refits = int(checks["refits"].fillna(0).max())
    return fit.words("fit.tables.check_refits", refits=refits) if refits else fit.words("fit.tables.check_no_refits")


def _checks_across_groups(fit: FitReport, checks: pd.DataFrame) -> Table:
    counts = pd.crosstab(checks["check"], checks["verdict"]).loc[checks["check"].unique()]
    verdicts = [each for each in ("pass", "minor", "fail", "untested") if each in counts]
    header = [heading(fit, "check"), *(capital(fit.words(f"fit.verdict.{each}")) for each in verdicts)]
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
    return table(
        fit, "other_checks", rows, [Column(heading(fit, "failed"), failed)], [ratio] if len(dispersion) else []
    )
