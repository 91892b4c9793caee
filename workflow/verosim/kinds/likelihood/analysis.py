"""`kind: likelihood`: show how a maximum is found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from math import prod

import numpy as np
import pandas as pd

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.kinds.interface import Context, required
from verosim.kinds.likelihood import schema
from verosim.kinds.likelihood.exploration import Columns, Exploration
from verosim.kinds.teaching.optima import optima
from verosim.kinds.teaching.parameters import find_family, point_problems, value_problems
from verosim.kinds.teaching.tables import GROUPS_DRAWN
from verosim.kinds.teaching.totals import group_sums, row_sizes
from verosim.models.build import Blueprint
from verosim.models.interface import chi_square_cutoff
from verosim.study.likelihood import LikelihoodSettings, grid_shapes
from verosim.tables.result import Result
from verosim.tables.schema import Schema

MAX_TABLE_ROWS = 5_000_000
MAX_EVALUATIONS = 20_000_000_000
MAX_ASCENTS = 500
MOST_CONTRIBUTIONS = 1_000_000
FIRST_ROWS = 20
MOST_BARS = 30
MOST_CAUSES = 3


def run(settings: LikelihoodSettings, sample: Sample | None, context: Context) -> Result:
    family, sample = validate(settings, sample, context)
    names = [each.name for each in family.parameters]
    drawn = list(settings.grid) or names[:2]
    listed = max(1, MOST_CONTRIBUTIONS // (max(len(settings.at), 1) * len(sample.group_names)))
    groups = sample.group_rows()
    subsets = [
        (group, rows[:count])
        for group, rows in enumerate(groups)
        for count in sorted({min(count, len(rows)) for count in (*settings.first, len(rows))})
    ]
    fits = optima(sample, family, [rows for _, rows in subsets], context.level)
    wholes = {group: fit for (group, _), fit in zip(subsets, fits, strict=True)}
    usable = [group for group, fit in wholes.items() if fit.limits]
    if not usable:
        raise InputError(*islice(dict.fromkeys(fit.diagnosis.message for fit in wholes.values()), MOST_CAUSES))

    blocks: dict[type[Schema], list[Columns]] = defaultdict(list)
    for (group, rows), fit in zip(subsets, fits, strict=True):
        exploration = Exploration(settings, family, sample.take(rows), fit)
        found = [*_searches(exploration), *(_on_all_rows(exploration, listed) if fit is wholes[group] else ())]
        if group in usable[:GROUPS_DRAWN] and fit.limits:
            found.append((schema.Curves, exploration.curve(drawn)))
        for table, columns in found:
            blocks[table].append({"group": sample.group_names[group], "rows": len(rows)} | columns)
    first = sample.take(groups[usable[0]])
    summed = {"sum": first.lower, "size": row_sizes(first), "zeros": (first.lower == 0) & (first.upper == 0)}
    published = (schema.Points, schema.Grid, schema.Best, schema.Intervals, schema.Contributions, schema.Ascent)
    return Result.of(
        *(table.of(_with_likelihood(_joined(blocks[table])), names) for table in published),
        schema.Curves.of(
            _joined(blocks[schema.Curves]).drop(columns=[name for name in names if name not in drawn]), drawn
        ),
        schema.FirstRows.of(_first_rows(first.take(slice(FIRST_ROWS)))),
        schema.Totals.of({name: group_sums(first, values) for name, values in summed.items()}),
        schema.Frequencies.of(_frequencies(sample)),
        schema.Cutoffs.of({"region": [chi_square_cutoff(context.level, 2) / 2]}),
    )


def _searches(exploration: Exploration) -> Iterator[tuple[type[Schema], Columns]]:
    if exploration.settings.at:
        yield schema.Points, exploration.points()
    for grid in exploration.grids():
        yield schema.Grid, grid
        yield schema.Best, exploration.best_of(grid)
    yield schema.Best, exploration.optimum()
    if exploration.estimate:
        yield schema.Intervals, exploration.intervals()


def _on_all_rows(exploration: Exploration, listed: int) -> Iterator[tuple[type[Schema], Columns]]:
    if exploration.settings.at:
        yield schema.Contributions, exploration.shares(listed)
    if exploration.settings.ascent and exploration.estimate:
        yield from zip((schema.Ascent, schema.Best), exploration.ascent(), strict=True)


def validate(settings: LikelihoodSettings, sample: Sample | None, context: Context) -> tuple[Family, Sample]:
    family, sample = find_family(settings.family, context.folder), required(sample)
    Blueprint.check_response(sample, family)
    problems = [each for index, at in enumerate(settings.at) for each in point_problems(family, at, f"at.{index}")]
    for name, axis in settings.grid.items():
        ends = [*value_problems(family, name, axis.start, f"grid.{name}.from")]
        problems += ends or value_problems(family, name, axis.to, f"grid.{name}.to")
    points = len(settings.at) + sum(map(prod, grid_shapes(settings.grid)))
    most = MAX_TABLE_ROWS // (len(sample.group_names) * (len(settings.first) + 1))
    # Equal rows are worked out once.
    if points * len(sample) > MAX_EVALUATIONS:
        most = min(most, MAX_EVALUATIONS // len(pd.unique(sample.lower)))
    if points > most:
        text = f"has {points:,} points. With these rows and groups it may have up to {most:,}."
        problems.append(Problem("grid" if settings.grid else "at", text))
    if settings.ascent and len(sample.group_names) > MAX_ASCENTS:
        problems.append(Problem("ascent", f"may be used with up to {MAX_ASCENTS} groups. Choose some with where."))
    if problems:
        raise InputError(*problems)
    return family, sample


def _joined(blocks: Sequence[Columns]) -> pd.DataFrame:
    """Column by column: a frame for each block would take most of the time with many groups."""
    lengths = [max(map(np.size, block.values())) for block in blocks]
    parts = {
        name: [np.broadcast_to(block.get(name, np.nan), n) for block, n in zip(blocks, lengths, strict=True)]
        for name in dict.fromkeys(name for block in blocks for name in block)
    }
    table = pd.DataFrame({name: np.concatenate(arrays) for name, arrays in parts.items()})
    return table.astype({name: "Int64" for name in ("points", "row") if name in table})


def _with_likelihood(table: pd.DataFrame) -> pd.DataFrame:
    with np.errstate(over="ignore"):
        return table.assign(likelihood=np.exp(table.loglik.to_numpy(float))) if "loglik" in table else table


def _first_rows(sample: Sample) -> pd.DataFrame:
    trials = np.nan if sample.trials is None else sample.trials
    return pd.DataFrame({"lower": sample.lower, "upper": sample.upper, "trials": trials})


def _frequencies(sample: Sample) -> pd.DataFrame:
    """How often each exact value occurs (a proportion, with trials), in bins if there are many."""
    exact = sample.take(np.flatnonzero(sample.lower == sample.upper))
    values = exact.lower if exact.trials is None else exact.lower / exact.trials
    weights = np.ones(len(exact)) if exact.weights is None else exact.weights
    if len(pd.unique(values)) <= MOST_BARS and np.all(values == np.round(values)):
        counts = pd.Series(weights).groupby(values).sum()
        return pd.DataFrame({"x": counts.index, "width": 0.0, "count": counts.to_numpy()})
    heights, edges = np.histogram(values, min(MOST_BARS, 1 + int(np.sqrt(len(values)))), weights=weights)
    return pd.DataFrame({"x": (edges[1:] + edges[:-1]) / 2, "width": np.diff(edges), "count": heights})
