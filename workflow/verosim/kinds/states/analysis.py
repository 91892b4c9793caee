"""`kind: states`: mixtures and hidden Markov models, fitted, ranked and checked."""

import json
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.inference import bootstrap
from verosim.inference.comparison import ranking
from verosim.kinds.interface import Context
from verosim.kinds.states import schema
from verosim.kinds.states.answers import Answers, estimates
from verosim.kinds.states.fitting import Candidates, Fitted
from verosim.kinds.states.plotting import working_tables
from verosim.kinds.states.refits import Block, Refitter, refit_work, usual_refits
from verosim.models.states import search
from verosim.study.states import INDEPENDENT, StatesSettings
from verosim.tables.result import Result
from verosim.tables.schema import Filled, Schema

MAX_PARTS = 64
MAX_REFIT_WORK = 10**11
PART_WORK = 20_000_000
"""In the units of `refit_work`: what makes a job worth its start, some tens of seconds."""
_REFITS_PER_START = 4
"""A search from a guess takes so many times the steps of one from the fit."""


@dataclass
class Progress:
    """What has been done for one model, by the number of each round of starts and of each block of refits."""

    rounds: dict[int, search.Round] = field(default_factory=dict)
    blocks: dict[int, Block] = field(default_factory=dict)


class Task(NamedTuple):
    """Every `shares`-th round of a model's starts from `share` on, or else every such block of its refits."""

    model: str
    is_refits: bool
    share: int
    shares: int


def validate(settings: StatesSettings, sample: Sample | None, context: Context) -> None:
    candidates = Candidates.of(settings, sample, context)
    models = candidates.models
    candidates.refuse_sorted_rows()
    known = [*models, *(name for each in models.values() for name in each.composition.switching.covariates)]
    if settings.focus is not None and settings.focus not in known:
        text = f'there is no model or covariate of switching "{settings.focus}".{suggestion(settings.focus, known)}'
        raise InputError(Problem("focus", text))
    if settings.bootstrap and not all(each.can_simulate for each in models.values()):
        text = "needs fresh draws, and a response has no exact value or a family without draws. Remove it."
        raise InputError(Problem("bootstrap", text))
    if (most := int(MAX_REFIT_WORK / sum(map(refit_work, models.values())))) < settings.bootstrap:
        raise InputError(Problem("bootstrap", f"with these rows and models, the limit is {most:,} refits."))


def run(settings: StatesSettings, sample: Sample | None, context: Context) -> Result:
    return merge(settings, sample, context, [])


def count_parts(settings: StatesSettings, sample: Sample, context: Context) -> int:
    return max(min(len(_tasks(Candidates.of(settings, sample, context))), MAX_PARTS), 1)


def run_part(settings: StatesSettings, sample: Sample, context: Context, part: int, parts: int) -> dict[str, Progress]:
    candidates = Candidates.of(settings, sample, context)
    done = {name: Progress() for name in candidates.models}
    for name, is_refits, share, shares in _tasks(candidates)[part::parts]:
        if not is_refits:
            for number, starts in list(enumerate(candidates.rounds(name)))[share::shares]:
                done[name].rounds[number] = search.search_round(candidates.models[name], starts)
        elif not (fitted := candidates.fit(name, done[name].rounds)).has_failed:
            refitter = Refitter.of(fitted, candidates.seed(name), settings.checks)
            done[name].blocks |= refitter.blocks(settings.bootstrap, slice(share, None, shares), for_limits=True)
    return done


def merge(
    settings: StatesSettings, sample: Sample | None, context: Context, parts: list[dict[str, Progress]]
) -> Result:
    """Does whatever the parts have left."""
    candidates = Candidates.of(settings, sample, context)
    fitted, refitters, blocks = dict[str, Fitted](), dict[str, Refitter](), dict[str, list[Block]]()
    for name in candidates.models:
        fitted[name] = candidates.fit(name, {n: each for part in parts for n, each in part[name].rounds.items()})
        if not fitted[name].has_failed:
            refitters[name] = Refitter.of(fitted[name], candidates.seed(name), settings.checks)
            done = {number: each for part in parts for number, each in part[name].blocks.items()}
            refits = settings.bootstrap or settings.checks * usual_refits(fitted[name], len(candidates.models))
            done = done or refitters[name].blocks(refits, for_limits=bool(settings.bootstrap))
            blocks[name] = [done[number] for number in sorted(done)]
    return _tables(candidates, fitted, refitters, blocks)


def _tasks(candidates: Candidates) -> list[Task]:
    """Refits need the fit, so a model shares out either its starts or its refits: whichever is more work."""
    tasks = []
    for name, model in candidates.models.items():
        # The refits that checks get by default are too few to be worth a job.
        rounds, refits, work = candidates.rounds(name), candidates.settings.bootstrap, refit_work(model)
        searched = search.searched_slots(model.composition.states, len(model.timeline)) / len(model.timeline)
        starting = sum(map(len, rounds)) * _REFITS_PER_START * work * searched
        is_refits = refits * work > starting
        pieces = -(-refits // bootstrap.block_size(model.counts[0])) if is_refits else len(rounds)
        shares = int(min(max(refits * work, starting) // PART_WORK, pieces, MAX_PARTS))
        tasks += [Task(name, is_refits, share, shares) for share in range(shares)]
    return tasks


def _tables(
    candidates: Candidates, fitted: dict[str, Fitted], refitters: dict[str, Refitter], blocks: dict[str, list[Block]]
) -> Result:
    settings, level = candidates.settings, candidates.context.level
    models = _ranked(settings, fitted, blocks)
    described = _described(settings, models, fitted)
    answers = {name: Answers(fitted[name], level, profiled=name == described) for name in refitters}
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
    result = Result.of(
        schema.Models.of(models),
        joined(schema.Estimates, {name: estimates(fitted[name], level, refitted[name]) for name in answers}),
        joined(schema.Transitions, {name: each.transitions() for name, each in answers.items()}),
        joined(schema.Summaries, {name: each.summaries() for name, each in answers.items()}),
        joined(schema.Effects, {name: each.effects() for name, each in answers.items()}),
        joined(schema.Checks, checks),
        schema.Tests.of(_tests({name: fitted[name] for name in answers})),
        joined(
            schema.States,
            {name: each for name, each in decoded.items() if settings.fitted_models[name].states > 1},
            [f"p{state + 1}" for state in range(most)],
        ),
        schema.Facts.of(
            [facts | {"rows": len(candidates.sample), "interval": timeline.interval, "unit": sequences.unit}]
        ),
    )
    if not described:
        return result
    on_sphere = bool(settings.coordinates and settings.coordinates.lat)
    return result.including(*working_tables(answers[described], decoded[described], refitters[described], on_sphere))


def _ranked(settings: StatesSettings, fitted: dict[str, Fitted], blocks: dict[str, list[Block]]) -> pd.DataFrame:
    rows = []
    for name, each in fitted.items():
        fits, model, diagnosis = each.fits, settings.fitted_models[name], each.fits.diagnoses[0]
        status = np.concatenate([np.empty(0, str), *(block.status for block in blocks.get(name, ()))])
        rows.append(
            {
                "model": name,
                "states": model.states,
                "switching": model.switching if model.is_chain else INDEPENDENT * (model.states > 1),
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
    ranked = ranking(pd.DataFrame(rows).assign(group="", measure=""), has_trials=False)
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
            statistic = max(2 * (large.fits.logliks[0] - small.fits.logliks[0]), 0.0)
            test = {"statistic": statistic, "df": degrees, "p_value": special.chdtrc(degrees, statistic)}
            rows.append({"model": name, "against": against} | test)
    return rows
