"""What undermines the finding, and what limits it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from verosim import families
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.page.finding import movement
from verosim.kinds.sampled_posterior.report import Sampled, Subject
from verosim.kinds.teaching.pieces import MOST_QUOTED, in_group

_SENSITIVE = 0.25
"""In widths of the interval: about one posterior standard deviation."""
_MISFITS = {
    "dispersion": ("overdispersed", "underdispersed"),
    "zeros": ("many_zeros", "few_zeros"),
    "ks": ("shape", "shape"),
}
_UNLEARNT = 0.8
"""A posterior interval this wide, beside the prior's, owes little to the data."""


def warnings(report: Sampled, subject: Subject) -> list[str]:
    found = [*failures(report), *_misfits(report, "fail")]
    return found + [report.say("caution.sensitive")] * (movement(subject)[0] > _SENSITIVE)


def notes(report: Sampled, subject: Subject) -> list[str]:
    found = [*_misfits(report, "minor"), *_of_priors(report, subject), *_remarks(report, subject)]
    if report.settings.focus and report.settings.focus not in subject.own.names.iloc[0]:
        found.append(report.say("caution.no_focus", name=report.label(report.settings.focus)))
    if undefined := list(dict.fromkeys(_undefined(report, subject))):
        found.append(report.say("caution.undefined", names=_quoted(report, undefined)))
    if report.rows(schema.Evidence, group=subject.group).measure.nunique() > 1:
        found.append(report.say("measures_differ"))
    if report.settings.by:
        found.append(report.say("caution.one_group", group=report.label(subject.group)))
    return found


def _undefined(report: Sampled, subject: Subject) -> Iterator[str]:
    derived, predictions, effects = (
        report.rows(each, model=subject.model).query("estimate.isna()")
        for each in (schema.Derived, schema.Predictions, schema.Effects)
    )
    yield from (report.derived(each, "") for each in derived.quantity)
    yield from (report.prediction(each, "") for each in predictions.quantity)
    yield from [report.mean_name] * bool(len(effects))


def failures(report: Sampled) -> list[str]:
    rows = report.rows(schema.Remarks, remark="failed").to_dict("records")
    found = [
        in_group(
            report,
            row["group"],
            report.say(
                "caution.failed",
                model=report.label(row["model"]),
                prior=report.prior(row["prior"]),
                why=_why(report, row),
            ),
        )
        for row in rows[:MOST_QUOTED]
    ]
    return found + [report.say("caution.more_failed", count=len(rows) - MOST_QUOTED)] * (len(rows) > MOST_QUOTED)


def _why(report: Sampled, row: Any) -> str:
    diagnosis, family = row["details"], report.rows(schema.Models, model=row["model"]).family.iloc[0]
    fields = diagnosis.details | {"response": report.response, "family": report.family(family)}
    fields["line"] = str(fields.get("line"))
    fields["terms"] = _quoted(report, [report.coefficient(row["model"], *each) for each in fields.get("terms", [])])
    return report.words(f"diagnosis.failed.{diagnosis.reason}", **fields)


def _quoted(report: Sampled, names: list[str]) -> str:
    shown = [report.say("quoted", text=each) for each in names[: 2 * MOST_QUOTED]]
    return ", ".join([*shown, "…"]) if len(names) > len(shown) else report.words.listed(shown)


def _misfits(report: Sampled, verdict: str) -> Iterator[str]:
    """Of each quoted group's own model and prior."""
    for group in report.groups[:MOST_QUOTED]:
        subject = report.subjects(group)[0]
        checks = report.rows(schema.Checks, group=group, model=subject.model, prior=subject.prior)
        if verdict == "minor" and (checks.verdict == "fail").any():
            continue
        seen = [
            report.say(
                "caution.statistic",
                name=report.say(f"check.{row.check}"),
                **{key: report.words.number(float(getattr(row, key))) for key in ("statistic", "lower", "upper")},
            )
            for row in checks[checks.verdict == verdict].itertuples()
        ]
        if seen:
            yield in_group(
                report, group, report.say(f"caution.{verdict}", seen="; ".join(seen)) + _remedy(report, checks)
            )
    checks = report.table(schema.Checks)
    if later := len(set(checks.group[checks.verdict == "fail"]) - set(report.groups[:MOST_QUOTED])) * (
        verdict == "fail"
    ):
        yield report.say("caution.more_misfits", count=later)


def _remedy(report: Sampled, checks: pd.DataFrame) -> str:
    """The family that cures the first misfit for which there is one."""
    family = report.rows(schema.Models, model=checks.model.iloc[0]).family.iloc[0]
    failed = checks[checks.verdict == "fail"].set_index("check")
    for check, (too_high, too_low) in _MISFITS.items():
        if check in failed.index:
            is_high = failed.statistic[check] > failed.replicated[check]
            if cures := families.cures(family, too_high if is_high else too_low):
                return " " + report.say("caution.cure", family=cures[0])
    return ""


def _of_priors(report: Sampled, subject: Subject) -> Iterator[str]:
    place = {"group": subject.group, "model": subject.model, "prior": subject.prior}
    after, before = (report.rows(each, **place).reset_index() for each in (schema.Coefficients, schema.Priors))
    is_apart = (after.lower > before.upper) | (after.upper < before.lower)
    is_unlearnt = (after.upper - after.lower > _UNLEARNT * (before.upper - before.lower)) & ~is_apart
    for key, flagged in (("conflict", is_apart), ("unlearnt", is_unlearnt), ("heavy", after["mean"].isna())):
        if names := [report.coefficient(row.model, row.parameter, row.term) for row in after[flagged].itertuples()]:
            yield report.say(f"caution.{key}", names=_quoted(report, names))


def _remarks(report: Sampled, subject: Subject) -> Iterator[str]:
    for row in report.rows(schema.Remarks, group=subject.group, model=subject.model, prior=subject.prior).itertuples():
        if row.remark == "aliased":
            names = [report.coefficient(subject.model, *each) for each in row.details]
        else:
            names = list(map(report.label, row.details or []))
        yield report.say(f"caution.{row.remark}", names=_quoted(report, names))
