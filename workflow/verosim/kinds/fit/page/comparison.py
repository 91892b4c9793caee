"""Whether the data tell the models apart."""

from typing import Any

from verosim.families import BUILT_IN
from verosim.kinds.fit import schema
from verosim.kinds.fit.page import values
from verosim.kinds.fit.page.phrases import criterion, quoted, with_interval
from verosim.kinds.fit.report import FitReport

# The usual reading of AIC differences: under 2 is a tie, and past 6 a model has a twentieth of the best one's support.
TIE, CLEAR = 2.0, 6.0


def no_single_winner(fit: FitReport) -> str:
    best = {row.measure: fit.model(row.model) for row in fit.speakers.itertuples()}
    if set(best) == {"probability", "density"}:
        return fit.words("fit.comparison.mixed", **best)
    return fit.words(
        "families.incomparable",
        models=fit.words.listed(fit.words("families.quoted", name=each) for each in best.values()),
    )


def with_rival(fit: FitReport, clause: str) -> str:
    """The finding, with the rival that it must not be read without."""
    (best, *rest), chosen = fit.contending.itertuples(), next(fit.chosen.itertuples())
    if values.is_averaged(fit, fit.subject):
        return clause
    if fit.settings.finding_from and chosen.model == best.model and best.rank > 1:
        first = fit.model(fit.usable["model"].iloc[0])
        return fit.words("fit_clusters.choice.named", finding=clause, model=fit.model(best.model), best=first)
    if chosen.model != best.model:
        fields = {
            "best": fit.model(best.model),
            "model": fit.model(chosen.model),
            "subject": fit.label(fit.subject.name),
        }
        gap = fit.words.fixed(chosen.delta, 1)
        key = "fit.comparison.finding_other" if chosen.Index in fit.contending.index else "fit_clusters.choice.lacking"
        return fit.words(key, finding=clause, gap=gap, criterion=criterion(best), **fields)
    rivals = [row for row in rest if row.delta < CLEAR]
    subject = {fit.subject.name} if fit.subject.kind == "covariate" else set()
    if not rivals:
        fields = {"finding": clause, "best": fit.model(best.model)}
        return (
            fit.words("fit.comparison.finding_best", total=len(rest) + 1, **fields) if rest and not subject else clause
        )
    # A rival that does without the finding's covariate matters most.
    rival = min(rivals, key=lambda row: subject <= set(fit.covariates_of(row.model)))
    key = "tie" if rival.delta < TIE else "tie_and_lean" if rivals[0].delta < TIE else "lean"
    names = {name: fit.model(row.model) for name, row in (("best", best), ("rival", rival), ("next", rivals[0]))}
    return fit.words(f"fit.comparison.finding_{key}", finding=clause, **names)


def paragraphs(fit: FitReport) -> list[str]:
    best, *rest = fit.usable.itertuples()
    if not rest:
        return [fit.words("fit.comparison.alone", model=fit.model(best.model))]
    return [
        " ".join([_verdict(fit, best, rest), *_overruled(fit, best), *_surface_model(fit, rest)]),
        *_overconfident(fit, best, rest),
    ]


def across_groups(fit: FitReport) -> list[str]:
    if len(fit.families) == 1:
        return [fit.words("fit.comparison.alone_in_groups", model=fit.model(next(iter(fit.families))))]
    words, usable = fit.words, fit.usable
    wins = fit.leaders["model"].value_counts()
    shares = words.listed(
        words("fit.comparison.share", model=fit.model(name), count=count) for name, count in wins.items()
    )
    ties = usable.loc[usable["delta"].lt(TIE) & ~usable.index.isin(fit.leaders.index), "group"].nunique()
    sentences = [words("fit.comparison.wins", shares=shares)]
    if ties:
        sentences.append(words("fit.comparison.group_ties", count=ties, total=len(fit.groups)))
    if lacking := len(fit.chosen.index.difference(fit.speakers.index)):
        sentences.append(words("fit.comparison.lacking", count=lacking, subject=fit.label(fit.subject.name)))
    if (named := fit.settings.finding_from) and fit.chosen["model"].eq(named).all():
        sentences.append(words("fit_clusters.methods.named", model=quoted(fit, [fit.model(named)])))
    if len(fit.leaders) > len(fit.groups):
        sentences.append(words("fit.tables.ranked_apart"))
    return [" ".join(sentences)]


def _verdict(fit: FitReport, best: Any, rest: list[Any]) -> str:
    gap = rest[0].delta
    key, limit = ("tie", TIE) if gap < TIE else ("lean", CLEAR) if gap < CLEAR else ("clear", gap)
    rivals = [row for row in rest if row.delta < limit] or rest[:1]
    return fit.words(
        f"fit.comparison.{key}",
        best=fit.model(best.model),
        rivals=quoted(fit, (fit.model(row.model) for row in rivals)),
        count=len(rivals),
        total=len(rest) + 1,
        criterion=criterion(best),
        gap=fit.words.fixed(gap, 1) if gap >= 0.1 else fit.words("fit.comparison.under", gap=0.1),
        weight=fit.words.percent(best.weight, 2),
    )


def _overruled(fit: FitReport, best: Any) -> list[str]:
    if best.Index in fit.contending.index or fit.settings.finding_from:
        return []
    chosen = next(fit.usable.loc[fit.chosen.index].itertuples())
    fields = {"model": fit.model(chosen.model), "best": fit.model(best.model), "criterion": criterion(best)}
    return [fit.words("fit_clusters.choice.overruled", gap=fit.words.fixed(chosen.delta, 1), **fields)]


def _surface_model(fit: FitReport, rest: list[Any]) -> list[str]:
    return [
        fit.words("fit.comparison.surface", model=fit.model(row.model), gap=fit.words.fixed(row.delta, 1))
        for row in rest
        if row.model == fit.settings.surface
    ]


def _overconfident(fit: FitReport, best: Any, rest: list[Any]) -> list[str]:
    """What the usual simple analysis would have claimed, where the data vary too much for it."""
    checks = fit.rows(schema.Checks, check="dispersion", verdict="fail")
    excess = {row.model: row.statistic for row in checks.itertuples() if row.statistic > 1}
    narrow = [
        row for row in rest if row.model in excess and row.family in BUILT_IN and BUILT_IN[row.family].exact_interval
    ]
    if best.model in excess or not narrow:
        return []
    for plain in narrow:
        if not fit.covariates_of(plain.model) and len(
            means := fit.rows(schema.Means, model=plain.model, quantity="mean")
        ):
            value = with_interval(fit, next(means.itertuples()), percent=fit.is_proportion)
            times = fit.words.number(excess[plain.model], 2, pad=True)
            return [fit.words("fit.comparison.pooled", model=fit.model(plain.model), value=value, times=times)]
    winner, *losers = narrow
    contenders = {_curve(fit, row.model) for row in [best, *rest] if row.delta < CLEAR}
    for loser in losers:
        if loser.delta - winner.delta >= CLEAR and _curve(fit, loser.model) in contenders:
            fields = {"winner": fit.model(winner.model), "loser": fit.model(loser.model), "criterion": criterion(best)}
            gap, times = (
                fit.words.fixed(loser.delta - winner.delta, 1),
                fit.words.number(excess[winner.model], 2, pad=True),
            )
            return [fit.words("fit.comparison.vanishes", gap=gap, times=times, **fields)]
    return []


def _curve(fit: FitReport, model: str) -> str:
    """How the model's mean is defined, whatever its family."""
    return "".join(str(fit.rows(schema.Parameters, model=model)["definition"].iloc[0]).split())
