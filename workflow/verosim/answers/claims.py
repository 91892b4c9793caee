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

A covariate that also changes a spread or a shape has a further claim for that, whose `term` names the parameter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.answers import effects, interactions, means, smooths, turns
from verosim.answers.engine import Answers, Engine, take, with_texts
from verosim.answers.estimands import Estimands
from verosim.answers.multiplicity import Multiplicity, Scheffe, Single, Tukey
from verosim.answers.questions import Survey
from verosim.answers.scales import Contrast, OnMean, Scale, scales_of
from verosim.arrays import Floats, Integers
from verosim.models.quantities import Mean
from verosim.numerics.links import LOGIT

Answered = tuple[Estimands, Answers]
_QUARTILES = [1, 3]
_ALONE = Single()
SIDES = ("at_level", "at_baseline")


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
        cells = [found for each, found in self.tables if (each.label.topic, each.label.quantity) == ("mean", "mean")]
        return means.unless_endless(self.usual_centre, np.concatenate([[], *(each["estimate"] for each in cells)]))

    def __iter__(self) -> Iterator[Answers]:
        description = self.survey.model.description
        for covariate in description.covariates:
            yield from self._of_covariate(covariate)
            yield from self._of_other_parameters(covariate)
        crossed = [term.covariates for term in description.terms if len(term.variables) > 1 < len(term.covariates)]
        crossed += [frozenset([*each.term.columns, each.term.by]) for each in description.smooths if each.term.by]
        for covariates in dict.fromkeys(filter(set(description.covariates).issuperset, crossed)):
            yield from self._of_interaction(sorted(covariates, key=self._precedence))

    def _precedence(self, covariate: str) -> tuple[int, str]:
        """Whose effect an interaction changes: a number's, or that of the factor with fewest levels."""
        return self.survey.grid.count(covariate) if covariate in self.survey.grid.factors else 0, covariate

    def _scales(self, covariate: str) -> list[Scale]:
        """The most telling one first. A mean under censoring rests on a tail that nobody saw."""

        def preference(scale: Scale) -> tuple[bool, ...]:
            is_sound = scale.is_quotable and not (self.is_censored and scale.is_averaged)
            return is_sound, self.is_censored and scale.subject == "hazard", scale.is_quotable

        centre = "median" if self.is_censored and self.centre == "median" else "mean"
        return sorted(scales_of(self.survey.model, self.survey.grid, covariate, centre), key=preference, reverse=True)

    def _is_of_means(self, scale: Scale) -> bool:
        is_averaged = self.survey.model.description.has_mean and self.centre == "mean"
        return is_averaged and scale.subject in ("mean", "distribution")

    def _of_covariate(self, covariate: str) -> Iterator[Answers]:
        survey = self.survey
        for scale in self._scales(covariate)[:1]:
            if scale.outcomes > 1:
                contrast = survey.changes(covariate, scale, survey.everyone)
                # A hump is as high at one quartile as at the other.
                if covariate in survey.grid.numbers and effects.bends(scale, survey.grid, covariate) > 1:
                    contrast = interactions.between_all_quartiles(survey, covariate)
                yield from self._clearest(scale, contrast)
                return
            if found := self._of_own_curves(covariate):
                yield from found
                return
            yield from (found := self._allowing_for_zeros(covariate, list(self._on_scale(covariate, scale))))
            answered = np.concatenate([[], *(each["member"][~np.isnan(each["estimate"])] for each in found)])
            if (partners := scale.partners(covariate)) and len(lacking := np.setdiff1d(survey.members, answered)):
                cells = effects.partner_cells(survey.grid, lacking, partners, _QUARTILES, survey.chosen)
                yield from self._clearest(scale, survey.changes(covariate, scale, cells), None)

    def _of_other_parameters(self, covariate: str) -> Iterator[Answers]:
        """The parameters of a family of two parts act together, on the mean."""
        lead = self.survey.model.description.lead
        for scale in () if lead.parameter.part else self._scales(covariate)[1:]:
            if scale.subject == "parameter" and scale.parameter != lead.name:
                yield from (with_texts(each, term=scale.parameter) for each in self._on_scale(covariate, scale))

    def _of_interaction(self, covariates: list[str]) -> Iterator[Answers]:
        for scale in self._scales(covariates[0])[:1]:
            is_crossed = set(covariates[1:]) <= scale.partners(covariates[0])
            if is_crossed and (found := interactions.candidates(self.survey, scale, covariates)):
                yield from self._clearest(scale, *found)

    def _on_scale(self, covariate: str, scale: Scale) -> Iterator[Answers]:
        return (self._of_factor if covariate in self.survey.grid.factors else self._of_number)(covariate, scale)

    # Factors.

    def _of_factor(self, factor: str, scale: Scale) -> Iterator[Answers]:
        if self.survey.grid.count(factor) == 2 and (effect := self._plain_effect(factor, scale)):
            yield self._claim(scale, *effect)
        elif self._is_of_means(scale) and (differences := self._known("pair", factor, "difference", subject="mean")):
            yield from self._clearest_tabled_pair(factor, scale, differences)
        else:
            yield from self._clearest_pair(factor, scale, self.survey.everyone)

    def _clearest_pair(self, factor: str, scale: Scale, cells: pd.DataFrame) -> Iterator[Answers]:
        grid = self.survey.grid
        pairs = effects.all_pairs(grid, factor, cells, self.survey.affordable.comparisons)
        return self._clearest(scale, pairs, Tukey(grid.count(factor)))

    def _clearest_tabled_pair(self, factor: str, scale: Scale, differences: Answered) -> Iterator[Answers]:
        """As a ratio, unless the means are proportions, or one of them is 0."""
        is_share = Mean().link(self.survey.model.family) == LOGIT
        ratios = None if is_share else self._known("pair", factor, "ratio", subject="mean")
        judged = (ratios or differences)[1]
        rows = _best_of_each(judged["member"], -judged["p_adjusted"], judged["strength"])
        is_ratio = (judged["estimate"][rows] > 0) & (judged["estimate"][rows] < np.inf) & bool(ratios)
        for answered, own in ((ratios, rows[is_ratio]), (differences, rows[~is_ratio])):
            if answered and len(own):
                yield self._claim(scale, answered[0].take(own), take(answered[1], own))

    def _of_own_curves(self, covariate: str) -> list[Answers]:
        """Nothing if some level was not followed as far as the horizon."""
        if covariate != self.survey.unsteady:
            return []
        scale = OnMean(self.survey.model_for(covariate), self.survey.grid, "difference")
        found = self._clearest_pair(covariate, scale, self.survey.everyone)
        return [each for each in found if np.isfinite(each["lower"]).all()]

    def _allowing_for_zeros(self, factor: str, found: list[Answers]) -> list[Answers]:
        """Under a hurdle, a level of zeros tells nothing of how large other values would be."""
        if factor not in self.survey.grid.factors or not (known := self._known("margin", factor)):
            return found
        margins, grid = known[1], self.survey.grid
        emptied = np.unique(margins["member"][(margins["estimate"] == 0) & (margins["model_upper"] == np.inf)])
        if not len(emptied):
            return found
        kept = (take(each, np.flatnonzero(~np.isin(each["member"], emptied))) for each in found)
        zeros = OnMean(self.survey.model, grid, "difference", "zeros")
        return [*kept, *self._clearest_pair(factor, zeros, grid.cells([], emptied))]

    # Numbers.

    def _of_number(self, number: str, scale: Scale) -> Iterator[Answers]:
        survey = self.survey
        if survey.model.smooth_degrees(number):
            contrast, multiplicity, is_turn = smooths.summary(scale, survey.grid, self.engine, number, survey.model)
            for found in self._clearest(scale, contrast, multiplicity):
                yield found | {"is_turn": np.array([is_turn])}
        elif ways := effects.bends(scale, survey.grid, number):
            yield from self._of_curve(number, scale, ways)
        elif effect := self._plain_effect(number, scale):
            yield self._claim(scale, *effect)
        else:
            yield from self._clearest(scale, effects.slope(survey.grid, number, survey.everyone, survey.steps[number]))

    def _of_curve(self, number: str, scale: Scale, ways: int) -> Iterator[Answers]:
        survey = self.survey
        contrast, is_turn = turns.between_extremes(survey, self.engine, scale, number)
        if self._is_of_means(scale) and not scale.is_averaged:
            scale = OnMean(survey.model, survey.grid, "difference")
        crossings = max(sum(len(each.crossings) for each in survey.model.description.using(number)), 2)
        own_ways = np.where(is_turn & (ways == 1), crossings, ways)
        for count in np.unique(own_ways).tolist():
            for found in self._clearest(scale, contrast, Scheffe(count) if count > 1 else _ALONE):
                places = np.searchsorted(survey.members, found["member"])
                yield take(found | {"is_turn": is_turn[places]}, np.flatnonzero(own_ways[places] == count))

    # From candidates to a claim.

    def _known(self, topic: str, covariate: str, measure: str = "", **more: str) -> Answered | None:
        return next((each for each in self.tables if each[0].label.is_of(topic, covariate, measure, **more)), None)

    def _plain_effect(self, covariate: str, scale: Scale) -> Answered | None:
        """That of the table, where it depends on no other covariate."""
        if scale.partners(covariate):
            return None
        return self._known("effect", covariate, scale.measure, parameter=scale.parameter, subject=scale.subject)

    def _clearest(
        self, scale: Scale, contrast: Contrast | None, multiplicity: Multiplicity | None = _ALONE
    ) -> Iterator[Answers]:
        """Without a `multiplicity`, it is Bonferroni's for those that can be estimated."""
        if not contrast or (scale.is_averaged and not self.survey.can_average(contrast.corners[0].iloc[:1])):
            return
        if not len(candidates := scale.estimands(contrast)):
            return
        estimate, error = self.engine.screen(candidates)
        count = int(np.bincount(candidates.members, ~np.isnan(estimate)).max()) or 1
        multiplicity = scale.multiplicity(candidates, multiplicity or Scheffe(count, count))
        with np.errstate(invalid="ignore"):
            rows = _best_of_each(candidates.members, np.abs(estimate) / error, np.abs(estimate))
        chosen = replace(candidates.take(rows), multiplicity=multiplicity, priority="asked")
        yield self._claim(scale, chosen, self.engine.answer([chosen])[0])

    def _claim(self, scale: Scale, wanted: Estimands, answers: Answers) -> Answers:
        """With the two values that it compares."""
        quantity = self.centre if wanted.label.subject == "distribution" else wanted.label.subject
        found = with_texts(answers, topic="claim", quantity=quantity)
        found["estimate"] = np.where(found["is_of_prior"], np.nan, found["estimate"])
        if len(wanted.corners) == 2:
            sides = scale.sides(wanted, quantity, self.survey.can_average(wanted.corners[0]))
        else:
            sides = interactions.effects_compared(scale, wanted)
        return found | dict(zip(SIDES, map(self.engine.estimates, sides), strict=False))


def _best_of_each(members: Integers, merit: Floats, tie_break: Floats) -> Integers:
    """The place of each member's greatest merit. What is unknown comes last."""
    order = np.lexsort((-np.nan_to_num(tie_break), -np.nan_to_num(merit, nan=-np.inf).astype(np.float32), members))
    return order[np.unique(members[order], return_index=True)[1]]
