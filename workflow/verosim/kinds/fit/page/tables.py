"""The tables of a fit's page."""

from typing import Any

import pandas as pd

from verosim.inference.explained import MEASURES
from verosim.kinds.fit import schema
from verosim.kinds.fit.page import explained, smooths
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page import tables
from verosim.kinds.modelled.page.cautions import explained as reason
from verosim.kinds.modelled.page.tabulation import Column, contenders, heading, table
from verosim.kinds.modelled.phrases import capital
from verosim.site.page import Piece, Table
from verosim.tables.records import records


def pieces(fit: FitReport) -> dict[str, Piece]:
    makers = {
        "terms": _terms,
        "smooths": smooths.smooth_table,
        "estimates": _estimates,
        "other-estimates": _other_estimates,
        "ranking": _ranking,
        "diagnoses": _diagnoses,
        "tests": _tests,
        "checks": _checks,
        "other-checks": _other_checks,
    }
    return tables.pieces(fit, explained.note(fit)) | {
        name: piece for name, make in makers.items() if (piece := make(fit))
    }


def _terms(fit: FitReport) -> Table | None:
    words, rows = fit.words, fit.leading(schema.Terms)

    def name(row: Any) -> str:
        term = " × ".join(map(fit.variable, row.term.split(":")))
        if not row.parameter:
            return words(f"fit.tables.row.{row.test}", term=term)
        return f"{fit.parameter_of(row.model, row.parameter)}: {term}" if len({*rows["parameter"]} - {""}) > 1 else term

    def degrees(row: Any) -> str | int:
        return f"{row.df}; {words.number(row.df_residual)}" if row.test == "f" else int(row.df)

    symbols = dict.fromkeys("F" if each == "f" else "χ²" for each in rows["test"].unique())
    numbers = [
        Column(" / ".join(symbols), lambda row: words.fixed(row.statistic, 2)),
        Column(heading(fit, "df"), degrees),
        Column("p", lambda row: words.p_value(row.p_value)),
    ]
    sorts = dict.fromkeys([*rows["test"], *rows["method"]])
    notes = [words("fit.tables.terms_note"), *(words(f"fit.tables.test.{each}") for each in sorts)]
    if rows["method"].eq("robust").any():
        numbers.insert(-1, Column(heading(fit, "model_p"), lambda row: words.p_value(row.model_p_value)))
    if rows["test"].ne("f").any():
        notes.append(words(f"fit.tables.small_sample{'_clusters' if len(fit.leading(shared.Clusters)) else ''}"))
    if rows["vif"].round(1).gt(1).any():
        numbers.append(Column(words("explained.vif"), lambda row: words.number(row.vif, 3, pad=True)))
        notes.append(words("explained.key.vif"))
    return table(fit, "fit.tables.terms", rows, [Column(heading(fit, "term"), name)], numbers, notes)


def joint_test(fit: FitReport) -> list[str]:
    """Where a term's test finds what no single comparison of it makes clear, both are said."""
    words, findings = fit.words, fit.table(shared.Headlines)
    unclear = {
        frozenset(row.name.split(":")) for row in records(findings) if row.topic == "claim" and not row.excludes_null
    }
    terms = {(each.parameter, each.name): each.covariates for each in fit.descriptions[fit.speaker].terms}
    said = []
    for row in records(fit.leading(schema.Terms, group="")):
        if row.df > 1 and row.p_value < 1 - fit.level and terms.get((row.parameter, row.term)) in unclear:
            fields = {"statistic": words.fixed(row.statistic, 1), "df": int(row.df), "p": words.p_equals(row.p_value)}
            test = words("fit.test.f" if row.test == "f" else "fit.test.chi_square", residual=row.df_residual, **fields)
            said.append(words("fit.comparison.together", term=fit.factor(row.term), test=test))
    return said


def _estimates(fit: FitReport) -> Table | None:
    return _coefficients(fit, "estimates", contenders(fit, "coefficient"))


def _other_estimates(fit: FitReport) -> Table | None:
    if fit.settings.by:
        return None
    rest = fit.usable[~fit.usable["model"].isin(contenders(fit, "coefficient")["model"])]
    return _coefficients(fit, "other_estimates", fit.of_models(rest, fit.every("coefficient")))


def _coefficients(fit: FitReport, key: str, rows: pd.DataFrame) -> Table | None:
    rows = rows.merge(
        fit.table(schema.Estimates)[["group", "model", "parameter", "term", "boot_lower", "boot_upper", "reml"]]
    )
    is_reml = rows["reml"].notna().groupby(rows["model"]).any()
    key = "fit.tables.reml" if key == "estimates" and is_reml.all() else key
    notes = [fit.words("fit_clusters.reml.some")] if is_reml.any() and key != "fit.tables.reml" else []
    return tables.coefficients(fit, key, rows, notes)


