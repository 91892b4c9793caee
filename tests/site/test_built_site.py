"""One study, built by the real command and Quarto, and read in a real browser."""

import csv
import hashlib
import io
import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = """<img src=x> *a* _b_ `c` $x$ {{< env HOME >}} "q" 'r' -- @s [t](u) \\n &amp; 1. #|"""
LEVEL, COLUMN = "_<b>{{< env HOME >}}", "=$a$ <i>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
LESSON = """\
    ---
    title: "On {{< var coin.title >}}"
    ---
    Rate {{< var coin.estimates.free.p.estimate:3f >}}, or $p = {{< var coin.estimates.1.estimate >}}$.
    Far {{< var far.models.1.loglik >}}. Secret: {{< env STUDY_SECRET none >}}. Shown {{{< var a.b >}}}.

    {{< include _results/coin/profiles.qmd >}}

    {{< include _results/far/ranking.qmd >}}

    {{< include _results/rows/provenance.qmd >}}

    ::: {.content-visible when-meta="available.remote"}
    Needs the remote data.
    :::

    | a_very_long_heading_one | a_very_long_heading_two | a_very_long_heading_three |
    |---|---|---|
    | 1 | 2 | 3 |

    ```{python}
    open("ran", "w")
    ```
"""


def plots():
    rows = [(COLUMN, "plot"), *zip([1.2, 2.5, 3.1, 1.9, 4.8, 5.5, 6.1, 7.4], [LEVEL] * 4 + ["z"] * 4, strict=True)]
    text = io.StringIO()
    csv.writer(text).writerows([*rows, ("", "z")])
    return text.getvalue().encode()


@pytest.fixture(scope="module")
def study(new_study, quarto):
    texts = {"title": HOSTILE, "description": HOSTILE, "caveat": HOSTILE, "labels": {"m": HOSTILE}}
    binomial = {"kind": "fit", "models": {"free": {"family": "binomial"}}}
    config = {
        "title": HOSTILE,
        "languages": ["en", "es"],
        "datasets": {
            "private": {"path": "data/plots.csv", "credit": HOSTILE},
            "open": {"path": "data/open.csv", "publish": True},
            "typed": {"columns": {"y": [1, 0, 2], "note": ["=1+1", "a", "b"]}, "publish": True},
            "remote": {"url": "http://127.0.0.1:9/remote.csv", "sha256": "0" * 64, "optional": True},
        },
        "analyses": {
            "índex": {
                "kind": "fit",
                "data": "private",
                "response": COLUMN,
                "models": {"m": {"family": "normal", "mean": "~ plot"}},
                **texts,
            },
            "coin": {**binomial, "page": False, "title": HOSTILE, "observed": {"successes": 7, "trials": 10}},
            "shared": {**binomial, "page": False, "data": "open", "response": "k", "trials": "n"},
            "counts": {"kind": "fit", "page": False, "data": "typed", "response": "y"},
            "rows": {
                "kind": "likelihood",
                "page": False,
                "data": "private",
                "response": COLUMN,
                "family": "exponential",
                "at": [{"mean": 1}],
            },
            "far": {**binomial, "title": "Far away", "data": "remote", "response": "k", "trials": "n"},
        },
    }
    files = {"data/plots.csv": plots(), "data/open.csv": "k,n\n1,4\n"}
    files |= {f"reports/{language}/lesson.qmd": LESSON for language in ("en", "es")}
    built = new_study(json.dumps(config), files | {"reports/en/index.qmd": "An *introduction*."})
    built.environment["STUDY_SECRET"] = "hunter2"
    built.run()
    return built


@pytest.fixture(scope="module")
def visit(study):
    """Opens a page on a phone, from a sub-path. It must load whole, from that host alone, and fit the screen."""
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=study.path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    root, faults = f"http://127.0.0.1:{server.server_port}/reports/_site/", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        page.route(
            lambda url: not url.startswith(root), lambda route: (faults.append(route.request.url), route.abort())
        )
        page.on("response", lambda response: response.status < 400 or faults.append(response.url))
        page.on("pageerror", faults.append)

        def open_page(path):
            page.goto(root + path)
            assert faults == []
            assert page.evaluate("document.documentElement.scrollWidth") <= 390
            return page

        yield open_page
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("language", ["en", "es"])
def test_text_stays_text_in_every_part_of_a_page(visit, language):
    page = visit(f"{language}/analyses/índex.html")
    assert page.title().startswith(HOSTILE)
    for selector in ("h1.title", ".navbar-title", "main > p", ".notice", ".finding", ".facts", ".chart figcaption"):
        assert HOSTILE in page.locator(selector).last.text_content() + page.locator(selector).first.text_content()
    assert HOSTILE in page.locator("#quarto-sidebar").text_content()
    assert LEVEL in page.locator(".finding").text_content()
    assert LEVEL in page.locator("td").all_text_contents()
    assert COLUMN in page.locator(".chart img").first.get_attribute("alt")
    assert HOSTILE in visit(f"{language}/index.html").locator(".entry-title").all_text_contents()


