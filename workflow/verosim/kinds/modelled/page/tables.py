"""The tables of answers. The first is the one to cite."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from verosim.answers.estimands import Setting
from verosim.answers.letters import letters
from verosim.kinds.modelled import phrases, schema
from verosim.kinds.modelled.page.tabulation import Column, contenders, estimate_columns, heading, table
from verosim.kinds.modelled.phrases import capital, clauses, limits
from verosim.kinds.modelled.report.models import AnyReport
from verosim.site.page import Piece, Table
from verosim.study.fit import AVERAGED
from verosim.tables.records import records
from verosim.wording.numbers import MISSING

_MOST_CITED_LEVELS = 12
_ALIKE = 0.02
"""Two means that differ by less than this share of their interval are not worth telling apart."""


def pieces(report: AnyReport, notes: Sequence[str] = ()) -> dict[str, Piece]:
    """`notes` go under the results."""
    makers: dict[str, Callable[[AnyReport], Table | None]] = {
        "results": partial(results, notes=notes),
        "rates": _means,
        "effects": effects,
        "derived": _derived,
        "margins": _margins,
        "pairs": _pairs,
        "predictions": _predictions,
    }
    return {name: piece for name, make in makers.items() if (piece := make(report))}


def p_cell(report: AnyReport, p_value: float) -> str:
    return MISSING if pd.isna(p_value) else report.words.p_value(p_value)


def _evidence(report: AnyReport, rows: pd.DataFrame) -> list[Column]:
    """A fit's p-value, or a posterior's probability."""
    if rows["p_value"].notna().any():
        return [Column("p", lambda row: p_cell(report, row.p_value if pd.isna(row.p_value) else row.p_adjusted))]
    greater = Column(
        heading(report, "greater"),
        lambda row: MISSING if pd.isna(row.probability) else phrases.chance(report, row.probability),
    )
    return [greater] if rows["probability"].notna().any() else []


def notes_on(report: AnyReport, rows: pd.DataFrame) -> list[str]:
    applies = {
        "no_effect": rows["measure"].str.endswith("ratio").any(),
        "points": any(
            phrases.is_in_points(report, row) for row in records(rows.drop_duplicates(["measure", "subject"]))
        ),
        "simultaneous": rows["is_simultaneous"].any(),
        "greater": rows["probability"].notna().any(),
        "odds": (rows["measure"] == "odds_ratio").any()
        and len(report.of_models(rows.drop_duplicates("model"), report.table(schema.Clusters))),
    }
    return report.those("answer_tables.note", applies)


def results(report: AnyReport, notes: Sequence[str] = ()) -> Table | None:
    """The values that the headline compares, each finding, and what else was asked for."""
    parts = [_compared(report), report.table(schema.Headlines), *_asked(report)]
    rows = report.headline if report.settings.by else pd.concat(filter(len, parts) if any(map(len, parts)) else parts)
    if rows.empty:
        return None
    rows = rows.reset_index(drop=True)
    numbers = [*estimate_columns(report), *_evidence(report, rows)]
    said = notes_on(report, rows)
    if rows["p_value"].notna().any() and rows["picked_from"].gt(1).any():
        numbers.append(Column(heading(report, "holm"), lambda row: p_cell(report, row.p_picked)))
        said.append(report.words("answer_tables.note.holm"))
    lettered, key = _letters(report, rows)
    name = Column(heading(report, "result"), lambda row: result_name(report, row))
    return table(report, "results", rows, [name], numbers + lettered, [*said, *key, *notes])


def _asked(report: AnyReport) -> Iterator[pd.DataFrame]:
    """The effects at the values of `effects_at`, and a meta-analysis's prediction interval."""
    effects, chosen = report.leading(schema.Answers, topic="effect"), getattr(report.settings, "effects_at", {})
    effects = effects.loc[[any(each.name in chosen for each in at) for at in effects["at"]]]
    yield effects.drop_duplicates(["covariate", "level", "baseline", "at"])
    yield report.leading(schema.Answers, topic="mean", quantity="new_study").drop_duplicates("at")


def _lettered(report: AnyReport, margins: pd.DataFrame) -> pd.DataFrame:
    """With the column `letters`, which two levels have no need of."""
    keys, answers = ["group", "model", "prior", "covariate", "parameter", "level"], report.table(schema.Answers)
    answers = report.of_models(margins.drop_duplicates(["group", "model"]), answers)
    found = answers[keys].join(letters(answers).rename("letters"), how="inner")
    found = found[found.groupby(keys[:-1])["level"].transform("size") > 2]
    return margins.merge(found, "left")


