"""From the fitted models of states to the analysis's tables."""

import json
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.engine import Answers
from verosim.answers.findings import Finder
from verosim.answers.ranking import by_information
from verosim.arrays import ONLY
from verosim.inference.comparison import LikelihoodRatio
from verosim.inference.shortcuts import shortcuts
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.answering import Recorder, filled, with_findings
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.modelled.laid_out import covariates_of
from verosim.kinds.states import schema
from verosim.kinds.states.answers import StateAnswers
from verosim.kinds.states.fitting import Candidates, Fitted
from verosim.kinds.states.plotting import working_tables
from verosim.kinds.states.refits import Block, Refitter
from verosim.study.states import INDEPENDENT, StatesSettings
from verosim.tables.result import Result
from verosim.tables.schema import Filled, Schema


def assemble(
    candidates: Candidates, fitted: dict[str, Fitted], refitters: dict[str, Refitter], blocks: dict[str, list[Block]]
) -> Result:
    settings, level = candidates.settings, candidates.context.level
    models = _ranked(settings, fitted, blocks)
    described = _described(settings, models, fitted)
    answers = {
        name: StateAnswers(fitted[name], level, settings.policy, "asked" if name == described else "aside")
        for name in refitters
    }
    decoded = {name: each.states_by_row() for name, each in answers.items()}

    def joined(table: type[Schema], parts: dict[str, pd.DataFrame], several: list[str] | None = None) -> Filled:
        frames = [frame.assign(model=name) for name, frame in parts.items() if len(frame)]
        return table.of(pd.concat(frames) if frames else None, several or ())

    refitted = {name: [block.coefficients for block in blocks[name] if settings.bootstrap] for name in answers}
    checks = {name: each.checks(blocks[name], level, settings.declares_sequences) for name, each in refitters.items()}
    most = max(each.states for each in settings.fitted_models.values())
    timeline, sequences = candidates.timeline, candidates.sample.sequences
    assert sequences
    facts = {"described": described, "sequences": int(timeline.is_start.sum()), "steps": len(timeline)}
    facts |= {"rows": len(candidates.sample), "interval": timeline.interval, "unit": sequences.unit}
    with_states = {name: each for name, each in decoded.items() if settings.fitted_models[name].states > 1}
    result = Result.of(
        schema.Models.selected(models),
        joined(schema.Estimates, {name: each.estimates(refitted[name]) for name, each in answers.items()}),
        joined(schema.Transitions, {name: each.transitions() for name, each in answers.items()}),
        joined(schema.Summaries, {name: each.summaries() for name, each in answers.items()}),
        joined(schema.Effects, {name: each.effects() for name, each in answers.items()}),
        joined(schema.Checks, checks),
        schema.Tests.of(_tests({name: fitted[name] for name in answers})),
        joined(schema.States, with_states, [f"p{state + 1}" for state in range(most)]),
        schema.Facts.of([facts]),
        *_shared_tables(candidates, fitted, models, described, answers.get(described)),
    )
    if not described:
        return result
    on_sphere = bool(settings.coordinates and settings.coordinates.lat)
    return result.including(*working_tables(answers[described], decoded[described], refitters[described], on_sphere))


def _shared_tables(
    candidates: Candidates,
    fitted: dict[str, Fitted],
    models: pd.DataFrame,
    described: str,
    answers: StateAnswers | None,
) -> list[Filled]:
    settings, sample, collected = candidates.settings, candidates.sample, Collector()
    for name, each in fitted.items():
        Recorder(collected, ONLY, name).diagnoses(each.fits.diagnoses, each.fits.notes)
    centre = ""
    if answers:
        telling = _telling(answers)
        centre = telling["quantity"][0] if telling else ""
        found = [answers.coefficients, *filter(None, [telling]), *answers.switching_effects, *answers.claims()]
        Recorder(collected, ONLY, described).answers(found)
        Recorder(collected, ONLY, described).shortcuts(shortcuts(answers.fitted.fits))
    frames: dict[type[Schema], pd.DataFrame] = {
        each: collected.frame(each) for each in (shared.Answers, shared.Diagnoses, shared.Shortcuts)
    }
    standings = models.assign(group=0, measure="", integration="", family="")
    finder = Finder(
        frames[shared.Answers],
        standings[standings["model"] == described],
        {described: centre},
        candidates.context.level,
        settings.focus,
        leads_with_response=True,
    )
    frames |= {shared.Standings: standings, shared.Headlines: with_findings(finder)}
    descriptions = [
        {"model": name, "description": each.model.description, "centre": ""} for name, each in fitted.items()
    ]
    counts = [each.sample.censoring_counts() for each in sample.responses.values()]
    known = {"missing": sample.missing, "labels": (), "least": -np.inf, "most": np.inf}
    response = max(counts, key=lambda each: each["censored"]) | known
    response |= dict.fromkeys(("is_skewed", "is_discrete", "is_circular", "is_binary"), False)
    return [
        *filled(frames, [""]),
        shared.Descriptions.of(descriptions),
        shared.Response.of([response]),
        covariates_of(sample, list(sample.covariates.select_dtypes("category"))),
    ]


