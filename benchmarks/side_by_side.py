"""verosim beside its peers, on the same data: side_by_side.py PEER_ENVIRONMENT [WORK...]. See docs/performance.md."""

import compileall
import os
import shutil
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import VEROSIM, measure
from tables import TABLES

HERE = Path(__file__).resolve().parent
PYTHON_PEERS = {"iminuit", "scipy", "statsmodels", "glmm", "hmmlearn", "gpboost", "survival_rust"}
OURS = {"verosim", "default"}
SEED = int(os.environ.get("SEED", 22))
REPORT = """
datasets: {steps: {path: report.csv}}
analyses:
  steps:
    kind: fit
    data: steps
    response: y
    bootstrap: 1000
    checks: false
    models: {a: {family: weibull}, b: {family: gamma}, c: {family: lognormal}, d: {family: exponential}}
"""


@dataclass(frozen=True)
class Work:
    goals: dict[str, float | None]
    """How many times faster than each peer verosim is meant to be. None for a peer that is only shown."""
    tolerance: float
    """Relative. The peers' own optimisers and interpolated profiles set it, or the noise of random draws."""
    peer_repeats: int = 7
    has_finer_default: bool = False
    """The peers make Laplace's approximation. verosim is asked for the same, and its default is timed too."""
    is_sampled: bool = False
    """The first answer is the least effective sample size, and the time is for 1,000 effective draws."""
    is_long: bool = False
    """Every side is run once."""


WORKS = {
    "intervals": Work({"bbmle": 25, "iminuit": None}, 1e-3),
    "bootstrap": Work({"fitdistrplus": 80}, 2e-2, 3),
    "surface": Work({"stats": 15}, 1e-10),
    "betabinomial": Work({"glmmTMB": 5}, 2e-3),
    "million": Work({"scipy": 10, "fitdistrplus": 10}, 1e-3, 3),
    "negbinomial": Work({"statsmodels": 5, "MASS": 5}, 1e-3, 5),
    "groups": Work({"bbmle": 30}, 5e-3, 1),
    "slopes": Work({"lme4": 50}, 2e-3, 1),
    "clustered_counts": Work({"glmmTMB": 20}, 5e-3, 1, has_finer_default=True),
    "crossed": Work({"glmmTMB": 5, "lme4": 5, "glmm": 1}, 5e-3, 3, has_finer_default=True),
    "large_slopes": Work({"lme4": 20, "glmm": 1}, 1e-3, 3),
    "large_binary": Work({"glmmTMB": 30, "lme4": 30, "glmm": 2}, 5e-3, 1, has_finer_default=True),
    "large_crossed": Work({"lme4": 2}, 1e-3, 3),
    "smooths": Work({"mgcv": 2}, 2e-2, 3),
    "series": Work({"glmmTMB": 20}, 2e-3, 3),
    "field": Work({"gpboost": 2, "glmmTMB": None}, 2e-2, 1),
    "large_field": Work({"gpboost": 1}, 5e-2, 1, is_long=True),
    "cox": Work({"survival_rust": 2, "survival": None}, 1e-6, 3),
    "nmixture": Work({"unmarked": 50}, 2e-3, 1),
    "states": Work({"depmixS4": 10, "hmmlearn": 2}, 1e-2, 1),
    "posterior": Work({"rstanarm": 20}, 5e-2, 1, is_sampled=True),
    "power": Work({"lme4": 50}, 0.15, 1),
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    answers: np.ndarray


def in_process(name, package, repeats, folder, peers):
    """Timed inside the process, after a first call, so that neither side pays for starting or for reading."""
    is_python = package in PYTHON_PEERS | OURS
    command = [sys.executable, HERE / "works.py"] if is_python else ["Rscript", HERE / "peers.R"]
    run = measure([*command, name, package, repeats], folder, None if package in OURS else peers)
    # GPBoost prints its warnings above the answers.
    seconds, *answers = np.array(run.output.strip().splitlines()[-1].replace("NA", "nan").split(), float)
    if WORKS[name].is_sampled:
        seconds *= 1000 / answers.pop(0)
    return Timing(seconds, run.megabytes, np.array(answers))


def whole(runs, answers=()):
    return Timing(
        statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs), np.array(answers, float)
    )


