"""Every fault at once, before any fitting, through each command."""

import pytest
from workflow.studies import COUNTS, JOB, TWO_ANALYSES, add_snakefile, fits

DATA_FAULTS = """\
datasets:
  plots: {columns: {eaten: [3, 9], offered: [5, 5], times: [1, -1]}}
analyses:
  sound: {kind: fit, data: plots, response: eaten}
  column: {kind: fit, data: plots, response: eatn}
  excess: {kind: fit, data: plots, response: eaten, trials: offered}
  negative: {kind: fit, data: plots, response: eaten, weights: times}
  empty: {kind: fit, data: plots, response: eaten, where: eaten > 100}
  family: {kind: fit, data: plots, response: eaten, models: {m: {family: poison}}}
"""
TOLD = [
    'config.yaml, analyses.column.response: plots has no column "eatn". Did you mean "eaten"?',
    "config.yaml, analyses.excess.response: ",
    "config.yaml, analyses.negative.weights: ",
    "config.yaml, analyses.empty.where: ",
    "config.yaml, analyses.family.models.m.family: ",
]


def assert_told(study, printed, starts):
    told = [line for line in printed.splitlines() if line.startswith("config.yaml")]
    assert len(told) == len(starts), printed
    assert all(any(line.startswith(start) for line in told) for start in starts), printed
    assert 'File "' not in printed
    assert not (study.path / "results").exists()


@pytest.mark.parametrize("command", ["verosim check", "verosim run", "snakemake"])
def test_faults_in_the_data(new_study, command):
    study = new_study(DATA_FAULTS)
    add_snakefile(study)
    assert_told(study, study.command(*command.split(), fails=True), TOLD)


def test_faults_in_the_config_come_with_those_in_the_data(new_study):
    study = new_study(f"seed: 1\nseed: 2\n{DATA_FAULTS}  kindless: {{data: plots}}\n")
    study.edit("config.yaml", "response: eatn", "response: eatn, titel: Typo")
    more = ["config.yaml, seed: appears", "config.yaml, analyses.column.titel: ", "config.yaml, analyses.kindless.kind"]
    assert_told(study, study.run(fails=True), [*TOLD, *more])


@pytest.mark.parametrize("files", [{}, {"other.csv": "y\n1\n2\n"}], ids=["missing", "unreadable"])
def test_a_faulty_file_does_not_hide_the_other_faults(new_study, files):
    study = new_study(DATA_FAULTS + "  other: {kind: fit, data: other, response: y}\n", files)
    study.edit("config.yaml", "datasets:", "datasets:\n  other: {path: other.csv, rename: {absent: z}}")
    printed = study.run(fails=True)
    assert_told(study, printed, [*TOLD, "config.yaml, datasets.other."])
    assert all(line.startswith("config.yaml") or JOB.fullmatch(line) for line in printed.splitlines()), printed


def test_check_fits_nothing(new_study):
    study = new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})
    assert "counts: ready, 6 rows" in study.verosim("check")
    assert not (study.path / "results").exists()


def test_outside_a_study(new_study):
    study = new_study()
    assert "verosim init" in study.run(fails=True)
    assert "verosim init" in study.verosim("check", fails=True)
    assert "verosim init" in study.verosim("preview", fails=True)


def test_snakemake_own_errors_get_through(new_study):
    study = new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})
    assert "No rule to produce tabels" in study.run("tabels", fails=True)
    assert "unrecognized arguments: --no-such-flag" in study.run("--no-such-flag", fails=True)


def test_a_dry_run_builds_nothing(new_study):
    study = new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})
    printed = study.run("--dry-run")
    assert "dry-run" in printed
    assert "results/counts/estimates.csv" in printed
    assert not fits(printed)
    assert not (study.path / "results").exists()
