"""verosim beside its peers, on the same data: side_by_side.py PEER_ENVIRONMENT [WORK...]. See docs/performance.md."""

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

HERE = Path(__file__).resolve().parent
R_PACKAGES = {"bbmle", "fitdistrplus", "stats", "glmmTMB", "MASS"}
REPORT = """
datasets: {elk: {path: intervals.csv}}
analyses:
  steps:
    kind: fit
    data: elk
    response: y
    bootstrap: 1000
    checks: false
    models: {a: {family: weibull}, b: {family: gamma}, c: {family: lognormal}, d: {family: exponential}}
"""


@dataclass(frozen=True)
class Work:
    peers: tuple[str, ...]
    goal: float
    tolerance: float
    """Relative. The peers' own optimisers and interpolated profiles set it, or a bootstrap's noise."""
    peer_repeats: int = 7


WORKS = {
    "intervals": Work(("bbmle",), 10, 1e-3),
    "bootstrap": Work(("fitdistrplus",), 30, 2e-2, 3),
    "surface": Work(("stats",), 10, 1e-10),
    "betabinomial": Work(("glmmTMB",), 5, 2e-3),
    "million": Work(("scipy", "fitdistrplus"), 5, 1e-3, 3),
    "negbinomial": Work(("statsmodels", "MASS"), 2, 1e-3, 5),
    "groups": Work(("bbmle",), 30, 2e-3, 1),
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    answers: np.ndarray


def field_data(name):
    """From the bundled study's downloads, which `make` fills."""
    path = next((HERE.parent / "data" / "downloads").rglob(f"{name}*.txt"), None)
    if path is None:
        sys.exit(f"The {name} data are missing: run make first, with a network or a mirror.")
    return pd.read_csv(path, sep="\t")


def write_data(folder):
    rng = np.random.default_rng(20)
    steps = field_data("elk")["Daily_movement_rate(km/day)"]
    x, level = rng.normal(size=100_000), rng.integers(5, size=100_000)
    counts = rng.negative_binomial(2, 2 / (2 + np.exp(1 + 0.4 * x + 0.2 * level)))
    group = np.repeat(np.arange(2000), 50)
    tables = dict.fromkeys(("intervals", "bootstrap", "surface"), pd.DataFrame({"y": steps[steps > 0]})) | {
        "betabinomial": field_data("quintral"),
        "million": pd.DataFrame({"y": 2 * rng.weibull(1.5, 1_000_000)}),
        "negbinomial": pd.DataFrame({"y": counts, "x": x, "g": np.array(list("abcde"))[level]}),
        "groups": pd.DataFrame(
            {"y": rng.uniform(1, 5, 2000)[group] * rng.weibull(rng.uniform(0.7, 3, 2000)[group]), "g": group}
        ),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def in_process(name, package, repeats, folder, r_environment):
    """Timed inside the process, after a first call, so that neither side pays for starting or for reading."""
    is_r = package in R_PACKAGES
    command = ["Rscript", HERE / "peers.R"] if is_r else [sys.executable, HERE / "works.py"]
    run = measure([*command, name, package, repeats], folder, r_environment if is_r else None)
    numbers = np.array(run.output.replace("NA", "nan").split(), float)
    return Timing(numbers[0], run.megabytes, numbers[1:])


def whole(runs, answers=()):
    return Timing(
        statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs), np.array(answers, float)
    )


def reports(folder, r_environment):
    ours, theirs = [], []
    for number in range(3):
        study = folder / f"study{number}"
        study.mkdir()
        (study / "config.yaml").write_text(REPORT)
        shutil.copy(folder / "intervals.csv", study)
        shutil.copy(HERE / "report.Rmd", study)
        ours.append(measure([VEROSIM, "run"], study))
        theirs.append(measure(["Rscript", "-e", "rmarkdown::render('report.Rmd', quiet = TRUE)"], study, r_environment))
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
        f"{goal:.2g}×",
    ]
    cells += ["met" if ratio >= goal else "MISSED", f"{theirs.megabytes:.0f}", f"{ours.megabytes:.0f}"]
    print("|", " | ".join([*cells, f"{gap:.0e}" + " DISAGREE" * (not agrees)]), "|", flush=True)
    return agrees


def main(peers, *chosen):
    r_environment = os.environ | {"PATH": f"{Path(peers).resolve() / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    print("| work | peer | peer s | verosim s | ratio | goal | | peer MB | verosim MB | largest difference |")
    print("|---" * 10 + "|")
    agreed = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_data(folder)
        for name, work in WORKS.items():
            if name in (chosen or WORKS):
                ours = in_process(name, "verosim", 11, folder, r_environment)
                for peer in work.peers:
                    theirs = in_process(name, peer, work.peer_repeats, folder, r_environment)
                    agreed.append(show(name, peer, ours, theirs, work.goal, work.tolerance))
        if not chosen or "report" in chosen:
            agreed.append(show("report", "R Markdown", *reports(folder, r_environment), 2, 1e-5))
        if not chosen or "idle" in chosen:
            show("idle", "empty Snakefile", *idle_runs(folder), 1 / 1.5, 0)
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
