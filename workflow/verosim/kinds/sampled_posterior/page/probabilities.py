"""What only a posterior says beside its headline: probabilities, and the evidence for each model."""

from collections.abc import Iterator

from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.phrases import capital, chance, sentences, value_name
from verosim.kinds.sampled_posterior.report import Sampled
from verosim.kinds.teaching.pieces import MOST_QUOTED, in_group

_CLOSE_RIVAL = 0.1
"""A second model with this probability makes the choice of the first a close one."""


def why(report: Sampled) -> str:
    chosen, prior = next(report.chosen.itertuples()), report.prior(report.table(shared.Answers)["prior"].iloc[0])
    said = [
        report.say(
            "basis.named" if report.settings.priors else "basis.default", model=report.model(chosen.model), prior=prior
        )
    ]
    rivals = report.usable[(report.usable["group"] == chosen.group) & (report.usable["measure"] == chosen.measure)]
    if len(rivals) > 1 and not report.settings.by:
        best, second, *_ = rivals.itertuples()
        said.append(
            report.say(
                "choice.best", count=len(rivals), model=report.model(best.model), chance=chance(report, best.weight)
            )
        )
        if best.model != chosen.model:
            said.append(report.say("choice.lacking", model=report.model(chosen.model)))
        elif second.weight > _CLOSE_RIVAL:
            said.append(
                report.say("choice.close", model=report.model(second.model), chance=chance(report, second.weight))
            )
    return sentences(*said)


def probability_of_direction(report: Sampled) -> Iterator[str]:
    """Of a headline that compares two values."""
    for row in report.headline.dropna(subset="probability").itertuples() if len(report.headline) == 1 else ():
        if row.topic == "claim" and not row.across and not row.is_simultaneous and not row.allows_for:
            level, baseline = report.values(row.covariate, row.level, row.baseline)
            yield report.say(
                "finding.greater" if row.probability >= 0.5 else "finding.smaller",
                chance=chance(report, max(row.probability, 1 - row.probability)),
                quantity=report.quantity_of(row),
                covariate=report.label(row.covariate),
                one=level,
                other=baseline,
            )


def events(report: Sampled) -> Iterator[str]:
    rows = report.leading(shared.Answers, topic="event").dropna(subset="estimate")
    for row in rows[rows["quantity"] != report.settings.focus].head(MOST_QUOTED).itertuples():
        clause = report.words("findings.is", name=value_name(report, row), values=chance(report, row.estimate))
        yield in_group(report, row.group, f"{capital(clause)}.")
