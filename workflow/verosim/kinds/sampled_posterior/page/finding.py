"""The finding, and the sentences that follow it."""

from collections.abc import Iterator
from typing import Any

from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.report import Sampled, Subject
from verosim.kinds.teaching.phrases import event_text
from verosim.kinds.teaching.pieces import MOST_QUOTED, in_group
from verosim.wording.censoring import censoring_clause

_RESOLVED = 0.001
"""With 4,000 effective draws, a probability nearer than this to 0 or 1 rests on a handful of them."""
_CLOSE_RIVAL = 0.1
"""A second model with this probability makes the choice of the first a close one."""


def chance(report: Sampled, probability: float) -> str:
    number = report.words.number
    if probability < _RESOLVED or probability > 1 - _RESOLVED:
        return f"<\xa0{number(_RESOLVED)}" if probability < 0.5 else f">\xa0{number(1 - _RESOLVED)}"
    return number(probability, 2 if probability < 0.99 else 3, pad=True)


def limits(report: Sampled, row: Any) -> dict[str, str]:
    landmark = 1.0 if row.get("measure") == "ratio" else 0.0
    return report.words.estimate(row["estimate"], row["lower"], row["upper"], landmark=landmark)


def findings(report: Sampled) -> Iterator[str]:
    first, *others = report.subjects(report.groups[0])
    yield from _of_subject(report, first)
    if report.settings.by:
        for group in report.groups[1:MOST_QUOTED]:
            yield next(_of_subject(report, report.subjects(group)[0]))
    else:
        yield from (" ".join(_of_subject(report, each, is_first=False)) for each in others[: MOST_QUOTED - 1])
    events = report.rows(schema.Probabilities, group=first.group, model=first.model, prior=first.prior)
    for row in events[events.event != report.settings.focus].dropna()[:MOST_QUOTED].to_dict("records"):
        event = event_text(report.words, row["event"].replace("`", ""))
        yield _sentence(
            report, first, report.say("finding.event", event=event, chance=chance(report, row["probability"]))
        )
    if sentence := " ".join([*_choice_of_model(report, first), *_sensitivity(report, first)]):
        yield in_group(report, first.group, sentence)
    if len(report.groups) > MOST_QUOTED or (len(others) >= MOST_QUOTED and not report.settings.by):
        yield report.words("teaching.more")


def with_censoring(report: Sampled, finding: str) -> str:
    if not report.described["censored"]:
        return finding
    return censoring_clause(report.words, finding.removesuffix("."), report.described) + "."


def _sentence(report: Sampled, subject: Subject, clause: str) -> str:
    """Names the prior and the model where there are several, so that it stays true when quoted alone."""
    key = "named" if report.settings.priors else "default"
    key += "_in_model" * (len(report.settings.models) > 1)
    fields = {"prior": report.prior(subject.prior), "model": report.label(subject.model), "clause": clause}
    return in_group(report, subject.group, report.say(f"opening.{key}", **fields))


def _of_subject(report: Sampled, subject: Subject, is_first: bool = True) -> Iterator[str]:
    rows = subject.own.to_dict("records")
    if rows[0]["sort"] == "effect":
        yield from _of_effect(report, subject, rows)
        return
    clauses = [_of_estimate(report, row) for row in rows[:MOST_QUOTED]]
    yield _sentence(report, subject, "; ".join(clauses))
    if len(rows) > MOST_QUOTED and is_first:
        yield report.words("teaching.more")


def _of_estimate(report: Sampled, row: Any) -> str:
    if row["sort"] == "event":
        return report.say("finding.event", event=row["label"], chance=chance(report, row["estimate"]))
    name = row["label"]
    if row["sort"] == "coefficient":
        link = report.link(row["model"], row["parameter"], row["term"])
        key = "linked" if link not in ("", "identity") else "coefficient"
        name = report.say(f"finding.{key}", name=name, link=link)
    return report.say("finding.estimate", name=name, **limits(report, row))