def test_text_stays_text_in_figures(study):
    figure = ElementTree.parse(study.site / "es/analyses/índex/means.svg")
    assert {LEVEL, COLUMN} <= {each.text for each in figure.iter("{http://www.w3.org/2000/svg}text")}


def test_nothing_of_the_machine_or_its_environment_reaches_the_site(study):
    for file in study.site.rglob("*.html"):
        text = file.read_text(encoding="utf-8")
        assert "hunter2" not in text
        assert str(study.path) not in text
        assert max(text) < "\U000f0000"
    assert not list(study.path.rglob("ran"))


def test_a_written_page_cites_numbers_and_figures_in_its_language(visit):
    page = visit("es/lesson.html")
    text = page.locator("main").text_content()
    assert page.locator("h1.title").text_content() == f"On {HOSTILE}"
    assert "Rate 0,700, or p=0,7" in text
    assert "Shown {{< var a.b >}}" in text
    assert page.locator(".chart img").evaluate("image => image.naturalWidth") > 0
    assert "Perfil de log-verosimilitud" in text


def test_a_note_stands_for_what_an_unavailable_data_set_would_give(visit):
    text = visit("en/lesson.html").locator("main").text_content()
    assert "Far [not available]" in text
    assert "its data set, remote, was not available" in text
    assert "Needs the remote data" not in text
    home = visit("en/index.html").locator("main").text_content()
    assert all(part in home for part in ("An introduction.", "Far away", "mirrors", "http://127.0.0.1:9/remote.csv"))


def test_each_page_links_to_its_twin(visit):
    page = visit("en/analyses/índex.html")
    page.get_by_role("link", name="Español").click()
    page.wait_for_url("**/es/analyses/*ndex.html")
    assert page.locator("html").get_attribute("lang") == "es"


def test_provenance_and_downloads(study, visit):
    page = visit("en/analyses/índex.html")
    facts = page.locator(".facts").text_content()
    assert hashlib.sha256(plots()).hexdigest() in facts
    assert "Used: 8 of 9. Left out for a missing value: 1." in facts
    address = page.get_by_role("link", name="models.csv").evaluate("link => link.href")
    assert page.request.get(address).body() == (study.path / "results/índex/models.csv").read_bytes()


def test_only_data_marked_publish_are_offered(study):
    assert sorted(each.name for each in (study.site / "en/data").iterdir()) == ["open.csv", "typed.csv"]
    assert plots() not in [each.read_bytes() for each in study.site.rglob("*.csv")]
    offered = {each.name for each in (study.site / "en/analyses/rows").iterdir()}
    assert study.table("rows", "contributions")
    assert "points.csv" in offered
    assert "contributions.csv" not in offered
    assert ",=1+1" not in (study.site / "en/data/typed.csv").read_text(encoding="utf-8-sig")


def test_only_the_figures_that_a_page_shows_are_drawn(study):
    assert [each.name for each in (study.path / "results/coin/figures/en").glob("*.svg")] == ["profiles.svg"]
    assert not list((study.path / "results/shared").rglob("*.svg"))


def test_bad_citations_are_all_named_and_the_last_site_stays(study):
    before = (study.site / "en/index.html").read_bytes()
    page = "{{< var cion.finding >}}\n\n{{< include _results/coin/profile.qmd >}}\n{{< var coin.estimates.free.z >}}"
    file = study.write("reports/en/wrong.qmd", page)
    printed = " ".join(study.run(fails=True).split())
    file.unlink()
    assert 'reports/en/wrong.qmd, line 1: {{< var cion.finding >}}: there is no analysis "cion"' in printed
    assert 'coin has no figure or table "profile". Did you mean "profiles"' in printed
    assert 'no column "z"' in printed
    assert (study.site / "en/index.html").read_bytes() == before
