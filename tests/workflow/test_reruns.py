"""A change reruns what depends on it, and nothing else. Each test changes its own copy of one built study."""

import os
import shutil
from dataclasses import replace
from importlib.metadata import version
from pathlib import PureWindowsPath

import pytest
from verosim.runner.fingerprints import stage_of
from workflow.studies import (
    COUNTS,
    OWN_FAMILY,
    ROOT,
    TWO_ANALYSES,
    add_snakefile,
    contents,
    copy_of,
    dates,
    estimate,
    fits,
    jobs,
)


@pytest.fixture(scope="module")
def original(new_study):
    study = new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})
    add_snakefile(study)
    study.command("snakemake", "figures")
    return study


@pytest.fixture
def built(original, tmp_path):
    return copy_of(original, tmp_path)


@pytest.fixture
def library(built, tmp_path):
    """A copy of the package, which the study then uses."""
    shutil.copytree(ROOT / "workflow/verosim", tmp_path / "library/verosim")
    built.environment = {"PYTHONPATH": str(tmp_path / "library")}
    return tmp_path / "library"


def imported(study, *command):
    lines = replace(study, environment={"PYTHONPROFILEIMPORTTIME": "1"}).command(*command).splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_each_job_has_a_log(built):
    logs = {file.relative_to(built.path / "logs").as_posix() for file in (built.path / "logs").rglob("*.log")}
    assert {"read/plots.log", "fit/counts.log", "fit/coin.log", "draw/counts.log"} <= logs


def test_a_second_run_does_nothing_and_loads_no_heavy_library(built):
    before = dates(built)
    assert "Nothing to be done" in built.command("snakemake", "figures")
    # Snakemake's Slurm plugin, where it is installed, loads pandas by itself.
    added = imported(built, "verosim", "run", "figures") - imported(built, "snakemake", "--version")
    assert "verosim.runner.plan" in added
    assert not added & {"verosim.arrays", "pandas", "scipy", "pyarrow", "matplotlib", "statsmodels", "formulaic"}
    assert dates(built) == before


def test_a_title_or_a_touched_file_reruns_nothing(built):
    built.edit("config.yaml", "How many?", "How many seedlings?")
    (built.path / "data/plots.csv").touch()
    assert not jobs(built.run("figures"))


def test_labels_only_redraw(built):
    built.edit("config.yaml", "    response: count\n", "    response: count\n    labels: {count: Seedlings}\n")
    assert jobs(built.run("figures")) == {"draw counts"}


def test_one_analysis_refits_alone_and_is_redrawn_later(built):
    built.edit("config.yaml", "successes: 7", "successes: 4")
    assert jobs(built.run("tables")) == {"check", "fit coin"}
    assert estimate(built, "coin") == pytest.approx(0.4)
    assert jobs(built.run("figures")) == {"draw coin"}


def test_going_back_to_earlier_settings_refits_even_with_results_from_a_fast_clock(built):
    built.edit("config.yaml", "successes: 7", "successes: 4")
    built.run("tables")
    for file in (built.path / "results/coin").iterdir():
        os.utime(file, (file.stat().st_mtime + 3600,) * 2)
    built.edit("config.yaml", "successes: 4", "successes: 7")
    assert fits(built.run("tables")) == {"coin"}
    assert estimate(built, "coin") == pytest.approx(0.7)


def test_a_table_asked_for_by_name_is_brought_up_to_date(built):
    built.edit("config.yaml", "trials: 10", "trials: 20")
    assert fits(built.run("results/coin/estimates.csv")) == {"coin"}
    assert estimate(built, "coin") == pytest.approx(0.35)


def test_new_data_refit_even_with_the_old_size_and_date(built):
    file = built.path / "data/plots.csv"
    status = file.stat()
    built.edit("data/plots.csv", "b,8", "b,2")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fits(built.run("tables")) == {"counts"}
    assert estimate(built, "counts") == pytest.approx(2)


def test_a_deleted_table_comes_back(built):
    (built.path / "results/coin/checks.csv").unlink()
    assert fits(built.run("figures")) == {"coin"}


@pytest.mark.parametrize(
    ("new_file", "rerun"),
    [
        ("kinds/fit/page/new.py", set()),
        ("kinds/fit/figures/new.py", {"draw coin", "draw counts"}),
        ("models/new.py", {"check", "fit coin", "fit counts", "draw coin", "draw counts"}),
    ],
)
def test_new_code_reruns_its_stage_and_none_before(built, library, new_file, rerun):
    file = library / "verosim" / new_file
    file.parent.mkdir(exist_ok=True)
    file.touch()
    assert jobs(built.run("figures")) == rerun


