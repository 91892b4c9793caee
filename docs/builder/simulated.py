"""The gallery's tables. Each function makes data/NAME.csv, and its page states the truth that it plants."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

Maker = Callable[[Generator], pd.DataFrame]
_MAKERS: dict[str, Maker] = {}


def table(name: str) -> pd.DataFrame:
    """Its name is its seed, so that no two tables share their luck."""
    return _MAKERS[name](np.random.default_rng(list(name.encode())))


def _listed(maker: Maker) -> Maker:
    _MAKERS[maker.__name__] = maker
    return maker


def _crossed(**columns: Iterable[object]) -> pd.DataFrame:
    return pd.DataFrame(product(*columns.values()), columns=list(columns))


def _labels(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _effects(rng: Generator, sd: float, *columns: pd.Series) -> np.ndarray:
    """A normal effect for each combination of the columns, at each row."""
    codes, clusters = pd.MultiIndex.from_arrays(columns).factorize()
    return np.asarray(rng.normal(0, sd, len(clusters))[codes])


def _correlated(rng: Generator, covariance: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.cholesky(covariance) @ rng.normal(size=len(covariance)))


@_listed
def crops(rng: Generator) -> pd.DataFrame:
    rows = _crossed(variety=["early", "late"], feed=["none", "manure", "NPK"], replicate=range(4))
    mean = 4.3 + rows.feed.map({"none": 0, "manure": 0.9, "NPK": 1.8}) + 0.6 * (rows.variety == "late")
    return rows.drop(columns="replicate").assign(crop=rng.normal(mean, 0.35).round(1))


@_listed
def subplots(rng: Generator) -> pd.DataFrame:
    rows = _crossed(block=_labels("B", 6), water=["dry", "irrigated"], variety=["Alba", "Brio", "Cora"])
    mean = 5 + 1.2 * (rows.water == "irrigated") + rows.variety.map({"Alba": 0, "Brio": 0.5, "Cora": -0.3})
    mean += _effects(rng, 0.6, rows.block) + _effects(rng, 0.4, rows.block, rows.water)
    return rows.assign(grain=rng.normal(mean, 0.35).round(1))


@_listed
def sites(rng: Generator) -> pd.DataFrame:
    habitats = ["forest", "pasture"] * 7
    return pd.DataFrame({"site": _labels("S", 14), "habitat": habitats, "traps": rng.integers(4, 7, 14)})


@_listed
def catches(rng: Generator) -> pd.DataFrame:
    rows = table("sites")
    mean = rows.traps * np.where(rows.habitat == "forest", 4, 2) * np.exp(_effects(rng, 0.3, rows.site))
    months = {"May": 0.9, "June": 1.2, "July": 0.9}
    return rows[["site"]].assign(**{month: rng.poisson(mean * factor) for month, factor in months.items()})


@_listed
def plants(rng: Generator) -> pd.DataFrame:
    weeks, names = np.array([0, 1, 2, 4, 6, 8]), _labels("P", 16)
    rows = _crossed(plant=names, week=weeks)
    rows.insert(1, "feed", np.where(rows.plant.isin(names[::2]), "plain", "rich"))
    drift = np.concatenate([_correlated(rng, 1.5**2 * 0.85 ** abs(weeks - weeks[:, None])) for _ in names])
    mean = 10 + np.where(rows.feed == "rich", 2, 1.5) * rows.week + drift
    return rows.assign(height=rng.normal(mean, 0.5).round(1))


@_listed
def streams(rng: Generator) -> pd.DataFrame:
    rows = pd.DataFrame({"stream": _labels("R", 16), "works": ["control", "restored"] * 8})
    usual = 30 + _effects(rng, 7, rows.stream)
    change = 2 + 8 * (rows.works == "restored")
    return rows.assign(before=rng.normal(usual, 2.5).round(1), after=rng.normal(usual + change, 2.5).round(1))


@_listed
def field(rng: Generator) -> pd.DataFrame:
    rows = _crossed(row=range(1, 7), column=range(1, 9))
    places = rows.to_numpy()
    soil = _correlated(rng, 0.7**2 * np.exp(-np.linalg.norm(places - places[:, None], axis=2) / 3))
    rows["variety"] = np.concatenate([rng.permutation(list("ABCD") * 2) for _ in range(6)])
    mean = 6 + rows.variety.map({"A": 0, "B": 0.9, "C": 0.2, "D": 0.5}) + soil
    return rows.assign(grain=rng.normal(mean, 0.3).round(1))


@_listed
def pots(rng: Generator) -> pd.DataFrame:
    rows = _crossed(replicate=range(3), strain=["wild", "tough"], dose=[0, 0.1, 0.3, 1, 3, 10, 30])
    mean = 10 / (1 + (rows.dose / rows.strain.map({"wild": 1, "tough": 4})) ** 1.5)
    return rows.drop(columns="replicate").assign(growth=rng.normal(mean, 0.4).round(1))


@_listed
def species(rng: Generator) -> pd.DataFrame:
    return pd.DataFrame({"species": _labels("sp", 20), "lc50": rng.lognormal(np.log(6), 1.2, 20).round(2)})


@_listed
def deer(rng: Generator) -> pd.DataFrame:
    rows = pd.DataFrame({"origin": ["wild", "released"] * 120, "mass": rng.normal(22, 3, 240).round(1)})
    hazard = 0.025 * 2.0 ** (rows.origin == "released") * np.exp(-0.05 * (rows.mass - 22))
    death, last_seen = rng.exponential(1 / hazard), np.minimum(36, rng.uniform(6, 90, 240))
    return rows.assign(months=np.ceil(10 * np.minimum(death, last_seen)) / 10, died=(death < last_seen).astype(int))


@_listed
def seedlings(rng: Generator) -> pd.DataFrame:
    rows = pd.DataFrame({"cover": ["open", "shaded"] * 30})
    death = np.where(rows.cover == "open", 2.5, 5) * rng.weibull(1.5, 60)
    return rows.assign(years=np.minimum(death, 6).round(2), died=(death < 6).astype(int))


@_listed
def ponds(rng: Generator) -> pd.DataFrame:
    rows = pd.DataFrame({"pond": _labels("P", 120), "shade": rng.integers(0, 101, 120)})
    is_occupied = rng.random(120) < expit(2 - 0.04 * rows.shade)
    return rows.assign(**{visit: rng.binomial(1, 0.5 * is_occupied) for visit in _labels("visit", 4)})


@_listed
def points(rng: Generator) -> pd.DataFrame:
    rows = pd.DataFrame({"point": _labels("T", 60), "stand": ["logged", "old"] * 30})
    wrens = rng.poisson(np.where(rows.stand == "old", 5, 2.5))
    return rows.assign(**{count: rng.binomial(wrens, 0.6) for count in _labels("count", 3)})


@_listed
def tally(rng: Generator) -> pd.DataFrame:
    birds = [*rng.multinomial(80, [0.2, 0.25, 0.55]), *rng.multinomial(70, [0.25, 0.5, 0.25])]
    return _crossed(age=["adult", "young"], habitat=["marsh", "scrub", "wood"]).assign(birds=birds)


@_listed
def surveys(rng: Generator) -> pd.DataFrame:
    dates = pd.date_range("2016-01-01", "2023-12-01", freq="MS") + pd.Timedelta(days=14)
    decline = 0.7 * expit(np.linspace(-4, 4, len(dates)))
    season = 0.7 * np.cos(2 * np.pi * (dates.month - 6) / 12)
    return pd.DataFrame({"date": dates, "birds": rng.poisson(35 * np.exp(season - decline))})


@_listed
def studies(rng: Generator) -> pd.DataFrame:
    errors = rng.uniform(0.08, 0.35, 12)
    effects = rng.normal(rng.normal(-0.5, 0.3, 12), errors)
    return pd.DataFrame({"study": _labels("study ", 12), "effect": effects.round(2), "se": errors.round(2)})


@_listed
def design(rng: Generator) -> pd.DataFrame:
    return _crossed(block=["B1"], treatment=["open", "caged"])
