"""What a model says, in plain words and natural units. A finding is a clause and its further paragraphs."""

import numpy as np
import pandas as pd

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import effects
from verosim.kinds.fit.page.phrases import amount, quoted, sentence, with_interval
from verosim.kinds.fit.report import FitReport

Finding = tuple[str, list[str]]
MAX_SPELLED_OUT = 6
# A bump or dip smaller than this share of a curve's range is not worth a sentence.
NOTABLE_TURN = 0.05


def of_model(fit: FitReport, model: str) -> Finding:
    covariates = fit.covariates_of(model)
    if not covariates:
        found = _overall(fit, model)
    elif covariates[0] in fit.covariates_of(model, "factor"):
        found = _two_levels(fit, model, covariates[0]) or _across_cells(fit, model)
    else:
        found = _along_curve(fit, model, covariates[0])
    coefficients = _coefficients(fit, model)
    if focused := [text for name, text in coefficients if name == fit.settings.focus][:MAX_SPELLED_OUT]:
        clause = fit.words("fit.finding.focus", coefficients=fit.words.listed(focused))
        return clause, [sentence(found[0]), *found[1]] if found else []
    clause, details = found or (_in_tables(fit, model), [])
    if 0 < len(coefficients) <= MAX_SPELLED_OUT:
        listed = fit.words.listed(text for _, text in coefficients)
        details.append(fit.words("fit.finding.coefficients", coefficients=listed))
    return clause, details + _other_covariates(fit, model, covariates[1:])


def under_model(fit: FitReport, model: str) -> str:
    return fit.words("fit.finding.under", model=fit.model(model), finding=of_model(fit, model)[0])


def across_groups(fit: FitReport) -> str:
    wins = fit.leaders["model"].value_counts()
    model, covariates = wins.index[0], fit.covariates_of(wins.index[0])
    rows = effects.on_centre(fit, model, covariates[0]) if covariates else []
    if sorted(row.group for row in rows) == sorted(fit.groups) and len({row.level for row in rows}) == 1:
        clear = [effects.direction(row) for row in rows if effects.is_clear(row)]
        counts = {"higher": clear.count("higher"), "lower": clear.count("lower"), "unclear": len(rows) - len(clear)}
        verdicts = [fit.words(f"fit.finding.groups.{name}", count=count) for name, count in counts.items() if count]
        fields = {"quantity": fit.quantity(fit.centre), "covariate": fit.label(covariates[0])}
        fields |= {"level": fit.label(rows[0].level), "baseline": fit.label(rows[0].baseline)}
        key = "levels" if covariates[0] in fit.covariates_of(model, "factor") else "slope"
        return fit.words(f"fit.finding.groups.{key}", verdicts=fit.words.listed(verdicts), **fields)
    means = fit.group_means()
    if len(means) == len(fit.groups) and not covariates:
        if len(means) > 1:
            return _range(fit, means.assign(cell=means["group"]), fit.settings.by)
        clause = of_model(fit, model)[0]
        return fit.words(
            "fit.finding.in_cell", finding=clause, factors=fit.labels(fit.settings.by), cell=fit.label(fit.groups[0])
        )
    if len(fit.families) == 1:
        return fit.words("fit.finding.groups.fitted", model=fit.model(model), count=len(fit.groups))
    return fit.words("fit.finding.groups.wins", model=fit.model(model), wins=wins.iloc[0], count=len(fit.groups))


def with_censoring(fit: FitReport, clause: str) -> str:
    """The clause, with how much of the data was seen whole: a wrong `censored` shows at once in these counts."""
    if not fit.censored:
        return clause
    counts = fit.table(schema.Counts).iloc[0]
    # Only where every censored row is still waiting are the others events.
    seen = "events" if counts["right_censored"] == fit.censored else "exact"
    return fit.words(
        "fit.finding.censoring.clause",
        finding=clause,
        seen=fit.words(f"fit.finding.censoring.{seen}", count=int(counts["n"]) - fit.censored),
        censored=fit.words("fit.finding.censoring.censored", count=fit.censored),
    )


def _in_tables(fit: FitReport, model: str) -> str:
    """For a model with too many levels, or too few known moments, to sum up in a number."""
    return fit.words("fit.finding.in_tables", model=fit.model(model), response=fit.response)


