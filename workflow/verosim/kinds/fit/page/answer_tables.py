"""The tables of derived quantities, term tests, margins and pairs. All come from the model of the finding."""

from typing import Any

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import effects, values
from verosim.kinds.fit.page.phrases import capital
from verosim.kinds.fit.page.tabulation import Column, contenders, estimate_columns, heading, table
from verosim.kinds.fit.report import FitReport
from verosim.site.page import Table


def derived(fit: FitReport) -> Table | None:
    def name(row: Any) -> str:
        return f"{values.derived_name(fit, row.quantity)} {values.derived_cell(fit, row)}".rstrip()

    rows = contenders(fit, schema.Derived)
    return table(fit, "derived", rows, [Column(heading(fit, "quantity"), name)], estimate_columns(fit))


def terms(fit: FitReport) -> Table | None:
    words, rows = fit.words, fit.leading(schema.Terms)
    if rows.empty:
        return None

    def name(row: Any) -> str:
        term = " × ".join(map(fit.label, row.term.split(":")))
        return f"{fit.term(row.model, row.parameter, '')}: {term}" if rows["parameter"].nunique() > 1 else term

    symbols = dict.fromkeys("F" if each == "f" else "χ²" for each in rows["test"].unique())
    numbers = [
        Column(" / ".join(symbols), lambda row: words.fixed(row.statistic, 2)),
        Column(
            heading(fit, "df"),
            lambda row: f"{row.df}; {words.number(row.df_residual)}" if row.test == "f" else int(row.df),
        ),
        Column("p", lambda row: words.p_value(row.p_value)),
    ]
    notes = [words("fit.tables.terms_note"), *(words(f"fit.tables.test.{each}") for each in rows["test"].unique())]
    notes += [words("fit_clusters.wider.terms")] * bool(fit.chosen["intervals"].eq("clusters").any())
    return table(fit, "terms", rows, [Column(heading(fit, "term"), name)], numbers, notes)


def margins(fit: FitReport) -> Table | None:
    rows = fit.leading(schema.Margins)
    # With one covariate, they repeat the table of means.
    if all(len(fit.covariates_of(model)) == 1 for model in rows["model"].unique()):
        return None
    names = [
        Column(heading(fit, "factor"), lambda row: fit.label(row.factor)),
        Column(heading(fit, "level"), lambda row: fit.label(row.level)),
    ]
    return table(fit, "margins", rows, names, estimate_columns(fit, fit.is_proportion), _averaged_over(fit))


def pairs(fit: FitReport) -> Table | None:
    rows = fit.leading(schema.Pairs)
    if rows.empty:
        return None
    rows = rows[rows["measure"] == rows.groupby("model")["measure"].transform("max")].assign(subject="mean")
    # The subject's pairs must not be cut off by those of a factor with many levels.
    rows = rows.sort_values("factor", key=lambda names: names != fit.subject.name, kind="stable")

    def pair(row: Any) -> str:
        return fit.words("fit.contrast.pair", level=fit.label(row.level), against=fit.label(row.against))

    names = [
        Column(heading(fit, "factor"), lambda row: fit.label(row.factor)),
        Column(heading(fit, "comparison"), pair),
    ]
    estimate, interval = estimate_columns(fit)
    if rows["measure"].nunique() == 1:
        estimate = estimate._replace(heading=capital(effects.measure(fit, next(rows.itertuples()))))
    else:
        names.append(Column(heading(fit, "measure"), lambda row: effects.measure(fit, row)))
    p_value = Column(heading(fit, "adjusted"), lambda row: fit.words.p_value(row.p_adjusted))
    notes = [fit.words("fit.tables.pairs_note", level=fit.confidence), *_averaged_over(fit)]
    return table(fit, "pairs", rows, names, [estimate, interval, p_value], notes)


def _averaged_over(fit: FitReport) -> list[str]:
    return [fit.words("fit.tables.interacting")] if fit.leading(schema.Effects)["within"].any() else []
