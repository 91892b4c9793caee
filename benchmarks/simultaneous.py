"""How often all of a factor's pairs cover the truth together, and how often derived and averaged intervals do."""

import numpy as np
import pandas as pd
import verosim
from scipy import special, stats

DATA_SETS = 2000
EFFECTS = {"a": 0.0, "b": 0.0, "c": 0.3, "d": 0.6}
SLOPE = 0.4
# Each: the rows at each level, the model, further keys, the mean at a linear predictor, and a draw around that mean.
CASES = {
    "normal": ([4] * 4, {"mean": "~ f + x"}, {}, np.positive, lambda rng, mean: rng.normal(mean)),
    "lognormal": (
        [3, 5, 8, 12],
        {"meanlog": "~ f + x"},
        {},
        np.exp,
        lambda rng, mean: mean * rng.lognormal(-1 / 8, 0.5, len(mean)),
    ),
    "poisson": ([8] * 4, {"mean": "~ f + x"}, {}, np.exp, lambda rng, mean: rng.poisson(mean)),
    "negbinomial": (
        [15] * 4,
        {"mean": "~ f + x"},
        {},
        np.exp,
        lambda rng, mean: rng.negative_binomial(1, 1 / (1 + mean)),
    ),
    "binomial": ([6] * 4, {"p": "~ f + x"}, {"trials": "n"}, special.expit, lambda rng, mean: rng.binomial(10, mean)),
    "gamma": ([3, 5, 8, 12], {"mean": "~ f + x"}, {}, np.exp, lambda rng, mean: rng.gamma(3, mean / 3)),
    "weibull": (
        [12] * 4,
        {"scale": "~ f + x"},
        {"censored": "y >= 6"},
        np.exp,
        lambda rng, mean: np.minimum(mean * rng.weibull(2, len(mean)) / special.gamma(1.5), 6),
    ),
}


def covered(rows, truth):
    """The share of data sets in which every row covers. One without intervals counts as a miss."""
    hits = (rows["lower"] <= truth) & (truth <= rows["upper"])
    return f"{100 * hits.groupby(rows['group']).all().sum() / DATA_SETS:.1f}"


def copies(design):
    table = pd.concat([design] * DATA_SETS, ignore_index=True)
    return table.assign(copy=np.arange(len(table)) // len(design), n=10)


def pairs(family, rng):
    sizes, model, keys, mean_at, draw = CASES[family]
    design = pd.DataFrame({"f": np.repeat(list(EFFECTS), sizes), "x": rng.uniform(-1, 1, sum(sizes))})
    table = copies(design)
    table["y"] = draw(rng, mean_at(1 + table["f"].map(EFFECTS) + SLOPE * table["x"]).to_numpy())
    found = verosim.compare(
        table, response="y", by="copy", checks=False, models={"m": {"family": family, **model}}, **keys
    ).pairs
    margins = {level: mean_at(1 + effect + SLOPE * design["x"]).mean() for level, effect in EFFECTS.items()}
    cells = []
    for measure, compare in (("difference", np.subtract), ("ratio", np.divide)):
        rows = found[found["measure"] == measure]
        cells.append(
            covered(rows, compare(rows["level"].map(margins), rows["against"].map(margins))) if len(rows) else ""
        )
    return f"| {family} | {', '.join(map(str, sizes))} | {' | '.join(cells)} |"


def single_intervals(rng):
    table = copies(pd.DataFrame({"dose": np.geomspace(0.25, 16, 7)}))
    table["y"] = rng.binomial(10, special.expit(1.5 * np.log(table["dose"] / 2)))
    keys = {"response": "y", "by": "copy", "checks": False}
    models = {"m": {"family": "binomial", "p": "~ log(dose)"}}
    found = verosim.compare(table, trials="n", solve={"for": "dose", "mean": 0.9}, models=models, **keys).derived
    yield f"| `solve`: LD90 from 7 doses of 10 | {covered(found, 2 * 9 ** (1 / 1.5))} |"
    for name, truth in (("lognormal", stats.lognorm(1)), ("gamma", stats.gamma(1.5))):
        table = copies(pd.DataFrame(index=range(20)))
        table["y"] = truth.rvs(len(table), rng)
        models = {each: {"family": each} for each in ("lognormal", "gamma", "weibull")}
        result = verosim.compare(table, quantiles=[0.05], average=True, models=models, **keys)
        rows = result.predictions.query("quantity == 'q0.05'")
        best = rows.merge(result.models.query("rank == 1")[["group", "model"]])
        for label, own in (("averaged", rows[rows["model"] == "averaged"]), ("best model alone", best)):
            yield f"| 5% quantile of 20 {name} values, {label} | {covered(own, truth.ppf(0.05))} |"


if __name__ == "__main__":
    print("| family | rows at each level | differences, % | ratios, % |\n" + "|---" * 4 + "|")
    for number, family in enumerate(CASES):
        print(pairs(family, np.random.default_rng(number)), flush=True)
    print("\n| interval | covered, % |\n|---|---|")
    for line in single_intervals(np.random.default_rng(len(CASES))):
        print(line, flush=True)
