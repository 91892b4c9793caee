"""Each covariate's effect on each formula and, where none of those is about the whole response, on its mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.families.numerical import differentiate
from verosim.inference.fits import Fits
from verosim.inference.margins import compared, has_margins, measures
from verosim.inference.pairwise import affordable_margins, can_average, tables_of
from verosim.inference.reference_grid import MAX_CELLS, ReferenceGrid, cell_names, most_cells, owners_of
from verosim.inference.sampling import is_affordable
from verosim.inference.targets import Estimands, combined
from verosim.kinds.fit.results.collector import within_half_a_turn
from verosim.kinds.fit.results.dependence import acting_together, partners
from verosim.language.labels import label_of
from verosim.models.independent.structure import Rule
from verosim.models.regression import regression
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS
from verosim.numerics.objective import Target
from verosim.study.model_settings import ModelSettings

_STRAIGHT = 1e-9
"""Second differences of a design, against its size, that are only rounding."""

Columns = dict[str, Any]
_Wanted = Iterator[tuple[Estimands, bool]]
"""Each with whether it is to be profiled."""


def step_for(values: Floats) -> float:
    """1, or a power of ten where one unit is far from the covariate's own scale."""
    width = float(np.ptp(values)) or 1.0
    return 1.0 if 1 <= width < 100 else float(10.0 ** np.floor(np.log10(width / 3)))


@dataclass(frozen=True)
class _Comparisons:
    """Two tables of cells that differ in one covariate, row by row."""

    one: pd.DataFrame
    other: pd.DataFrame
    labels: Columns
    scale: float = 1.0
    """What brings the difference to one step."""


