"""The headline, the line below it, and the further findings. All are rows of Headlines, in words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from verosim.kinds.modelled import phrases, schema
from verosim.kinds.modelled.page import likelihoods
from verosim.kinds.modelled.page.claims import Brevity, Claim
from verosim.kinds.modelled.page.widening import as_list, of_headline
from verosim.kinds.modelled.phrases import capital, clauses, with_interval
from verosim.kinds.modelled.report.models import AnyReport
from verosim.study.fit import AVERAGED
from verosim.tables.records import first_row, records

MAX_WORDS = 40
MAX_SPELLED_OUT = 6
_MOST_LISTED = 2
"""Values in one sentence. Of more, it gives the least and the greatest."""
_TURN = 2 * np.pi


def headline(report: AnyReport) -> str:
    if report.headline.empty:
        return report.words("findings.in_tables", model=report.model(report.speaker), response=report.response)
    # The fullest sentence that keeps to the limit.
    for own, brevity in _ever_briefer(report):
        clause = own.qualified(_with_changed_sign(own, _clause(own, report.headline, brevity)))
        if len(clause.split()) <= MAX_WORDS:
            break
    return f"{capital(clause)}."


def _ever_briefer(report: AnyReport) -> Iterator[tuple[AnyReport, Brevity]]:
    """As a last resort, columns go by their own names, from the one with the longest label on."""
    yield from ((report, brevity) for brevity in Brevity)
    settings, labels = report.settings, dict(report.settings.labels)
    columns = [name for name in labels if name in (settings.response, *report.covariates, *settings.by)]
    for name in sorted(columns, key=lambda name: -len(report.label(name).split())):
        labels = {other: label for other, label in labels.items() if other != name}
        yield replace(report, settings=settings.model_copy(update={"labels": labels})), max(Brevity)


def _clause(report: AnyReport, rows: pd.DataFrame, brevity: Brevity) -> str:
    first = first_row(rows)
    if first.topic == "overall" and len(rows) == 1:
        return likelihoods.overall(report, first)
    if first.topic != "claim":
        return _of_values(report, rows, brevity)
    if len(rows) > 1:
        return _across_groups(report, rows, brevity)
    clause = clauses(Claim(report, first, brevity).clause(), report.place(first, ()))
    return likelihoods.with_changing_ratio(report, clause, first)


def _across_groups(report: AnyReport, rows: pd.DataFrame, brevity: Brevity) -> str:
    """In how many groups the claim is clear, and its size in the clearest."""
    words, clear = report.words, rows[rows["clear"]]
    clearest = first_row(rows.sort_values(["clear", "strength"], ascending=False, kind="stable"))
    claim, side = Claim(report, clearest, max(brevity, Brevity.VALUES)), phrases.direction(clearest)
    is_alike = claim.form == "number" or (claim.form == "two" and rows["baseline"].nunique() == 1)
    opposite = sum(phrases.direction(row) != side for row in records(clear)) if is_alike else 0
    count, total = len(clear) - opposite, len(report.groups)
    if clear.empty:
        extent = "neither" if total == 2 else "none"
    else:
        extent = "some" if count < total else "both" if total == 2 else "all"
    share = words(f"findings.groups.{extent}", count=count, total=total)
    if clearest.across:
        form = "interaction" if len(clear) else "no_interaction"
    else:
        form = "no_group" if clear.empty else claim.form if is_alike else "any"
    clause = claim.say(f"groups.{form}", share=share)
    if opposite:
        clause = words("findings.groups.opposite", finding=clause, count=opposite)
    if len(clear) and not (rows["p_adjusted"] * len(rows) < 1 - report.level).any():
        clause = words("findings.groups.chance", finding=clause)
    if len(unsettled := rows.loc[rows["depends_on"] != "", "depends_on"]):
        column = unsettled.iloc[0]
        fields = {"column": report.label(column), "columns": as_list(column), "count": len(unsettled)}
        clause = words("findings.groups.unsettled", finding=clause, **fields)
    if brevity >= Brevity.CONTEXT:
        return clause
    size = claim.size(in_full=form in ("any", "no_group"))
    group = {"by": report.labels(report.settings.by), "group": report.label(clearest.group)}
    return words("findings.groups.clearest", finding=clause, size=size, **group)


def _of_values(report: AnyReport, rows: pd.DataFrame, brevity: Brevity) -> str:
    """A value, or of several the least and the greatest. What they are all held at is said once."""
    words, known = report.words, rows.dropna(subset="estimate")
    first = first_row(known)
    if first.topic == "mean" and report.is_direction(first) and not first.upper - first.lower < _TURN:
        # An interval that goes all the way round rules out no direction, and so neither the uniform distribution.
        return clauses(words("findings.no_direction", response=report.response), report.place(first))
    shown = known if len(known) <= _MOST_LISTED else known.sort_values("estimate", kind="stable").iloc[[0, -1]]
    common = tuple(each for each in first.at if all(each in at for at in known["at"]))
    is_levelled = first.topic == "coefficient" and rows["term"].nunique() > 1
    said: list[str] = []
    for row in records(shown):
        where = report.place(row, [each for each in row.at if each not in common])
        if is_levelled:
            where = phrases.sentences(
                where, words("names.where.point", point=report.term(row.model, row.parameter, row.term))
            )
        key, has_interval = ("common.estimate", brevity < Brevity.VALUES) if said else ("names.with_interval", True)
        said.append(phrases.sentences(_value(report, row, key, has_interval), where))
    name = phrases.value_name(report, first)
    if is_levelled:
        name = words("findings.value.estimate", name=report.label(first.name))
    if len(known) > _MOST_LISTED:
        clause = words("findings.ranges", name=name, least=said[0], most=said[1])
    else:
        clause = words("findings.is", name=name, values=words.listed(said))
    held = (
        report.where(common) if len(common) <= _MOST_LISTED or brevity < Brevity.ADJUSTMENT else words("findings.held")
    )
    return _with_limits(report, clauses(clause, held), rows)


def _value(report: AnyReport, row: Any, key: str, has_interval: bool) -> str:
    if row.topic == "event":
        return phrases.chance(report, row.estimate)
    percent = True if row.topic == "prediction" and row.quantity in report.settings.events else None
    ends = {name: getattr(row, name) for name in ("estimate", "lower", "upper")}
    if row.topic == "derived" and report.is_date(row.covariate) and all(map(np.isfinite, ends.values())):
        dates = dict(zip(ends, report.values(row.covariate, *ends.values()), strict=True))
        return report.words(key, interval=phrases.interval_name(report), **dates)
    return (
        with_interval(report, row, key, percent) if has_interval else phrases.numbers(report, row, percent)["estimate"]
    )


def _with_limits(report: AnyReport, clause: str, rows: pd.DataFrame) -> str:
    """What a value must not be quoted without."""
    words, first = report.words, first_row(rows)
    if first.model == AVERAGED != first.speaker:
        clause = words("findings.model_average", finding=clause)
    if first.topic == "mean" and report.data.right_censored and rows["estimate"].max() > report.data.most:
        clause = words("findings.outlasting", finding=clause, most=words.number(report.data.most))
    if name := next(_extrapolated(report, rows), None):
        least, most = report.values(name, report.covariates[name].least, report.covariates[name].most)
        clause = words("findings.extrapolated", finding=clause, covariate=report.label(name), least=least, most=most)
    is_numbered = report.data.labels and not report.descriptions[report.speaker].is_unordered
    if first.topic == "prediction" and is_numbered and first.quantity not in report.settings.events:
        labels = report.data.labels
        ends = {"first": report.label(labels[0]), "last": report.label(labels[-1]), "top": len(labels)}
        clause = words("findings.numbered", finding=clause, **ends)
    return clause


def _extrapolated(report: AnyReport, rows: pd.DataFrame) -> Iterator[str]:
    """The numbers that are held, or solved for, at a value outside their range."""
    for row in records(rows.dropna(subset="estimate")):
        for name, value in (*row.at, (row.covariate, row.estimate)):
            known = report.covariates.get(name)
            if known and isinstance(value, int | float) and (value < known.least or value > known.most):
                yield name


def _with_changed_sign(report: AnyReport, clause: str) -> str:
    """With a slope of the other sign, a curve's `top` is its bottom. Nobody should quote the one without the other."""
    if report.headline["topic"].iloc[0] not in ("coefficient", "derived"):
        return clause
    names = [
        report.term(row.model, *term)
        for row in records(report.leading(schema.Diagnoses))
        if row.diagnosis.reason == "sign_changed"
        for term in row.diagnosis.details["terms"]
    ]
    terms = report.quoted(dict.fromkeys(names))
    return report.words("findings.sign_changed", finding=clause, terms=terms) if names else clause