def _letters(report: AnyReport, rows: pd.DataFrame) -> tuple[list[Column], list[str]]:
    """Their column and its note, if any of the rows has some."""
    if "letters" not in rows or not rows["letters"].fillna("").any():
        return [], []
    column = Column(heading(report, "letters"), lambda row: row.letters if isinstance(row.letters, str) else "")
    return [column], [report.words("answer_tables.note.letters")]


def result_name(report: AnyReport, row: Any) -> str:
    if row.topic == "margin":
        return f"{capital(report.quantity_of(row))}, {report.where([Setting(row.covariate, row.level)])}"
    if not row.measure:
        is_new = row.quantity == "new_study"
        name = heading(report, "new_study") if is_new else phrases.value_name(report, row, long=False)
        return clauses(capital(name), report.where(row.at))
    contrast = f"findings.contrast.{'ratio' if phrases.no_effect(row) else 'difference'}"
    measure = report.words(contrast) if row.across else phrases.measure(report, row)
    if phrases.is_in_points(report, row):
        measure = report.words("answer_tables.in_points", measure=measure)
    return f"{capital(measure)}: {phrases.comparison(report, row)}"


def _compared(report: AnyReport) -> pd.DataFrame:
    """The centre at each level of the headline's factor, or in each cell of its factors if the model has no more."""
    rows = _lettered(report, report.leading(schema.Answers, topic="margin", covariate=" / ".join(report.subject)))
    if not (report.centre == "mean" or report.has_baseline) or rows.empty:
        is_whole = report.subject and set(report.subject) == set(report.covariates_of(report.speaker))
        rows = (
            report.means_under(report.chosen)[0]
            if is_whole and all(map(report.is_factor, report.subject))
            else rows[:0]
        )
    is_told = len(report.headline) and report.headline["quantity"].iloc[0] in ("mean", "median")
    return rows if is_told and len(rows) <= _MOST_CITED_LEVELS else rows[:0]


def _means(report: AnyReport) -> Table | None:
    rows, factors = report.means_under(report.mean_models)
    if rows.empty or not (factors or report.settings.by):
        return None
    names = [Column(report.labels(factors), lambda row: report.label(row.cell))] if factors else []
    notes, columns = report.if_rejected(report.mean_models), estimate_columns(report)
    if any(report.numbers_of(model) for model in rows["model"].unique()):
        notes.append(report.words("charts.at_medians"))
    if (both := typical_means(report, rows)) is not None:
        typical = Column(heading(report, "typical"), lambda row: columns[0].cell(row._replace(estimate=row.typical)))
        rows, columns, notes = both, [*columns, typical], [*notes, report.words("answer_tables.note.typical")]
    return table(report, "rates", rows, names, columns, notes)


def differ(one: float, other: float, width: float) -> bool:
    """Beside the width of an interval, as random effects with an sd of 0 still move a mean in its last digits."""
    return bool(
        abs(one - other) > _ALIKE * (width if width < float("inf") else abs(one)) and abs(one - other) < float("inf")
    )


def typical_means(report: AnyReport, means: pd.DataFrame) -> pd.DataFrame | None:
    """These means with the column `typical`, if some cell's differs from its mean."""
    if means.empty or (means["quantity"] != "mean").any():
        return None
    typical = report.means_under(means.drop_duplicates(["group", "model"]), "typical")[0]
    rows = means.merge(typical[["group", "model", "cell", "estimate"]].rename(columns={"estimate": "typical"}), "left")
    return rows if any(differ(row.estimate, row.typical, row.upper - row.lower) for row in records(rows)) else None


def _comparisons(report: AnyReport, key: str, rows: pd.DataFrame, notes: list[str]) -> Table | None:
    if rows.empty:
        return None
    names = [Column(heading(report, "comparison"), lambda row: phrases.comparison(report, row))]
    estimate, interval = estimate_columns(report)
    sorts = rows.drop_duplicates(["model", "parameter", "measure", "subject"])
    if len(measures := {phrases.measure(report, row) for row in records(sorts)}) == 1:
        estimate = estimate._replace(heading=capital(measures.pop()))
    else:
        names.append(Column(heading(report, "measure"), lambda row: phrases.measure(report, row)))
    return table(
        report, key, rows, names, [estimate, interval, *_evidence(report, rows)], notes_on(report, rows) + notes
    )


def effects(report: AnyReport) -> Table | None:
    rows = contenders(report, "effect")
    # Each comparison's measures together.
    order = rows.groupby(["group", "model", "prior", "covariate", "level", "cell"], sort=False, dropna=False).ngroup()
    return _comparisons(report, "effects", rows.iloc[order.argsort(kind="stable")], [])


