"""`kind: simulation`: which machine made these data?"""

import numpy as np
import pandas as pd

from verosim import families
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.distribution import Distribution
from verosim.kinds.interface import Context
from verosim.kinds.simulation import schema
from verosim.kinds.teaching.tables import GROUPS_DRAWN
from verosim.kinds.teaching.totals import Totals, require_counts, totals
from verosim.study.simulation import MAX_DRAWS, SimulationSettings
from verosim.tables.result import Result

ROUNDS_DRAWN = 200


def validate(settings: SimulationSettings, sample: Sample | None, context: Context) -> Totals:
    if len(set(settings.p)) < len(settings.p):
        raise InputError(Problem("p", "names a value twice. Raise repeats to play a machine more often."))
    seen = totals(require_counts(sample, proportion=True))
    machines = len(settings.p) * len(seen.groups)
    if machines * settings.repeats > MAX_DRAWS:
        text = f"may be from 1 to {MAX_DRAWS // machines:,} here: {machines:,} machines share {MAX_DRAWS:,} draws."
        raise InputError(Problem("repeats", text))
    return seen


def run(settings: SimulationSettings, sample: Sample | None, context: Context) -> Result:
    seen, repeats = validate(settings, sample, context), settings.repeats
    machines = pd.MultiIndex.from_product([seen.groups, settings.p], names=["group", "p"]).to_frame(index=False)
    successes, trials = (np.repeat(each, len(settings.p)).astype(np.int64) for each in (seen.count, seen.size))
    p = machines.p.to_numpy()
    drawn = np.random.default_rng(context.seed).binomial(trials[:, None], p[:, None], (len(p), repeats))
    matched = drawn == successes[:, None]
    loglik = Distribution(families.BUILT_IN["binomial"], {"p": p}, trials=trials).log_density(successes)
    matches = machines.assign(
        repeats=repeats,
        matches=matched.sum(axis=1),
        exact=np.exp(loglik),
        loglik=loglik,
        successes=successes,
        trials=trials,
    )
    draws = machines.loc[machines.index.repeat(repeats)].reset_index(drop=True)
    draws = draws.assign(
        round=np.tile(np.arange(1, repeats + 1), len(p)), successes=drawn.ravel(), match=matched.ravel()
    )
    shown = draws[draws.group.isin(seen.groups[:GROUPS_DRAWN]) & (draws["round"] <= ROUNDS_DRAWN)]
    return Result.of(schema.Matches.of(matches), schema.Draws.of(draws), schema.Rounds.of(shown))
