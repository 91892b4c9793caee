"""The one comparison that sums up each covariate, and each interaction, of a model. A headline is one of these.

| the covariate | its claim |
|---|---|
| two levels, or a straight line | its effect, averaged over any covariate that it interacts with |
| more levels | the clearest pair, with Tukey's interval |
| a curve | its highest point against its lowest, with Scheffé's interval where the data chose those points |
| any, of unordered categories | the clearest change in a category's chance, with an interval that holds for all |
| levels whose hazard ratio changes with time | the clearest pair of restricted means, each from a curve of its own |
| an interaction | the clearest change in an effect, with an interval that holds for all such changes |

What cannot be estimated hides nothing. Where an average needs a cell that has no rows, the claim is the clearest
comparison within any cell. Where a level has only zeros, and so no limit to its mean, it is of the chance of a zero.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np
import pandas as pd

from verosim.answers import effects, means, smooths
from verosim.answers.engine import Answers, Engine, take
from verosim.answers.estimands import Change, Estimands, Functions, Label, objects
from verosim.answers.multiplicity import Multiplicity, Scheffe, Single, Tukey
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import most_cells, owners_of, repeated
from verosim.answers.scales import AVERAGES, Contrast, OnFormula, OnMean, OnShares, Scale, is_quotable, scales_of
from verosim.arrays import Floats, Integers
from verosim.inference.maxima import leans_on
from verosim.models.quantities import Mean, Quantile
from verosim.numerics.links import LOG, LOGIT

Answered = tuple[Estimands, Answers]
_SEARCHED_POINTS = 101
_NOTABLE_TURN = 0.05
"""A bump or dip smaller than this share of a curve's range is not worth a sentence."""
_QUARTILES = [1, 3]
_ALONE = Single()
_MEANS = ("mean", "mean")