def _overall(fit: FitReport, model: str) -> Finding | None:
    rows = [row for name in ("mean", "median") for row in fit.means(model, name).itertuples() if pd.notna(row.estimate)]
    if not rows:
        return None
    centre, *others = sorted(rows, key=lambda row: row.quantity != fit.centre)
    value = with_interval(fit, centre, percent=fit.is_proportion)
    clause = fit.words("fit.finding.overall", quantity=fit.quantity(centre.quantity), value=value)
    return clause, [
        fit.words(f"fit.finding.also_{row.quantity}", value=with_interval(fit, row))
        for row in others
        if amount(fit, row) != amount(fit, centre)
    ]


def _two_levels(fit: FitReport, model: str, factor: str) -> Finding | None:
    words, rows = fit.words, effects.on_centre(fit, model, factor)
    if len({row.level for row in rows}) != 1 or any(pd.isna(row.estimate) for row in rows):
        return None
    first, others = rows[0], [name for name in fit.covariates_of(model, "factor") if name != factor]
    fields = {
        "quantity": fit.quantity(fit.centre),
        "factor": fit.label(factor),
        "level": fit.label(first.level),
        "baseline": fit.label(first.baseline),
        "direction": words(f"fit.finding.{effects.direction(first)}"),
    }
    clear = [row for row in rows if effects.is_clear(row)]
    if len(rows) == 1:
        clause = words(
            f"fit.finding.{'differs' if clear else 'no_difference'}", size=effects.size(fit, first), **fields
        )
    else:
        directions = {effects.direction(row) for row in clear}
        if len(directions) == 1:
            key = "differs_everywhere" if len(clear) == len(rows) else "differs_somewhere"
            fields["direction"] = words(f"fit.finding.{directions.pop()}")
        else:
            key = "differs_both_ways" if clear else "differs_nowhere"
        where = quoted(fit, (fit.label(row.within) for row in clear))
        clause = words(
            f"fit.finding.{key}", others=fit.labels(others), where=where, clear=len(clear), count=len(rows), **fields
        )

    means, details = fit.means(model), []
    if len(means) and len(rows) <= MAX_SPELLED_OUT:
        at = dict(
            zip(zip(fit.cells(means, others), means[f"x:{factor}"], strict=True), means.itertuples(), strict=True)
        )
        for row in rows:
            if (row.within, row.level) in at and (row.within, row.baseline) in at:
                pair = at[row.within, row.level], at[row.within, row.baseline]
                if len(rows) == 1:
                    one, other = (with_interval(fit, each, percent=fit.is_proportion) for each in pair)
                else:
                    one, other = (amount(fit, each) for each in pair)
                values = {"one": one, "other": other, "within": fit.label(row.within), "size": effects.size(fit, row)}
                details.append(words(f"fit.finding.{'pair' if len(rows) == 1 else 'pair_within'}", **fields | values))
    return _at_medians(fit, model, clause), details


def _across_cells(fit: FitReport, model: str) -> Finding | None:
    means = fit.means(model)
    if means.empty or means["estimate"].count() < 2:
        return None
    if _shares_centre(fit, model, means):
        value = with_interval(fit, next(means.itertuples()), percent=fit.is_proportion)
        factor = fit.covariates_of(model)[0]
        clause = fit.words(
            "fit.finding.shared", quantity=fit.quantity(fit.centre), value=value, factor=fit.label(factor)
        )
        return clause, _effect_sentences(
            fit, list(fit.rows(schema.Effects, model=model, covariate=factor).itertuples())
        )
    return _at_medians(fit, model, _range(fit, means, fit.covariates_of(model, "factor"))), []


def _shares_centre(fit: FitReport, model: str, means: pd.DataFrame) -> bool:
    """Whether the covariates change only the spread, as in `sd: ~ site`."""
    is_constant = fit.rows(schema.Parameters, model=model)["form"].iloc[0] in ("constant", "fixed")
    return is_constant and np.allclose(means["estimate"], means["estimate"].iloc[0], rtol=1e-9, atol=0)


def _at_medians(fit: FitReport, model: str, clause: str, varied: int = 0) -> str:
    """The clause, saying so if the model has more numeric covariates than it varies."""
    held = len(fit.covariates_of(model, "number")) > varied
    return fit.words("fit.finding.others_fixed", finding=clause) if held else clause


