"""What a model with a baseline hazard says where the check `hazards` fails."""

from dataclasses import replace

from verosim.answers.engine import Answers, with_texts
from verosim.answers.estimands import Setting, objects
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.questions import Survey
from verosim.inference.assumptions import HAZARDS
from verosim.inference.checks import Checker, judge_assumptions
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.language.labels import label_of

PERIODS = ("early", "late")


def changing_ratios(fits: Fits, survey: Survey, level: float) -> tuple[Survey, list[Answers]]:
    """The survey that knows of the covariate at fault, and its effects up to the middle event and after it.

    It does not depend on whether checks were asked for, so neither does the headline.
    """
    if not fits.model.nuisance_size:
        return survey, []
    observed = Checker(fits, 0, seed=0).observed
    checks = judge_assumptions(observed.assumptions, len(observed.names), level)
    covariate = next((each.column for each in checks if (each.check, each.verdict) == (HAZARDS, "fail")), "")
    if not covariate:
        return survey, []
    (time, *halves), found = fits.model.halves(), []
    for period, sign, half in zip(PERIODS, "≤>", halves, strict=True):
        if not len((own := estimate(half, policy=fits.policy)).usable):
            continue
        wanted = [
            each for each in replace(survey, model=half, omitted=[]).effects() if each.label.covariate == covariate
        ]
        when = Setting(fits.model.response[0], f"{sign} {label_of(time)}")
        for answers in LikelihoodEngine(own, level).answer(wanted):
            cells = (" / ".join(filter(None, [cell, " ".join(map(str, when))])) for cell in answers["cell"])
            placed = {"at": objects((*at, when) for at in answers["at"]), "cell": objects(cells)}
            found.append(with_texts(answers | placed, term=period))
    has_levels = covariate in survey.grid.factors or len(survey.grid.cells([covariate])) == 2
    return replace(survey, unsteady=covariate if has_levels else ""), found