@pytest.mark.parametrize(
    ("file", "stage"),
    [
        ("datasets/read.py", "read"),
        ("kinds/posterior/analysis.py", "analyse"),
        ("kinds/fit/results/tables.py", "analyse"),
        ("kinds/posterior/figures.py", "draw"),
        ("kinds/posterior/posterior.toml", "draw"),
        ("kinds/posterior/page.py", "write"),
        ("kinds/posterior/posterior.qmd.j2", "write"),
        ("commands/run.py", None),
    ],
)
def test_the_stage_of_a_file(file, stage):
    assert stage_of(PureWindowsPath(file)) == stage


def test_a_library_version_refits(built, library):
    record = library / "scipy-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: scipy\nVersion: {version('scipy')}.post1\n")
    assert fits(built.run("tables")) == {"coin", "counts"}


def test_an_own_family_imports_the_modules_beside_it_and_refits_when_they_change(built):
    """Two folders have modules of the same names, and one worker loads both."""
    for folder, factor in (("a", 1), ("b", 2)):
        family = "from scaling import scaled\n\nclass Scaled(Mine):\n    def log_density(self, y, mean):\n"
        built.write(f"{folder}/mine.py", f"{OWN_FAMILY}{family}        return super().log_density(y, scaled(mean))\n")
        built.write(f"{folder}/scaling.py", "import factor\n\nscaled = lambda mean: mean * factor.VALUE\n")
        built.write(f"{folder}/factor.py", f"VALUE = {factor}\n")
    entry = '  {0}: {{kind: fit, data: plots, response: count, models: {{m: {{family: "{0}/mine.py:Scaled"}}}}}}\n'
    built.write("config.yaml", TWO_ANALYSES + entry.format("a") + entry.format("b"))
    built.run("tables", "--cores", "1")
    assert [estimate(built, "a"), estimate(built, "b")] == pytest.approx([3, 1.5], rel=1e-4)
    built.write("a/unrelated.py", "")
    built.write("b/factor.py", "VALUE = 3\n")
    assert fits(built.run("tables")) == {"b"}
    assert estimate(built, "b") == pytest.approx(1, rel=1e-4)


def test_a_changed_kind_leaves_nothing_of_the_old_one(built):
    built.write("results/coin/notes.csv", "mine")
    built.edit("config.yaml", "coin:\n    kind: fit", "coin:\n    kind: simulation\n    p: [0.5]\n    repeats: 10")
    built.edit("config.yaml", "    checks: false\n    models: {free: {family: binomial}}\n", "")
    built.run("tables")
    left = set(contents(built.path / "results/coin"))
    assert {"draws.csv", "notes.csv"} <= left
    assert not [name for name in left if name == "estimates.csv" or "figures" in name]


@pytest.mark.parametrize("command", ["verosim run", "snakemake"])
def test_a_dry_run_lists_the_work_and_changes_nothing(built, command):
    built.edit("data/plots.csv", "b,8", "b,2")
    (built.path / "results/coin/figures/en/profiles.svg").unlink()
    before = dates(built)
    printed = built.command(*command.split(), "--dry-run")
    assert dates(built) == before
    outputs = "".join(line for line in printed.splitlines() if line.lstrip().startswith("output:"))
    assert all(each in outputs for each in ("counts/estimates.csv", "coin/figures", "published.json"))
    assert "coin/estimates.csv" not in outputs


def test_touch_declares_the_results_up_to_date(built):
    built.edit("data/plots.csv", "b,8", "b,2")
    built.edit("config.yaml", "successes: 7", "successes: 4")
    tables = contents(built.path / "results", "*.csv")
    built.run("figures", "--touch")
    assert not jobs(built.run("figures"))
    assert contents(built.path / "results", "*.csv") == tables


def test_delete_all_output_deletes_it_also_when_it_is_out_of_date(built):
    built.edit("data/plots.csv", "b,8", "b,2")
    built.run("--delete-all-output")
    assert not contents(built.path / "results")
    assert fits(built.run("tables")) == {"coin", "counts"}
    assert estimate(built, "counts") == pytest.approx(2)
