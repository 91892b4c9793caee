"""One build of the gallery, which gives each design's finding and the manual's site."""

import json

import pytest
from builder import ROOT, gallery, python_reference, site
from fit.pages import said
from verosim.kinds.registry import kind_of

REMEDY = "run `make reference`, and read the change"


def words(text):
    return text.replace("\n> ", " ").split()


@pytest.fixture(scope="module")
def designs(tmp_path_factory):
    return {design.page: design for design in gallery.build(tmp_path_factory.mktemp("gallery"))}


@pytest.mark.parametrize("page", gallery.PAGES, ids=lambda page: page.stem)
def test_a_design_gives_the_rows_and_the_finding_that_its_page_quotes(designs, page):
    report = designs[page].report
    assert words(page.read_text("utf-8")) == words(designs[page].text()), REMEDY
    shown = said(report) if report.settings.kind == "fit" else kind_of(report.settings).page(report)
    assert not shown.warnings


def test_the_python_reference_is_current():
    assert python_reference.PAGE.read_text("utf-8") == python_reference.markdown(), REMEDY


def test_the_site_has_every_page_in_its_menu_and_its_search(designs, quarto, tmp_path):
    built = site.build(list(designs.values()), tmp_path / "project")
    pages = {page.relative_to(ROOT).with_suffix(".html").as_posix().replace("README", "index") for page in site.PAGES}
    home = (built / "index.html").read_text("utf-8")
    menu = home[home.index('id="quarto-sidebar"') : home.index("<main")]
    assert [page for page in pages if page not in menu] == []
    assert pages == {entry["href"].partition("#")[0] for entry in json.loads((built / "search.json").read_bytes())}
    assert 'src="split-plot.svg"' in (built / "docs/gallery/split-plot.html").read_text("utf-8")


def test_a_missing_page_or_anchor_is_a_broken_link(tmp_path):
    (tmp_path / "a.html").write_text('<a href="b.html#here"></a><a href="b.html#gone"></a><img src="c.svg">')
    (tmp_path / "b.html").write_text('<h2 id="here"></h2><a href="https://example.org/d.html"></a>')
    assert list(site.broken_links(tmp_path)) == ["a.html: b.html#gone", "a.html: c.svg"]