def _telling(answers: StateAnswers) -> Answers | None:
    """The first response's centre, or else spread, that tells two states apart; failing that, the first centre."""
    centres = [each for each in answers.centres if each["quantity"][0] == answers.centre_names[each["term"][0]]]
    spreads = [each for each in answers.centres if each["quantity"][0] == "sd"]
    distinct = (each for each in centres + spreads if np.fmax.reduce(each["lower"]) > np.fmin.reduce(each["upper"]))
    return next(distinct, centres[0] if centres else None)


def _ranked(settings: StatesSettings, fitted: dict[str, Fitted], blocks: dict[str, list[Block]]) -> pd.DataFrame:
    rows = []
    for name, each in fitted.items():
        fits, model, diagnosis = each.fits, settings.fitted_models[name], each.fits.diagnoses[0]
        status = np.concatenate([np.empty(0, str), *(block.status for block in blocks.get(name, ()))])
        is_estimated = each.model.composition.switching.estimates_initial
        rows.append(
            {
                "model": name,
                "states": model.states,
                "switching": model.switching if model.is_chain else INDEPENDENT * (model.states > 1),
                "initial": ("estimated" if is_estimated else "stationary") * model.is_chain,
                "status": diagnosis.status,
                "n": int(fits.model.counts[0]),
                "k": int(fits.model.sizes[0]),
                "loglik": fits.logliks[0],
                "message": fits.message(0),
                "reason": diagnosis.reason,
                "details": json.dumps(diagnosis.details, ensure_ascii=False) if diagnosis.details else "",
                "starts": each.tally.tried,
                "starts_at_best": each.tally.reached,
                "starts_collapsed": each.tally.collapsed,
                "searched": each.tally.slots,
                "next_peak": each.tally.gap,
                "refits": len(status),
                "refits_failed": int((status == "failed").sum()),
            }
        )
    # All models have the same responses and families, and so the same measure.
    ranked = by_information(pd.DataFrame(rows).assign(group="", measure=""), has_trials=False)
    return ranked.drop(columns=["group", "measure"]).sort_values("rank", kind="stable")


def _described(settings: StatesSettings, models: pd.DataFrame, fitted: dict[str, Fitted]) -> str:
    """The focus, or the best model that has it; failing that, the best."""
    usable = [name for name in models["model"] if not fitted[name].has_failed]
    named = [name for name in usable if name == settings.focus]
    with_covariate = [name for name in usable if settings.focus in fitted[name].model.composition.switching.covariates]
    return str([*named, *with_covariate, *usable, ""][0])


def _tests(fitted: dict[str, Fitted]) -> list[dict[str, Any]]:
    """Only between models of as many states: with fewer, the likelihood ratio has no chi-square distribution."""
    rows = []
    for (name, large), (against, small) in permutations(fitted.items(), 2):
        degrees = large.model.composition.size - small.model.composition.size
        if degrees > 0 and large.model.composition.switching.contains(small.model.composition.switching):
            gain = np.maximum(2 * (large.fits.logliks - small.fits.logliks), 0)
            ratio = LikelihoodRatio(ONLY, gain, np.array([degrees]), on_boundary=False)
            test = {"statistic": gain[0], "df": degrees, "p_value": ratio.p_value[0]}
            rows.append({"model": name, "against": against} | test)
    return rows
