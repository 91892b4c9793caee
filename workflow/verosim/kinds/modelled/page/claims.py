"""One claim as a clause: what changes with what, between which values, by how much, and whether that is clear."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from verosim.kinds.modelled import phrases
from verosim.kinds.modelled.page.widening import as_list, cause_of
from verosim.kinds.modelled.phrases import clauses
from verosim.kinds.modelled.report.models import AnyReport

_FEW = 2
"""So many other covariates are named; more are counted."""
_SLACK = 0.25
"""Of the response's range: so far beyond it, the end of a fitted line is still fair to quote."""


class Brevity(IntEnum):
    """What a sentence gives up, in this order, to stay short. The basis and the tables still say it all."""

    NOTHING = 0
    ADJUSTMENT = 1
    VALUES = 2
    CONTEXT = 3


@dataclass(frozen=True)
class Claim:
    report: AnyReport
    row: Any
    """Of Headlines."""
    brevity: Brevity = Brevity.NOTHING

    def clause(self) -> str:
        row, say = self.row, self.say
        if row.depends_on:
            return self._unsettled()
        verdict = "clear" if row.clear else "doubtful" if row.excludes_null else "unclear"
        clause = say(f"{self.form}.{verdict}", values=self._values(), size=self.size())
        clause = clauses(clause, self.report.where(row.at), self._others())
        if verdict == "doubtful" and row.method == "posterior" and row.allows_for:
            clause = say("ignoring", finding=clause, cause=cause_of(self.report, row))
        elif verdict == "doubtful":
            clause = say("picked" if row.picked_from > 1 else "among_many", finding=clause, count=int(row.picked_from))
        return say("misshapen", finding=clause) if row.is_misshapen else clause

    @property
    def form(self) -> str:
        row, report = self.row, self.report
        known = report.covariates[row.covariate]
        if row.across:
            return "interaction" if len(row.across) == 1 else "joint"
        if report.is_factor(row.covariate) or phrases.is_two_groups(report, row.covariate, row.step):
            return "two" if known.values == 2 else "several"
        return "turn" if row.is_turn else "number"

    def say(self, key: str, **more: Any) -> str:
        row, report, words = self.row, self.report, self.report.words
        level, baseline = report.values(row.covariate, row.level, row.baseline)
        side = phrases.direction(row)
        fields = {
            "quantity": report.quantity_of(row),
            "covariate": report.label(row.covariate),
            "partners": report.named(each.covariate for each in row.across),
            "level": level,
            "baseline": baseline,
            "direction": words(f"findings.direction.{side}"),
            "moves": words(f"findings.moves.{side}"),
            "move": words(f"findings.move.{side}"),
            "extreme": words(f"findings.extreme.{side}"),
        }
        is_bare = self.brevity >= Brevity.CONTEXT and report.is_factor(row.covariate)
        fields["setting"] = level if is_bare else words("findings.setting", **fields)
        return words(f"findings.{key}", **fields | more)

    @property
    def _has_values(self) -> bool:
        is_known = math.isfinite(self.row.at_level + self.row.at_baseline)
        return self.brevity < Brevity.VALUES and is_known and not self._is_extrapolated

    @property
    def _is_extrapolated(self) -> bool:
        """A time may outlast the follow-up. With other covariates held still, a line may end past every response."""
        row, data = self.row, self.report.data
        if row.across or row.quantity not in ("mean", "median") or data.labels:
            return False
        if data.right_censored and max(row.at_level, row.at_baseline) > data.most:
            return True
        if self.form != "number" or math.isnan(row.step):
            return False
        slack = _SLACK * (data.most - data.least)
        return not all(data.least - slack <= each <= data.most + slack for each in (row.at_level, row.at_baseline))

    def _values(self) -> str:
        """What is compared, in natural units."""
        row, report = self.row, self.report
        if not self._has_values or (self.form == "number" and not row.excludes_null):
            return ""
        if self.form != "interaction":
            one, other = phrases.amounts(report, row, report.is_share(row))
            return self.say(f"{self.form}.values", one=one, other=other)
        scale, (partner,) = 100 if phrases.is_in_points(report, row) else 1, row.across
        one, other = phrases.amounts(report, row, percent=False, scale=scale)
        at_one, at_other = report.values(*partner)
        fields = {"measure": phrases.measure(report, row, in_full=False), "change": self._change()}
        if self.brevity < Brevity.ADJUSTMENT:
            key = "setting" if report.is_factor(partner.covariate) else "amount"
            at_one = self.say(key, covariate=report.label(partner.covariate), level=at_one)
        return self.say("interaction.values", one=one, other=other, at_one=at_one, at_other=at_other, **fields)

    def _change(self) -> str:
        row = self.row
        if math.isnan(row.step) and not (row.across or self.report.is_factor(row.covariate)):
            return self.say("extent")
        return phrases.change(self.report, row.covariate, row.level, row.baseline, row.step)

    def size(self, with_interval: bool = True, in_full: bool = False) -> str:
        """As `odds ratio 0.31, 95% CI 0.12 to 0.80`, with what the sentence leaves unsaid, or `in_full` all."""
        row, report, words = self.row, self.report, self.report.words
        fields = phrases.numbers(report, row)
        if phrases.is_in_points(report, row):
            fields["estimate"] = words("names.points", value=fields["estimate"])
        measure = phrases.measure(report, row, in_full=False)
        if row.across:
            measure = words(f"findings.contrast.{'ratio' if phrases.no_effect(row) else 'difference'}")
        size = phrases.sentences(measure, fields["estimate"], self._extent(in_full))
        if not (with_interval and row.lower < row.upper):
            return size
        return words("names.then_interval", interval=phrases.interval_name(report, row), **fields | {"estimate": size})

    def _extent(self, in_full: bool) -> str:
        row, report = self.row, self.report
        if row.across and (self.form == "joint" or not self._has_values):
            sides = (report.values(*each) for each in row.across)
            between = report.words.listed(self.say("across", one=one, other=other) for one, other in sides)
            return f"{self._change()}, {between}" if self.brevity < Brevity.CONTEXT else ""
        is_said = self.form in ("two", "several", "interaction") or (math.isnan(row.step) and bool(self._values()))
        return "" if is_said and not in_full else self._change()

    def _others(self) -> str:
        """The covariates that it is averaged over, or adjusted for."""
        row, report = self.row, self.report
        description = report.descriptions[row.model]
        own = {row.covariate, *(each.covariate for each in row.across), *(each.name for each in row.at)}
        others = [name for name in description.covariates if name not in own]
        partners = [name for name in others if name in description.partners(row.covariate)]
        said = []
        if partners and self.brevity < Brevity.CONTEXT:
            said.append(self._listed("averaged", partners))
        if (adjusted := [name for name in others if name not in partners]) and self.brevity < Brevity.ADJUSTMENT:
            said.append(self._listed("adjusted", adjusted))
        return report.words.listed(said)

    def _listed(self, key: str, names: list[str]) -> str:
        words = self.report.words
        listed = (
            self.report.named(sorted(names))
            if len(names) <= _FEW
            else words("findings.several_covariates", count=len(names))
        )
        return words(f"findings.{key}", others=listed)

    def _unsettled(self) -> str:
        """Both answers, and the keys that choose between them."""
        row, report = self.row, self.report
        column = row.depends_on
        clause = self.say(f"{self.form}.doubtful", values="", size=self.size(with_interval=False))
        if self.brevity >= Brevity.VALUES:
            clause = self.say("brief", size=self.size(with_interval=False))
        return self.say(
            "unsettled",
            finding=clause,
            interval=phrases.interval_name(report, row),
            wide=phrases.limits(report, row),
            narrow=phrases.limits(report, row, "settled_"),
            column=report.label(column),
            links=report.words(f"findings.links.{'serial' if row.allows_for == 'serial' else 'clusters'}"),
            columns=as_list(column),
        )
