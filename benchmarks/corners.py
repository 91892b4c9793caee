"""Seconds from a cold start to the tables, for the hardest small analyses that are known."""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cases import simulate, switching
from verosim.families import BUILT_IN
from wide import through_workflow

LIMIT = 10
"""Seconds, for any analysis of under 1,000 rows with default settings."""
OWN_FAMILY = """
import numpy as np
import verosim
from scipy import special


class Burr(verosim.Family):
    support = "positive"
    links = {"scale": "log", "shape": "log", "tail": "log"}

    def start(self, y):
        return {"scale": np.median(y), "shape": 2, "tail": 1}

    def log_density(self, y, scale, shape, tail):
        z = shape * np.log(y / scale)
        return np.log(shape * tail / y) + z + (tail + 1) * special.log_expit(-z)

    def log_sf(self, y, scale, shape, tail):
        return tail * special.log_expit(-shape * np.log(y / scale))
"""


def fit(table, **keys):
    return table, {"kind": "fit", "response": "y", **keys}


def own_family(rng, file):
    file.write_text(OWN_FAMILY)
    return fit(simulate("loglogistic", 106, rng)[0], quantiles=[0.05], models={"m": {"family": f"{file}:Burr"}})


def group_below_limit(rng):
    y = np.append(np.zeros(30), rng.lognormal(size=60).round(2))
    return fit(pd.DataFrame({"y": np.where(y < 0.5, "<0.5", y.astype(str)), "g": np.repeat(list("abc"), 30)}), by="g")


def truncated_beta(rng):
    y = rng.beta(2, 3, 60).round(1)
    table = pd.DataFrame({"y": y[y > 0.25][:12]})
    return fit(table, rounded_to=0.1, truncated={"above": 0.25}, models={"m": {"family": "beta"}})


def separated_level(rng):
    level = np.arange(960) % 400
    table = pd.DataFrame({"y": (rng.poisson(8, 960) + 1) * (level != 7), "g": [f"l{each}" for each in level]})
    return fit(table, models={"m": {"family": "poisson", "mean": "~ g"}})


def capped_expressions(rng):
    table = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=["a", "b", "c"]).assign(y=[0] * 7 + [1])
    model = {"family": "bernoulli", "p": "1 / (1 + exp(-(bias + w * (a + b + c))))"}
    models = {f"cap{cap}": model | {"coefficients": {"bias": -2, "w": {"start": 1, "max": cap}}} for cap in (2, 5, 10)}
    return fit(table, models=models, checks=False)


def infinite_q(rng):
    y, is_censored = 10 * rng.beta(2, 0.9, 40), rng.random(40) < 0.2
    table = pd.DataFrame({"y": np.where(is_censored, y * rng.random(40), y).round(3), "lost": is_censored * 1})
    return fit(table, censored="lost == 1", restricted_means=[5, 8], models={"m": {"family": "gengamma"}})


def in_plots(name, rng):
    """900 rows in 30 sites that differ, each with 5 plots that do not."""
    x, site, plot = rng.normal(size=900), np.arange(900) // 30, np.arange(900) % 5
    table, keys = simulate(name, 900, rng, 0.3 * x + rng.normal(0, 0.5, 30)[site])
    return table.assign(x=x, site=[f"s{each}" for each in site], plot=[f"p{each}" for each in plot]), keys


def no_variance(rng):
    table, keys = in_plots("betabinomial", rng)
    return fit(table, **keys, models={"m": {"family": "betabinomial", "p": "~ x + (1 | site / plot)"}})


def no_slope_variance(rng):
    table, _ = in_plots("gamma", rng)
    return fit(table, models={"m": {"family": "gamma", "mean": "~ x + (1 + x | site)"}})


def ignored_clusters(rng):
    table, _ = in_plots("zinegbinomial", rng)
    return fit(table, models={"m": {"family": "zinegbinomial", "mean": "~ x + plot", "zero": "~ x"}})


def crossed_slopes(name, rng):
    """24 subjects see 40 items. Both differ in their level, and neither in its slope."""
    (subject, item), x = np.indices((24, 40)).reshape(2, -1), rng.normal(size=960)
    table, _ = simulate(name, 960, rng, 0.3 * x + rng.normal(0, 0.6, 24)[subject] + rng.normal(0, 0.5, 40)[item])
    model = {"family": name, BUILT_IN[name].parameters[0].name: "~ x + (1 + x | subject) + (1 + x | item)"}
    return fit(table.assign(x=x, subject=subject, item=item), models={"m": model})


