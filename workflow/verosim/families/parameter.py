"""A family's parameter: its range, and what an effect on it means."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from verosim.arrays import Floats
from verosim.numerics.links import LINKS

Measure = Literal["difference", "ratio", "odds_ratio", "hazard_ratio", "link"]
Subject = Literal["distribution", "mean", "median", "order", "hazard", "part", "parameter"]

_MEASURES: dict[str, Measure] = {"identity": "difference", "log": "ratio", "logit": "odds_ratio"}


@dataclass(frozen=True)
class Effect:
    """What a difference in a formula's value is. Ratios and odds ratios are its exponential."""

    measure: Measure
    subject: Subject
    """What changes by that measure.

    `distribution`: the mean and every quantile alike, so that a ratio is a time ratio. `mean`, `median`: that of the
    whole response. `order`: the odds of a higher category. `part`: only the parameter's `part` of the response.
    `parameter`: nothing but the parameter.
    """


@dataclass(frozen=True)
class Parameter:
    """Every fact defaults to claiming nothing."""

    name: str
    link: Literal["identity", "log", "logit", "shifted_logit"] = "identity"
    """It also gives the range: any number, a positive one, one from 0 to 1, or one from 1 to 2."""
    equals: Literal["mean", "median"] | None = None
    """What it is of the whole response (of one trial), whatever the other parameters are."""
    moves: Literal["distribution", "mean", "order", "hazard"] | None = None
    """What changes as it does on its own link, while the other parameters stay."""
    measure: Measure | None = None
    """For a parameter that is itself a log or a log-odds, though its link is the identity."""
    part: Literal["counts", "positive", "between", "detection"] | None = None
    """The rows that it describes, if not all: those that are not extra zeros, those above 0, or those inside (0, 1).
    Or else that it describes only the chance of recording what is there."""
    sign: Literal[1, -1, 0] = 0
    """Whether raising it alone always raises the response (1) or always lowers it (-1)."""
    has_intercept: bool = True
    """If not, other parameters play that role: a formula loses its intercept, and without one the parameter is 0."""
    may_run_off: bool = False
    """Whether, on the identity link, it is often most likely at infinity. As a constant it is then searched as its
    inverse sinh, along which such a ridge is straight and its gain shrinks exponentially."""
    is_angle: bool = False
    is_cut: bool = False
    """Whether it is one of the family's cut points, each of which must lie above the one before."""

    @property
    def lower(self) -> float:
        return LINKS[self.link].lower

    @property
    def upper(self) -> float:
        return LINKS[self.link].upper

    def to_link(self, natural: Floats | float) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return LINKS[self.link].forward(np.asarray(natural, float))

    def from_link(self, linked: Floats | float) -> Floats:
        with np.errstate(all="ignore"):
            return LINKS[self.link].inverse(np.asarray(linked, float))

    def effect(self, link: str, *, alone: bool) -> Effect:
        """Of a covariate in a formula with this link. `alone` says that no other parameter depends on the covariate."""
        is_own_link = link == self.link
        measure = self.measure if self.measure and is_own_link else _MEASURES.get(link, "link")
        if self.moves and alone and is_own_link:
            return Effect(measure, self.moves)
        if self.equals and (is_own_link or not self.measure):
            return Effect(measure, self.equals)
        return Effect(measure, "part" if self.part else "parameter")
