"""`kind: power`: a planned study, simulated at several sizes and analysed as the real one will be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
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
from verosim.kinds.power.planning import Pilot, check_model, family_of, focus_of, pilot_of, units_of
from verosim.kinds.power.search import Search
from verosim.kinds.power.trials import MEASURED, Trials, blocks_of, covariates_in, with_stand_in
from verosim.kinds.splitting import Splitter, carry_out
from verosim.study.power import PowerSettings
from verosim.tables.result import Result

MAX_WORK = 10**10
"""Rows × simulations, over all sizes and scenarios."""
MOST_SEARCHED_ROWS = 20_000
_ROUGH_SIMULATIONS, _MOST_SENSITIVITY = 100, 2000
_USUAL_UNITS, _FEWEST_UNITS = 20, 4
_AROUND = (0.5, 1.5)
"""Beside a size that was searched for, these multiples of it draw the curve."""
_PASSES, _INTEGRAL_COST, _SEARCH_COST = 3, 20, 1000
"""Against a refit of one row: each row of a trial, a random effect's share in it, and all the rows of a search."""


@dataclass(frozen=True)
class Task:
    scenario: int
    size: Size
    """Whose least effect is searched for; or without its first count, if that is; or the largest that is listed."""
    block: range | None
    """Of the simulations of all listed sizes. A search is one task."""
    jobs: float


@dataclass(frozen=True)
class Case:
    """Some simulations of one design at one set of values."""

    scenario: int
    size: Size
    values: Floats
    simulations: int
    outcomes: pd.DataFrame


class PowerPlan:
    def __init__(self, settings: PowerSettings, sample: Sample, context: Context) -> None:
        self.settings, self.sample, self.context = settings, sample, context
        self.analysis = settings.as_fit(focus_of(settings, sample))
        self.design = Design(self.sample, units_of(settings), covariates_in(str(self.analysis.focus), sample))
        self._counts = [sorted(set(each)) for each in settings.sizes.values() if each]

    @cached_property
    def pilot(self) -> Pilot | None:
        return pilot_of(self.analysis, self.sample, self.context) if self.settings.like else None

    @cached_property
    def trials(self) -> Trials:
        name = self.pilot.model if self.pilot else next(iter(self.analysis.models))
        analysis = self.analysis.model_copy(update={"models": {name: self.analysis.models[name]}})
        check_model(analysis.models[name])
        family = family_of(analysis, self.settings, self.sample, self.context)
        return Trials(self.settings, analysis, family, self.design, self.context)

    @cached_property
    def assumptions(self) -> Assumptions:
        rounds = math.ceil(_USUAL_UNITS / self.design.count)
        size = (rounds * self.design.count, *(counts[-1] for counts in self._counts[not self.settings.is_searched :]))
        sample = self.design.at(size)
        Workload(self.trials.analysis, with_stand_in(sample, self.trials.family), self.context).check_models()
        found = Assumptions(self.trials, sample, self.pilot.estimates if self.pilot else {})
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
        if model.coefficients.printed.names != assumptions.names or model.coefficients.aliased.any():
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
        if sum(task.jobs for task in self.tasks) * JOB_WORK > MAX_WORK * self._cost:
            raise InputError(Problem("simulations", f"rows × simulations may be at most {MAX_WORK:,}. Ask for fewer."))
        if self.settings.like:
            Workload(self.analysis, self.sample, self.context).check_models()
        elif self.assumptions.scenarios and not self.settings.is_searched:
            _ = self.sizes

    @property
    def _cost(self) -> int:
        return _PASSES * (
            _INTEGRAL_COST if any(each.cluster_columns() for each in self.analysis.models.values()) else 1
        )

    @cached_property
    def tasks(self) -> list[Task]:
        settings, sizes = self.settings, list(product(*self._counts))
        scenarios, unit = range(settings.scenarios), self._cost / JOB_WORK
        if settings.is_searched:
            return [
                Task(n, size, None, _SEARCH_COST * settings.simulations * unit) for n in scenarios for size in sizes
            ]
        rows = {size: self.design.rows_at(size) for size in sizes}
        if settings.effect == "least":
            unit *= _PASSES * settings.simulations
            return [Task(n, size, None, rows[size] * unit) for n in scenarios for size in sizes]
        blocks = blocks_of(max(rows.values()), settings.simulations)
        return [Task(n, sizes[-1], own, sum(rows.values()) * len(own) * unit) for n in scenarios for own in blocks]

    def do(self, task: Task) -> list[Case]:
        values = self.assumptions.scenarios[task.scenario].values
        if task.block is None:
            return self._least_size(task, values) if self.settings.is_searched else self._least_effect(task, values)
        found = self.trials.outcomes(values, self.sizes, task.size, [task.block])
        return [
            Case(task.scenario, size, values, len(task.block), own) for size, own in zip(self.sizes, found, strict=True)
        ]

    def _case(
        self, scenario: int, values: Floats, size: Size, simulations: int, largest: Size = (), measured: int = MEASURED
    ) -> Case:
        largest = max(size, largest)
        blocks = blocks_of(self.design.rows_at(largest), simulations)
        return Case(
            scenario, size, values, simulations, self.trials.outcomes(values, [size], largest, blocks, measured)[0]
        )

    # Searches.

    def _shortfall(self, case: Case) -> float:
        """The factor by which the standard error must fall to reach the goal, were the estimate normal."""
        if self.settings.width:
            return _width(case) / self.settings.width
        power, critical = case.outcomes["clear"].sum() / case.simulations, special.ndtri((1 + self.context.level) / 2)
        reached, wanted = special.ndtri([np.clip(power, 1e-6, 1 - 1e-6), self.settings.goal]) + critical
        return float(wanted / max(reached, 1e-3))

    def _least_size(self, task: Task, values: Floats) -> list[Case]:
        if not self.settings.width and not _linked(self.assumptions.claim(values)).iloc[0]:
            raise InputError(Problem("sizes", "no size detects an effect that is not there. List sizes, or give one."))
        design, step, cases = self.design, self.design.step, dict[Size, Case]()
        few = (count for count in range(step, 50 * step, step) if count >= _FEWEST_UNITS)
        lowest = next((n for n in few if not self._fault_at((n, *task.size), self.assumptions)), design.count)
        highest = MOST_SEARCHED_ROWS * design.count // design.rows_at((design.count, *task.size)) // step * step
        search = Search(step, lowest, max(highest, 2 * design.count // step * step, lowest))

        def size_of(count: float) -> Size:
            size = (round(search.allowed(count)), *task.size)
            return (size[0] + step, *task.size) if self._is_observed(size) else size

        def roughly(count: float) -> float:
            return (
                self._shortfall(self._case(task.scenario, values, size_of(count), _ROUGH_SIMULATIONS, measured=0)) ** 2
            )

        guess = search.roughly(roughly, _USUAL_UNITS)

        def in_full(count: float) -> float:
            if (size := size_of(count)) not in cases:
                cases[size] = self._case(task.scenario, values, size, self.settings.simulations, size_of(guess * 1.5))
            return self._shortfall(cases[size]) ** 2

        found = search.least(in_full, guess)
        for multiple in _AROUND:
            in_full(found * multiple)
        return list(cases.values())

    def _least_effect(self, task: Task, values: Floats) -> list[Case]:
        cases: dict[float, Case] = {}

        def shortfall(factor: float, simulations: int) -> float:
            cases[factor] = self._case(task.scenario, self.assumptions.scaled(values, factor), task.size, simulations)
            return self._shortfall(cases[factor])

        _ = self.sizes
        search = Search(0, 1e-9, self.assumptions.reach(values))
        guess = search.roughly(lambda factor: shortfall(factor, _ROUGH_SIMULATIONS), 1)
        return [cases[search.least(lambda factor: shortfall(factor, self.settings.simulations), guess)]]

    # Tables.

    def finish(self, done: list[list[Case]]) -> Result:
        cases = _joined([case for each in done for case in each])
        distinct = {case.values.tobytes(): case.values for case in cases}
        claims = {key: self.assumptions.claim(values) for key, values in distinct.items()}
        truths = [claims[case.values.tobytes()] for case in cases]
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
            "omits_pilot": not self.settings.is_searched and len(self.sizes) < math.prod(map(len, self._counts)),
        }
        example = self.assumptions.example(cases[leading].values, self.design.at(cases[leading].size))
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
        outcomes, true = case.outcomes, abs(_linked(truth).iloc[0])
        clear = outcomes[outcomes["clear"].astype(bool)]
        lower, upper = proportion_confint(len(clear), case.simulations, 1 - self.context.level, "wilson")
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
            "exaggeration": _linked(alike).abs().median() / true if true and len(alike) else np.nan,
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
            estimate, *ends = (abs(_linked(found, column).iloc[0]) for column in ("estimate", "lower", "upper"))
            factors["cautious"] = min(ends) / estimate
        for name, factor in factors.items():
            values = self.assumptions.scaled(case.values, factor, keeps_given=False)
            count = min(case.simulations, _MOST_SENSITIVITY)
            yield (
                name,
                case
                if (values == case.values).all()
                else self._case(case.scenario, values, case.size, count, measured=0),
            )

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
            for name, value, source in zip(self.assumptions.names, *scenario, strict=True)
        ]