def conditions(rng):
    """24 subjects see 16 items, half in each condition. Both differ a little in its effect."""
    subject, item = np.indices((24, 16)).reshape(2, -1)
    hard = (subject + item) % 2
    effects = rng.normal(0, [[0.8], [0.5]], (2, 24))[:, subject] + rng.normal(0, [[0.5], [0.3]], (2, 16))[:, item]
    table, _ = simulate("bernoulli", 384, rng, 1.5 + effects[0] + (effects[1] - 0.8) * hard)
    model = {"family": "bernoulli", "p": "~ cond + (cond | subject) + (cond | item)"}
    return fit(table.assign(cond=np.where(hard, "hard", "easy"), subject=subject, item=item), models={"m": model})


def pupils_alike(rng):
    x, row = rng.normal(size=600), np.arange(600)
    table, _ = simulate("negbinomial", 600, rng, 0.3 * x)
    model = {"family": "negbinomial", "mean": "~ x + (1 | school) + (x | pupil)"}
    return fit(table.assign(x=x, school=row // 60, pupil=row // 6), models={"m": model})


def censored_in_sites(rng):
    table, keys = in_plots("betabinomial", rng)
    limit = np.maximum(rng.permutation(table["y"].to_numpy()), table["y"].median())
    table = table.assign(y=np.minimum(table["y"], limit), lost=(table["y"] > limit) * 1)
    return fit(table, **keys, censored="lost == 1", models={"m": {"family": "betabinomial", "p": "~ x + (1 | site)"}})


def few_rows(name, rows, formula, rng):
    x, level = rng.normal(size=rows), np.arange(rows) % 4
    table, _ = simulate(name, rows, rng, 0.3 * x)
    table = table.assign(x=x, f=[f"f{each}" for each in level], g=[f"g{each}" for each in np.arange(rows) * 6 // rows])
    return fit(table, models={"m": {"family": name, BUILT_IN[name].parameters[0].name: formula}})


def states(name, rng, **recording):
    table, keys = switching(name, 900, rng)
    keys["responses"]["y"] |= recording
    return table.round(2) if recording else table, {"kind": "states", **keys}


def corners(folder):
    return {
        "a quantile of a user's own family": lambda rng: own_family(rng, folder / "burr.py"),
        "a group whose values are all `<0.5`": group_below_limit,
        "a truncated and rounded beta": truncated_beta,
        "a factor of 400 levels, one separated": separated_level,
        "three expressions with a coefficient at its `max`": capped_expressions,
        "a censored `gengamma` at an infinite q, with two `restricted_means`": infinite_q,
        "a nested beta-binomial with a variance of 0": no_variance,
        "a gamma with random slopes that do not vary": no_slope_variance,
        "a `zinegbinomial` that leaves out its clusters": ignored_clusters,
        "crossed normal slopes that do not vary": partial(crossed_slopes, "normal"),
        "crossed binary slopes that do not vary": partial(crossed_slopes, "bernoulli"),
        "a censored beta-binomial with a random intercept": censored_in_sites,
        "a `gengamma` of 7 coefficients": partial(few_rows, "gengamma", 16, "~ x + f"),
        "a `compoisson` with random slopes": partial(few_rows, "compoisson", 60, "~ x + f + (1 + x | g)"),
        "binary random slopes in 6 clusters": partial(few_rows, "bernoulli", 18, "~ x + (1 + x | g)"),
        "binary, `cond + (cond \\| subject) + (cond \\| item)`": conditions,
        "a negative binomial in schools and pupils that do not differ": pupils_alike,
        "`kind: states`, `normal`": partial(states, "normal"),
        "`kind: states`, `ordinal`": partial(states, "ordinal"),
        "`kind: states`, rounded `gamma`": partial(states, "gamma", rounded_to=0.01),
        "`kind: states`, `gengamma`": partial(states, "gengamma"),
        "`kind: states`, `tweedie`": partial(states, "tweedie"),
        "`kind: states`, rounded `student`": partial(states, "student", rounded_to=0.01),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the analyses whose description has one of these")
    words = parser.parse_args().words or [""]
    print("| analysis | rows | seconds, CSV to tables |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in corners(Path(folder)).items():
            if any(word in name for word in words):
                table, analysis = make(np.random.default_rng(3))
                seconds = through_workflow(table, analysis)
                mark = "**" * (seconds > LIMIT)
                print(f"| {name} | {len(table)} | {mark}{seconds:.1f}{mark} |", flush=True)


if __name__ == "__main__":
    main()
