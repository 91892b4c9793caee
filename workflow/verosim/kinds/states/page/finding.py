"""What only a page of states says: each state in turn, how they alternate, and what limits the search for them."""

from collections.abc import Iterator

from verosim.answers.ranking import TIE
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.phrases import capital, sentences
from verosim.kinds.states import schema
from verosim.kinds.states.report import StatesReport
from verosim.language.dates import duration
from verosim.study.states import CONSTANT, MAX_STARTS

MOST_SLOPES = 4
FEW_ROWS = 20


def why(report: StatesReport) -> str:
    words, described, usable = report.words, report.described, report.usable
    sort = "one" if described.states == 1 else "chain" if report.is_chain else "mixture"
    best, criterion = next(usable.itertuples()), words(f"states.criterion.{described.criterion}")
    fields = {"model": report.label(described.model), "criterion": criterion}
    said = [words("states.finding.under", model=words(f"states.model.{sort}", count=described.states))]
    if best.model != described.model:
        said.append(words("states.choice.focus", **fields, best=report.label(best.model), delta=described.delta))
    elif len(usable) > 1 and usable["delta"].iloc[1] < TIE:
        said.append(words("states.choice.close", **fields, other=report.label(usable["model"].iloc[1])))
    elif described.states == 1 and (report.models["states"] > 1).any():
        said.append(words("states.finding.one_is_best"))
    return sentences(*said)


def of_each_state(report: StatesReport) -> Iterator[str]:
    words = report.words
    for state in report.states if len(report.states) > 1 else ():
        share, stay = report.summary(state, "share"), report.summary(state, "stay")
        text = words("states.finding.share", state=report.in_text(state), share=report.share(share))
        lasts = words("states.finding.stay", steps=report.interval(stay)) if stay else ""
        yield sentences(capital(text), lasts, *_of_responses(report, state))
    if report.is_chain:
        step = step_length(report) if report.facts["unit"] != "rows" else ""
        yield from filter(None, [sentences(step, report.held(key="states.finding.stays_vary"), _test(report))])


def _of_responses(report: StatesReport, state: int) -> Iterator[str]:
    """Whatever the findings have not said of each: its slopes if it has a formula, or else its centre."""
    told = {(row.term, row.quantity) for row in report.rows(shared.Headlines, topic="mean").itertuples()}
    for response, settings in report.settings.responses.items():
        estimates = report.own(schema.Estimates, state=state, response=response)
        slopes = estimates[~estimates["term"].isin(["", "Intercept"])]
        for row in slopes[:MOST_SLOPES].itertuples():
            names = {"term": report.label(row.term), "parameter": report.parameter(row.parameter, settings.family)}
            yield report.words(
                "states.finding.slope", **names, response=report.label(response), value=report.interval(row)
            )
        quantity = report.centre_of(response)
        if slopes.empty and (response, quantity) not in told and (row := report.summary(state, quantity, response)):
            yield report.words(
                "states.finding.other", quantity=report.summary_name(response, quantity), value=report.interval(row)
            )


def _test(report: StatesReport) -> str:
    """Of all the covariates of switching at once, if the analysis has the model without them."""
    tests, constant = report.own(schema.Tests), report.models.loc[report.models["switching"] == CONSTANT, "model"]
    found = tests.loc[tests["against"].isin(constant), "p_value"]
    if found.empty or not (covariates := report.descriptions[report.speaker].covariates):
        return ""
    return report.words(
        "states.finding.test", covariates=report.named(covariates), p=report.words.p_equals(found.iloc[0])
    )


def step_length(report: StatesReport) -> str:
    unit, count = report.facts["unit"], float(report.facts["interval"])
    if unit == "days":
        count, unit = duration(count)
        unit += "s"
    count = float(f"{count:.4g}")
    fields = {"count": int(count) if count.is_integer() else count, "column": report.label(str(report.settings.order))}
    return report.words(f"states.step.{unit}", **fields)


def warnings(report: StatesReport) -> Iterator[str]:
    words, described = report.words, report.described
    if described.starts > 1 and described.starts_at_best == 1:
        more = {"model": described.model, "more": min(5 * described.starts, MAX_STARTS)}
        yield words("states.caution.one_start", starts=described.starts, **more)
    for state in report.states if len(report.states) > 1 else ():
        if (rows := report.summary(state, "share").estimate * described.n) < FEW_ROWS:
            yield words("states.caution.small_state", state=report.in_text(state), count=round(rows))


def notes(report: StatesReport) -> Iterator[str]:
    words, described, usable = report.words, report.described, report.models[report.models["status"] != "failed"]
    if report.models["states"].nunique() > 1:
        simplest = usable.loc[usable["bic"].idxmin()]
        has_fewer = simplest["states"] < usable["states"].iloc[0]
        yield sentences(
            words("states.choice.too_many"),
            words("states.choice.bic", model=report.label(simplest["model"])) if has_fewer else "",
        )
    if described.next_peak < TIE:
        yield words("states.caution.rival_peak", gap=words.number(described.next_peak, 2))
    serial = report.own(schema.Checks, check="serial", verdict="minor")
    if len(serial) and not report.settings.declares_sequences:
        yield words("states.caution.unordered", correlation=words.number(serial["statistic"].iloc[0], 2))
    if report.facts["sequences"] > 1 and len(report.states) > 1:
        yield words("states.caution.shared", count=int(report.facts["sequences"]))
