"""What the page of `kind: states` says first: the states, how they alternate, and what limits the conclusion."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from verosim.kinds.states import schema
from verosim.kinds.states.report import StatesReport, capitalised, sentences
from verosim.study.states import CONSTANT, MAX_STARTS

MOST_EFFECTS = 4
"""Quoted in the finding. The table has the rest."""
CLOSE = 2.0
"""A difference in the criterion, or in log-likelihood between peaks, that decides nothing."""
FEW_ROWS = 20
_SHAPE_CHECKS = ("ks", "cvm", "ad")


def paragraphs(report: StatesReport) -> list[str]:
    """The first is the finding."""
    if report.described is None:
        return [report.words("states.finding.none")]
    subject = _subject(report)
    of_states, effects = [_overview(report, *subject), *_of_each_state(report, subject)], _effects(report)
    if report.settings.focus in report.rows(schema.Effects)["covariate"].to_numpy():
        return [sentences(effects[0], _test(report)), *of_states, *effects[1:]]
    return [*of_states, *effects, *filter(None, [_test(report)])]


def _subject(report: StatesReport) -> tuple[str, str]:
    """The first response and quantity that tell two states apart; failing that, the first response's centre."""
    centres = [(name, report.centre(name)) for name in report.settings.responses]
    for response, quantity in [*centres, *((name, "sd") for name, _ in centres)]:
        rows = report.rows(schema.Summaries, response=response, quantity=quantity)
        if rows["lower"].max() > rows["upper"].min():
            return response, quantity
    return centres[0]


def _overview(report: StatesReport, response: str, quantity: str) -> str:
    words, count = report.words, report.described.states
    rows = {state: report.summary(state, quantity, response) for state in report.states}
    model = words(f"states.model.{'one' if count == 1 else 'chain' if report.is_chain else 'mixture'}", count=count)
    has_formula = len(report.rows(schema.Typical, response=response)) > 0
    if None in rows.values() or (has_formula and count > 1):
        return words(
            f"states.finding.{'regressions' if has_formula else 'bare'}", model=model, response=report.label(response)
        )
    values = [
        words("states.finding.in", value=report.interval(row), state=report.in_text(n)) for n, row in rows.items()
    ]
    fields = {"model": model, "quantity": report.quantity(response, quantity), "level": report.confidence}
    text = words(
        "states.finding.states", **fields, values=words.listed(values) if count > 1 else report.interval(rows[1])
    )
    return sentences(text, report.held(response))


def _of_each_state(report: StatesReport, subject: tuple[str, str]) -> Iterator[str]:
    words, models = report.words, report.models
    if len(report.states) == 1:
        if ((models["states"] > 1) & (models["rank"] > report.described.rank)).any() and report.described.rank == 1:
            yield words("states.finding.one_is_best")
        return
    for state in report.states:
        share, stay = report.summary(state, "share"), report.summary(state, "stay")
        text = words("states.finding.share", state=report.in_text(state), share=report.share(share))
        lasts = words("states.finding.stay", steps=report.interval(stay)) if stay else ""
        yield sentences(capitalised(text), lasts, *_of_responses(report, state, subject))
    if report.is_chain:
        step = step_length(report) * (report.facts["unit"] != "rows")
        yield from filter(None, [sentences(step, report.held(key="states.finding.stays_vary"))])


def _of_responses(report: StatesReport, state: int, subject: tuple[str, str]) -> Iterator[str]:
    """Whatever the finding has not said of each: its slopes if it has a formula, or else its centre."""
    for response, settings in report.settings.responses.items():
        estimates = report.rows(schema.Estimates, state=state, response=response)
        slopes = estimates[~estimates["term"].isin(["", "Intercept"])]
        for row in slopes[:MOST_EFFECTS].itertuples():
            names = {"term": report.label(row.term), "parameter": report.parameter(row.parameter, settings.family)}
            yield report.words(
                "states.finding.slope", **names, response=report.label(response), value=report.interval(row)
            )
        quantity = report.centre(response)
        if slopes.empty and (response, quantity) != subject and (row := report.summary(state, quantity, response)):
            yield report.words(
                "states.finding.other", quantity=report.quantity(response, quantity), value=report.interval(row)
            )


