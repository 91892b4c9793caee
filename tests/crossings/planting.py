"""Analyses drawn at random across family, structure and complication, each with the truth that made its data.

The truth is one function, `signal`, of the covariates. It is on the family's link scale, where 1 is a plain effect.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import special

CLUSTER_SD = 0.4
LEVELS = {
    "arm": ["control", "treated"],
    "soil": ["clay", "loam", "peat", "sand"],
    "sex": ["female", "male"],
    "region": ["east", "north", "west"],
}
LABELS = {
    "y": {"en": "seeds set by each plant", "es": "semillas producidas"},
    "arm": {"en": "fencing treatments", "es": "cercos"},
    "soil": {"en": "type of soil", "es": "arcillas"},
    "dose": {"en": "nitrogen added", "es": "aportes"},
    "treated": {"en": "fenced against cattle", "es": "cercadas"},
}
"""Several words long, and in Spanish plurals of either gender."""


@dataclass(frozen=True)
class Response:
    parameter: str
    centre: Callable
    """From the signal to the mean, or to the first parameter where that is no mean."""
    noise: Callable
    """From a generator and the centres to the values."""
    takes: tuple = ()
    mean_per_centre: float = 1.0
    median_per_centre: float = np.nan


def _amount(signal):
    return 6 * np.exp(signal)


def _share(signal):
    return special.expit(signal - 0.3)


def _rank(rng, location):
    return np.searchsorted([-1.2, 0, 1.2], location + rng.logistic(size=len(location)))


_TIMES, _COUNTS = ("censored",), ("exposure", "zeros")
RESPONSES = {
    "normal": Response("mean", lambda s: 50 + 10 * s, lambda rng, m: rng.normal(m, 6), _TIMES, 1, 1),
    "student": Response("location", lambda s: 10 * s, lambda rng, m: m + 5 * rng.standard_t(5, len(m)), (), 1, 1),
    "lognormal": Response("meanlog", _amount, lambda rng, m: m * rng.lognormal(0, 0.5, len(m)), _TIMES, 1.133, 1),
    "gamma": Response("mean", _amount, lambda rng, m: rng.gamma(4, m / 4), _TIMES, 1, 0.918),
    "weibull": Response("scale", _amount, lambda rng, m: m * rng.weibull(2, len(m)), _TIMES, 0.886, 0.833),
    "exponential": Response("mean", _amount, lambda rng, m: rng.exponential(m), _TIMES, 1, 0.693),
    "poisson": Response("mean", _amount, lambda rng, m: rng.poisson(m), _COUNTS),
    "negbinomial": Response("mean", _amount, lambda rng, m: rng.poisson(rng.gamma(5, m / 5)), _COUNTS),
    "zipoisson": Response("mean", _amount, lambda rng, m: rng.poisson(m) * (rng.random(len(m)) > 0.2), _COUNTS, 0.8),
    "hurdlegamma": Response("mean", _amount, lambda rng, m: rng.gamma(4, m / 4) * (rng.random(len(m)) > 0.2), (), 0.8),
    "bernoulli": Response("p", lambda s: _share(2 * s), lambda rng, p: rng.binomial(1, p), ("zeros",)),
    "binomial": Response("p", _share, lambda rng, p: p, ("trials", "zeros")),
    "betabinomial": Response("p", _share, lambda rng, p: rng.beta(15 * p, 15 * (1 - p)), ("trials", "zeros")),
    "beta": Response("mean", _share, lambda rng, p: rng.beta(20 * p, 20 * (1 - p)).clip(1e-4, 1 - 1e-4)),
    "ordinal": Response("location", lambda s: 2 * s, _rank),
}


@dataclass(frozen=True)
class Structure:
    terms: tuple
    subject: str
    """As findings.csv names it. Empty where nothing has an effect."""
    signal: Callable


def _arm(rows):
    return (rows["arm"] == "treated") - 0.5


def _soil(rows):
    return rows["soil"].map({"clay": 0.1, "loam": -0.7, "peat": 0.7, "sand": -0.1}).astype(float)


def _sex(rows):
    return (rows["sex"] == "male") - 0.5


def _dose(rows):
    return (rows["dose"] - 21) / 22


def _heat(rows):
    return (rows["heat"] - 12) / 4


STRUCTURES = {
    "constant": Structure(("1",), "", lambda rows: 0 * _dose(rows)),
    "nothing": Structure(("arm", "dose", "soil"), "", lambda rows: 0 * _dose(rows)),
    "two": Structure(("arm",), "arm", _arm),
    "several": Structure(("soil",), "soil", _soil),
    "indicator": Structure(("fed",), "fed", lambda rows: rows["fed"] - 0.5),
    "coded": Structure(("C(stage)",), "stage", lambda rows: (rows["stage"].astype(float) == 2) - 0.3),
    "line": Structure(("dose",), "dose", _dose),
    "years": Structure(("year",), "year", lambda rows: (rows["year"] - 2005) / 18),
    "logarithm": Structure(("log(dose)",), "dose", lambda rows: 0.6 * np.log(rows["dose"] / 16)),
    "reciprocal": Structure(("I(1 / dose)",), "dose", lambda rows: 5 / rows["dose"] - 0.5),
    "rescaled": Structure(("I(dose / 10)",), "dose", _dose),
    "hump": Structure(("dose", "I(dose^2)"), "dose", lambda rows: 0.6 - 2.2 * (_dose(rows) - 0.1) ** 2),
    "adjusted": Structure(("heat", "soil", "arm"), "arm", lambda rows: 1.3 * _arm(rows) + 0.1 * _heat(rows)),
    "adjusted line": Structure(("sex", "dose", "heat"), "dose", lambda rows: 1.2 * _dose(rows) + 0.2 * _sex(rows)),
    "idle crossing": Structure(("soil", "arm", "soil:arm"), "arm", lambda rows: _arm(rows) + 0.2 * _soil(rows)),
    "idle slopes": Structure(("sex", "dose", "sex:dose"), "dose", lambda rows: _dose(rows) + 0.2 * _sex(rows)),
    "two by two": Structure(("arm", "sex", "arm:sex"), "arm:sex", lambda rows: _arm(rows) * (0.4 + 2 * _sex(rows))),
    "factorial": Structure(("soil", "arm", "soil:arm"), "arm:soil", lambda rows: _arm(rows) * (0.3 + 2 * _soil(rows))),
    "slopes": Structure(("dose", "arm", "dose:arm"), "arm:dose", lambda rows: _dose(rows) * (0.3 + 2 * _arm(rows))),
    "surface": Structure(("dose", "heat", "dose:heat"), "dose:heat", lambda rows: _dose(rows) * (0.3 + _heat(rows))),
    "three ways": Structure(
        ("arm * sex * dose",), "arm:dose:sex", lambda rows: 4 * _arm(rows) * _sex(rows) * _dose(rows)
    ),
    "cell means": Structure(("0", "soil"), "soil", _soil),
    "polynomial": Structure(("poly(dose, 3)",), "dose", lambda rows: _dose(rows) + _dose(rows) ** 3),
    "standardised": Structure(("scale(heat)", "sex"), "heat", lambda rows: 0.7 * _heat(rows)),
    "nested": Structure(("sex", "sex:dose"), "dose:sex", lambda rows: _dose(rows) * (0.3 + 2 * _sex(rows))),
    "bent slopes": Structure(
        ("arm * log(dose)",), "arm:dose", lambda rows: np.log(rows["dose"] / 16) * (0.2 + 1.3 * _arm(rows))
    ),
    "idle hump": Structure(("sex * poly(dose, 2)",), "dose", lambda rows: 0.6 - 2.2 * (_dose(rows) - 0.1) ** 2),
    "hump and dip": Structure(
        ("arm * poly(dose, 2)",), "arm:dose", lambda rows: _arm(rows) * (1.4 - 5 * _dose(rows) ** 2)
    ),
    "expression": Structure((), "dose", lambda rows: 0.6 * np.log(rows["dose"] / 16)),
}
_EXPRESSIONS = {
    _amount: ("a * dose^b", {"a": {"start": 1}, "b": {"start": 0.1}}),
    RESPONSES["normal"].centre: ("a + b * log(dose)", {"a": {"start": 30}, "b": {"start": 1}}),
}
COMPLICATIONS = {
    "clusters": 0.2,
    "by": 0.2,
    "weights": 0.15,
    "missing": 0.2,
    "labels": 0.4,
    "censored": 0.4,
    "exposure": 0.4,
    "zeros": 0.6,
    "empty cell": 0.5,
    "few rows": 0.2,
    "confounded": 0.3,
    "rival": 0.15,
    "focus": 0.15,
}
"""Each with its chance, where the family and the structure allow it."""


@dataclass(frozen=True)
class Planted:
    family: str
    structure: str
    complications: tuple = ()
    sign: int = 1
    seed: int = 0
    kind: str = "fit"
    keys: dict = field(default_factory=dict)
    """Further settings of the analysis."""

    def __str__(self):
        return "-".join([self.kind, self.family, self.structure, *self.complications, str(self.seed)]).replace(" ", "_")

    def has(self, complication):
        return complication in self.complications

    @property
    def is_faint(self):
        """Whether the data may well be too few to show what was planted."""
        return self.has("few rows")

    @property
    def response(self):
        return RESPONSES[self.family]

    @property
    def subject(self):
        return STRUCTURES[self.structure].subject

    def centres(self, rows, shift=0.0):
        return np.asarray(self.response.centre(self.sign * STRUCTURES[self.structure].signal(rows) + shift), float)

    def means(self, rows):
        """Of each row's centre, over all clusters."""
        nodes, weights = special.roots_hermitenorm(15)
        shifts = CLUSTER_SD * self.has("clusters") * nodes
        return np.average([self.centres(rows, shift) for shift in shifts], 0, weights) * ~self._is_zero(rows)

    def _is_zero(self, rows):
        return (rows["soil"] == "sand").to_numpy() & self.has("zeros")

    def table(self):
        rng = np.random.default_rng([self.seed, 1])
        count = 240 * (1 + (self.family in ("bernoulli", "ordinal", "exponential"))) * (1 + self.has("by"))
        count //= 8 if self.has("few rows") else 1
        rows = pd.DataFrame({name: rng.permutation(np.resize(levels, count)) for name, levels in LEVELS.items()})
        rows["dose"], rows["heat"] = rng.uniform(2, 40, count).round(1), rng.uniform(7, 17, count).round(2)
        if self.has("confounded"):
            rows["heat"] = (rows["heat"] + 3 * _arm(rows) + 2 * _dose(rows)).round(2)
        rows["fed"], rows["stage"] = rng.integers(0, 2, count), rng.integers(1, 4, count)
        rows["year"] = rng.integers(1990, 2021, count)
        plots = rng.permutation(np.arange(count) % 12)
        effects = special.ndtri((np.arange(12) + 0.5) / 12)
        rows["plot"] = np.array(list("ABCDEFGHIJKL"))[plots]
        centres = self.centres(rows, CLUSTER_SD * self.has("clusters") * effects[plots] / effects.std())
        if self.has("exposure"):
            rows["hours"] = rng.uniform(0.5, 3, count).round(2)
            centres = centres * rows["hours"].to_numpy()
        values = self.response.noise(rng, centres)
        if "trials" in self.response.takes:
            rows["offered"] = rng.integers(6, 20, count)
            values = rng.binomial(rows["offered"], values)
        if self.has("censored"):
            ends = np.quantile(values, rng.uniform(0.5, 1, count))
            rows["seen"], values = (values <= ends).astype(int), np.minimum(values, ends)
        rows["y"] = np.where(self._is_zero(rows), 0, values)
        if self.family == "ordinal":
            rows["y"] += 1
        if self.has("empty cell"):
            rows = rows[(rows["soil"] != "clay") | (rows["arm"] != "treated")]
        if self.has("weights"):
            rows = rows.assign(times=rng.choice([0, 1, 2], len(rows), p=[0.05, 0.8, 0.15]))
        for name in ("y", "dose", "arm") if self.has("missing") else ():
            rows = rows.assign(**{name: rows[name].mask(rng.random(len(rows)) < 0.04)})
        return rows[[name for name in rows if self._is_used(name)]].reset_index(drop=True)

    def _is_used(self, column):
        return re.search(rf"\b{column}\b", str(self.settings() | {"labels": ""}))

    def model(self, order=1):
        """With its terms in that `order`, which is 1 or -1."""
        if self.structure == "expression":
            text, unknowns = _EXPRESSIONS[self.response.centre]
            return {"family": self.family, self.response.parameter: text, "coefficients": unknowns}
        terms = [*STRUCTURES[self.structure].terms, *["(1 | plot)"] * self.has("clusters")]
        terms = [":".join(term.split(":")[::order]) for term in terms[::order]]
        return {"family": self.family, self.response.parameter: f"~ {' + '.join(terms)}"}

    def settings(self, order=1):
        offered = {
            "by": "region",
            "weights": "times",
            "censored": "seen == 0",
            "exposure": "hours",
            "labels": LABELS,
        }
        chosen = {key: value for key, value in offered.items() if self.has(key)}
        if "trials" in self.response.takes:
            chosen["trials"] = "offered"
        if self.has("focus"):
            chosen["focus"] = self.subject.split(":")[0]
        models = {"rival": {"family": self.family}} if self.has("rival") else {}
        return (
            {"response": "y", "models": models | {"planted": self.model(order)}, "checks": False} | chosen | self.keys
        )

    def but(self, **changes):
        return replace(self, **changes)


def _can_have(family, structure, complication):
    terms = STRUCTURES[structure].terms
    if complication == "zeros":
        return "zeros" in RESPONSES[family].takes and structure in ("several", "cell means", "factorial")
    if complication in ("censored", "exposure"):
        return complication in RESPONSES[family].takes
    if complication == "clusters":
        return bool(terms)
    if complication in ("focus", "rival"):
        return bool(STRUCTURES[structure].subject)
    if complication == "confounded":
        return "heat" in terms
    return complication != "empty cell" or "soil:arm" in terms


def draw(seed, kind="fit"):
    """Families and structures come round in turn, so that even a few draws meet most of them."""
    rng = np.random.default_rng(seed)
    structure = list(STRUCTURES)[seed % len(STRUCTURES)]
    family = list(RESPONSES)[seed % len(RESPONSES)]
    if structure == "expression" and (RESPONSES[family].centre not in _EXPRESSIONS or family == "lognormal"):
        family = "gamma"
    drawn = [name for name, chance in COMPLICATIONS.items() if rng.random() < chance]
    complications = tuple(name for name in drawn if _can_have(family, structure, name))
    return Planted(family, structure, complications, int(rng.choice([-1, 1])), seed, kind)