def _ranking(fit: FitReport) -> Table | None:
    words = fit.words
    order = {group: position for position, group in enumerate(fit.groups)}
    rows = fit.usable.merge(fit.table(schema.Models)[["group", "model", "k", "loglik", *MEASURES]])
    rows = rows.assign(order=rows["group"].map(order)).sort_values(["order", "measure", "rank"])
    numbers = [
        Column("k", lambda row: int(row.k)),
        Column(heading(fit, "loglik"), lambda row: words.fixed(row.loglik, 2)),
        *explained.columns(fit, rows),
    ]
    notes, labels = [words("fit.tables.size_note"), *explained.key(fit, rows)], []
    if len(fit.families) == 1:
        return table(fit, "fit.tables.lone_model", rows, [], numbers, notes, by_model=True)
    numbers[:0] = [
        Column(f"Δ{fit.criterion}", lambda row: words.fixed(row.delta, 1)),
        Column(heading(fit, "weight"), lambda row: words.fixed(row.weight, 2)),
    ]
    notes.insert(0, words("fit.tables.ranking_note"))
    if rows["measure"].nunique() > 1:
        notes.append(words("fit.tables.ranked_apart"))
        labels.append(Column(heading(fit, "sort"), lambda row: _sort(fit, row.measure)))
    return table(fit, "fit.tables.ranking", rows, labels, numbers, notes, by_model=True)


def _diagnoses(fit: FitReport) -> Table | None:
    def why(row: Any) -> str:
        return f"{fit.words(f'fit.status.{row.diagnosis.status}')} {reason(fit, row.model, row.diagnosis)}"

    rows = fit.rows(shared.Diagnoses, is_note=False)
    return table(fit, "fit.tables.diagnoses", rows, [Column(heading(fit, "why"), why)], by_model=True)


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
    against = Column(heading(fit, "against"), lambda row: fit.model(row.against))
    return table(fit, "fit.tables.tests", rows, [against], numbers, notes, by_model=True)


def _checks(fit: FitReport) -> Piece | None:
    words, rows = fit.words, fit.leading(schema.Checks)
    if rows.empty:
        return words("fit.tables.no_checks" if fit.settings.checks else "fit.tables.checks_off")
    if len(fit.groups) > 1:
        return _checks_across_groups(fit, rows)

    numbers = [
        Column(heading(fit, "statistic"), lambda row: words.number(row.statistic, 3, pad=True)),
        Column("p", lambda row: words.p_value(row.p_value)),
        Column(heading(fit, "adjusted"), lambda row: words.p_value(row.p_adjusted)),
    ]
    names = [
        Column(heading(fit, "check"), lambda row: capital(fit.check(row.check, row.column))),
        Column(heading(fit, "verdict"), lambda row: words(f"cautions.verdict.{row.verdict}")),
    ]
    keys = ["ratios_key", "checks_key"] if rows["check"].isin(["dispersion", "zeros"]).any() else ["checks_key"]
    notes = [words(f"fit.tables.{key}") for key in keys]
    notes += [words(key) for check in rows["check"] if words.has(key := f"fit_clusters.check.{check}")]
    return table(fit, "fit.tables.checks", rows, names, numbers, [*notes, _refits_note(fit, rows)])


def _refits_note(fit: FitReport, checks: pd.DataFrame) -> str:
    refits = int(checks["refits"].fillna(0).max())
    return fit.words("fit.tables.check_refits", refits=refits) if refits else fit.words("fit.tables.check_no_refits")


def _checks_across_groups(fit: FitReport, checks: pd.DataFrame) -> Table:
    counts = pd.crosstab(checks["check"], checks["verdict"]).loc[checks["check"].unique()]
    verdicts = [each for each in ("pass", "minor", "fail", "untested") if each in counts]
    header = [heading(fit, "check"), *(capital(fit.words(f"cautions.verdict.{each}")) for each in verdicts)]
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
        capital(fit.words("cautions.check.dispersion")),
        lambda row: fit.words.number(dispersion.get(row.model, float("nan")), 3, pad=True),
    )
    rows = fit.usable[fit.usable["model"].isin(checks["model"])]
    names = [Column(heading(fit, "failed"), failed)]
    return table(fit, "fit.tables.other_checks", rows, names, [ratio] if len(dispersion) else [])


def _sort(fit: FitReport, measure: str) -> str:
    name, _, strata = measure.partition(" within ")
    return fit.words(f"fit.sort.{name}{'_within' * bool(strata)}", strata=strata)
