"""One study, built by the real command and Quarto, and read in a real browser."""

import csv
import hashlib
import io
import json
import re
from xml.etree import ElementTree

import pytest
from PIL import Image
from playwright.sync_api import expect

HOSTILE = """<img src=x> *a* _b_ `c` $x$ {{< env HOME >}} "q" 'r' -- @s [t](u) \\n &amp; 1. #| // ~a~ /* ^ ..."""
LEVEL, COLUMN = "_<b>{{< env HOME >}}", "=$a$ <i>"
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

    See [what is far](analyses/far.qmd), and ${{< var coin.estimates.1.estimate:% >}} < 1$.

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
        "formats": ["html", "pdf", "docx"],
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


@pytest.mark.parametrize("language", ["en", "es"])
def test_text_stays_text_in_every_part_of_a_page(visit, language):
    page = visit(f"{language}/analyses/índex.html")
    assert page.title().startswith(HOSTILE)
    for selector in (
        "h1.title",
        ".navbar-title",
        ".quarto-include-in-search-index > p",
        ".notice",
        ".finding",
        ".facts",
    ):
        assert HOSTILE in page.locator(selector).last.text_content() + page.locator(selector).first.text_content()
    assert HOSTILE in page.locator("#quarto-sidebar").text_content()
    assert LEVEL in page.locator(".finding").text_content()
    assert any(LEVEL in each for each in page.locator("td").all_text_contents())
    assert COLUMN in page.locator(".chart figcaption").first.text_content()
    assert COLUMN in page.locator(".chart img").first.get_attribute("alt")
    assert HOSTILE in visit(f"{language}/index.html").locator(".entry-title").all_text_contents()


def test_a_term_leads_to_its_entry_in_the_pages_language(visit):
    page = visit("es/analyses/índex.html")
    targets = page.locator("a.term").evaluate_all("links => links.map((link) => link.hash)")
    assert len(targets) == len(set(targets)) > 3
    page.locator("a.term[href$='#confidence-interval']").dispatch_event("click")
    expect(page.locator("section:target h2")).to_have_text("Intervalo de confianza (IC)")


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


def test_the_language_switch_keeps_the_section(visit):
    page = visit("en/analyses/índex.html#methods")
    page.get_by_role("link", name="Español").dispatch_event("click")
    page.wait_for_url("**/es/analyses/*ndex.html#methods")


@pytest.mark.parametrize(("wanted", "opened"), [(["es-AR", "en"], "es"), (["fr", "es"], "es"), (["de"], "en")])
def test_the_root_opens_in_the_readers_language(visit, wanted, opened):
    address = visit("en/index.html").url.removesuffix("en/index.html")
    with visit("en/index.html").context.browser.new_context() as context:
        context.add_init_script(f"Object.defineProperty(navigator, 'languages', {{value: {json.dumps(wanted)}}})")
        page = context.new_page()
        page.goto(address)
        page.wait_for_url(f"{address}{opened}/index.html")


@pytest.mark.parametrize(("language", "word"), [("en", "Seed versions"), ("es", "Semilla versiones")])
def test_search_finds_a_section_in_the_pages_language(visit, language, word):
    page = visit(f"{language}/lesson.html")
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill(word)
    result = page.locator(".search-result-link[href*='/analyses/']").first
    assert result.locator(".search-result-title").text_content() == HOSTILE
    result.click()
    page.wait_for_url(f"**/{language}/analyses/*ndex.html*#provenance")


def test_text_stays_text_in_search_results(visit):
    page = visit("en/index.html")
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill("src=x")
    expect(page.locator(".search-result-text", has_text="src=x").first).to_contain_text(COLUMN)
    assert page.locator(".search-result-text :is(img, i, b)").count() == 0


def test_the_open_menu_fits_a_phone(visit):
    page = visit("en/lesson.html")
    page.locator(".quarto-btn-toggle").click()
    menu = page.locator("#quarto-sidebar.show")
    menu.wait_for()
    assert menu.evaluate("menu => menu.getBoundingClientRect().left + menu.scrollWidth") <= 390


def test_a_figures_text_can_be_read_on_a_phone(study, visit):
    drawing = (study.site / "en/analyses/índex/means.svg").read_text(encoding="utf-8")
    shown = visit("en/analyses/índex.html").locator(".chart img[src$='means.svg']").bounding_box()["width"]
    scale = shown / float(re.search(r'viewBox="0 0 ([\d.]+)', drawing)[1])
    assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", drawing))) * scale >= 12


def test_each_figure_downloads_as_svg_and_as_png_of_300_dpi(visit):
    page = visit("en/analyses/índex.html")
    for figure in page.locator(".chart").all():
        svg, png = (page.request.get(link.evaluate("a => a.href")).body() for link in figure.locator("a").all())
        picture = Image.open(io.BytesIO(png))
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert picture.width == round(300 / 72 * float(ElementTree.fromstring(svg).get("width").removesuffix("pt")))
    assert page.locator(".chart").count() > 1


def test_the_manuscripts_are_linked_from_every_page(visit):
    page = visit("es/analyses/índex.html")
    for name, start in (("pdf", b"%PDF"), ("docx", b"PK")):
        address = page.locator(f"#quarto-sidebar a[href$='manuscript.{name}']").evaluate("link => link.href")
        assert address.endswith(f"/es/manuscript.{name}")
        assert page.request.get(address).body().startswith(start)


@pytest.mark.parametrize(("language", "heading"), [("en", "Methods"), ("es", "Métodos")])
def test_text_stays_text_in_the_manuscripts(printed, language, heading):
    text, hostile = printed(language), "".join(HOSTILE.split())
    assert text.startswith(hostile)
    assert text.count(hostile) >= 8
    assert "".join(LEVEL.split()) in text
    assert heading in text
    assert "70%<1" in text
    assert "hunter2" not in text
    assert max(text) < "\U000f0000"


def test_word_gets_real_tables_and_described_pictures(visit, word_part):
    document = word_part("en")
    page = visit("en/analyses/índex.html").locator("main")
    cells = {"".join(cell.itertext()) for cell in document.findall(".//{*}tbl/{*}tr/{*}tc")}
    assert set(page.locator("td").all_text_contents()) <= cells
    described = {each.get("descr") for each in document.findall(".//{*}docPr")}
    assert set(page.locator("img").evaluate_all("images => images.map(each => each.alt)")) <= described
    assert not document.findall(".//{*}svgBlip")


def test_a_link_to_an_analysis_that_lacks_its_data_leads_to_the_reason(visit):
    link = visit("en/lesson.html").get_by_role("link", name="what is far")
    assert link.evaluate("link => link.href").endswith("/en/#unavailable")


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