@dataclass
class Effects:
    fits: Fits
    grid: ReferenceGrid
    settings: ModelSettings
    steps: Mapping[str, float]
    level: float
    omitted: list[str] = field(default_factory=list)
    """The covariates with too many comparisons, once `tables` has run."""

    def __post_init__(self) -> None:
        self.model = regression(self.fits.model)
        self.structure = self.model.structure

    def tables(self) -> Iterator[Columns]:
        angles = [rule.parameter.name for rule in self.structure.rules if rule.parameter.is_angle]
        for profiled, run in groupby(self._wanted(), key=lambda each: each[1]):
            for table in tables_of(self.fits, [wanted for wanted, _ in run], self.level, profiled):
                # Along a number, a direction may really go round.
                is_turned = table["parameter"] in angles and table["covariate"] in self.grid.factors
                yield within_half_a_turn(table) if is_turned else table

    def _wanted(self) -> _Wanted:
        rules = self.structure.rules
        terms = {rule.parameter.name: acting_together(self.structure, self.settings, rule) for rule in rules}
        for name in self.structure.columns:
            using = [rule for rule in rules if any(name in term for term in terms[rule.parameter.name])]
            # Where the first parameter is the centre, the others only shape the distribution around it.
            is_told = not using or (using[0] is not rules[0] and bool(rules[0].parameter.equals))
            for rule in filter(lambda each: each.formula, using):
                effect = rule.parameter.effect(rule.link.name, alone=len(using) == 1)
                is_told |= effect.subject not in ("part", "parameter") and effect.measure != "link"
                subject = rule.parameter.part if effect.subject == "part" else effect.subject
                if found := self._comparisons(name, partners(name, terms[rule.parameter.name]), rule):
                    yield from self._on_formula(rule, found, effect.measure, str(subject))
            if not is_told and has_margins(self.model.family):
                together = partners(name, [term for each in terms.values() for term in each])
                if found := self._comparisons(name, together, None):
                    yield from self._on_mean(found)

    def _comparisons(self, name: str, together: set[str], rule: Rule | None) -> _Comparisons | None:
        """Each level against the first, or a number's high value against its low one, within its partners' cells."""
        grid = self.grid
        factors, numbers = ([each for each in known if each in together] for known in (grid.factors, grid.numbers))
        cells, levels = grid.cells(factors, self.fits.usable), grid.cells([name] * (name in grid.factors))
        # Two curves may meet at both ends and part in between.
        spots = [0, 2, 4] if self.structure.is_nonlinear else [0, 4]
        if most_cells(cells) * len(spots) ** len(numbers) * max(most_cells(levels) - 1, 1) > MAX_CELLS:
            self.omitted.append(name)
            return None
        for number in numbers:
            values = grid.spreads[number][spots][:, owners_of(cells)]
            cells = cells.iloc[np.repeat(np.arange(len(cells)), len(spots))].assign(**{number: values.T.ravel()})
            cells = cells[(np.diff(values, axis=0, prepend=-np.inf) > 0).T.ravel()]
        labels: Columns = {"covariate": name, "step": np.nan, "interacts_with": " / ".join(cells.columns)}
        scale = 1.0
        if name in grid.factors:
            known = levels[name].array[: most_cells(levels)]
            which, row = np.divmod(np.arange((len(known) - 1) * len(cells)), len(cells))
            order = np.argsort(owners_of(cells)[row], kind="stable")
            cells, high, low = cells.iloc[row[order]], known.take(which[order] + 1), known.take(0 * which)
            names = [cell_names(pd.DataFrame({name: each})) for each in (high, low)]
        elif rule and self._is_straight(rule, name, cells):
            low, high = grid.spreads[name][0].min(), grid.spreads[name][-1].max()
            scale, names, labels["step"] = self.steps[name] / (high - low), [[""], [""]], self.steps[name]
        else:
            least, first, _, third, most = grid.spreads[name][:, owners_of(cells)]
            low, high = np.where((first < third) & bool(rule), [first, third], [least, most])
            names = [[f"{each:g}" for each in values] for values in (high, low)]
        if not len(cells):
            return None
        shown = cells.assign(**{each: [f"{each} = {label_of(value)}" for value in cells[each]] for each in numbers})
        for key, texts in zip(("level", "baseline", "within"), (*names, cell_names(shown)), strict=True):
            labels[key] = np.broadcast_to(np.array(texts, object), len(cells))
        return _Comparisons(cells.assign(**{name: high}), cells.assign(**{name: low}), labels, scale)

    def _design(self, rule: Rule, cells: pd.DataFrame) -> Floats:
        at = self.structure.predictors[rule.predictor].at
        assert at
        return at(self.grid.completed(cells))

    def _is_straight(self, rule: Rule, name: str, cells: pd.DataFrame) -> bool:
        least, most = self.grid.spreads[name][0].min(), self.grid.spreads[name][-1].max()
        some = cells.head(MAX_CELLS)
        along = np.stack([self._design(rule, some.assign(**{name: each})) for each in np.linspace(least, most, 6)])
        return bool(least < most and (np.abs(np.diff(along, 2, axis=0)) <= _STRAIGHT * np.abs(along).max(axis=0)).all())

    def _on_formula(self, rule: Rule, found: _Comparisons, measure: str, subject: str) -> _Wanted:
        differences = (self._design(rule, found.one) - self._design(rule, found.other)) * found.scale
        if not (kept := differences.any(axis=1) & np.isfinite(differences).all(axis=1)).any():
            return
        members, weights = owners_of(found.one)[kept], np.zeros((kept.sum(), len(self.model.coefficients)))
        weights[:, self.structure.slices[rule.predictor]] = differences[kept]
        labels = {key: each[kept] if isinstance(each, np.ndarray) else each for key, each in found.labels.items()}
        labels |= {"parameter": rule.parameter.name, "measure": measure, "subject": subject}
        link = LINKS["log" if measure.endswith("ratio") else "identity"]
        contrast = Estimands(members, labels, self.model.coefficients.combination(members, weights), link)
        profiled = is_affordable(self.fits, most_cells(found.one))
        yield contrast, profiled
        if target := self._log_hazard_ratio(rule, contrast):
            labels = labels | {"measure": "hazard_ratio", "subject": "hazard"}
            yield Estimands(members, labels, target, LINKS["log"]), profiled

    def _log_hazard_ratio(self, rule: Rule, contrast: Estimands) -> Target | None:
        """None unless the hazards are proportional."""
        family, (first, *others) = self.model.family, self.structure.rules
        if rule is not first or not rule.is_direct or any(each.form not in ("constant", "fixed") for each in others):
            return None
        if family.log_hazard_slope([np.zeros(1)] * len(family.parameters)) is None:
            return None
        estimated = [each for each in others if each.form == "constant"]

        def log_ratio(change: Jet, *constants: Jet) -> Jet:
            given = {each.parameter.name: jet for each, jet in zip(estimated, constants, strict=True)}
            etas = [given.get(each.parameter.name) or Jet(each.parameter.to_link(each.value)) for each in others]
            etas = [Jet(0.0), *etas]
            centre = [np.broadcast_to(each.value, change.value.shape)[:, None] for each in etas]
            slope = differentiate(lambda eta: np.asarray(family.log_hazard_slope(eta)), centre, family)
            first = {key: each[:, 0] for key, each in slope.first.items()}
            second = {key: each[:, 0] for key, each in slope.second.items()}
            return Jet.of(change * Jet(slope.value[:, 0], first, second).compose(etas))

        places = [np.full(len(contrast), self.structure.slices[each.predictor].start) for each in estimated]
        parts = [self.model.coefficients.target(contrast.members, each) for each in places]
        return combined(log_ratio, [contrast.target, *parts])

    def _on_mean(self, found: _Comparisons) -> _Wanted:
        """Averaged over the rows, for the covariates that it does not interact with."""
        if not can_average(self.fits, self.grid, found.one):
            self.omitted.append(found.labels["covariate"])
            return
        cells = pd.concat([found.one, found.other])
        order = np.argsort(owners_of(cells), kind="stable")
        means, profiled = affordable_margins(self.fits, self.grid, cells.iloc[order], most_cells(cells))
        one, other = np.argsort(order).reshape(2, -1)
        # An expression, or a link that is no logarithm, does not act by multiplying, and its mean can be 0.
        measure = measures(means.link)[-1] if self.structure.rules[0].is_direct else "difference"
        labels = found.labels | {"parameter": "", "measure": measure, "subject": "mean"}
        yield Estimands(means.members[one], labels, *compared(means.target, one, other, means.link, measure)), profiled