def _test(report: StatesReport) -> str:
    """Of all the covariates of switching at once, if the analysis has the model without them."""
    tests, constant = report.rows(schema.Tests), report.models.loc[report.models["switching"] == CONSTANT, "model"]
    found = tests.loc[tests["against"].isin(constant), "p_value"]
    if found.empty:
        return ""
    covariates = report.words.listed(map(report.label, report.rows(schema.Typical, response="")["covariate"]))
    return report.words("states.finding.test", covariates=covariates, p=report.words.p_equals(found.iloc[0]))


def step_length(report: StatesReport) -> str:
    unit, length = report.facts["unit"], float(report.facts["interval"])
    for smaller, factor in (("hours", 24), ("minutes", 60), ("seconds", 60)) if unit == "days" else ():
        if length < 1 - 1e-6:
            unit, length = smaller, length * factor
    count = float(f"{length:.4g}")
    fields = {"count": int(count) if count.is_integer() else count, "column": report.label(str(report.settings.order))}
    return report.words(f"states.step.{unit}", **fields)


def _effects(report: StatesReport) -> list[str]:
    """Those of the focus first, then by how clearly each excludes no effect."""
    words, effects = report.words, report.rows(schema.Effects).rename(columns={"from": "origin"})
    with np.errstate(all="ignore"):
        clarity = np.maximum(np.log(effects["lower"]), -np.log(effects["upper"]))
    ordered = effects.assign(is_other=effects["covariate"] != report.settings.focus, doubt=-clarity)
    found = []
    for row in ordered.sort_values(["is_other", "doubt"], kind="stable")[:MOST_EFFECTS].itertuples():
        text = words(
            "states.finding.effect",
            covariate=report.label(row.covariate),
            value=report.level_of(row.covariate, row.level),
            baseline=report.level_of(row.covariate, row.baseline),
            origin=report.in_text(row.origin),
            state=report.in_text(row.to),
            chance=words.percent(row.chance, 2),
            baseline_chance=words.percent(row.baseline_chance, 2),
            level=report.confidence,
            **words.estimate(row.estimate, row.lower, row.upper, landmark=1.0),
        )
        unclear = words("states.finding.unclear") * (not row.doubt < 0)
        found.append(sentences(text, unclear, report.held(but=row.covariate)))
    found += [words("states.finding.more_effects")] * (len(effects) > MOST_EFFECTS)
    covariates = report.rows(schema.Typical, response="")["covariate"]
    if len(joint := covariates[~covariates.isin(effects["covariate"])]):
        found.append(words("states.finding.interaction", covariates=words.listed(map(report.label, joint))))
    return found


def warnings(report: StatesReport) -> list[str]:
    words, described = report.words, report.described
    if described is None:
        return list(_failures(report))
    found = list(_misfits(report))
    if described.starts > 1 and described.starts_at_best == 1:
        more = {"model": described.model, "more": min(5 * described.starts, MAX_STARTS)}
        found.append(words("states.caution.one_start", starts=described.starts, **more))
    for state in report.states[: len(report.states) * (len(report.states) > 1)]:
        if (rows := report.summary(state, "share").estimate * described.n) < FEW_ROWS:
            found.append(words("states.caution.small_state", state=report.in_text(state), count=round(rows)))
    return found


def _misfits(report: StatesReport) -> Iterator[str]:
    words, checks = report.words, report.table(schema.Checks)
    checks = checks.assign(aspect=checks["check"].where(~checks["check"].isin(_SHAPE_CHECKS), "shape"))
    failed = checks[checks["verdict"] == "fail"]
    for row in failed[failed["model"] == report.described.model].drop_duplicates(["response", "aspect"]).itertuples():
        key = row.aspect if words.has(f"states.misfit.{row.aspect}") else "other"
        fields = {"response": report.label(row.response), "statistic": words.number(row.statistic, 2)}
        seen = words(
            f"states.misfit.{key}", **fields, p=words.p_equals(row.p_value), check=check_name(report, row.check)
        )
        same = checks[(checks["response"] == row.response) & (checks["aspect"] == row.aspect)]
        yield sentences(seen, _cure(report, row, same))


