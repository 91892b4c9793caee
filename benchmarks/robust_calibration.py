"""How often a headline claims an effect, with and without widening: robust_calibration.py [DATA_SETS [DESIGN...]].

Designs of the first table have no effect, and noise that their model does not allow for. Those of the second are well
behaved, and have an effect that is found about three times in four.
"""

import sys

import numpy as np
import pandas as pd
import verosim
from scipy import signal, special

DATA_SETS = 1000
SLOW_SHARE = 0.3
"""Of those, for designs whose groups are fitted one at a time."""
GOAL, MOST_POWER_LOST = 0.10, 0.05


def halves(count):
    return np.where(np.arange(count) < count // 2, "a", "b")


def nested(clusters, size):
    cluster = np.repeat(np.arange(clusters), size)
    return cluster, halves(clusters)[cluster]


def series(rng, correlation, *shape):
    noise = rng.normal(size=(*shape[:-1], shape[-1] + 50))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)[..., 50:]


def field(rng, at, reach):
    return (
        np.linalg.cholesky(np.exp(-np.linalg.norm(at[:, None] - at, axis=2) / reach)) @ rng.normal(size=(len(at), 2))
    ).T


def coin(rng, logits):
    return 1 * (rng.random(len(logits)) < special.expit(logits))


def four_spreads(rng):
    """normal: groups of 6, 10, 20 and 20, with sds 3, 2, 1 and 1"""
    group = np.repeat(range(4), [6, 10, 20, 20])
    return {"x": np.array(list("abcd"))[group], "y": rng.normal(0, np.array([3, 2, 1, 1])[group])}, {
        "family": "normal",
        "mean": "~ x",
    }


def gamma_shapes(rng):
    """gamma: groups of 60 and 20, with shapes 8 and 1.5"""
    shape = np.repeat([8, 1.5], [60, 20])
    return {"x": np.where(shape > 2, "a", "b"), "y": rng.gamma(shape, 1 / shape)}, {"family": "gamma", "mean": "~ x"}


def bow_tie(rng):
    """lognormal: 40 rows, most variable at both ends of x"""
    x = rng.normal(size=40)
    return {"x": x, "y": rng.lognormal(0, 0.2 + 0.4 * abs(x))}, {"family": "lognormal", "meanlog": "~ x"}


def few_counts(rng):
    """poisson: 12 counts, four times too variable"""
    return {"x": halves(12), "y": rng.negative_binomial(4, 0.25, 12)}, {"family": "poisson", "mean": "~ x"}


def extra_zeros(rng):
    """poisson: 150 counts along x, a third of them extra zeros"""
    return {"x": rng.normal(size=150), "y": rng.poisson(6, 150) * (rng.random(150) > 1 / 3)}, {
        "family": "poisson",
        "mean": "~ x",
    }


def ponds(rng):
    """bernoulli: ponds 101 to 110, of 20 rows"""
    pond, x = nested(10, 20)
    return {"x": x, "teich": pond + 101, "y": coin(rng, rng.normal(0, 0.9, 10)[pond])}, {
        "family": "bernoulli",
        "p": "~ x",
    }


def litters(rng):
    """weibull, censored: 24 litters of 2 to 9"""
    litter = np.repeat(np.arange(24), 2 + np.arange(24) % 8)
    time = rng.weibull(2, len(litter)) * rng.lognormal(0, 0.4, 24)[litter]
    table = {"x": halves(24)[litter], "litter": litter, "y": np.minimum(time, 1.3), "alive": 1 * (time > 1.3)}
    return table, {"family": "weibull", "scale": "~ x"}, {"censored": "alive == 1"}


