"""The tables that answer questions about one model, for every member of its batch."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from verosim.errors import InputError
from verosim.inference.derived import derived
from verosim.inference.derived_intervals import derived_table
from verosim.inference.fits import Fits
from verosim.inference.margins import factors_in
from verosim.inference.pairwise import MAX_PAIRED_LEVELS, can_average, margin_table, pair_tables
from verosim.inference.predictions import Questions, predict
from verosim.inference.reference_grid import ReferenceGrid, most_cells
from verosim.inference.solving import solved
from verosim.inference.terms import term_tests
from verosim.kinds.fit import schema
from verosim.kinds.fit.results import categories, natural
from verosim.kinds.fit.results.effects import Effects
from verosim.kinds.fit.results.workload import Workload
from verosim.models.regression import regression
from verosim.tables.schema import Schema

Columns = dict[str, Any]
Rows = Iterator[tuple[type[Schema], Columns]]
"""Each has the column `member` in place of the group."""


def answers(workload: Workload, name: str, fits: Fits, grid: Callable[[], ReferenceGrid]) -> Rows:
    settings, level, model = workload.settings, workload.context.level, regression(fits.model)
    if workload.questions:
        found = at_known_points(workload.questions, lambda asked: predict(fits, fits.usable, asked, level))
        yield from ((schema.Predictions, columns) for columns in found)
    wanted = [derived(model, key, text, fits.usable) for key, text in settings.derived.items()]
    if solve := settings.solve:
        wanted += [solved(model, grid(), solve.covariate, mean, fits.usable) for mean in solve.mean]
    yield from ((schema.Derived, derived_table(fits, each, level)) for each in wanted if each)
    if model.family.support.levels:
        yield from ((schema.Categories, columns) for columns in categories.in_cells(fits, grid(), level))
    if len(model.sample.covariates.columns):
        yield from _of_covariates(workload, name, fits, grid())
    else:
        yield from ((schema.Means, columns) for columns in natural.plain_means(fits, level))


def at_known_points(questions: Questions, answer: Callable[[Questions], Columns]) -> list[Columns]:
    """A batch of groups may lack a level that some point names, and then goes without that point."""
    with suppress(InputError):
        return [answer(questions)]
    found = []
    for point in questions.points:
        with suppress(InputError):
            found.append(answer(replace(questions, points=[point])))
    return found


def _of_covariates(workload: Workload, name: str, fits: Fits, grid: ReferenceGrid) -> Rows:
    level = workload.context.level

    def omitted(table: type[Schema], covariate: str) -> tuple[type[Schema], Columns]:
        return schema.Omitted, {"member": fits.usable, "table": table.NAME, "covariate": covariate}

    if (means := natural.cell_means(fits, grid, level)) is None:
        yield omitted(schema.Means, " / ".join(grid.factors))
    yield from ((schema.Means, columns) for columns in means or ())
    effects = Effects(fits, grid, workload.models[name], workload.steps, level)
    yield from ((schema.Effects, columns) for columns in effects.tables())
    yield from (omitted(schema.Effects, covariate) for covariate in dict.fromkeys(effects.omitted))
    yield from ((schema.Terms, columns) for columns in term_tests(fits, fits.usable))
    for factor in factors_in(regression(fits.model), grid):
        cells = grid.cells([factor], fits.usable)
        if is_averaged := can_average(fits, grid, cells):
            yield schema.Margins, margin_table(fits, grid, cells, level)
        else:
            yield omitted(schema.Margins, factor)
        if is_averaged and most_cells(cells) <= MAX_PAIRED_LEVELS:
            yield from ((schema.Pairs, columns) for columns in pair_tables(fits, grid, cells, level))
        else:
            yield omitted(schema.Pairs, factor)