def further(report: AnyReport) -> list[str]:
    """A paragraph for what the headline sums up or leaves out, and one for the other subjects."""
    rows = report.table(schema.Headlines)
    others = [own for position, own in rows.groupby("position") if position]
    paragraphs = [
        phrases.sentences(*_beside_headline(report)),
        phrases.sentences(*(f"{capital(_clause(report, own, Brevity.ADJUSTMENT))}." for own in others)),
    ]
    return list(filter(None, paragraphs))


def _beside_headline(report: AnyReport) -> Iterator[str]:
    rows, words = report.headline, report.words
    if rows.empty:
        return
    first = first_row(rows)
    yield from likelihoods.remarks(report)
    is_summed_up = len(rows) > (1 if first.topic == "claim" else _MOST_LISTED)
    if is_summed_up and len(rows) <= MAX_SPELLED_OUT:
        yield from (
            f"{capital(_clause(report, rows.iloc[[place]], Brevity.ADJUSTMENT))}." for place in range(len(rows))
        )
    elif unknown := int(rows["estimate"].isna().sum()):
        yield words("findings.some_unknown", count=unknown)
    if len(rows) > 1:
        return
    if first.topic == "claim":
        yield from _hazard_ratio(report, first)
    elif first.topic == "mean" and report.is_direction(first) and first.upper - first.lower < _TURN:
        degrees = first._replace(**{key: np.degrees(getattr(first, key)) for key in ("estimate", "lower", "upper")})
        yield words("findings.degrees", direction=with_interval(report, degrees))
    elif first.topic == "mean":
        yield from _other_centre(report, first)


