"""What an analysis found: its subjects in order, the model that speaks for each in each group, and what is clear.

The candidates come in order: `focus`, what the settings ask for, the best model's claims by strength of evidence, and
last the response as a whole. The first that some model can answer is the headline's subject. No random number has a
say in it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from verosim.answers.multiplicity import holm
from verosim.language.labels import folded
from verosim.study.fit import AVERAGED

MOST_FINDINGS = 8
_BLOCKS = re.compile(r"(block|bloque|rep|replicate|replica|repeticion)(e?s)?")
"""A design's blocks are in a model only to be allowed for."""
_KEYS = ["group", "model"]


Key = tuple[Any, str]
"""A group and a model."""


def keys_of(rows: pd.DataFrame, model: str = "model") -> list[Key]:
    return list(zip(rows["group"].tolist(), rows[model].tolist(), strict=True))


def _firsts(models: list[Key], among: Iterable[Key]) -> dict[Any, str]:
    """By group, the first of the `models` that is among these."""
    found = dict[Any, str]()
    for group, model in filter(set(among).__contains__, models):
        found.setdefault(group, model)
    return found


class Subject(NamedTuple):
    topic: str
    name: str


@dataclass(frozen=True)
class Finder:
    answers: pd.DataFrame
    """With the columns of `schema.Answers`."""
    standings: pd.DataFrame
    """The group, model and rank of each model that did not fail."""
    centres: Mapping[str, str]
    """By model: whether the mean or the median stands for the response."""
    level: float
    focus: str | None = None
    finding_from: str | None = None
    unasked: Collection[str] = ()
    """Predictions that are no subject unless they are the focus."""
    tests_mean: bool = False
    """Whether a mean of 0 would be no effect, as for a difference."""
    leads_with_response: bool = False
    """Whether the response comes before the covariates, as states do before what makes rows switch between them."""

    blocks: Collection[str] = ()
    """Covariates that are in a model only to be allowed for, whatever their names."""

    def findings(self) -> pd.DataFrame:
        """The rows of `schema.Headlines`, each group's own in order."""
        if self.answers.empty or not (found := list(islice(self._subjects(), MOST_FINDINGS))):
            return pd.DataFrame()
        rows = pd.concat([each.assign(position=place) for place, each in enumerate(found)], ignore_index=True)
        return self.judged(rows).sort_values(["group", "position"], kind="stable")

    def judged(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some answers, with whether each is clear."""
        null = np.where(rows["measure"].str.endswith("ratio"), 1, 0)
        is_tested = (rows["measure"] != "") | rows["p_adjusted"].notna()
        is_tested |= self.tests_mean & (rows["topic"] == "mean")
        excludes = is_tested & ((rows["lower"] > null) | (rows["upper"] < null))
        picked = rows.reindex(columns=["p_picked", "picked_from"]).fillna({"picked_from": 1})
        is_clear = excludes & ~(picked["p_picked"] > 1 - self.level + 1e-9)
        return rows.assign(**picked, excludes_null=excludes, clear=is_clear)

    def _subjects(self) -> Iterator[pd.DataFrame]:
        speakers, seen = list[Key](), set[Subject]()
        for subject in self._candidates():
            if subject in seen or (subject.topic == "response" and seen and not self.leads_with_response):
                continue
            # Further claims are those of the headline's own models.
            models = speakers if speakers and subject.topic == "claim" else self._eligible
            if len(rows := self._spoken(subject, models)):
                seen.add(subject)
                speakers = speakers or list(dict.fromkeys(keys_of(rows, "speaker")))
                yield rows.assign(name=subject.name)

    @cached_property
    def _eligible(self) -> list[Key]:
        """In the order in which they may speak."""
        models = keys_of(self.standings.sort_values("rank", kind="stable"))
        return sorted(models, key=lambda key: key[1] != self.finding_from)

    def _candidates(self) -> Iterator[Subject]:
        focused = self._claims.loc[[self._is_focus(each) for each in self._claims["covariates"]]]
        if len(focused):
            yield from self._by_evidence(focused, self._best_among(keys_of(focused)))
        elif self.focus:
            yield from (Subject(topic, self.focus) for topic in ("derived", "coefficient", "prediction", "event"))
        for topic in ("derived", "prediction"):
            names = self._of_topic(topic)["quantity"].unique()
            yield from (Subject(topic, name) for name in names if topic == "derived" or name not in self.unasked)
        overall = self._of_topic("overall")
        yield from (Subject("overall", name) for name in overall.loc[overall["subject"] == "main", "quantity"].unique())
        if self.leads_with_response:
            yield Subject("response", "")
        yield from self._by_evidence(self._claims, self._best_among(keys_of(focused) or self._eligible))
        yield Subject("response", "")

    def _is_focus(self, covariates: frozenset[str]) -> bool:
        """An interaction that the focus is part of counts. So does one named whole, as `a:b`."""
        return self.focus in covariates or self._named == covariates

    @cached_property
    def _named(self) -> frozenset[str]:
        focus = self.focus or ""
        return frozenset([focus] if focus in set(self.answers["covariate"]) else focus.split(":"))

    def _best_among(self, keys: list[Key]) -> str:
        """The model that is most often the first of these in its group."""
        wins = Counter(_firsts(self._eligible, keys).values())
        return max(wins, key=wins.__getitem__, default="")

    def _by_evidence(self, claims: pd.DataFrame, model: str) -> Iterator[Subject]:
        """An interaction that the data support comes before its parts. With groups, the median one decides."""
        claims = claims[["name", "p_picked", "p_adjusted", "strength", "order", "is_minor"]][claims["model"] == model]
        typical = claims.groupby("name").median()
        p_picked, doubt, strength, order, is_minor = typical.to_numpy(float).T
        is_supported = p_picked < 1 - self.level
        # One that only fails to survive the pick still leads, where nothing else is clear: it may hide its parts.
        may_lead = (doubt < 1 - self.level) & (not self.focus and not is_supported.any())
        is_idle = (order > 1) & ~is_supported & ~may_lead
        keys = [is_minor, -np.where(is_supported, order, 1), is_idle, *np.array([doubt, -strength], np.float32)]
        return (Subject("claim", name) for name in typical.index[np.lexsort(keys[::-1])])

    @cached_property
    def _claims(self) -> pd.DataFrame:
        """With `p_picked`: Holm's p-value among all the claims that could have been the headline.

        Those of a block, or of a spread or a shape, are minor: they come last, and are no rivals.
        """
        claims = self._of_topic("claim").dropna(subset="estimate")
        names = [
            (first, *(each.covariate for each in rest))
            for first, rest in zip(claims["covariate"], claims["across"], strict=True)
        ]
        terms = claims["term"].tolist()
        is_minor = np.array(
            [bool(term) or any(map(self._is_block, each)) for term, each in zip(terms, names, strict=True)], bool
        )
        claims = claims.assign(
            covariates=list(map(frozenset, names)),
            name=[f"{term}: " * bool(term) + ":".join(sorted(each)) for term, each in zip(terms, names, strict=True)],
            order=list(map(len, names)),
            is_minor=is_minor,
        )
        is_rival = ~is_minor & np.array([frozenset(each) != self._named for each in names], bool)
        p_picked, picked_from = claims["p_adjusted"].to_numpy(copy=True), np.ones(len(claims), int)
        keys, subjects = keys_of(claims), claims["name"].tolist()
        rivals, choices = defaultdict[Key, list[int]](list), defaultdict[Any, set[str]](set)
        # Choosing among models is one more way to choose a subject, unless the user has named the model.
        scope = slice(2 if self.finding_from else 1)
        for place in np.flatnonzero(is_rival).tolist():
            rivals[keys[place]].append(place)
            choices[keys[place][scope]].add(subjects[place])
        for key, places in rivals.items():
            picked_from[places] = count = len(choices[key[scope]])
            p_picked[places] = holm(p_picked[places], count)
        return claims.assign(p_picked=p_picked, picked_from=picked_from)

    def _is_block(self, covariate: str) -> bool:
        return covariate in self.blocks or bool(_BLOCKS.fullmatch(folded(covariate)))

    def _of_topic(self, topic: str) -> pd.DataFrame:
        return self.answers[self.answers["topic"] == topic]

    def _spoken(self, subject: Subject, models: list[Key]) -> pd.DataFrame:
        """The subject's rows, under each group's first model that can answer it."""
        rows = self._about(subject)
        keys = keys_of(rows)
        speakers = _firsts(models, compress(keys, rows["estimate"].notna()))
        is_averaged = any(model == AVERAGED for _, model in keys) and all(model != AVERAGED for _, model in models)
        shown = dict.fromkeys(speakers, AVERAGED) if is_averaged and len(models) > len(speakers) else speakers
        places = [place for place, (group, model) in enumerate(keys) if shown.get(group) == model]
        return rows.take(places).assign(speaker=[speakers[keys[place][0]] for place in places])

    def _about(self, subject: Subject) -> pd.DataFrame:
        topic, name = subject
        if topic == "claim":
            return self._claims[self._claims["name"] == name]
        if topic == "response":
            return self._of_response()
        rows = self._of_topic(topic)
        if topic != "coefficient":
            return rows[rows["quantity"] == name]
        whole = (rows["parameter"] + ": " + rows["term"]).where(rows["term"] != "", rows["parameter"])
        is_level = rows["term"].str.startswith(f"{name}[") & ~rows["term"].str.startswith(f"{name}[T.")
        return rows[(whole == name) | (rows["term"] == name) | is_level]

    def _of_response(self) -> pd.DataFrame:
        """For each model, the most telling thing that it says of all rows alike."""
        rows = self.answers[self.answers["topic"].isin(["category", "mean", "coefficient"])]
        rows = rows[np.isfinite(rows["estimate"]) & (rows["quantity"] != "typical")]
        rows = rows[(rows["topic"] != "category") | (rows["at"].map(len) == 0)]
        is_centre = rows["quantity"] == rows["model"].map(self.centres)
        is_mean = rows["topic"] == "mean"
        merit = pd.Series(
            np.select([rows["topic"] == "category", is_mean & is_centre, is_mean], [3, 2, 1], 0), rows.index
        )
        rows = rows[merit == merit.groupby([rows[key] for key in _KEYS]).transform("max")]
        # The level that is commonest over the groups; or without a mean or a median, the first coefficient.
        shares = rows["estimate"].where(rows["topic"] == "category", 0).groupby([rows["model"], rows["quantity"]])
        rows = rows.iloc[np.argsort(-shares.transform("sum").to_numpy(np.float32), kind="stable")]
        is_first = ~rows.duplicated(_KEYS)
        return rows[is_first | (rows["topic"] == "mean")].drop_duplicates([*_KEYS, "at"]).sort_index()
