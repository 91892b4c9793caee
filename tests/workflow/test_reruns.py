"""A change reruns what depends on it, and nothing else. Each test starts from the study as the last one left it."""

import os
from importlib.metadata import version

import pytest
from workflow.studies import COUNTS, TWO_ANALYSES, add_snakefile, dates, estimate, fits, jobs, package_to_edit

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


@pytest.fixture(scope="module")
def built(new_study):
    study = new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})
    study.library = package_to_edit(new_study).path
    study.environment = {"PYTHONPATH": str(study.library)}
    add_snakefile(study)
    study.command("snakemake", "figures")
    return study


def imported(study, *command):
    lines = study.command("env", "PYTHONPROFILEIMPORTTIME=1", *command).splitlines()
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


def test_figure_code_redraws_and_refits_nothing(built):
    with (built.library / "verosim/figures/style.py").open("a") as file:
        file.write("# changed\n")
    assert jobs(built.run("figures")) == {"draw coin", "draw counts"}


def test_family_code_refits_and_reads_nothing(built):
    with (built.library / "verosim/families/poisson.py").open("a") as file:
        file.write("# changed\n")
    assert jobs(built.run("tables")) == {"check", "fit coin", "fit counts"}


def test_a_library_version_refits(built):
    record = built.library / "scipy-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: scipy\nVersion: {version('scipy')}.post1\n")
    assert fits(built.run("tables")) == {"coin", "counts"}


def test_an_own_family_refits_when_its_file_changes(built):
    built.write("mine.py", OWN_FAMILY)
    built.edit("config.yaml", "family: poisson", 'family: "mine.py:Mine"')
    built.run("tables")
    built.write("mine.py", OWN_FAMILY + "# changed\n")
    assert fits(built.run("tables")) == {"counts"}