def _cure(report: StatesReport, misfit: Any, same: Any) -> str:
    """`same` has every model's checks of that aspect of that response."""
    words, models = report.words, report.models
    verdicts = same.groupby("model")["verdict"].agg(set)
    for key, allowed in (("model", {"pass"}), ("slighter", {"pass", "minor"})):
        for name in models.loc[models["rank"] < report.described.rank, "model"]:
            if name in verdicts and verdicts[name] <= allowed:
                return words(f"states.cure.{key}", model=report.label(name))
    if misfit.aspect != "serial":
        return words("states.cure.family", response=misfit.response)
    chains = [each.states for each in report.settings.fitted_models.values() if each.is_chain]
    return words("states.cure.states", states=max(max(chains, default=1) + 1, report.described.states))


def check_name(report: StatesReport, check: str) -> str:
    key = f"states.check.{check}"
    return report.words(key) if report.words.has(key) else check


def notes(report: StatesReport) -> list[str]:
    words, described = report.words, report.described
    if described is None:
        return []
    found = [*_choice(report), *_boundaries(report), *_failures(report)]
    if described.next_peak < CLOSE:
        found.append(words("states.caution.rival_peak", gap=words.number(described.next_peak, 2)))
    serial = report.rows(schema.Checks, check="serial", verdict="minor")
    if len(serial) and not report.settings.declares_sequences:
        found.append(words("states.caution.unordered", correlation=words.number(serial["statistic"].iloc[0], 2)))
    if report.facts["sequences"] > 1 and len(report.states) > 1:
        found.append(words("states.caution.shared", count=int(report.facts["sequences"])))
    return found


def _choice(report: StatesReport) -> Iterator[str]:
    words, described, usable = report.words, report.described, report.models[report.models["status"] != "failed"]
    best, criterion = next(usable.itertuples()), words(f"states.criterion.{described.criterion}")
    fields = {"model": report.label(described.model), "criterion": criterion}
    parts = []
    if best.model != described.model:
        parts.append(words("states.choice.focus", **fields, best=report.label(best.model), delta=described.delta))
    elif len(usable) > 1 and usable["delta"].iloc[1] < CLOSE:
        parts.append(words("states.choice.close", **fields, other=report.label(usable["model"].iloc[1])))
    if report.models["states"].nunique() > 1:
        parts.append(words("states.choice.too_many"))
        if (simplest := usable.loc[usable["bic"].idxmin()])["states"] < best.states:
            parts.append(words("states.choice.bic", model=report.label(simplest["model"])))
    if parts:
        yield sentences(*parts)


def _boundaries(report: StatesReport) -> Iterator[str]:
    if report.described.reason == "absent_level":
        yield report.words("states.caution.absent_level")
    elif report.described.status == "boundary":
        estimates = report.rows(schema.Estimates)
        names = (coefficient_name(report, row) for row in estimates[estimates["se"].isna()].itertuples())
        yield report.words("states.caution.boundary", coefficients="; ".join(dict.fromkeys(names)))


def coefficient_name(report: StatesReport, row: Any) -> str:
    """Without its term."""
    words, state = report.words, report.state(row.state)
    if row.response:
        parameter = report.parameter(row.parameter, report.settings.responses[row.response].family)
        return f"{state}, {report.label(row.response)}, {parameter}"
    other = report.state(int(row.parameter.split()[-1]))
    return f"{state} → {other}" if report.is_chain else words("states.against", state=state, other=other)


def _failures(report: StatesReport) -> Iterator[str]:
    for row in report.models[report.models["status"] == "failed"].itertuples():
        reason = "no_maximum" if row.reason == "confounded" else row.reason
        why = report.words(f"diagnosis.failed.{reason}")
        yield report.words("states.caution.failed", model=report.label(row.model), why=why)