def _of_effect(report: Sampled, subject: Subject, rows: list[Any]) -> Iterator[str]:
    row = rows[0]
    shared = {"mean": report.mean_name, "covariate": report.label(row["covariate"])}
    if row["within"]:
        yield _sentence(report, subject, _of_interaction(report, rows, shared))
    elif len(rows) > 1 and row["covariate"] not in report.factors:
        yield _sentence(report, subject, _of_curve(report, rows, shared))
    elif len(rows) > 1:
        margins = report.rows(
            schema.Margins, group=subject.group, model=subject.model, prior=subject.prior, factor=row["covariate"]
        )
        ends = {
            name: report.say("finding.at_level", value=report.label(each["level"]), **limits(report, each))
            for name, each in (
                ("least", margins.loc[margins.estimate.idxmin()]),
                ("most", margins.loc[margins.estimate.idxmax()]),
            )
        }
        yield _sentence(report, subject, report.say("finding.levels", count=len(margins), **shared, **ends))
        place = {"group": subject.group, "model": subject.model, "prior": subject.prior}
        pairs = report.rows(schema.Pairs, **place, factor=row["covariate"], measure="difference")
        clear = int(((pairs.lower > 0) | (pairs.upper < 0)).sum())
        yield report.say(
            "finding.pairs", clear=clear, count=len(pairs), share=report.words.percent(1 - report.level, 6)
        )
    else:
        levels = report.levels(row)
        at_level, at_against = (report.words.number(row[key], 3, pad=True) for key in ("at_level", "at_against"))
        fields = (
            shared
            | levels
            | {"at_one": at_level, "at_other": at_against, "measure": report.say(f"measure.{row['measure']}")}
        )
        yield _sentence(report, subject, report.say("finding.effect", **fields, **limits(report, row)))
        side = "greater" if row["probability"] >= 0.5 else "smaller"
        probability = chance(report, max(row["probability"], 1 - row["probability"]))
        yield report.say(f"finding.{side}", chance=probability, **shared, **levels)


def _of_curve(report: Sampled, rows: list[Any], shared: dict[str, str]) -> str:
    words, furthest = report.words, max(rows, key=lambda each: abs(each["at_level"] - each["at_against"]))
    means = [words.number(each, pad=True) for each in (rows[0]["at_against"], *(row["at_level"] for row in rows))]
    values = words.span(float(rows[0]["against"]), *(float(row["level"]) for row in rows))
    fields = shared | report.levels(furthest) | limits(report, furthest)
    fields |= {"means": report.say("separator").join(means), "values": report.say("separator").join(values)}
    return report.say("finding.curve", measure=report.say(f"measure.{furthest['measure']}"), **fields)


def _of_interaction(report: Sampled, rows: list[Any], shared: dict[str, str]) -> str:
    """The weakest and the strongest comparison, as one number would hide how they differ."""
    ends = {}
    for name, pick in (("least", min), ("most", max)):
        row = pick(rows, key=lambda each: each["estimate"])
        levels = report.say("against", **report.levels(row))
        ends[name] = report.say(
            "finding.within", levels=levels, point=report.point(row["within"]), **limits(report, row)
        )
    return report.say("finding.interaction", measure=report.say(f"measure.{rows[0]['measure']}"), **shared, **ends)


def _choice_of_model(report: Sampled, subject: Subject) -> Iterator[str]:
    if len(ranked := report.ranked(subject.group, subject.prior)) < 2:
        return
    (best, probability), (second, rival) = ranked[["model", "probability"]].to_numpy()[:2]
    yield report.say("choice.best", count=len(ranked), model=report.label(best), chance=chance(report, probability))
    if best != subject.model:
        yield report.say("choice.lacking", model=report.label(subject.model))
    elif rival > _CLOSE_RIVAL:
        yield report.say("choice.close", model=report.label(second), chance=chance(report, rival))


def movement(subject: Subject) -> tuple[float, Any]:
    """How far the priors move the estimate that they move most, in widths of its interval; and that estimate's rows."""
    own = subject.own.drop_duplicates("label").set_index("label")
    widths = own.upper - own.lower if own["sort"].iloc[0] != "event" else 1.0
    estimates = subject.rows.groupby("label").estimate
    shares = ((estimates.max() - estimates.min()) / widths).fillna(0)
    return float(shares.max()), subject.rows[subject.rows.label == shares.idxmax()]


def _sensitivity(report: Sampled, subject: Subject) -> Iterator[str]:
    share, rows = movement(subject)
    if rows.prior.nunique() < 2:
        return
    least, most = rows.loc[rows.estimate.idxmin()], rows.loc[rows.estimate.idxmax()]
    fields = {
        "least": report.words.number(least.estimate, pad=True),
        "most": report.words.number(most.estimate, pad=True),
    }
    fields |= {
        "low": report.prior(least.prior),
        "high": report.prior(most.prior),
        "share": report.words.percent(share, 2),
    }
    key = "event" if least["sort"] == "event" else "one" if len(subject.own) == 1 else "several"
    yield report.say(f"sensitivity.{key}", name=least.label, **fields)