def _pairs(report: AnyReport) -> Table | None:
    rows = report.of_models(report.chosen, report.every("pair"))
    is_preferred = rows["measure"] == (
        "difference" if report.is_proportion else rows.groupby("model")["measure"].transform("max")
    )
    # The subject's pairs must not be cut off by those of a factor with many levels.
    rows = rows[is_preferred].sort_values("covariate", key=lambda names: ~names.isin(report.subject), kind="stable")
    return _comparisons(report, "pairs", rows, _averaged_over(report))


def _margins(report: AnyReport) -> Table | None:
    rows = report.of_models(report.chosen, report.every("margin"))
    # With one covariate, they repeat the table of means.
    is_repeated = rows["prior"].nunique() == 1 and len(report.leading(schema.Answers, topic="mean", quantity="mean"))
    if is_repeated and all(len(report.covariates_of(model)) == 1 for model in rows["model"].unique()):
        return None
    names = [
        Column(heading(report, "factor"), lambda row: report.label(row.covariate)),
        Column(heading(report, "level"), lambda row: report.label(row.level)),
    ]
    if rows["parameter"].any():
        names.insert(1, Column(report.response, lambda row: report.label(row.parameter)))
    lettered, key = _letters(report, rows := _lettered(report, rows))
    return table(report, "margins", rows, names, estimate_columns(report) + lettered, _averaged_over(report) + key)


def _averaged_over(report: AnyReport) -> list[str]:
    is_crossed = report.leading(schema.Answers, topic="effect", term="")["cell"].ne("").any()
    return [report.words("answer_tables.note.interacting")] if is_crossed else []


def _derived(report: AnyReport) -> Table | None:
    def name(row: Any) -> str:
        return clauses(phrases.value_name(report, row, long=False), report.where(row.at))

    names = [Column(heading(report, "quantity"), name)]
    rows = pd.concat([contenders(report, each) for each in ("derived", "overall")])
    return table(report, "derived", rows, names, estimate_columns(report))


def _predictions(report: AnyReport) -> Table | None:
    rows, mixed = contenders(report, "prediction"), report.rows(schema.Answers, model=AVERAGED, method="averaged")
    if len(mixed):
        rows = mixed if report.settings.by else pd.concat([mixed, rows])
    if rows.empty:
        return None
    rows = rows.iloc[rows.groupby(["group", "model", "cell"], sort=False).ngroup().argsort(kind="stable")]
    points = list(rows["at"].unique())
    common = [each for each in points[0] if len(points) > 1 and all(each in others for others in points)]
    point = Column(heading(report, "at"), lambda row: report.where([each for each in row.at if each not in common]))
    quantity = Column(heading(report, "quantity"), lambda row: phrases.value_name(report, row, long=False))
    notes = [report.words("answer_tables.note.all_at", values=report.where(common))] if common else []
    if rows["quantity"].eq("typical").any():
        notes.append(report.words("answer_tables.note.typical"))
    notes.append(report.words("answer_tables.note.prediction_intervals"))
    names = [point, quantity] if any(points) else [quantity]
    return table(report, "predictions", rows, names, estimate_columns(report), notes)


def coefficients(report: AnyReport, key: str, rows: pd.DataFrame, notes: Sequence[str] = ()) -> Table | None:
    """Of these answers, with any bootstrap limits that they have been given."""
    if rows.empty:
        return None
    words, numbers = report.words, estimate_columns(report)
    if rows["se"].count():
        numbers.append(Column(heading(report, f"se_{report.INTERVAL}"), lambda row: words.number(row.se, 2, pad=True)))
    if "boot_lower" in rows and rows["boot_lower"].count():
        numbers.append(Column(heading(report, "bootstrap"), lambda row: limits(report, row, "boot_")))
    if rows["mean"].count():
        numbers.append(Column(words("teaching.mean"), lambda row: row.mean))
    links = {
        (report.parameter_of(model, each.name), each.link): None
        for model in rows["model"].unique()
        for each in report.descriptions[model].definitions
        if each.form == "formula" and each.link != "identity"
    }
    linked = [
        words("answer_tables.note.link_scale", parameter=name, link=words(f"names.link.{link}")) for name, link in links
    ]
    names = [Column(heading(report, "coefficient"), lambda row: report.term(row.model, row.parameter, row.term))]
    return table(report, key, rows, names, numbers, [*linked[:3], *notes])
