"""Findings about a covariate. Its effects on the whole response decide the form: a size, pairs, or a range."""

from typing import Any

import numpy as np
import pandas as pd

from verosim.inference.lack_of_fit import TREND
from verosim.kinds.fit import schema
from verosim.kinds.fit.page import effects, values
from verosim.kinds.fit.page.phrases import (
    MAX_LISTED,
    MAX_SPELLED_OUT,
    Finding,
    amount,
    capital,
    extremes,
    quoted,
    sentence,
    test_result,
    with_interval,
)
from verosim.kinds.fit.report import FitReport
from verosim.kinds.fit.subject import term_tests

# A bump or dip smaller than this share of a curve's range is not worth a sentence.
NOTABLE_TURN = 0.05


class CovariateFinding:
    def __init__(self, fit: FitReport, models: pd.DataFrame, name: str) -> None:
        """`models` has the model of each group."""
        self.fit, self.words, self.models, self.name = fit, fit.words, models, name
        self.model = models["model"].value_counts().index[0]
        self.rows = effects.on_whole(fit, models, name)
        self.partners = list(dict.fromkeys(each for row in self.rows.itertuples() for each in effects.partners(row)))
        self.others = [each for each in fit.covariates_of(self.model) if each not in (name, *self.partners)]

    def finding(self, says_adjusted: bool = True) -> Finding | None:
        fit, rows = self.fit, self.rows
        if rows.empty:
            return self._without_effect()
        if not rows["estimate"].count():
            return self.words("fit.finding.confounded", covariate=fit.label(self.name), response=fit.response), []
        first = next(rows.itertuples())
        self.fields = effects.compared(fit, first) | {"quantity": fit.quantity(effects.centre(fit, first))}
        if fit.is_factor(self.name) and rows["level"].nunique() > 1:
            clause, details = self._several_levels()
        elif len(rows) > 1:
            clause, details = self._varying()
        else:
            clause, details = self._two_levels(first) if fit.is_factor(self.name) else self._number(first)
            if first.group:
                clause = f"{clause}, {fit.for_cell(fit.settings.by, first.group)}"
        if says_adjusted and self.others:
            names = self.words.listed(self.words("fit.name", name=fit.label(each)) for each in self.others)
            clause = self.words("fit.finding.adjusted", finding=clause, others=names)
        checks = fit.of_models(self.models, fit.rows(schema.Checks, check=f"{TREND}: {self.name}", verdict="fail"))
        if len(checks) == len(self.models):
            clause = self.words("fit.finding.misshapen", finding=clause, covariate=fit.label(self.name))
        return clause, details + self._hazards()

    def _without_effect(self) -> Finding | None:
        """The covariate acts only on a parameter such as a spread, or its effects are too many to work out."""
        fit, found = self.fit, values.of_response(self.fit, self.models)
        self.rows = fit.of_models(self.models, fit.rows(schema.Effects, covariate=self.name))
        if not self.rows["estimate"].count():
            return found if fit.subject.name == self.name else None
        names = quoted(fit, map(fit.parameter, self.rows["parameter"].unique()))
        clause = self.words("fit.finding.parameter_only", covariate=fit.label(self.name), parameters=names)
        return f"{clause}; {self._range(changes=True)}", [sentence(found[0])] if found else []

    def _two_levels(self, row: Any) -> Finding:
        key = "differs" if effects.is_clear(row) else "no_difference"
        fields = {"direction": self.words(f"fit.finding.{effects.direction(row)}"), "size": effects.size(self.fit, row)}
        return self.words(f"fit.finding.{key}", **self.fields, **fields), self._level_values()

    def _number(self, row: Any) -> Finding:
        fit, words = self.fit, self.words
        tests = self._tests(crossed=False)
        is_clear = effects.is_clear(row) or (bool(row.level) and bool(self._are_significant(tests).any()))
        extent = words("fit.finding.between" if row.level else "fit.finding.per_step", **self.fields)
        fields = self.fields | {"size": f"{extent}, {effects.size(fit, row)}"}
        curve = self._curve(row)
        if curve and (is_clear or tests.empty) and (turn := self._turn(curve)):
            return turn, []
        if not is_clear:
            return words("fit.finding.no_change", **fields), []
        key = "rises" if effects.direction(row) == "higher" else "falls"
        # With other covariates, a curve's ends are those of one cell alone.
        is_alone = bool(curve) and not self.others and curve[0].quantity == effects.centre(fit, row)
        if is_alone and (curve[-1].estimate > curve[0].estimate) == (key == "rises"):
            if (row.baseline, row.level) == (f"{curve[0].x:g}", f"{curve[-1].x:g}"):
                fields["size"] = effects.size(fit, row)
            return words(f"fit.finding.{key}_over", **fields | self._ends(curve)), []
        return words(f"fit.finding.{key}", **fields), []

    def _curve(self, row: Any) -> list[Any]:
        curves = self.fit.rows(schema.Curves, group=row.group, model=row.model, covariate=self.name)
        if curves.empty or not np.isfinite(curves["estimate"]).all():
            return []
        return list(curves[curves["cell"] == curves["cell"].iloc[0]].itertuples())

    def _ends(self, curve: list[Any]) -> dict[str, str]:
        fit, start, end = self.fit, curve[0], curve[-1]
        x_from, x_to = self.words.span(start.x, end.x)
        return {"x_from": x_from, "x_to": x_to, "start": amount(fit, start), "end": amount(fit, end)}

    def _turn(self, curve: list[Any]) -> str:
        """A sentence for a curve that peaks or dips between its ends; otherwise nothing."""
        fit, ends = self.fit, (curve[0].estimate, curve[-1].estimate)
        low, high = (pick(curve, key=lambda point: point.estimate) for pick in (min, max))
        margin = NOTABLE_TURN * (high.estimate - low.estimate)
        peak, dip = high.estimate - max(ends), min(ends) - low.estimate
        if max(peak, dip) <= margin:
            return ""
        key, turn = ("peaks", high) if peak > dip else ("dips", low)
        fields = self.fields | self._ends(curve) | {"quantity": fit.quantity(turn.quantity)}
        fields |= {"turn": with_interval(fit, turn, percent=fit.is_proportion)}
        clause = self.words(f"fit.finding.{key}", x_turn=self.words.span(curve[0].x, curve[-1].x, turn.x)[2], **fields)
        if factors := fit.covariates_of(turn.model, "factor"):
            cell = fit.by_own_cells(pd.DataFrame([turn]), factors)["cell"].iloc[0]
            clause = f"{clause}, {fit.for_cell(factors, cell)}"
        if len(fit.covariates_of(turn.model, "number")) > 1:
            clause = self.words("fit.finding.others_fixed", finding=clause)
        return clause

    def _varying(self) -> Finding:
        """One comparison, made in several groups or at several values of the covariates that it interacts with."""
        fit, words, rows = self.fit, self.words, self.rows
        every, said = list(rows.itertuples()), []
        section = "verdicts" if fit.is_factor(self.name) else "slopes"
        for key in ("higher", "lower", "unclear", "unknown"):
            if own := [row for row in every if effects.verdict(row) == key]:
                said.append(words(f"fit.{section}.{key}", where=self._places(own)))
        is_same = len(rows.drop_duplicates(["level", "baseline"])) == 1
        change = effects.change(fit, next(rows.itertuples())) if is_same else words("fit.change.upwards", **self.fields)
        clause = words(f"fit.{section}.clause", change=capital(change), verdicts=words.listed(said), **self.fields)
        return f"{clause}; {self._range(changes=not is_same)}", self._each(rows)

    def _places(self, own: list[Any]) -> str:
        """Where these of the comparisons were made: each place, or their number."""
        fit, total = self.fit, len(self.rows)
        if total <= MAX_LISTED and len(own) <= 2:
            return self.words.listed(effects.where(fit, row) for row in own)
        is_factor = len(self.models) == len(self.partners) == 1 and fit.is_factor(self.partners[0])
        key = ("levels" if is_factor else "cases") if self.partners else "groups"
        fields = {"count": len(own), "total": total, "names": fit.labels(self.partners)}
        return self.words(f"fit.where.{'all_' * (len(own) == total)}{key}", **fields)

    def _range(self, changes: bool) -> str:
        """The least and the greatest effect, among those of the commonest measure."""
        fit, rows = self.fit, self.rows.dropna(subset="estimate")
        least, most = extremes(rows[rows["measure"] == rows["measure"].mode()[0]])

        def placed(row: Any) -> str:
            places = [effects.change(fit, row) * changes, effects.where(fit, row)]
            return f"{effects.value(fit, row)} {', '.join(filter(None, places))}"

        key = "fit.finding.size_is" if least.Index == most.Index else "fit.finding.size_ranges"
        return self.words(key, measure=effects.measure(fit, least), least=placed(least), most=placed(most))

    def _several_levels(self) -> Finding:
        fit, words = self.fit, self.words
        main, crossed = self._tests(crossed=False), self._tests(crossed=True)
        pairs = self._pairs() if len(self.models) == 1 else []
        fields = self.fields | {
            "partners": words.listed(words("fit.name", name=fit.label(each)) for each in self.partners)
        }
        if len(self.models) > 1:
            tests = pd.concat([main, crossed])
            # A group may have several tests, and any of them could pass by chance.
            clear = tests[self._are_significant(tests, tests.groupby("group")["p_value"].transform("size"))]
            clause = words(
                "fit.finding.levels.in_groups", count=clear["group"].nunique(), total=len(self.models), **fields
            )
            return f"{clause}; {self._range(changes=True)}", []
        if self._are_significant(crossed).any():
            strongest = next(crossed.sort_values("p_value").itertuples())
            clause = words("fit.finding.levels.depends", test=test_result(fit, strongest), **fields)
            return f"{clause}; {self._range(changes=True)}", self._each(self.rows, changes=True)
        if len(main) == 1 and not crossed["parameter"].ne(main["parameter"].iloc[0]).any():
            key = "differ" if self._are_significant(main).all() else "alike"
            clause = f"{words(f'fit.finding.levels.{key}', **fields)} ({test_result(fit, next(main.itertuples()))})"
        else:
            key = (
                "differ"
                if any(map(effects.is_clear, pairs))
                else "alike"
                if pairs and not self.partners
                else "modelled"
            )
            clause = words(f"fit.finding.levels.{key}", **fields)
        if self.partners:
            clause = words("fit.finding.levels.may_depend", finding=clause, **fields)
        if self.partners or not pairs:
            return f"{clause}; {self._range(changes=True)}", self._each(self.rows, changes=True)
        clear = [self._pair(row) for row in pairs if effects.is_clear(row)]
        summary = words("fit.finding.levels.clear_pairs", count=len(clear), total=len(pairs))
        if 1 < len(clear) <= MAX_SPELLED_OUT:
            summary = words(
                "fit.finding.levels.which_pairs", count=len(clear), total=len(pairs), pairs=words.listed(clear)
            )
        return words("fit.finding.levels.clearest", finding=clause, pair=self._pair(pairs[0])), [
            *self._level_values(),
            summary,
        ]

    def _pairs(self) -> list[Any]:
        """The clearest first, as effects. Where the ratio of means is that of medians, it may be called either."""
        rows = self.fit.of_models(self.models, self.fit.rows(schema.Pairs, factor=self.name)).dropna(subset="estimate")
        if rows.empty or (subject := self.rows["subject"].iloc[0]) not in ("distribution", "mean"):
            return []
        rows = rows[rows["measure"] == rows["measure"].max()]
        with np.errstate(divide="ignore"):
            gaps = (np.log(rows["estimate"]) if rows["measure"].iloc[0] == "ratio" else rows["estimate"]).abs()
        rows = rows.assign(subject=subject, p=rows["p_adjusted"].round(12), gap=-gaps)
        return list(rows.sort_values(["p", "gap"]).itertuples())

    def _pair(self, row: Any) -> str:
        fit = self.fit
        size = f"{effects.measure(fit, row)} {effects.value(fit, row, 'fit.then_simultaneous')}"
        return self.words(
            "fit.finding.levels.pair", level=fit.label(row.level), against=fit.label(row.against), size=size
        )

    def _tests(self, crossed: bool) -> pd.DataFrame:
        """Of the terms that hold the covariate alone, or else with others."""
        tests = pd.concat([term_tests(self.fit, model) for model in self.models["model"].unique()])
        tests = self.fit.of_models(self.models, tests).dropna(subset="p_value")
        return tests.loc[[self.name in each and (len(each) > 1) == crossed for each in tests["columns"]]]

    def _are_significant(self, tests: pd.DataFrame, among: Any = 1) -> "pd.Series[bool]":
        return pd.Series(tests["p_value"] * among < 1 - self.fit.level)

    def _level_values(self) -> list[str]:
        """The centre at each level; beside other covariates, the mean over the rows."""
        fit = self.fit
        if self.others:
            rows = fit.of_models(self.models, fit.rows(schema.Margins, factor=self.name))
            rows, name = rows.assign(cell=rows["level"]), self.words("fit.finding.margin", quantity=fit.quantity())
        else:
            rows, name = (
                fit.means_under(self.models)[0],
                self.words("fit.finding.the", quantity=fit.quantity(fit.centre)),
            )
        if not rows["estimate"].count() or (self.others and fit.censored) or self.rows["subject"].eq("order").any():
            return []
        return [sentence(values.told(fit, name, rows, lambda row: fit.for_cell([], row.cell), fit.is_proportion))]

    def _each(self, rows: pd.DataFrame, changes: bool = False) -> list[str]:
        """A sentence for each effect, if they are few."""
        fit, said = self.fit, []
        for row in rows.itertuples() if len(rows) <= MAX_SPELLED_OUT else ():
            place = ", ".join(filter(None, [effects.change(fit, row) * changes, effects.where(fit, row)]))
            size = effects.size(fit, row)
            if not changes and (pair := self._pair_of_means(row)):
                size = self.words("fit.finding.both_means", size=size, **pair, **effects.compared(fit, row))
            said.append(self.words("fit.finding.effect", place=capital(place), size=size))
        return said

    def _pair_of_means(self, row: Any) -> dict[str, str]:
        """The two means that an effect compares, where the model has nothing but those factors."""
        fit = self.fit
        if self.others or not all(map(fit.is_factor, [self.name, *self.partners])) or pd.isna(row.estimate):
            return {}
        means = fit.means_under(self.models[self.models["group"] == row.group], effects.centre(fit, row))[0]
        if means.empty:
            return {}
        means = means[np.array(fit.cells(means, effects.partners(row))) == row.within]
        found = {
            level: amount(fit, each) for level, each in zip(means[f"x:{self.name}"], means.itertuples(), strict=True)
        }
        is_known = {row.level, row.baseline} <= found.keys()
        return {"one": found[row.level], "other": found[row.baseline]} if is_known else {}

    def _hazards(self) -> list[str]:
        if not self.fit.censored or self.rows["subject"].eq("hazard").any():
            return []
        rows = self.fit.rows(schema.Effects, covariate=self.name, measure="hazard_ratio")
        return self._each(self.fit.of_models(self.models, rows), changes=True)
