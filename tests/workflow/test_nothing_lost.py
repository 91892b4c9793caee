"""Whatever happens to a build, the user's files and the last good site stay whole."""

import os
import signal
import sys

import psutil
import pytest
from workflow.studies import COUNTS, OWN_FAMILY, TWO_ANALYSES, contents, dates, jobs, wait_until

PAGE = "---\ntitle: Notes\n---\nThe rate is {{< var counts.estimates.rate.mean.estimate >}}.\n"
OWN = {"data/plots.csv": COUNTS, "reports/en/notes.qmd": PAGE}


@pytest.fixture(scope="module")
def built(new_study, quarto):
    study = new_study(TWO_ANALYSES, OWN)
    study.printed = study.run()
    study.own_dates = {name: date for name, date in dates(study).items() if name in OWN}
    return study


@pytest.fixture
def spoilt(built):
    """The built study, which must keep its site. Its config is put back afterwards."""
    config, site = (built.path / "config.yaml").read_bytes(), contents(built.site)
    yield built
    built.write("config.yaml", config)
    assert contents(built.site) == site


def test_the_run_ends_with_the_findings_and_the_site(built):
    ending = built.printed[built.printed.index("How many?") :]
    assert "70" in ending
    assert str(built.site / "index.html") in ending


def test_a_second_run_rewrites_nothing_and_ends_the_same(built):
    before = dates(built)
    printed = built.run()
    assert not jobs(printed)
    assert built.printed.endswith(printed)
    assert dates(built) == before


def test_the_data_are_not_published(built):
    assert not [name for name, content in contents(built.site).items() if b"b,8" in content or "pickle" in name]


def test_an_analysis_with_no_usable_model_keeps_the_site(spoilt):
    spoilt.write("mine.py", OWN_FAMILY.replace("gammaln(y + 1)", 'float("inf")'))
    spoilt.edit("config.yaml", "family: poisson", 'family: "mine.py:Mine"')
    assert "config.yaml, analyses.counts" in spoilt.run(fails=True)


def test_a_citation_of_nothing_keeps_the_site(spoilt):
    spoilt.edit("config.yaml", "{rate:", "{renamed:")
    assert "reports/en/notes.qmd, line 4" in spoilt.run(fails=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_killed_build_keeps_the_site_and_leaves_no_worker(spoilt):
    spoilt.edit("config.yaml", "Seedlings", "Killed")
    log = spoilt.path / "logs/render/en.log"
    log.unlink()
    with spoilt.start("verosim", "run", start_new_session=True) as build:
        wait_until(log.exists, build)
        workers = psutil.Process(build.pid).children()
        os.killpg(build.pid, signal.SIGSTOP)
        try:
            assert "being built by another process" in spoilt.run(fails=True)
        finally:
            build.kill()
            os.killpg(build.pid, signal.SIGCONT)
        build.communicate()  # returns once every worker has let go of the pipe
    assert workers
    assert not [each for each in psutil.wait_procs(workers, timeout=5)[1] if each.status() != psutil.STATUS_ZOMBIE]


def test_the_next_run_recovers_and_drops_a_removed_analysis(built):
    assert (built.site / "en/analyses/coin.html").exists()
    config = TWO_ANALYSES[: TWO_ANALYSES.index("  coin:")].replace("plots.csv}", "plots.csv, publish: true}")
    built.write("config.yaml", config.replace("Seedlings", "Recovered"))
    built.run()
    site = contents(built.site)
    assert b"Recovered" in site["en/index.html"]
    assert not [name for name in site if "coin" in name]
    assert site["en/data/plots.csv"] == COUNTS.encode()


@pytest.mark.parametrize("page", ["index.html", "en/index.html"])
def test_a_deleted_site_comes_back(built, page):
    (built.site / page).unlink()
    assert jobs(built.run()) == {"publish"}
    assert (built.site / page).exists()


def test_a_figure_that_was_moved_away_is_drawn_again(built):
    figure = built.path / "results/counts/figures/en/profiles.svg"
    drawn = figure.read_bytes()
    figure.unlink()
    assert "draw counts" in jobs(built.run())
    assert figure.read_bytes() == drawn


def test_a_table_saved_over_in_a_spreadsheet_is_made_again_and_not_published(built):
    table = (built.path / "results/counts/estimates.csv").read_bytes()
    built.write("results/counts/estimates.csv", "estimate;my note\n3;private\n")
    assert "publish" in jobs(built.run())
    assert (built.path / "results/counts/estimates.csv").read_bytes() == table
    assert (built.site / "en/analyses/counts/estimates.csv").read_bytes() == table


@pytest.mark.parametrize("path", ["results/counts/means.csv", "reports/_site/plots.csv"])
def test_data_where_a_build_writes_are_refused(new_study, path):
    study = new_study(TWO_ANALYSES.replace("data/plots.csv", path), {path: COUNTS})
    assert "datasets.plots.path: a build rewrites" in study.run(fails=True)
    assert (study.path / path).read_text() == COUNTS


def test_no_build_wrote_to_the_users_files(built):
    assert {name: dates(built)[name] for name in OWN} == built.own_dates
    assert {name: (built.path / name).read_text() for name in OWN} == OWN