@dataclass(frozen=True)
class Claims:
    survey: Survey
    engine: Engine
    tables: Sequence[Answered]
    """A claim that one of these already answers is that very answer."""
    usual_centre: str
    is_censored: bool

    @cached_property
    def centre(self) -> str:
        """The median, if a tail is so long that there is no mean."""
        means = [found["estimate"] for each, found in self.tables if (each.label.topic, each.label.quantity) == _MEANS]
        return "median" if means and not np.isfinite(np.concatenate(means)).any() else self.usual_centre

    def __iter__(self) -> Iterator[Answers]:
        description = self.survey.model.description
        for covariate in description.covariates:
            yield from self._of_covariate(covariate)
        crossed = [term.covariates for term in description.terms if len(term.variables) > 1 < len(term.covariates)]
        for covariates in dict.fromkeys(filter(set(description.covariates).issuperset, crossed)):
            yield from self._of_interaction(sorted(covariates, key=self._precedence))

    def _precedence(self, covariate: str) -> tuple[int, str]:
        """Whose effect an interaction changes: a number's, or that of the factor with fewest levels."""
        grid = self.survey.grid
        return most_cells(grid.cells([covariate])) if covariate in grid.factors else 0, covariate

    def _scale(self, covariate: str) -> Scale | None:
        """The most telling one. A mean under censoring rests on a tail that nobody saw."""
        scales = scales_of(self.survey.model, self.survey.grid, covariate)

        def preference(scale: Scale) -> tuple[bool, ...]:
            is_sound = is_quotable(scale) and not (self.is_censored and isinstance(scale, OnMean))
            return is_sound, self.is_censored and scale.subject == "hazard", is_quotable(scale)

        best, is_alone = max(scales, key=preference, default=None), self.survey.model.description.columns == [covariate]
        if self.is_censored and self.centre == "median" and is_alone and isinstance(best, OnMean):
            return replace(best, subject="median") if self.survey.model.family.support.scale == LOG else best
        return best

    def _is_of_means(self, scale: Scale) -> bool:
        is_averaged = self.survey.model.description.has_mean and self.centre == "mean"
        return is_averaged and scale.subject in ("mean", "distribution")

    # One covariate.

    def _of_covariate(self, covariate: str) -> Iterator[Answers]:
        if (scale := self._scale(covariate)) is None:
            return
        if isinstance(scale, OnShares):
            if contrast := self._changes(covariate, scale, self._members):
                yield from self._clearest(scale, contrast)
            return
        if found := self._of_own_curves(covariate):
            yield from found
            return
        is_factor = covariate in self.survey.grid.factors
        found = list(self._of_factor(covariate, scale) if is_factor else self._of_number(covariate, scale))
        if is_factor and len(emptied := self._with_a_level_of_zeros(covariate)):
            found = [take(each, np.flatnonzero(~np.isin(each["member"], emptied))) for each in found]
            found += self._of_zeros(covariate, emptied)
        yield from found
        answered = np.concatenate([[], *(each["member"][~np.isnan(each["estimate"])] for each in found)])
        if scale.partners(covariate) and len(lacking := np.setdiff1d(self.engine.members, answered)):
            yield from self._within_cells(covariate, scale, lacking)

    def _of_factor(self, factor: str, scale: Scale) -> Iterator[Answers]:
        cells = self.survey.grid.cells([factor], self.engine.members)
        is_plain = most_cells(cells) == 2 and not scale.partners(factor)
        if is_plain and (effect := self._known("effect", factor, scale.measure, scale.subject)):
            yield self._claim(*effect)
        elif self._is_of_means(scale) and (differences := self._known("pair", factor, "difference", "mean")):
            yield from self._clearest_pair(factor, differences)
        elif most_cells(cells) > 1 and (contrast := self._all_pairs(factor, self._members)):
            yield from self._clearest(scale, contrast, Tukey(most_cells(cells)))

    def _of_own_curves(self, covariate: str) -> list[Answers]:
        """Nothing if some level was not followed as far as the horizon."""
        if covariate != self.survey.unsteady or not (contrast := self._all_pairs(covariate, self._members)):
            return []
        model, grid = self.survey.model_for(covariate), self.survey.grid
        claims, multiplicity = (
            replace(self, survey=replace(self.survey, model=model)),
            Tukey(len(grid.cells([covariate]))),
        )
        found = claims._clearest(OnMean(model, grid, "difference"), contrast, multiplicity)
        return [each for each in found if np.isfinite(each["lower"]).all()]

    def _with_a_level_of_zeros(self, factor: str) -> Integers:
        """The members in which it tells nothing of how large other values would be, as under a hurdle."""
        if not (known := self._known("margin", factor, "", "")):
            return np.empty(0, np.intp)
        margins = known[1]
        return np.unique(margins["member"][(margins["estimate"] == 0) & (margins["model_upper"] == np.inf)])

    def _of_zeros(self, factor: str, members: Integers) -> Iterator[Answers]:
        model, grid = self.survey.model, self.survey.grid
        if contrast := self._all_pairs(factor, grid.cells([], members)):
            scale = OnMean(model, grid, "difference", "zeros")
            yield from self._clearest(scale, contrast, Tukey(most_cells(grid.cells([factor]))))

    def _clearest_pair(self, factor: str, differences: Answered) -> Iterator[Answers]:
        """As a ratio, unless the means are proportions, or one of them is 0."""
        answers = differences[1]
        ratios = self._known("pair", factor, "ratio", "mean")
        if ratios is None or Mean().link(self.survey.model.family) == LOGIT:
            yield self._claim(
                *differences, _best_of_each(answers["member"], -answers["p_adjusted"], answers["strength"])
            )
            return
        rows = _best_of_each(answers["member"], -ratios[1]["p_adjusted"], ratios[1]["strength"])
        is_usable = (ratios[1]["estimate"][rows] > 0) & (ratios[1]["estimate"][rows] < np.inf)
        for answered, own in ((ratios, rows[is_usable]), (differences, rows[~is_usable])):
            if len(own):
                yield self._claim(*answered, own)

    def _of_number(self, number: str, scale: Scale) -> Iterator[Answers]:
        survey = self.survey
        if survey.model.smooth_degrees(number):
            contrast, multiplicity, is_turn = smooths.summary(scale, survey.grid, self.engine, number, survey.model)
            yield from (
                each | {"is_turn": np.array([is_turn])} for each in self._clearest(scale, contrast, multiplicity)
            )
        elif ways := effects.bends(scale, survey.grid, number):
            yield from self._of_curve(number, scale, ways)
        elif not scale.partners(number) and (effect := self._known("effect", number, scale.measure, scale.subject)):
            yield self._claim(*effect)
        else:
            yield from self._clearest(scale, effects.slope(survey.grid, number, self._members, survey.steps[number]))

    def _of_curve(self, number: str, scale: Scale, ways: int) -> Iterator[Answers]:
        survey, members = self.survey, self._members
        x = means.along(survey.grid, number, _SEARCHED_POINTS)[self.engine.members]
        high, low = _extremes(self._heights(number, scale, x))
        is_turn = (high > 0) & (high < _SEARCHED_POINTS - 1) | (low > 0) & (low < _SEARCHED_POINTS - 1)
        # The turn comes first, a peak before a dip; or else the later end.
        leads = np.where(is_turn, (high > 0) & (high < _SEARCHED_POINTS - 1), high > low)
        level, baseline = np.take_along_axis(x, np.where(leads, [high, low], [low, high]).T, axis=1).T
        if self._is_of_means(scale) and isinstance(scale, OnFormula):
            scale = OnMean(survey.model, survey.grid, "difference")
        if ways == 1 and is_turn.any():
            ways = max(sum(len(each.crossings) for each in survey.model.description.using(number)), 2)
        multiplicity = Scheffe(ways) if ways > 1 else _ALONE
        for found in self._clearest(
            scale, effects.between(survey.grid, number, members, level, baseline), multiplicity
        ):
            yield found | {"is_turn": is_turn[np.searchsorted(self.engine.members, found["member"])]}

    def _heights(self, number: str, scale: Scale, x: Floats) -> Floats:
        """By member and value of the number: the curve, on any scale that keeps its order."""
        model, grid = self.survey.model, self.survey.grid
        cells = repeated(self._members, x.shape[1]).assign(**{number: x.ravel()})
        if isinstance(scale, OnFormula):
            weights = scale.weights(cells)
            functions = Functions.of(owners_of(cells), model.coefficients.combination(owners_of(cells), weights))
        else:
            over = [name for name in grid.factors if name in scale.partners(number)]
            functions = means.in_cells(model, grid, Mean(), cells, over)
        heights = self.engine.screen(Estimands.of(Label("curve"), functions, np.asarray))[0].reshape(x.shape)
        return Mean().natural(model.family, heights) if isinstance(scale, OnMean) else heights

    def _within_cells(self, covariate: str, scale: Scale, members: Integers) -> Iterator[Answers]:
        survey = self.survey
        cells = effects.partner_cells(survey.grid, members, scale.partners(covariate), _QUARTILES, survey.chosen)
        if contrast := self._changes(covariate, scale, cells):
            yield from self._clearest(scale, contrast, None)

    # Interactions.

    def _of_interaction(self, covariates: list[str]) -> Iterator[Answers]:
        first, *others = covariates
        scale = self._scale(first)
        if scale is None or not set(others) <= scale.partners(first):
            return
        contrasts = [
            self._stretches(first) if self._winds(first, scale) else self._changes(first, scale, self._members)
        ]
        for name in others:
            if name in self.survey.grid.factors:
                contrasts.append(self._all_pairs(name, self._members))
            else:
                contrasts.append(self._stretches(name) if self._winds(name, scale) else self._quartiles(name))
        known = [each for each in contrasts if each]
        sizes = [most_cells(each.corners[0]) for each in known]
        if len(known) == len(contrasts) and np.prod(sizes, dtype=float) <= self.survey.affordable.comparisons:
            multiplicity = Scheffe(int(np.prod([self._ways(name, scale) for name in covariates])), int(np.prod(sizes)))
            yield from self._clearest(scale, reduce(_crossed, known), multiplicity)

    def _ways(self, covariate: str, scale: Scale) -> int:
        """In how many independent ways its effect can change."""
        grid = self.survey.grid
        if covariate in grid.factors:
            return most_cells(grid.cells([covariate])) - 1
        return max(effects.bends(scale, grid, covariate), 1)

    def _winds(self, covariate: str, scale: Scale) -> bool:
        """Whether two of its curves can agree at both quartiles, and yet differ as a hump does from a dip."""
        is_chosen = covariate in self.survey.grid.factors or covariate in self.survey.chosen
        return not is_chosen and self._ways(covariate, scale) > 1

    def _stretches(self, number: str) -> Contrast:
        """Between every two of its ends and quartiles."""
        spreads = self.survey.grid.spreads[number][:, self.engine.members]
        later, earlier = means.pair_places(np.zeros(len(spreads), np.intp))
        level, baseline = spreads[later].T.ravel(), spreads[earlier].T.ravel()
        return effects.between(self.survey.grid, number, repeated(self._members, len(later)), level, baseline)

    def _quartiles(self, number: str) -> Contrast:
        if len(chosen := self.survey.chosen.get(number, ())) > 1:
            return effects.between(self.survey.grid, number, self._members, max(chosen), min(chosen))
        return effects.between_quartiles(self.survey.grid, number, self._members)

    def _changes(self, covariate: str, scale: Scale, cells: pd.DataFrame) -> Contrast | None:
        grid = self.survey.grid
        if covariate in grid.factors:
            return self._all_pairs(covariate, cells)
        return effects.contrast_of(scale, grid, covariate, cells, self.survey.steps[covariate])

    def _all_pairs(self, factor: str, cells: pd.DataFrame) -> Contrast | None:
        """Of its levels, in each of the cells; or as many as can be afforded."""
        grid = self.survey.grid
        levels = grid.cells([factor])[factor].array[: most_cells(grid.cells([factor]))]
        later, earlier = means.pair_places(np.zeros(len(levels), np.intp))
        if len(later) * most_cells(cells) > self.survey.affordable.comparisons:
            later, earlier = later[earlier == 0], earlier[earlier == 0]
        if not 0 < len(later) * most_cells(cells) <= self.survey.affordable.comparisons:
            return None
        level, baseline = (levels.take(np.tile(each, len(cells))) for each in (later, earlier))
        return effects.between(grid, factor, repeated(cells, len(later)), level, baseline)

    # From candidates to a claim.

    @property
    def _members(self) -> pd.DataFrame:
        """One cell of no covariate for each."""
        return self.survey.grid.cells([], self.engine.members)

    def _known(self, topic: str, covariate: str, measure: str, subject: str) -> Answered | None:
        wanted = topic, covariate, measure, subject
        labels = (
            (each.label.topic, each.label.covariate, each.label.measure, each.label.subject) for each, _ in self.tables
        )
        return next((answered for answered, label in zip(self.tables, labels, strict=True) if label == wanted), None)

    def _clearest(
        self, scale: Scale, contrast: Contrast, multiplicity: Multiplicity | None = _ALONE
    ) -> Iterator[Answers]:
        """Without a `multiplicity`, it is Bonferroni's for those that can be estimated."""
        if isinstance(scale, OnMean | OnShares) and not self.survey.can_average(contrast.corners[0].iloc[:1]):
            return
        if not len(candidates := scale.estimands(contrast)):
            return
        estimate, error = self.engine.screen(candidates)
        estimate = self._if_informed(candidates, estimate)
        if isinstance(scale, OnShares):
            # The categories' changes add up to 0.
            count, categories = most_cells(candidates.corners[0]), len(self.survey.model.family.support.levels)
            multiplicity = Scheffe(count - count // categories, count)
        elif multiplicity is None:
            count = int(np.bincount(candidates.members, ~np.isnan(estimate)).max()) or 1
            multiplicity = Scheffe(count, count)
        with np.errstate(invalid="ignore"):
            rows = _best_of_each(candidates.members, np.abs(estimate) / error, np.abs(estimate))
        chosen = replace(candidates.take(rows), multiplicity=multiplicity, priority="asked")
        found = self._claim(chosen, self.engine.answer([chosen])[0])
        if len(chosen.corners) > 2:
            found |= self._effects_compared(scale, chosen, contrast)
        yield found

    def _claim(self, wanted: Estimands, answers: Answers, rows: Integers | None = None) -> Answers:
        if rows is not None:
            wanted, answers = wanted.take(rows), take(answers, rows)
        label, count = wanted.label, len(wanted)
        quantity = self.centre if label.subject == "distribution" else label.subject
        texts = {"topic": "claim", "quantity": quantity}
        found = answers | {key: np.full(count, text, object) for key, text in texts.items()}
        found["estimate"] = self._if_informed(wanted, found["estimate"])
        # A posterior's effects come with their two means, which may not be what the claim compares.
        found |= dict.fromkeys(("at_level", "at_baseline"), np.full(count, np.nan))
        return (
            found | centres_compared(self.survey, self.engine, wanted, quantity) if len(wanted.corners) == 2 else found
        )

    @np.errstate(all="ignore")
    def _if_informed(self, wanted: Estimands, estimates: Floats) -> Floats:
        """NaN where no row bears on one. A posterior has an answer even there, but it is the prior's."""
        model, rows = self.survey.model, np.arange(len(wanted))
        if not model.coefficients.aliased.any():
            return estimates
        gradient = wanted.target(rows)(model.starts[0][wanted.members], rows, order=1).gradient
        aliased = np.broadcast_to(model.coefficients.aliased, model.starts[0].shape)[wanted.members]
        return np.where(leans_on(gradient, aliased), np.nan, estimates)

    def _effects_compared(self, scale: Scale, chosen: Estimands, contrast: Contrast) -> dict[str, Floats]:
        """Of an interaction of two: the first covariate's effect at each of the other's two values."""
        if len(chosen.corners) > 4:
            return {}
        label = chosen.label
        stretch = 1.0 if np.isnan(label.step) else label.step / (label.level - label.baseline).astype(float)
        found = {}
        for key, corners in (("at_level", chosen.corners[:2]), ("at_baseline", chosen.corners[2:])):
            if len(side := scale.estimands(Contrast(corners, label, stretch=stretch))) == len(chosen):
                found[key] = self.engine.estimates(side)
        return found


def centres_compared(survey: Survey, engine: Engine, wanted: Estimands, quantity: str) -> dict[str, Floats]:
    """The response at each of a comparison's two values. A median cannot be averaged over other covariates."""
    model, cells = survey.model, wanted.corners[0]
    if quantity == "category":
        sides = (Estimands(Label("mean"), wanted.functions, each[:, None], LOGIT.inverse) for each in wanted.places.T)
        return dict(zip(("at_level", "at_baseline"), map(engine.estimates, sides), strict=True))
    centre = AVERAGES.get(quantity, Quantile(0.5))
    is_averaged = quantity in AVERAGES and model.description.has_mean and survey.can_average(cells)
    is_alone = quantity in ("mean", "median") and set(model.description.covariates) <= set(cells)
    is_known = centre.applies_to(model.family) or (quantity == "mean" and model.description.mean_of)
    if not ((is_averaged or is_alone) and is_known):
        return {}
    over, found = means.others_than(model, list(cells)) if is_averaged else [], {}
    for key, corner in zip(("at_level", "at_baseline"), wanted.corners, strict=True):
        functions = means.in_cells(model, survey.grid, centre, corner, over)
        natural, is_angle = partial(centre.natural, model.family), model.family.support.circular
        found[key] = engine.estimates(Estimands.of(Label("mean"), functions, natural, is_angle=is_angle))
    return found


def _best_of_each(members: Integers, merit: Floats, tie_break: Floats) -> Integers:
    """The place of each member's greatest merit. What is unknown comes last."""
    order = np.lexsort((-np.nan_to_num(tie_break), -np.nan_to_num(merit, nan=-np.inf).astype(np.float32), members))
    return order[np.unique(members[order], return_index=True)[1]]


def _extremes(heights: Floats) -> tuple[Integers, Integers]:
    """For each row, the places of its highest and its lowest value. One that hardly passes an end is that end."""
    heights = np.where(np.isfinite(heights), heights, np.nanmedian(heights, axis=1, keepdims=True))
    bonus = np.zeros(heights.shape)
    bonus[:, [0, -1]] = _NOTABLE_TURN * np.ptp(heights, axis=1, keepdims=True)
    high, low = (heights + bonus).argmax(axis=1), (heights - bonus).argmin(axis=1)
    return np.where(high == low, heights.shape[1] - 1, high), np.where(high == low, 0, low)


def _crossed(first: Contrast, second: Contrast) -> Contrast:
    """How each of the first's comparisons changes with each of the second's. Every member has as many of each."""
    own, other = (most_cells(each.corners[0]) for each in (first, second))
    rows = np.repeat(np.arange(len(first.corners[0])), other)
    others = rows // own * other + np.tile(np.arange(other), len(first.corners[0]))
    name, label = second.label.covariate, first.label.take(rows)
    corners = tuple(
        cells.iloc[rows].assign(**{name: values[name].array.take(others)})
        for values in second.corners
        for cells in first.corners
    )
    earlier = label.across if isinstance(label.across, np.ndarray) else [()] * len(rows)
    changes = zip(earlier, second.label.level[others], second.label.baseline[others], strict=True)
    across = objects((*before, Change(name, level, baseline)) for before, level, baseline in changes)
    signs = tuple(outer * inner for outer in second.signs for inner in first.signs)
    stretch = first.stretch[rows] if np.ndim(first.stretch) else first.stretch
    return Contrast(corners, replace(label, across=across), signs, stretch)
