"""A sampled posterior's tables as its figures and its page read them: names in words, and the finding's subject."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from verosim.families import BUILT_IN
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.teaching.phrases import event_text
from verosim.language.labels import number_of
from verosim.study.posterior import DEFAULT_PRIOR, PosteriorSettings
from verosim.tables.schema import Schema
from verosim.wording.report import Report

_RANDOM_TERM = re.compile(r"(sd|cor)\((.*) \| (.*)\)")


@dataclass(frozen=True)
class Subject:
    """What one group's finding is about."""

    group: str
    model: str
    prior: str
    rows: pd.DataFrame
    """Its rows of `Sampled.answers`, under every prior."""

    @property
    def own(self) -> pd.DataFrame:
        return self.rows[self.rows.prior == self.prior]

    def within(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of its group and model."""
        return table[(table.group == self.group) & (table.model == self.model)]


class Sampled(Report[PosteriorSettings]):
    @staticmethod
    def of(report: Report[PosteriorSettings]) -> "Sampled":
        return Sampled(report.name, report.settings, report.result, report.level, report.words)

    def say(self, key: str, **values: object) -> str:
        return self.words(f"sampled.{key}", level=self.confidence, **values)

    # Names.

    def prior(self, name: str) -> str:
        return self.say("default") if name == DEFAULT_PRIOR and name not in self.settings.labels else self.label(name)

    @property
    def response(self) -> str:
        given = self.settings.response
        if labels := self.described["labels"]:
            ends = {"first": self.label(labels[0]), "last": self.label(labels[-1]), "count": len(labels)}
            return self.say("ranked", response=self.label(str(given)), **ends)
        return self.label(given) if isinstance(given, str) else self.say("response" if given else "successes")

    @property
    def described(self) -> Any:
        """The row of Response."""
        return self.table(schema.Response).iloc[0]

    @property
    def mean_name(self) -> str:
        """What margins and effects are of."""
        settings = self.settings
        if settings.success:
            return self.say("mean.success", label=self.label(settings.success), response=self.response)
        if self.described["labels"] or self.described["is_circular"]:
            return self.say(f"mean.{'rank' if self.described['labels'] else 'direction'}", response=self.response)
        key = "share" if settings.trials or settings.observed else "rate" if settings.exposure else "plain"
        return self.say(f"mean.{key}", response=self.response, exposure=self.label(settings.exposure or ""))

    @cached_property
    def _terms(self) -> dict[tuple[str, str, str], Any]:
        return {(row.model, row.parameter, row.term): row for row in self.table(schema.Terms).itertuples()}

    def coefficient(self, model: str, parameter: str, term: str) -> str:
        """As `shape`, `p: forest [fragmented]` or `LD50`."""
        if not term:
            return self.parameter(parameter)
        described = self._terms.get((model, parameter, term))
        if random := _RANDOM_TERM.fullmatch(term):
            effects = [
                self.say("intercept") if each == "Intercept" else self.label(each) for each in random[2].split(", ")
            ]
            columns = [random[3]] if random[3] in self.settings.labels else random[3].split(":")
            factor = " × ".join(map(self.label, columns))
            text = self.say(f"random.{random[1]}", effects=self.words.listed(effects), factor=factor)
        elif described is None or not described.link:
            return self.label(term)
        else:
            parts = (self.label(name) + f" [{self.label(level)}]" * bool(level) for name, level in described.parts)
            text = " × ".join(parts) or self.say("intercept")
        return f"{self.parameter(parameter)}: {text}"

    def link(self, model: str, parameter: str, term: str) -> str:
        """Of the formula that a coefficient belongs to; empty if there is none."""
        return str(self._terms[model, parameter, term].link)

    def value(self, text: str, covariate: str = "") -> str:
        """A level of a factor, or a number that a table holds as text."""
        number = None if covariate in self.factors else number_of(text)
        return self.label(text) if number is None else self.words.number(float(number), 5)

    @cached_property
    def factors(self) -> set[str]:
        return set(self.table(schema.Margins).factor)

    def levels(self, row: Any) -> dict[str, str]:
        """The two values that an effect compares."""
        texts = [row["level"], row["against"]]
        is_factor = row["covariate"] in self.factors
        one, other = map(self.label, texts) if is_factor else self.words.span(*map(float, texts))
        return {"one": one, "other": other}

    def point(self, text: str) -> str:
        """`dose = 0.5, sex = f` in words."""
        pairs = (each.partition(" = ") for each in re.split(r", (?=[^,]* = )", text) if each)
        return "; ".join(f"{self.label(name)} = {self.value(value, name)}" for name, _, value in pairs)

    def prediction(self, quantity: str, point: str) -> str:
        if quantity == "mean":
            is_count = bool(self.settings.predict) and any(
                "trials" in each or "exposure" in each for each in self.settings.predict
            )
            is_count |= bool(self.settings.trials or self.settings.observed) and self.has_questions
            text = self.say("mean.plain", response=self.response) if is_count else self.mean_name
        elif quantity in self.settings.events:
            text = self.say("quantity.event", event=event_text(self.words, quantity))
        elif quantity.startswith("rmean"):
            text = self.say("quantity.restricted", limit=self.value(quantity[5:]), response=self.response)
        else:
            text = self.say(
                "quantity.quantile", share=self.words.percent(float(quantity[1:]), 6), response=self.response
            )
        return self.say("at", quantity=text, point=self.point(point)) if point else text

    @cached_property
    def has_questions(self) -> bool:
        """Whether the user asked for predictions. Otherwise a model without covariates gives its mean unasked."""
        return bool(self.settings.predict) or bool((self.table(schema.Predictions).quantity != "mean").any())

    def derived(self, quantity: str, within: str) -> str:
        text = self.label(quantity)
        if quantity not in self.settings.derived and (solve := self.settings.solve):
            goal = self.value(quantity.rpartition(" ")[2])
            text = self.say("quantity.solved", covariate=self.label(solve.covariate), mean=self.mean_name, goal=goal)
        return f"{text} ({self.label(within)})" if within else text

    def comparison(self, row: Any) -> str:
        """As `forest: fragmented against continuous`."""
        text = self.say("against", **self.levels(row))
        within = f" ({self.point(row['within'])})" if row["within"] else ""
        return f"{self.label(row['covariate'])}: {text}{within}"

    # The finding's subject.

    @cached_property
    def answers(self) -> pd.DataFrame:
        """Every estimate that a finding may be about, with its `sort`, the `names` for a focus, and a `label`."""
        effects = self.table(schema.Effects)
        # A chance is compared by a difference, and any other positive mean by a ratio.
        is_share = (effects[["at_level", "at_against"]] <= 1).all(axis=None) and self._is_share
        effects = (
            effects[effects.measure == "difference"]
            if is_share
            else effects.drop_duplicates(["group", "model", "prior", "covariate", "level", "within"], keep="last")
        )
        coefficients = self.table(schema.Coefficients).rename(columns={"median": "estimate"})
        rows = []
        for row in self.table(schema.Derived).to_dict("records"):
            rows.append(
                row
                | {
                    "sort": "derived",
                    "names": (row["quantity"],),
                    "label": self.derived(row["quantity"], row["within"]),
                }
            )
        for row in self.table(schema.Predictions).to_dict("records"):
            label = self.prediction(row["quantity"], row["point"])
            rows.append(row | {"sort": "prediction", "names": (row["quantity"],), "label": label})
        for row in effects.to_dict("records"):
            rows.append(row | {"sort": "effect", "names": (row["covariate"],), "label": self.comparison(row)})
        for row in coefficients.to_dict("records"):
            names = (f"{row['parameter']}: {row['term']}", row["term"]) if row["term"] else (row["parameter"],)
            label = self.coefficient(row["model"], row["parameter"], row["term"])
            rows.append(row | {"sort": "coefficient", "names": names, "label": label})
        for row in self.table(schema.Probabilities).to_dict("records"):
            label = event_text(self.words, row["event"].replace("`", ""))
            rows.append(
                row | {"sort": "event", "names": (row["event"],), "label": label, "estimate": row["probability"]}
            )
        return pd.DataFrame(rows).dropna(subset="estimate") if rows else pd.DataFrame()

    @property
    def _is_share(self) -> bool:
        settings = self.settings
        return bool(settings.trials or settings.success) or all(
            name in BUILT_IN and BUILT_IN[name].has_trials for name in self.table(schema.Models).family
        )

    def ranked(self, group: str, prior: str) -> pd.DataFrame:
        """The evidence of the models of the commonest measure, which can be compared. The highest is first."""
        rows = self.rows(schema.Evidence, group=group, prior=prior)
        return rows[rows.measure == max(rows.measure, key=list(rows.measure).count)].sort_values(
            "log_evidence", ascending=False, kind="stable"
        )

    def rows(self, table: type[Schema], **labels: str) -> pd.DataFrame:
        frame = self.table(table)
        return frame[(frame[list(labels)] == pd.Series(labels)).all(axis=1)]

    @cached_property
    def groups(self) -> list[str]:
        """Those with a posterior."""
        return list(self.table(schema.Evidence).group.unique())

    def subjects(self, group: str) -> list[Subject]:
        """The finding's, then whatever else its model says. All are under the first prior that succeeded."""
        prior = self.rows(schema.Evidence, group=group).prior.unique().tolist()
        prior = min(prior, key=list(self.settings.coefficient_priors).index)
        answers = self.answers[self.answers.group == group]
        models = dict.fromkeys(
            [*self.ranked(group, prior).model, *self.rows(schema.Evidence, group=group, prior=prior).model]
        )
        best = answers[(answers.model == next(iter(models))) & (answers.prior == prior)]
        is_asked = answers["sort"].isin(["derived", *["prediction"] * self.has_questions])
        asked = [each[0] for each in answers.names[is_asked]]
        names = [self.settings.focus, *sorted(dict.fromkeys(asked), key=lambda name: name == "mean")]
        if len(effects := best[best["sort"] == "effect"]):
            # By the distance from no effect, in widths of the interval.
            gaps = effects.at_level - effects.at_against
            widths = (effects.upper - effects.lower) * effects.at_against.where(effects.measure == "ratio", 1.0)
            names += list(effects.covariate[(gaps / widths).abs().sort_values(ascending=False, kind="stable").index])
        else:
            plain = best[best["sort"].isin(["prediction", "coefficient"])]
            is_slope = plain.names.map(lambda names: len(names) > 1 and names[1] != "Intercept")
            plain = pd.concat([plain[is_slope], plain[~is_slope]])
            # A lone coefficient says what the mean does.
            names += [
                each[0] for each in plain.names[: 1 if list(plain["sort"]) == ["prediction", "coefficient"] else None]
            ]
        found = []
        for name in dict.fromkeys(filter(None, names)):
            rows = answers[[name in each for each in answers.names]]
            rows = rows[rows["sort"] == rows["sort"].iloc[0]] if len(rows) else rows
            if model := next((each for each in models if each in set(rows.model[rows.prior == prior])), None):
                found.append(Subject(group, model, prior, rows[rows.model == model]))
        return [each for each in found if each.model == found[0].model]

    @cached_property
    def subject(self) -> Subject | None:
        """Of the page's finding. None if every posterior failed."""
        return self.subjects(self.groups[0])[0] if self.groups else None
