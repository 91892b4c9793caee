"""Which model the finding comes from, and whether the data tell the models apart."""

from collections.abc import Iterator
from typing import Any

from verosim.answers.ranking import CLEAR, TIE
from verosim.families import BUILT_IN
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.phrases import sentences, with_interval
from verosim.study.fit import AVERAGED


def why(fit: FitReport) -> str:
    """For the line below the headline: the model, and the rival that the finding must not be read without."""
    if fit.settings.by:
        return sentences(*_across_groups(fit))
    words, chosen = fit.words, next(fit.chosen.itertuples())
    first, *rest = fit.usable[fit.usable["measure"] == chosen.measure].itertuples()
    names = {"model": fit.model(chosen.model), "best": fit.model(first.model)}
    if len(fit.headline) and fit.headline["model"].iloc[0] == AVERAGED != chosen.model:
        return words("fit.comparison.averaged", total=len(rest) + 1)
    if chosen.model != first.model and chosen.model == fit.settings.finding_from:
        return words("fit.comparison.named", **names)
    if fit.settings.finding_from in set(fit.usable["model"]) - {chosen.model} and len(fit.headline):
        fields = {
            "named": fit.model(str(fit.settings.finding_from)),
            "subject": fit.factor(fit.headline["name"].iloc[0]),
        }
        return words("fit.comparison.instead", **names, **fields)
    if chosen.model != first.model:
        fields = {"gap": words.fixed(chosen.delta, 1), "subject": fit.factor(fit.headline["name"].iloc[0])}
        return words("fit.comparison.other", criterion=fit.criterion, **names, **fields)
    if len(fit.leaders) > 1:
        rivals = fit.leaders.loc[fit.leaders["model"] != chosen.model, "model"]
        return words("fit.comparison.apart", rivals=fit.quoted(map(fit.model, rivals)), **names)
    if not rest:
        return words("fit.comparison.alone", rows=chosen.n, **names)
    if not (close := [row for row in rest if _sure_gap(fit, first, row) < CLEAR]):
        return words("fit.comparison.under_best", total=len(rest) + 1, **names)
    # A rival that does without the finding's covariate matters most.
    rival = min(close, key=lambda row: set(fit.subject) <= set(fit.covariates_of(row.model)))
    key = "under_tie" if _sure_gap(fit, first, rival) < TIE else "under_lean"
    return words(f"fit.comparison.{key}", rival=fit.model(rival.model), **names)


def _across_groups(fit: FitReport) -> Iterator[str]:
    words, usable = fit.words, fit.usable
    if len(fit.families) == 1:
        yield words("fit.comparison.alone_in_groups", model=fit.model(fit.speaker))
        return
    wins = fit.leaders["model"].value_counts().items()
    shares = (words("fit.comparison.share", model=fit.model(str(name)), count=count) for name, count in wins)
    yield words("fit.comparison.wins", shares=words.listed(shares))
    if ties := usable.loc[usable["delta"].lt(TIE) & ~usable.index.isin(fit.leaders.index), "group"].nunique():
        yield words("fit.comparison.group_ties", count=ties, total=len(fit.groups))
    if (named := fit.settings.finding_from) and fit.speaking["model"].eq(named).all():
        yield words("methods.named", model=fit.quoted([fit.model(named)]))
    elif lacking := len(fit.speaking.index.difference(fit.leaders.index)):
        yield words("fit.comparison.lacking", count=lacking, subject=fit.factor(fit.headline["name"].iloc[0]))
    if len(fit.leaders) > len(fit.groups):
        yield words("fit.tables.ranked_apart")


def paragraph(fit: FitReport) -> str:
    """Above the ranking, for one group."""
    best, *rest = fit.usable.itertuples()
    if fit.settings.by or not rest or len(fit.leaders) > 1:
        return ""
    drawn = (
        fit.words("fit.comparison.surface", model=fit.model(row.model), gap=fit.words.fixed(row.delta, 1))
        for row in rest
        if row.model == fit.settings.surface
    )
    return sentences(_verdict(fit, best, rest), *drawn)


def _sure_gap(fit: FitReport, best: Any, rival: Any) -> float:
    """What is left of a rival's distance from the best model, if both likelihoods err against the best."""
    errors = fit.table(schema.Models).set_index("model")["loglik_error"]
    return float(rival.delta - 2 * (errors[best.model] + errors[rival.model]))


def _verdict(fit: FitReport, best: Any, rest: list[Any]) -> str:
    gap, sure = rest[0].delta, min(_sure_gap(fit, best, row) for row in rest)
    key, limit = ("tie", TIE) if sure < TIE else ("lean", CLEAR) if sure < CLEAR else ("clear", sure)
    rivals = [row for row in rest if _sure_gap(fit, best, row) < limit] or rest[:1]
    return fit.words(
        f"fit.comparison.{key}",
        best=fit.model(best.model),
        rivals=fit.quoted(fit.model(row.model) for row in rivals),
        count=len(rivals),
        total=len(rest) + 1,
        criterion=fit.criterion,
        gap=fit.words.fixed(gap, 1) if gap >= 0.1 else fit.words("fit.comparison.under", gap=0.1),
        weight=fit.words.percent(best.weight, 2),
    )


def overconfident(fit: FitReport) -> list[str]:
    """What the usual simple analysis would have claimed, where the data vary too much for it."""
    words, (best, *rest) = fit.words, fit.usable.itertuples()
    checks = fit.rows(schema.Checks, check="dispersion", verdict="fail")
    excess = {row.model: words.number(row.statistic, 2, pad=True) for row in checks.itertuples() if row.statistic > 1}
    narrow = [
        row for row in rest if row.model in excess and row.family in BUILT_IN and BUILT_IN[row.family].exact_interval
    ]
    if fit.settings.by or best.model in excess or not narrow:
        return []
    for plain in (row for row in narrow if not fit.covariates_of(row.model)):
        for mean in fit.rows(shared.Answers, model=plain.model, topic="mean", quantity="mean").head(1).itertuples():
            value = with_interval(fit, mean._replace(lower=mean.model_lower, upper=mean.model_upper))
            return [
                words("fit.comparison.pooled", model=fit.model(plain.model), value=value, times=excess[plain.model])
            ]
    winner, *losers = narrow
    contenders = {_curve(fit, row.model) for row in [best, *rest] if row.delta < CLEAR}
    for loser in losers:
        if loser.delta - winner.delta >= CLEAR and _curve(fit, loser.model) in contenders:
            fields = {"winner": fit.model(winner.model), "loser": fit.model(loser.model), "criterion": fit.criterion}
            gap = words.fixed(loser.delta - winner.delta, 1)
            return [words("fit.comparison.vanishes", gap=gap, times=excess[winner.model], **fields)]
    return []


def _curve(fit: FitReport, model: str) -> str:
    """How the model's mean is defined, whatever its family."""
    return "".join(fit.descriptions[model].lead.text.split())
