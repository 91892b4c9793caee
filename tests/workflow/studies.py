"""What the workflow's tests share."""

import re
import shutil
import time
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).parents[2]

COUNTS = "plot,count\na,1\na,0\na,2\nb,4\nb,3\nb,8\n"
TWO_ANALYSES = """\
title: Seedlings
datasets:
  plots: {path: data/plots.csv}
analyses:
  counts:
    kind: fit
    title: How many?
    data: plots
    response: count
    checks: false
    models: {rate: {family: poisson}}
  coin:
    kind: fit
    observed: {successes: 7, trials: 10}
    checks: false
    models: {free: {family: binomial}}
"""
OWN_FAMILY = """\
from scipy.special import gammaln, xlogy

import verosim


class Mine(verosim.Family):
    support = "counts"
    links = {"mean": "log"}

    def start(self, y):
        return {"mean": 1.0}

    def log_density(self, y, mean):
        return xlogy(y, mean) - mean - gammaln(y + 1)
"""
# Says when the check has reached it, and keeps the build waiting while the file "hold" exists.
HOLDING_FAMILY = f"""\
import pathlib, time

pathlib.Path("reached").touch()
while pathlib.Path("hold").exists():
    time.sleep(0.02)
{OWN_FAMILY}"""
JOB = re.compile(r"^(?:download|read|shape|check|fit|fit_part|draw|pages|render|publish)(?: [\w-]+)*$", re.MULTILINE)


def add_snakefile(study):
    """What a bare `snakemake` needs."""
    shutil.copy(ROOT / "Snakefile", study.path)
    shutil.copytree(ROOT / "profiles", study.path / "profiles")


def copy_of(study, folder):
    """A built study for one test to change."""
    return replace(study, path=shutil.copytree(study.path, folder / "study"), environment=dict(study.environment))


def hold(study):
    """Make the next build wait in its check, after the data have been read."""
    study.write("mine.py", HOLDING_FAMILY)
    study.write("hold", "")
    study.edit("config.yaml", "family: poisson", 'family: "mine.py:Mine"')


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)


def read_until(text, process):
    """What the process prints, up to the first line that holds the text."""
    printed = ""
    while text not in printed:
        line = process.stdout.readline()
        assert line, printed
        printed += line
    return printed


def jobs(printed):
    """The jobs that `verosim run` started: away from a terminal, it prints one a line."""
    return set(JOB.findall(printed))


def fits(printed):
    return {job.split()[1] for job in jobs(printed) if job.startswith("fit ")}


def estimate(study, analysis):
    return float(study.table(analysis, "estimates")[0]["estimate"])


def contents(folder, pattern="*"):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob(pattern) if file.is_file()}


def dates(study):
    """When each file was written, but for Snakemake's own records and the retried download's."""
    files = {file.relative_to(study.path).as_posix(): file for file in study.path.rglob("*") if file.is_file()}
    ignored = re.compile(r"\.snakemake/(?!verosim/)|.*/(lock|fetched\.json|checksums\.json|download\.log)$")
    return {name: file.stat().st_mtime_ns for name, file in files.items() if not ignored.match(name)}