def _hazard_ratio(report: AnyReport, claim: Any) -> Iterator[str]:
    """Which readers of a survival analysis expect, where it is of the same comparison."""
    rows = report.leading(schema.Answers, topic="effect", covariate=claim.covariate, subject="hazard")
    rows = rows[(rows["level"] == claim.level) & (rows["baseline"] == claim.baseline)]
    for row in records(rows) if report.data.censored and claim.subject != "hazard" and len(rows) == 1 else ():
        yield report.words("findings.hazard_ratio", value=with_interval(report, row))


def _other_centre(report: AnyReport, shown: Any) -> Iterator[str]:
    other = "mean" if shown.quantity == "median" else "median"
    for row in records(report.leading(schema.Answers, topic="mean", quantity=other).head(1)):
        # Rounded alike, since each one's own interval sets its digits.
        as_shown = phrases.numbers(report, shown._replace(estimate=row.estimate))["estimate"]
        if np.isfinite(row.estimate) and as_shown != phrases.numbers(report, shown)["estimate"]:
            yield report.words(f"findings.also_{other}", value=with_interval(report, row))


def unknowns(report: AnyReport) -> list[str]:
    """The coefficients of the model's expressions, which the user chose because they mean something."""
    description = report.descriptions[report.speaker]
    expressions = [each.name for each in description.definitions if each.form == "expression"]
    rows = report.leading(schema.Answers, topic="coefficient", group="")
    told = [
        f"{report.term(row.model, row.parameter, row.term)} = {with_interval(report, row)}"
        for row in records(rows[rows["parameter"].isin(expressions)])
        if (row.parameter, row.term) not in description.variances
    ]
    is_few = 0 < len(told) <= MAX_SPELLED_OUT
    return [report.words("findings.coefficients", coefficients=report.words.listed(told))] if is_few else []


def basis(report: AnyReport, why: str) -> str:
    """The line below the headline. `why` is the kind's own sentence on which model speaks, and why."""
    return phrases.sentences(why, *_of_rows(report), *_of_interval(report))


def _of_rows(report: AnyReport) -> Iterator[str]:
    words, data = report.words, report.data
    # An effect for each row, as in a meta-analysis, makes no clusters to speak of.
    if report.of_models(report.speaking, report.table(schema.Clusters))["count"].min() < report.speaking["n"].min():
        clusters = counted_clusters(report, report.speaking)
        yield words(
            "findings.basis.clusters",
            rows=data.n if report.is_of_sites else int(report.speaking["n"].sum()),
            clusters=clusters,
        )
    if report.is_of_sites:
        sites = report.leading(schema.Answers, topic="overall", quantity="sites").drop_duplicates("group")
        yield words("likelihoods.sites", visits=data.n, sites=int(sites["estimate"].sum()))
    if data.censored:
        # Only where every censored row is still waiting are the others events. A wrong `censored` shows at once here.
        sort = "events" if data.right_censored == data.censored else "exact"
        seen = words(f"findings.basis.{sort}", count=data.n - data.censored)
        censored = words("findings.basis.censored", count=data.censored)
        yield words("findings.basis.censoring", seen=seen, censored=censored)
    if lost := report.rows_lost:
        columns = (f"{report.label(name)} ({words.number(count)})" for name, count in data.missing.items() if count)
        yield words("findings.basis.missing", count=lost, total=lost + report.rows_used, columns=words.listed(columns))


def _of_interval(report: AnyReport) -> Iterator[str]:
    words, rows = report.words, report.headline
    yield from of_headline(report)
    if len(rows) == 1 and rows["picked_from"].iloc[0] > 1:
        key = "picked_clear" if rows["clear"].iloc[0] else "picked"
        yield words(f"findings.basis.{key}", count=int(rows["picked_from"].iloc[0]))


def counted_clusters(report: AnyReport, models: pd.DataFrame) -> str:
    """As `18 clusters by subject`, over all groups; nothing without random effects."""
    rows = report.of_models(models, report.table(schema.Clusters)).drop_duplicates(["group", "factor"])
    counts = rows.groupby("factor", sort=False)["count"].sum()
    return report.words.listed(
        report.words(
            f"findings.basis.{'later' if place else 'first'}_clusters", count=count, factor=report.factor(str(name))
        )
        for place, (name, count) in enumerate(counts.items())
    )
