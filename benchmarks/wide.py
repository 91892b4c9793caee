"""Seconds for every family, design and kind, small and large: wide.py python | workflow | scale."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import verosim
from cases import TRUTH, simulate
from measuring import VEROSIM, measure
from verosim.families import BUILT_IN

DESIGNS = ("plain", "covariates", "censored", "groups")
SCALED = (("weibull", "plain"), ("negbinomial", "covariates"), ("gamma", "censored"), ("weibull", "groups"))
SIZES = (200, 200_000)


def fit_case(name, design, rows):
    """A table, the keys that choose from it and the model; None where the design does not apply."""
    rng, family = np.random.default_rng(rows), BUILT_IN[name]
    x, level = rng.normal(size=rows), rng.integers(4, size=rows)
    table, keys = simulate(name, rows, rng, (0.3 * x + 0.1 * level) * (design == "covariates"))
    model = {"family": name}
    if design == "covariates":
        table, model[family.parameters[0].name] = (
            table.assign(x=x.round(6), site=np.array(list("abcd"))[level]),
            "~ x + site",
        )
    elif design == "groups":
        table, keys["by"] = table.assign(plot=np.arange(rows) // max(50, rows // 20_000)), "plot"
    elif design == "censored":
        if name == "bernoulli":
            return None
        limit = np.maximum(rng.permutation(table["y"].to_numpy()), table["y"].median())
        table, keys["censored"] = (
            table.assign(y=np.minimum(table["y"], limit), seen=(table["y"] <= limit) * 1),
            "seen == 0",
        )
    return table, keys, model


def through_python(table, keys, model):
    start = time.perf_counter()
    verosim.fit(table, **keys, **model).intervals()
    return time.perf_counter() - start


def build(table, analysis, target="site"):
    with tempfile.TemporaryDirectory() as folder:
        config = {"analyses": {"timed": analysis}}
        if table is not None:
            table.to_csv(Path(folder, "table.csv"), index=False)
            config = {"datasets": {"table": {"path": "table.csv"}}, "analyses": {"timed": analysis | {"data": "table"}}}
        Path(folder, "config.yaml").write_text(json.dumps(config))
        run = measure([VEROSIM, "run", target], folder)
        return run, sum(
            each.stat().st_size
            for each in Path(folder).glob("reports/_site/*/analyses/**/*.*")
            if each.suffix != ".csv"
        )


def through_workflow(table, keys, model):
    return build(table, {"kind": "fit", **keys, "models": {"model": model}}, "tables")[0].seconds


def families(timer):
    print("| family | " + " | ".join(DESIGNS) + " |\n" + "|---" * 5 + "|")
    for name in TRUTH:
        cases = [[fit_case(name, design, rows) for rows in SIZES] for design in DESIGNS]
        cells = [" / ".join(f"{timer(*case):.2g}" for case in sizes if case) for sizes in cases]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def kinds():
    print("\n| kind | rows | seconds to a site | MB |\n" + "|---" * 4 + "|")
    proportions = {"response": "y", "trials": "trials", "by": "plot"}
    analyses = {
        "fit": ("betabinomial", proportions),
        "likelihood": (
            "weibull",
            {
                "response": "y",
                "family": "weibull",
                "grid": {name: {"from": 1, "to": 4, "points": 50} for name in ("scale", "shape")},
            },
        ),
        "posterior": (
            "binomial",
            proportions | {"family": "binomial", "priors": {"flat": {"a": 1, "b": 1}}, "events": ["p > 0.4"]},
        ),
        "approximation": ("binomial", proportions | {"n": 1000, "events": ["X > 400"]}),
        "simulation": (None, {"observed": {"successes": 4, "trials": 10}, "p": [0.3, 0.6], "repeats": 10_000}),
        "distribution": (None, {"family": "gamma", "values": [{"mean": 3, "shape": 2}], "events": ["X > 4"]}),
    }
    for kind, (family, keys) in analyses.items():
        for rows in SIZES if family else (0,):
            run, _ = build(fit_case(family, "groups", rows)[0] if family else None, {"kind": kind, **keys})
            print(f"| {kind} | {rows:,} | {run.seconds:.1f} | {run.megabytes:.0f} |", flush=True)


def scale():
    print("| model | rows | seconds, CSV to site | peak MB | page and figures, kB |\n" + "|---" * 5 + "|")
    for name, design in SCALED:
        for rows in (1_000_000, 10_000_000):
            table, keys, model = fit_case(name, design, rows)
            run, size = build(table, {"kind": "fit", **keys, "models": {"model": model}})
            print(
                f"| {name}, {design} | {rows:,} | {run.seconds:.1f} | {run.megabytes:.0f} | {size / 1e3:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    through_python(*fit_case("normal", "covariates", 20))  # imports are not timed
    parts = {
        "python": [lambda: families(through_python)],
        "workflow": [lambda: families(through_workflow), kinds],
        "scale": [scale],
    }
    for part in parts[sys.argv[1]]:
        part()
