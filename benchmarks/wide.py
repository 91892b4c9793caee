"""Seconds for every family, design and kind, small and large."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import verosim
from cases import TRUTH, clustered, simulate, switching
from measuring import VEROSIM, measure
from verosim.families import BUILT_IN

DESIGNS = ("plain", "covariates", "censored", "groups", "mixed", "states", "posterior")
SCALED = (("weibull", "plain"), ("negbinomial", "covariates"), ("gamma", "censored"), ("weibull", "groups"))
GROWING = (("normal", "mixed"), ("bernoulli", "mixed"), ("normal", "states"))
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
        if name == "bernoulli" or family.support.circular:
            return None
        limit = np.maximum(rng.permutation(table["y"].to_numpy()), table["y"].median())
        table, keys["censored"] = (
            table.assign(y=np.minimum(table["y"], limit), seen=(table["y"] <= limit) * 1),
            "seen == 0",
        )
    return table, keys, model


def analysis_of(name, design, rows):
    """A table and its analysis with default settings; None where the design does not apply."""
    rng = np.random.default_rng(rows)
    if design == "states":
        table, keys = switching(name, rows, rng)
        return table, {"kind": "states", **keys, "models": {"model": {"states": 2}}}
    if design == "mixed":
        case = clustered(name, rows, rng)
    elif not (case := fit_case(name, "covariates" if design == "posterior" else design, rows)):
        return None
    table, keys, model = case
    return table, {"kind": "posterior" if design == "posterior" else "fit", **keys, "models": {"model": model}}


def through_python(table, analysis):
    keys = {key: value for key, value in analysis.items() if key not in ("kind", "models")}
    start = time.perf_counter()
    if analysis["kind"] == "posterior":
        verosim.posterior(table, **keys, models=analysis["models"])
    else:
        fit = verosim.states if analysis["kind"] == "states" else verosim.fit
        fit(table, **keys, **analysis["models"]["model"]).intervals()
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


def through_workflow(table, analysis):
    return build(table, analysis, "tables")[0].seconds


def families(timer, names, designs, sizes):
    print("| family | " + " | ".join(designs) + " |\n" + "|---" * (len(designs) + 1) + "|")
    for name in names:
        cases = ([analysis_of(name, design, rows) for rows in sizes] for design in designs)
        cells = [" / ".join(f"{timer(*case):.2g}" for case in by_size if case) for by_size in cases]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def kinds(sizes):
    print("| kind | rows | seconds to a site | MB |\n" + "|---" * 4 + "|")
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
        for rows in sizes if family else (0,):
            run, _ = build(fit_case(family, "groups", rows)[0] if family else None, {"kind": kind, **keys})
            print(f"| {kind} | {rows:,} | {run.seconds:.1f} | {run.megabytes:.0f} |", flush=True)


def scale(sizes):
    print("| model | rows | seconds, CSV to site | peak MB | page and figures, kB |\n" + "|---" * 5 + "|")
    for name, design in SCALED:
        for rows in sizes:
            run, size = build(*analysis_of(name, design, rows))
            print(
                f"| {name}, {design} | {rows:,} | {run.seconds:.1f} | {run.megabytes:.0f} | {size / 1e3:.0f} |",
                flush=True,
            )


def growth(names, designs, sizes):
    print("| model | rows | seconds, CSV to tables | times the smallest | peak MB |\n" + "|---" * 5 + "|")
    for name, design in GROWING:
        seconds = []
        for rows in sizes if name in names and design in designs else ():
            run, _ = build(*analysis_of(name, design, rows), "tables")
            seconds.append(run.seconds)
            cells = f"{rows:,} | {run.seconds:.1f} | {run.seconds / seconds[0]:.1f} | {run.megabytes:.0f}"
            print(f"| {name}, {design} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["python", "workflow", "kinds", "scale", "growth"])
    parser.add_argument("--families", nargs="+", choices=TRUTH, default=list(TRUTH), metavar="FAMILY")
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
    parser.add_argument("--rows", nargs="+", type=int)
    chosen = parser.parse_args()
    if chosen.part == "python":
        for design in chosen.designs:
            through_python(*analysis_of("normal", design, 60))  # imports are not timed
        families(through_python, chosen.families, chosen.designs, chosen.rows or SIZES)
    elif chosen.part == "workflow":
        families(through_workflow, chosen.families, chosen.designs, chosen.rows or SIZES)
    elif chosen.part == "kinds":
        kinds(chosen.rows or SIZES)
    elif chosen.part == "scale":
        scale(chosen.rows or (1_000_000, 10_000_000))
    else:
        growth(chosen.families, chosen.designs, chosen.rows or (100_000, 1_000_000))


if __name__ == "__main__":
    main()
