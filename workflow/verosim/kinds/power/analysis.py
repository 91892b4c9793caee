"""`kind: power`: a planned study, simulated at several sizes and analysed as the real one will be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.stats.proportion import proportion_confint

from verosim.answers.reference_grid import ReferenceGrid
from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.kinds.fit.results.workload import JOB_WORK, Workload
from verosim.kinds.interface import Context
from verosim.kinds.modelled import schema as shared
from verosim.kinds.power import schema
from verosim.kinds.power.assumptions import Assumptions
from verosim.kinds.power.design import Design, Size
from verosim.kinds.power.planning import Pilot, focus_of, group_of, linked, pilot_of, units_of, with_categories
from verosim.kinds.power.search import ROUGH_SIMULATIONS, Case, Quest, Search
from verosim.kinds.power.trials import BLOCK_VALUES, MEASURED, Trials, blocks_of, covariates_in
from verosim.kinds.splitting import Splitter
from verosim.models.population import has_learnt_terms, is_fitted_alone, with_stand_in
from verosim.study.power import PowerSettings
from verosim.tables.result import Result

MAX_WORK = 10**10
"""Rows × simulations, over all sizes and scenarios."""
MOST_SEARCHED_ROWS = 20_000
_MOST_SENSITIVITY = 2000
_USUAL_UNITS, _FEWEST_UNITS = 20, 4
_AROUND = (0.5, 1.5)
"""Beside a size that was searched for, these multiples of it draw the curve."""
_PASSES, _INTEGRAL_COST, _ALONE_COST = 3, 20, 400_000
"""Against a refit of one row: each row of a trial, its cost where rows are tied together, and a trial fitted alone."""
_SEARCHED_SIZES, _FEWEST_SEARCHED_ROWS = 6, 200


@dataclass(frozen=True)
class Task:
    scenario: int
    size: Size
    """Whose least effect is searched for; or without its first count, if that is; or the largest that is listed."""
    simulations: range
    jobs: float


class PowerPlan:
    def __init__(self, settings: PowerSettings, sample: Sample, context: Context) -> None:
        self.settings, self.context = settings, context
        self.sample = group_of(settings, sample) if settings.like else with_categories(settings, sample)
        self.analysis = settings.as_fit(focus_of(settings, sample))
        self.steps = Workload(self.analysis, self.sample, context).steps
        self._focus = covariates_in(str(self.analysis.focus), sample)
        self.design = Design(self.sample, units_of(settings), self._focus, self.steps)
        self._quests: dict[tuple[int, Size], Quest] = {}
        self._counts = [sorted(set(each)) for each in settings.sizes.values() if each]

    @cached_property
    def pilot(self) -> Pilot | None:
        return pilot_of(self.analysis, self.sample, self.context) if self.settings.like else None

    @cached_property
    def trials(self) -> Trials:
        name = self.pilot.model if self.pilot else next(iter(self.analysis.models))
        analysis = self.analysis.model_copy(update={"models": {name: self.analysis.models[name]}})
        levels = np.arange(max(len(self.sample.response_labels), 2)) + 1.0
        sample = self.sample if self.pilot else replace(self.sample, lower=levels, upper=levels)
        family = Workload(analysis, sample, self.context).families[name]
        return Trials(self.settings, analysis, family, self.design, self.context, self.steps)

    def _usual_size(self, within: Size) -> Size:
        return (math.ceil(_USUAL_UNITS / self.design.count) * self.design.count, *within)

    @cached_property
    def assumptions(self) -> Assumptions:
        if self.pilot:
            return Assumptions(self.trials, self.design.sample, self.pilot.estimates)
        size = self._usual_size(tuple(counts[-1] for counts in self._counts[not self.settings.is_searched :]))
        # Values are those of the design's own centres and knots.
        is_learnt = any(map(has_learnt_terms, self.trials.model.parameters.values()))
        sample = with_stand_in(self.design.sample if is_learnt else self.design.at(size), self.trials.family)
        Workload(self.trials.analysis, sample, self.context).check_models()
        found = Assumptions(self.trials, sample, {})
        if fault := self._fault_at(size, found):
            raise InputError(Problem("model", f"the design cannot determine it. {fault}"))
        return found

    def _fault_at(self, size: Size, assumptions: Assumptions) -> str:
        """Why no study of this size could be analysed, if none could."""
        sample = with_stand_in(self.design.at(size), self.trials.family)
        try:
            model = self.trials.laid_over(sample)[1]
        except InputError as error:
            return error.problems[0].text
        if set(model.coefficients.printed.names) != set(assumptions.names) or model.coefficients.aliased.any():
            return "Some level, or combination of levels, has no rows or repeats another term."
        if len(sample) <= len(assumptions.names):
            return "It needs more rows than coefficients."
        return model.faults[0].message if model.faults else ""

    def _is_observed(self, size: Size) -> bool:
        """The power of the pilot's own size at its own estimate only restates its p-value."""
        return self.assumptions.is_pilots and self.design.is_own(size)

    @cached_property
    def sizes(self) -> list[Size]:
        """Those that are listed."""
        sizes = [size for size in product(*self._counts) if not self._is_observed(size)]
        if not sizes:
            text = "that is the pilot's own size, whose power at its own estimate only restates its p-value."
            raise InputError(Problem("sizes", f"{text} List others, or give the effect that matters."))
        for size in sizes:
            if fault := self._fault_at(size, self.assumptions):
                raise InputError(Problem("sizes", f"{' × '.join(map(str, size))} is too small for the model. {fault}"))
        return sizes

    def check(self) -> None:
        """What depends on a pilot's fit waits for it."""
        if not self.settings.width and self.settings.goal <= 1 - self.context.level:
            raise InputError(Problem("goal", "chance alone gives that much power. Give a share such as 0.8."))
        if self.settings.scenarios * self.settings.simulations * sum(map(sum, self._trial_rows.values())) > MAX_WORK:
            raise InputError(Problem("simulations", f"rows × simulations may be at most {MAX_WORK:,}. Ask for fewer."))
        if self.settings.like:
            Workload(self.analysis, self.sample, self.context).check_models()
        elif self.assumptions.scenarios and not self.settings.is_searched:
            _ = self.sizes

    @cached_property
    def _trial_rows(self) -> dict[Size, list[int]]:
        """By a task's size: the rows of each trial in one of its simulations. Those of a search are a guess."""
        sizes, rows_at = list(product(*self._counts)), self.design.rows_at
        if self.settings.is_searched:
            return {
                each: [max(rows_at(self._usual_size(each)), _FEWEST_SEARCHED_ROWS)] * _SEARCHED_SIZES for each in sizes
            }
        if self.settings.effect == "least":
            return {each: [rows_at(each)] * _PASSES for each in sizes}
        return {sizes[-1]: list(map(rows_at, sizes))}

    @property
    def _searches(self) -> bool:
        return self.settings.is_searched or self.settings.effect == "least"

    @cached_property
    def tasks(self) -> list[Task]:
        """Every job repeats the rough part of a search, so only one that is worth several jobs is shared."""
        models, every, tasks = self.analysis.models.values(), range(self.settings.simulations), list[Task]()
        is_tied = any(each.cluster_columns() or each.family == "cox" for each in models)
        of_row = _PASSES * (_INTEGRAL_COST if is_tied else 1)
        of_trial = _ALONE_COST if any(map(is_fitted_alone, models)) else 0
        for scenario, (size, rows) in product(range(self.settings.scenarios), self._trial_rows.items()):
            jobs = (of_row * sum(rows) + of_trial * len(rows)) / JOB_WORK
            blocks = blocks_of(every, min(1 / jobs, BLOCK_VALUES // max(rows)))
            if self._searches:
                step = max(int(1 / jobs), ROUGH_SIMULATIONS)
                blocks = [every[first : first + step] for first in every[::step]] if len(every) >= 3 * step else [every]
            tasks += [Task(scenario, size, block, jobs * len(block)) for block in blocks]
        return tasks

    def do(self, task: Task) -> list[Case]:
        if not self._searches:
            values = self.assumptions.scenarios[task.scenario].values
            return self._cases(task.scenario, values, self.sizes, task.size, task.simulations, MEASURED)
        quest, is_whole = self._quest(task.scenario, task.size), len(task.simulations) == self.settings.simulations
        return quest.settled(task.simulations, []) if is_whole else quest.share(task.simulations)

    def _cases(
        self, scenario: int, values: Floats, sizes: list[Size], largest: Size, simulations: range, measured: int
    ) -> list[Case]:
        found = self.trials.outcomes(self.assumptions.population, values, sizes, largest, simulations, measured)
        return [Case(scenario, size, values, len(simulations), own) for size, own in zip(sizes, found, strict=True)]

    def _gathered(self, done: list[list[Case]]) -> list[Case]:
        """The cases of the table. A search that was shared ends here, and goes on if its shares did not settle it."""
        shares: dict[tuple[int, Size], list[list[Case]]] = {}
        for task, cases in zip(self.tasks, done, strict=True):
            shares.setdefault((task.scenario, task.size), []).append(cases)
        found = []
        for key, own in shares.items():
            cases = [_joined(blocks) for blocks in zip(*own, strict=True)]
            is_open = self._searches and len(own) > 1
            found += self._quest(*key).settled(range(self.settings.simulations), cases) if is_open else cases
        return sorted(found, key=lambda each: (each.scenario, each.size[::-1]))

    # Searches.

    def _shortfall(self, case: Case) -> float:
        """The factor by which the standard error must fall to reach the goal, were the estimate normal."""
        if self.settings.width:
            return _width(case) / self.settings.width
        power, critical = case.outcomes["clear"].sum() / case.simulations, special.ndtri((1 + self.context.level) / 2)
        reached, wanted = special.ndtri([np.clip(power, 1e-6, 1 - 1e-6), self.settings.goal]) + critical
        return float(wanted / max(reached, 1e-3))

    def _quest(self, scenario: int, size: Size) -> Quest:
        if (scenario, size) not in self._quests:
            quest = self._least_size if self.settings.is_searched else self._least_effect
            self._quests[scenario, size] = quest(scenario, size, self.assumptions.scenarios[scenario].values)
        return self._quests[scenario, size]

    def _least_size(self, scenario: int, within: Size, values: Floats) -> Quest:
        if not self.settings.width and not linked(self.assumptions.claim(values)).iloc[0]:
            raise InputError(Problem("sizes", "no size detects an effect that is not there. List sizes, or give one."))
        design, step = self.design, self.design.step
        few = (count for count in range(step, 50 * step, step) if count >= _FEWEST_UNITS)
        lowest = next((n for n in few if not self._fault_at((n, *within), self.assumptions)), design.count)
        highest = MOST_SEARCHED_ROWS * design.count // design.rows_at((design.count, *within)) // step * step
        search = Search(step, lowest, max(highest, 2 * design.count // step * step, lowest))
        # A slope's error falls with the length of its own covariate, as well as with the root of the rows.
        exponent = 2 / 3 if design.units[0] in self._focus.intersection(design.extended) else 2

        def case(count: float, simulations: range, largest: float, measured: int) -> Case:
            count = round(count) + step * self._is_observed((round(count), *within))
            size, whole = (count, *within), (round(max(count, largest)), *within)
            return replace(self._cases(scenario, values, [size], whole, simulations, measured)[0], tried=count)

        return Quest(search, _USUAL_UNITS, case, lambda each: self._shortfall(each) ** exponent, _AROUND)

    def _least_effect(self, scenario: int, size: Size, values: Floats) -> Quest:
        def case(factor: float, simulations: range, largest: float, measured: int) -> Case:
            scaled = self.assumptions.scaled(values, factor)
            return replace(self._cases(scenario, scaled, [size], size, simulations, measured)[0], tried=factor)

        _ = self.sizes
        return Quest(Search(0, 1e-9, self.assumptions.reach(values)), 1, case, self._shortfall)

    # Tables.

    def finish(self, done: list[list[Case]]) -> Result:
        cases = self._gathered(done)
        claim = cache(lambda values: self.assumptions.claim(np.array(values)))
        truths = [claim(tuple(case.values)) for case in cases]
        table = pd.DataFrame(map(self._row, cases, truths)).assign(shortfall=list(map(self._shortfall, cases)))
        reaching = table[table["shortfall"] <= 1].sort_values(["cost", "rows", "shortfall"], kind="stable")
        chosen = reaching.drop_duplicates("scenario").index
        firsts = table[table["scenario"] == 1].sort_values(["shortfall", "rows"], ascending=[True, False])
        leading = int(next((row for row in chosen if row in firsts.index), firsts.index[0]))
        others = dict(self._sensitivity(cases[leading]))
        truths += [self.assumptions.claim(case.values) for case in others.values()]
        sensitivity = pd.DataFrame(map(self._row, others.values(), truths[len(cases) :])).assign(case=list(others))
        outline = {
            "model": self.trials.name,
            "units": tuple(self.design.units),
            "leading": leading,
            "pilot": self.pilot.finding if self.pilot and self.assumptions.is_pilots else None,
            "widening": self.pilot.widening if self.pilot else 1.0,
            "pilot_clusters": self.pilot.clusters if self.pilot else {},
            "censored": cases[leading].outcomes["censored"].mean(),
            "omits_pilot": not self.settings.is_searched and len(self.sizes) < math.prod(map(len, self._counts)),
        }
        example = self.assumptions.example(cases[leading].values, cases[leading].size)
        shown = Workload(self.trials.analysis, example, self.context)
        observations = shown.values.observations(ReferenceGrid(example, shown.factors))
        return Result.of(
            schema.Power.selected(table.assign(chosen=np.where(table.index.isin(chosen), "true", "false"))),
            schema.Sensitivity.selected(sensitivity),
            schema.Assumed.of(self._assumed(cases[leading])),
            schema.Outline.of([outline]),
            shared.Headlines.selected(pd.concat(truths).assign(group="", position=range(len(truths)))),
            shared.Observations.selected(pd.DataFrame(observations).assign(group="")),
            *shown.described(),
        )

    def _row(self, case: Case, truth: pd.DataFrame) -> dict[str, Any]:
        outcomes, true = case.outcomes, abs(linked(truth).iloc[0])
        clear = outcomes[outcomes["clear"].astype(bool)]
        lower, upper = np.round(proportion_confint(len(clear), case.simulations, 1 - self.context.level, "wilson"), 12)
        alike = clear[clear["measure"] == truth["measure"].iloc[0]]
        rows, costs = self.design.rows_at(case.size), self.settings.costs
        priced = zip(self.design.units, np.cumprod(case.size), strict=True)
        return {
            "scenario": case.scenario + 1,
            "size": case.size[0],
            "within": case.size[1] if case.size[1:] else np.nan,
            "power": len(clear) / case.simulations,
            "lower": lower,
            "upper": upper,
            "width": _width(case),
            "exaggeration": linked(alike).abs().median() / true if true and len(alike) else np.nan,
            "failed": case.simulations - len(outcomes),
            "rows": rows,
            "cost": sum(costs.get(name, 0) * count for name, count in priced) if costs else np.nan,
            "measure": truth["measure"].iloc[0],
            "effect": truth["estimate"].iloc[0],
            "simulations": case.simulations,
        }

    def _sensitivity(self, case: Case) -> Iterator[tuple[str, Case]]:
        factors = {"none": 0.0} if self.assumptions.can_scale else {}
        if factors and self.pilot and self.assumptions.is_pilots and self.pilot.finding["excludes_null"]:
            found = pd.DataFrame([self.pilot.finding])
            estimate, *ends = (abs(linked(found, column).iloc[0]) for column in ("estimate", "lower", "upper"))
            factors["cautious"] = min(ends) / estimate
        for name, factor in factors.items():
            values = self.assumptions.scaled(case.values, factor, keeps_given=False)
            simulations = range(min(case.simulations, _MOST_SENSITIVITY))
            if (values == case.values).all():
                yield name, case
            else:
                yield name, self._cases(case.scenario, values, [case.size], case.size, simulations, measured=0)[0]

    def _assumed(self, leading: Case) -> list[dict[str, Any]]:
        """A least effect differs by size, so only the finding's is given here."""
        scenarios = list(self.assumptions.scenarios)
        if self.settings.effect == "least":
            unknown = [np.where(np.array(each.sources) == "effect", np.nan, each.values) for each in scenarios]
            scenarios = [each._replace(values=own) for each, own in zip(scenarios, unknown, strict=True)]
            scenarios[0] = scenarios[0]._replace(values=leading.values)
        return [
            {"scenario": number, **name._asdict(), "value": value, "source": source}
            for number, scenario in enumerate(scenarios, 1)
            for name, value, source in zip(self.assumptions.names, *scenario, strict=False)
        ]


def _joined(blocks: tuple[Case, ...]) -> Case:
    outcomes = pd.concat(each.outcomes for each in blocks)
    return replace(blocks[0], simulations=sum(each.simulations for each in blocks), outcomes=outcomes)


def _width(case: Case) -> float:
    """A failed fit's interval counts as endless."""
    measured, share = case.outcomes[case.outcomes["is_measured"].astype(bool)], len(case.outcomes) / case.simulations
    widths = (measured["upper"] - measured["lower"]).astype(float).fillna(np.inf)
    return float(np.quantile(widths, 0.5 / share, method="inverted_cdf")) if share > 0.5 and len(widths) else np.inf


SPLITTER = Splitter(PowerPlan)
validate, run = SPLITTER.validate, SPLITTER.run
