"""What the workflow's tests share."""

import re
import shutil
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
JOB = re.compile(r"^(?:download|read|check|fit|fit_part|draw|pages|render|publish)(?: [\w-]+)*$", re.MULTILINE)


def add_snakefile(study):
    """What a bare `snakemake` needs."""
    shutil.copy(ROOT / "Snakefile", study.path)
    shutil.copytree(ROOT / "profiles", study.path / "profiles")


def package_to_edit(new_study):
    """A folder with a copy of the package, for a study's PYTHONPATH."""
    library = new_study()
    shutil.copytree(ROOT / "workflow/verosim", library.path / "verosim")
    return library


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
    ignored = re.compile(r"\.snakemake/(?!verosim/)|.*/(lock|unavailable\.json|download\.log|download/summons)$")
    return {name: file.stat().st_mtime_ns for name, file in files.items() if not ignored.match(name)}