def _range(fit: FitReport, means: pd.DataFrame, factors: list[str]) -> str:
    ordered = list(means.dropna(subset="estimate").sort_values("estimate", kind="stable").itertuples())
    least, most = ordered[0], ordered[-1]
    return fit.words(
        "fit.finding.range",
        quantity=fit.quantity(fit.centre),
        factors=fit.labels(factors),
        count=len(ordered),
        least=with_interval(fit, least, percent=fit.is_proportion),
        most=with_interval(fit, most, percent=fit.is_proportion),
        least_at=fit.label(least.cell),
        most_at=fit.label(most.cell),
    )


def _along_curve(fit: FitReport, model: str, covariate: str) -> Finding | None:
    words, factors = fit.words, fit.covariates_of(model, "factor")
    curves = fit.by_own_cells(fit.rows(schema.Curves, model=model, covariate=covariate), factors, "x")
    if curves.empty or not np.isfinite(curves["estimate"]).all():
        return None
    points = list(curves[curves["cell"] == curves["cell"].iloc[0]].sort_values("x").itertuples())
    start, end = points[0], points[-1]
    x_from, x_to = words.span(start.x, end.x)
    fields = {
        "quantity": fit.quantity(start.quantity),
        "covariate": fit.label(covariate),
        "x_from": x_from,
        "x_to": x_to,
    }
    fields |= {"start": amount(fit, start), "end": amount(fit, end)}
    low, high = (pick(points, key=lambda point: point.estimate) for pick in (min, max))
    margin = NOTABLE_TURN * (high.estimate - low.estimate)
    key, turn = "rises" if end.estimate > start.estimate else "falls", start
    if high.estimate > max(start.estimate, end.estimate) + margin:
        key, turn = "peaks", high
    elif low.estimate < min(start.estimate, end.estimate) - margin:
        key, turn = "dips", low
    elif fields["start"] == fields["end"]:
        key = "flat"
    clause = words(f"fit.finding.{key}", turn=amount(fit, turn), x_turn=words.span(start.x, end.x, turn.x)[2], **fields)
    if factors:
        clause = words("fit.finding.in_cell", finding=clause, factors=fit.labels(factors), cell=fit.label(start.cell))
    clause = _at_medians(fit, model, clause, varied=1)
    slopes = effects.on_centre(fit, model, covariate)
    if key in ("rises", "falls") and slopes and not effects.is_clear(slopes[0]):
        clause = words("fit.finding.maybe_flat", finding=clause)
    if key in ("rises", "falls") and (opposed := _opposed_cells(fit, curves, end.estimate - start.estimate)):
        clause = words("fit.finding.opposed", finding=clause, cells=quoted(fit, opposed))
    return clause, [] if key in ("peaks", "dips") else _effect_sentences(fit, slopes)


def _opposed_cells(fit: FitReport, curves: pd.DataFrame, change: float) -> list[str]:
    """The cells whose curve runs against this change. One cell's curve must not pass for all."""
    along = curves.sort_values("x").groupby("cell", sort=False)["estimate"]
    changes = along.last() - along.first()
    return [fit.label(cell) for cell in changes.index[changes * change < 0]]


def _other_covariates(fit: FitReport, model: str, covariates: list[str]) -> list[str]:
    rows = [row for name in covariates for row in effects.on_centre(fit, model, name) if not row.within]
    return _effect_sentences(fit, rows)


def _effect_sentences(fit: FitReport, rows: list[tuple[object, ...]]) -> list[str]:
    if not 0 < len(rows) <= MAX_SPELLED_OUT:
        return []
    return [
        fit.words("fit.finding.effect", contrast=effects.contrast(fit, row), size=effects.size(fit, row))
        for row in rows
    ]


def _coefficients(fit: FitReport, model: str) -> list[tuple[str, str]]:
    """Each unknown of the model's expressions, which the user chose because it means something, with its value."""
    return [
        (name, f"{fit.term(model, row.parameter, row.term)} = {with_interval(fit, row)}")
        for row in fit.rows(schema.Estimates, model=model).itertuples()
        if row.term and fit.form(model, row.parameter) == "expression"
        for name, _ in fit.term_parts[model, row.parameter, row.term]
    ]
