"""What is published belongs to the data that it names, whatever happens to the files meanwhile."""

import shutil
from hashlib import sha256
from urllib.request import ProxyHandler, build_opener

import pytest
from workflow.studies import COUNTS, TWO_ANALYSES, copy_of, estimate, fits, hold, jobs, read_until, wait_until

ONE_ANALYSIS = TWO_ANALYSES[: TWO_ANALYSES.index("  coin:")].replace("plots.csv}", "plots.csv, publish: true}")
NEWER = COUNTS.replace("b,8", "b,20")
MEANS = {COUNTS: 3, NEWER: 5}


@pytest.fixture(scope="module")
def original(new_study, quarto):
    study = new_study(ONE_ANALYSIS, {"data/plots.csv": COUNTS})
    study.run()
    return study


@pytest.fixture
def built(original, tmp_path):
    return copy_of(original, tmp_path)


def assert_published(study, data):
    page = (study.site / "en/analyses/counts.html").read_text(encoding="utf-8")
    assert estimate(study, "counts") == pytest.approx(MEANS[data], rel=1e-4)
    table = (study.path / "results/counts/estimates.csv").read_bytes()
    assert (study.site / "en/analyses/counts/estimates.csv").read_bytes() == table
    assert sha256(data.encode()).hexdigest() in page
    assert (study.site / "en/data/plots.csv").read_text() == data


def test_older_results_or_an_older_site_that_are_put_back_are_made_again(built, original):
    built.write("data/plots.csv", NEWER)
    built.run()
    shutil.copytree(original.site, built.site, dirs_exist_ok=True)
    assert jobs(built.run()) == {"publish"}
    shutil.copytree(original.path / "results", built.path / "results", dirs_exist_ok=True)
    built.edit("config.yaml", "Seedlings", "Restored")
    assert fits(built.run()) == {"counts"}
    assert_published(built, NEWER)


def test_data_saved_in_mid_build_wait_for_the_next(built):
    hold(built)
    with built.start("verosim", "run") as build:
        wait_until((built.path / "reached").exists, build)
        built.write("data/plots.csv", NEWER)
        (built.path / "hold").unlink()
        printed = build.communicate()[0]
    assert build.returncode == 0, printed
    assert_published(built, COUNTS)
    built.run("tables")
    assert estimate(built, "counts") == pytest.approx(5, rel=1e-4)


def test_preview_rebuilds_when_the_config_the_data_or_a_page_is_saved(built):
    with built.start("verosim", "preview", "--port", "0") as preview:
        try:
            address = next(word for word in preview.stdout.readline().split() if word.startswith("http://127.0.0.1:"))

            def served(page):
                with build_opener(ProxyHandler({})).open(address + page) as response:
                    return response.read().decode()

            read_until("Watching", preview)
            built.edit("config.yaml", "response: count", "response: cuont")
            assert "The build failed" in read_until("Watching", preview)
            assert "count is 3.0" in served("en/analyses/counts.html")
            built.write("config.yaml", ONE_ANALYSIS)
            read_until("Watching", preview)
            built.write("data/plots.csv", NEWER)
            read_until("Watching", preview)
            assert "count is 5.0" in served("en/analyses/counts.html")
            built.write("reports/en/notes.qmd", "---\ntitle: Notes\n---\nFresh words.\n")
            read_until("Watching", preview)
            assert "Fresh words." in served("en/notes.html")
        finally:
            preview.terminate()