def cages(rng):
    """negbinomial: cages 1 to 3 in each of 3 treatments, of 10 rows"""
    cage = np.repeat(np.arange(9), 10)
    mean = 8 * rng.lognormal(0, 0.5, 9)[cage]
    table = {"x": np.array(list("abc"))[cage // 3], "cage": cage % 3 + 1, "y": rng.negative_binomial(5, 5 / (5 + mean))}
    return table, {"family": "negbinomial", "mean": "~ x"}


def raters(rng):
    """ordinal: 14 raters of 8 ratings"""
    rater, x = nested(14, 8)
    y = 1 + np.digitize(rng.normal(0, 1.2, 14)[rater] + rng.logistic(size=112), [-1.5, 0, 1.5])
    return {"x": x, "rater": rater, "y": y}, {"family": "ordinal", "location": "~ x"}


def faint_plots(rng):
    """normal: 6 plots of 15 rows, correlated by only 0.1"""
    plot, x = nested(6, 15)
    return {"x": x, "plot": plot, "y": rng.normal(0, 1 / 3, 6)[plot] + rng.normal(size=90)}, {
        "family": "normal",
        "mean": "~ x",
    }


def count_slopes(rng):
    """poisson with `(1 \\| site)`: slopes that differ between 9 sites"""
    site, x = np.repeat(np.arange(9), 12), np.tile(np.linspace(-1, 1, 12), 9)
    level, slope = rng.normal(0, 0.4, (2, 9))[:, site]
    return {"x": x, "site": site, "y": rng.poisson(np.exp(2 + level + slope * x))}, {
        "family": "poisson",
        "mean": "~ x + (1 | site)",
    }


def count_trend(rng):
    """negbinomial: a trend over 45 years, whose means are correlated by 0.5"""
    mean = 30 * np.exp(0.5 * series(rng, 0.5, 45))
    return {"year": np.arange(1980, 2025), "y": rng.poisson(mean)}, {"family": "negbinomial", "mean": "~ year"}


def short_trend(rng):
    """normal: a trend over 20 years, correlated by 0.6"""
    return {"year": np.arange(2000, 2020), "y": series(rng, 0.6, 20)}, {"family": "normal", "mean": "~ year"}


def loggers(rng):
    """normal: x and y both correlated by 0.8 along 3 declared sequences of 150"""
    x, y = series(rng, 0.8, 2, 3, 150).reshape(2, -1)
    return (
        {"x": x, "y": y, "logger": np.repeat(list("abc"), 150)},
        {"family": "normal", "mean": "~ x"},
        {"within": "logger"},
    )


def presences(rng):
    """bernoulli: 250 places, with x and the odds both patchy"""
    at = rng.uniform(size=(250, 2))
    x, logits = field(rng, at, 0.15)
    table = {"east": at[:, 0], "north": at[:, 1], "x": x, "y": coin(rng, 1.5 * logits)}
    return table, {"family": "bernoulli", "p": "~ x"}, {"coordinates": ["east", "north"]}


def idle(rng, count):
    return {"observer": rng.choice(list("abcdef"), count), "batch": rng.choice(list("uvw"), count)}


def small_groups(rng):
    """normal: groups of 6 and 10"""
    return {"x": np.repeat(["a", "b"], [6, 10]), "y": rng.normal(np.repeat([0, 1.5], [6, 10]))}, {
        "family": "normal",
        "mean": "~ x",
    }


def skewed_slope(rng):
    """gamma: 50 rows along a skewed x"""
    x = rng.exponential(size=50)
    return {"x": x, "y": rng.gamma(3, np.exp(0.24 * x))}, {"family": "gamma", "mean": "~ x"}


def plain_counts(rng):
    """poisson: 24 counts, and two idle labels"""
    return {"x": halves(24), "y": rng.poisson(np.repeat([3, 5.2], 12)), **idle(rng, 24)}, {
        "family": "poisson",
        "mean": "~ x",
    }


def clumped_counts(rng):
    """negbinomial: 60 counts along x"""
    x = rng.normal(size=60)
    return {"x": x, "y": rng.negative_binomial(1, 1 / (1 + 5 * np.exp(0.38 * x)))}, {
        "family": "negbinomial",
        "mean": "~ x",
    }


def plain_outcomes(rng):
    """bernoulli: 200 rows, and two idle labels"""
    return {"x": halves(200), "y": coin(rng, np.repeat([-0.4, 0.4], 100)), **idle(rng, 200)}, {
        "family": "bernoulli",
        "p": "~ x",
    }


def plain_survival(rng):
    """weibull, censored: 80 rows, and two idle labels"""
    time = rng.weibull(1.5, 80) * np.repeat([1, 1.6], 40)
    table = {"x": halves(80), "y": np.minimum(time, 2), "alive": 1 * (time > 2), **idle(rng, 80)}
    return table, {"family": "weibull", "scale": "~ x"}, {"censored": "alive == 1"}


def plain_trend(rng):
    """normal: a trend over 30 independent years"""
    return {"year": np.arange(1990, 2020), "y": rng.normal(0.058 * np.arange(30))}, {
        "family": "normal",
        "mean": "~ year",
    }


def plain_map(rng):
    """poisson: 80 independent places with `lon` and `lat`, and x patchy"""
    at = rng.uniform(size=(80, 2))
    x = field(rng, at, 0.2)[0]
    return {"lon": at[:, 0], "lat": at[:, 1], "x": x, "y": rng.poisson(4 * np.exp(0.17 * x))}, {
        "family": "poisson",
        "mean": "~ x",
    }


def plain_subjects(rng):
    """normal with `(1 \\| subject)`: 15 subjects with one slope"""
    subject, x = np.repeat(np.arange(15), 4), np.tile(np.arange(4.0), 15)
    y = rng.normal(size=15)[subject] + rng.normal(0.31 * x)
    return {"x": x, "subject": subject, "y": y}, {"family": "normal", "mean": "~ x + (1 | subject)"}


FALSE = [four_spreads, gamma_shapes, bow_tie, few_counts, extra_zeros, ponds, litters, cages, raters, faint_plots]
FALSE += [count_slopes, count_trend, short_trend, loggers, presences]
REAL = [small_groups, skewed_slope, plain_counts, clumped_counts, plain_outcomes, plain_survival, plain_trend]
REAL += [plain_map, plain_subjects]


def claims(design, count):
    """The number of data sets, and the share of clear headlines: by the model's own interval, and by ours."""
    rng = np.random.default_rng([*FALSE, *REAL].index(design))
    _, model, *keys = design(rng)
    keys = dict(*keys)
    count = round(count * SLOW_SHARE) if "within" in keys or "|" in str(model) else count
    table = pd.concat([pd.DataFrame(design(rng)[0]).assign(copy=copy) for copy in range(count)], ignore_index=True)
    found = verosim.compare(table, response="y", by="copy", models={"m": model}, checks=False, **keys).findings
    found = found.drop_duplicates("group")
    null = 1 * found["measure"].str.endswith("ratio")
    own = (found["model_lower"] > null) | (found["model_upper"] < null)
    return count, own.sum() / count, (found["clear"] == "true").sum() / count


if __name__ == "__main__":
    data_sets, names = int(sys.argv[1]) if sys.argv[1:] else DATA_SETS, sys.argv[2:]
    for designs, title in ((FALSE, "false claims"), (REAL, "power")):
        print(f"\n| design | data sets | {title} with `intervals: model`, % | by default, % |\n" + "|---" * 4 + "|")
        for design in (each for each in designs if each.__name__ in (names or [each.__name__])):
            count, own, ours = claims(design, data_sets)
            is_missed = ours > GOAL if designs is FALSE else own - ours > MOST_POWER_LOST
            cells = design.__doc__, f"{count:,}", f"{100 * own:.1f}", f"{100 * ours:.1f}"
            print(f"| {' | '.join(cells)}{' (missed)' if is_missed else ''} |", flush=True)