def _joined(cases: list[Case]) -> list[Case]:
    """The blocks of each scenario and size as one, in order."""
    blocks: dict[tuple[int, Size], list[Case]] = {}
    for case in sorted(cases, key=lambda each: (each.scenario, each.size[::-1])):
        blocks.setdefault((case.scenario, case.size), []).append(case)
    return [
        replace(own[0], simulations=sum(n.simulations for n in own), outcomes=pd.concat(n.outcomes for n in own))
        for own in blocks.values()
    ]


def _width(case: Case) -> float:
    """A failed fit's interval counts as endless."""
    measured, share = case.outcomes[case.outcomes["is_measured"].astype(bool)], len(case.outcomes) / case.simulations
    widths = (measured["upper"] - measured["lower"]).astype(float).fillna(np.inf)
    return float(np.quantile(widths, 0.5 / share, method="inverted_cdf")) if share > 0.5 and len(widths) else np.inf


def _linked(claims: pd.DataFrame, column: str = "estimate") -> "pd.Series[float]":
    """On the scale on which no effect is 0."""
    values = claims[column].astype(float)
    with np.errstate(all="ignore"):
        return values.where(~claims["measure"].str.endswith("ratio"), np.log(values))


SPLITTER = Splitter(PowerPlan)


def validate(settings: PowerSettings, sample: Sample | None, context: Context) -> None:
    """Without a sample, `like` names no fit, which reading the study has reported."""
    if sample is not None:
        PowerPlan(settings, sample, context).check()


def run(settings: PowerSettings, sample: Sample | None, context: Context) -> Result:
    assert sample is not None
    return carry_out(PowerPlan(settings, sample, context))
