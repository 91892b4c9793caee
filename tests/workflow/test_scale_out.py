"""Tables do not depend on the number of cores, on how a fit is split, or on Slurm."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from routes import ROUTES
from verosim.datasets.read import read
from verosim.datasets.select import select
from verosim.kinds.fit import analysis as fit
from verosim.kinds.interface import Context
from verosim.kinds.states import analysis as states
from verosim.study.load import load
from verosim.tables import store
from workflow.studies import ROOT, add_snakefile, contents, jobs

CONFIG = """\
datasets:
  times: {path: data/times.csv}
analyses:
  large: {kind: fit, data: times, response: time, bootstrap: 1000, models: {m: {family: weibull}}}
  machines: {kind: simulation, observed: {successes: 1, trials: 10}, p: [0.3, 0.6], repeats: 10}
  moods:
    kind: states
    data: times
    responses: {size: {family: normal}}
    bootstrap: 501
    checks: false
    models:
      shares_starts: {states: 2, switching: independent, starts: 144}
      shares_refits: {states: 2, switching: independent, starts: 2}
"""
# A part is normally tens of seconds of work. Each process of the build imports this as it starts.
SMALL_PARTS = "".join(
    f"import verosim.{name.rpartition('.')[0]}\nverosim.{name} = {value}\n"
    for name, value in ROUTES["short jobs"].items()
)
RNG = np.random.default_rng(1)
ROWS = zip(RNG.weibull(1.5, 100) + 0.001, RNG.normal(5 * RNG.integers(2, size=100)), strict=True)
TIMES = "time,size\n" + "".join(f"{time:.6f},{size:.6f}\n" for time, size in ROWS)


@pytest.fixture(scope="module")
def fresh(new_study):
    library = new_study(files={"sitecustomize.py": SMALL_PARTS})

    def make():
        study = new_study(CONFIG, {"data/times.csv": TIMES})
        study.environment = {"PYTHONPATH": os.pathsep.join([str(library.path), str(ROOT / "workflow")])}
        add_snakefile(study)
        return study

    return make


@pytest.fixture(scope="module")
def local(fresh):
    study = fresh()
    study.printed = study.run("tables", "--cores", "2")
    return study


def tables(study):
    found = contents(study.path / "results", "*.csv")
    assert {"large/estimates.csv", "machines/draws.csv", "moods/estimates.csv"} <= set(found)
    return found


@pytest.mark.parametrize(("name", "kind"), [("large", fit), ("moods", states)])
def test_a_large_analysis_is_split_and_equals_the_whole(local, tmp_path, name, kind):
    assert len([job for job in jobs(local.printed) if job.startswith(f"fit_part {name}")]) > 1
    study = load(local.path / "config.yaml")
    settings = study.analyses[name]
    sample = select(read(study.datasets["times"], local.path / "data/times.csv"), settings)
    store.write(kind.run(settings, sample, Context(seed=study.seed_of(name))), tmp_path)
    assert contents(tmp_path, "*.csv") == contents(local.path / "results" / name, "*.csv")


def test_one_core_gives_the_same_bytes(local, fresh):
    study = fresh()
    study.run("tables", "--cores", "1")
    assert tables(study) == tables(local)


def test_slurm_gives_the_same_bytes(local, fresh):
    wrapper = Path(os.environ.get("VEROSIM_WITH_SLURM", ""))
    if not (wrapper.is_file() and shutil.which("slurmctld") and os.geteuid() == 0):
        pytest.skip("needs root, Slurm, and in VEROSIM_WITH_SLURM a script that runs a command beside a test cluster")
    study = fresh()
    polling = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "1"]
    cluster = ["--profile", "profiles/slurm", "--slurm-status-command", "squeue", "--slurm-no-account", *polling]
    printed = study.command("bash", wrapper, "snakemake", "tables", *cluster)
    assert printed.count("has been submitted with SLURM jobid") >= 9
    assert len(re.findall(r"submitted with SLURM jobid .*/rule_fit_part/moods", printed)) == 4
    assert tables(study) == tables(local)