def reports(folder, peers):
    ours, theirs = [], []
    compileall.compile_dir(HERE.parent / "workflow", quiet=1)  # as an installed package is
    for number in range(3):
        study = folder / f"study{number}"
        study.mkdir()
        (study / "config.yaml").write_text(REPORT)
        shutil.copy(folder / "report.csv", study)
        shutil.copy(HERE / "report.Rmd", study)
        ours.append(measure([VEROSIM, "run"], study))
        theirs.append(measure(["Rscript", "-e", "rmarkdown::render('report.Rmd', quiet = TRUE)"], study, peers))
    logliks = pd.read_csv(study / "results" / "steps" / "models.csv")["loglik"]
    return whole(ours, logliks), whole(theirs, (study / "logliks.txt").read_text().split())


def idle_runs(folder):
    """The bundled study, already built, against a Snakefile whose one rule has nothing to do."""
    (folder / "Snakefile").write_text("rule all:\n    input: 'Snakefile',\n")
    snakemake = Path(sys.executable).with_name("snakemake")
    measure([VEROSIM, "run"], HERE.parent)
    pairs = [(measure([VEROSIM, "run"], HERE.parent), measure([snakemake, "--cores", "all"], folder)) for _ in range(9)]
    return tuple(map(whole, zip(*pairs, strict=True)))


def show(name, peer, ours, theirs, goal, tolerance):
    gap = np.max(np.abs(ours.answers - theirs.answers) / np.maximum(np.abs(theirs.answers), 0.1), initial=0)
    ratio, agrees = theirs.seconds / ours.seconds, gap <= tolerance
    cells = [
        name,
        peer,
        f"{theirs.seconds:.3g}",
        f"{ours.seconds:.3g}",
        f"{ratio:.{2 if ratio < 10 else 0}f}×",
        *([f"{goal:.2g}×", "met" if ratio >= goal else "MISSED"] if goal else ["", ""]),
        f"{theirs.megabytes:.0f}",
        f"{ours.megabytes:.0f}",
    ]
    print("|", " | ".join([*cells, f"{gap:.0e}" + " DISAGREE" * (not agrees)]), "|", flush=True)
    return agrees


def compare(name, work, folder, peers):
    ours = in_process(name, "verosim", 1 if work.is_long else 11, folder, peers)
    agreed = [
        show(name, peer, ours, in_process(name, peer, _repeats(work, peer), folder, peers), goal, work.tolerance)
        for peer, goal in work.goals.items()
    ]
    if work.has_finer_default:
        print(f"| {name}, verosim's default | | | {in_process(name, 'default', 3, folder, peers).seconds:.3g} |")
    return all(agreed)


def _repeats(work, peer):
    return max(work.peer_repeats, 5) if peer in PYTHON_PEERS and not work.is_long else work.peer_repeats


def main(prefix, *chosen):
    prefix = Path(prefix).resolve()
    peers = os.environ | {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": prefix / "python"}
    print("| work | peer | peer s | verosim s | ratio | goal | | peer MB | verosim MB | largest difference |")
    print("|---" * 10 + "|")
    agreed = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in [each for each in chosen or TABLES if each in TABLES]:
            TABLES[name](np.random.default_rng(SEED)).to_csv(folder / f"{name}.csv", index=False)
            if name in WORKS:
                agreed.append(compare(name, WORKS[name], folder, peers))
        if not chosen or "report" in chosen:
            agreed.append(show("report", "R Markdown", *reports(folder, peers), 3, 1e-5))
        if not chosen or "idle" in chosen:
            show("idle", "empty Snakefile", *idle_runs(folder), 1 / 1.5, 0)
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
