"""Quarto's ordinary features in written pages, on the site and in the manuscripts."""

import pytest
from playwright.sync_api import expect
from verosim.site import cells
from verosim.site.citations import language_files
from verosim.site.manuscript import fonts

CONFIG = """\
    title: Coins
    languages: [en, es]
    formats: [pdf, docx]
    analyses:
      coin: {kind: fit, title: Is it fair?, observed: {successes: 7, trials: 10}, models: {free: {family: binomial}}}
"""
MAP = """<svg xmlns="http://www.w3.org/2000/svg" width="200" height="80">
<circle cx="40" cy="40" r="30" fill="teal"/><text x="90" y="45">Site A</text></svg>"""
HOME = """\
    ---
    author:
      - {name: A. Author, affiliations: [North Museum, South College], email: a@example.org}
      - {name: B. Writer, affiliations: [South College]}
    date: 2024-05-01
    abstract: We tossed a coin.
    bibliography: ../references.bib
    ---
    As @fisher said, at {{< var place.name >}} in {{< var year >}}.
"""
DESIGN = """\
    ---
    title: Design
    section: Background
    order: 1
    jupyter: python3
    format: pdf
    ---
    ## Where {#sec-where}

    In @sec-where, see @fig-map, @tbl-plots, @eq-odds and @fig-profile.[^1]
    Write to @nobody. [Onwards](more/discussion.qmd#limits).

    [^1]: The first footnote.

    ![The sites](<../site map.svg>){#fig-map}

    ::: {#fig-profile}
    {{< include _results/coin/profiles.qmd >}}

    A numbered result
    :::

    ::: {#tbl-estimates}
    {{< include _results/coin/estimates.qmd >}}
    :::

    | plot | seeds |
    |---|--:|
    | north | 12 |

    : The plots {#tbl-plots}

    $$\\text{odds} = \\frac{p}{1 - p} = {{< var coin.estimates.1.estimate >}} / 0.3$$ {#eq-odds}

    There are $\\binom{10}{7}$ orders, and $(1-p)^3$. See [odds](verosim-glossary.qmd#odds).

    ## How it was done

    ```{r}
    #| label: shown
    mean(c(1, 2))
    ```

    ```{r, echo=FALSE}
    password <- "swordfish"
    ```

    ::: {.callout-note}
    Mind the gap.
    :::

    ::: {.panel-tabset}
    ### One tab
    Its text.

    ### Another tab
    Other text.
    :::

    {{< include ../_thanks.qmd >}}
"""
DISCUSSION = """\
    ---
    title: Discussion
    section: Afterwards
    after-analyses: true
    ---
    ## Limits {.folded}

    | left | right |
    |---|---|
    | 34.76 | 1 |

    Yates's continuity correction, la razón, and its sign.

    ![The same sites](../../site%20map.svg){#fig-map width=30%}

    Unlike @fig-map.[^1]

    [^1]: The second footnote.
"""
FILES = {
    "reports/references.bib": "@book{fisher, author={Fisher, R. A.}, title={Statistical Methods}, year={1925}}",
    "reports/site map.svg": MAP,
    "reports/private.txt": "Not for the site.",
    "reports/_variables.yml": "year: 2024\nplace: {name: nowhere}\n",
    "reports/_thanks.qmd": "Thanks for {{< var coin.trials >}} tosses.\n",
    "reports/en/_variables.yml": "place: {name: Bariloche}\n",
    "reports/en/index.qmd": HOME,
    "reports/en/design.qmd": DESIGN,
    "reports/en/a-note.md": "A page with no header.",
    "reports/en/unfinished.qmd": "---\ntitle: Unfinished\ndraft: true\n---\nHalf a thought.",
    "reports/en/more/discussion.qmd": DISCUSSION,
    "reports/es/slides.qmd": "---\ntitle: Charla\nformat: revealjs\n---\n## Una\n\n[Siga](#dos).\n\n## Dos\n\nFin.",
    "reports/es/design.qmd": "## Dónde {#sec-where}\n\nAquí.\n\n## Cómo se hizo\n\nAsí.\n",
}
BROKEN = """\
    ---
    bibliography: ../references.bib
    ---
    See @fig-nope.
    As [@fischer] said.
    ![](nowhere.png)
    ![](../../outside.svg)
    [A page](desing.qmd)
    [A section](design.qmd#sec-were)
    {{< vra year >}}
    {{< meta absent >}}
"""


@pytest.fixture(scope="module")
def study(new_study, quarto):
    built = new_study(CONFIG, FILES)
    built.run()
    return built


def test_the_home_page_keeps_its_header_bibliography_and_variables(visit):
    text = " ".join(visit("en/index.html").locator("main").text_content().split())
    for part in ("Coins", "A. Author", "We tossed a coin.", "As Fisher (1925) said, at Bariloche in 2024."):
        assert part in text
    assert "Statistical Methods" in text


def test_written_pages_name_their_section_and_come_first(visit, printed):
    page = visit("en/index.html")
    sections = ["Background", "Reading", "Analyses", "Afterwards"]
    assert page.locator("main section.level2 > h2").all_text_contents() == sections
    menu = page.locator(".sidebar-item-section > .sidebar-item-container .menu-text").all_text_contents()
    assert menu == [*sections, "Download"]
    assert "Unfinished" not in page.locator("body").text_content()
    places = [printed("en").index(part) for part in ("Mindthegap", "Apagewithnoheader", "Provenance", "Thesamesites")]
    assert places == sorted(places)


def test_shared_files_work_and_only_those_in_use_are_published(study, visit):
    for name in ("en/design.html", "en/more/discussion.html"):
        assert visit(name).locator("#fig-map img").evaluate("image => image.naturalWidth") == 200
    assert "Thanks for 10 tosses." in visit("en/design.html").locator("main").text_content()
    assert {each.name for each in study.site.iterdir()} == {"en", "es", "index.html", ".nojekyll", "site map.svg"}


def test_a_language_depends_only_on_the_shared_files_that_it_names(study):
    reports = study.path / "reports"
    shared = {
        language: {each.name for each in language_files(reports, language) if each.parent == reports}
        for language in ("en", "es")
    }
    assert shared == {
        "en": {"_variables.yml", "references.bib", "site map.svg", "_thanks.qmd"},
        "es": {"_variables.yml"},
    }


def test_slides_stay_slides(study, printed):
    assert 'class="reveal"' in (study.site / "es/slides.html").read_text(encoding="utf-8")
    assert "Siga.DosFin." in printed("es")


def test_code_cells_are_shown_and_hidden_ones_stay_hidden(visit):
    page = visit("en/design.html")
    assert page.locator("pre").all_text_contents() == ["mean(c(1, 2))"]
    assert "this site runs no code" in page.locator("main").text_content()


@pytest.mark.parametrize(
    ("body", "fields", "shown"),
    [
        ("```{python}\n#| include: false\nkey = 1\n```", {}, ""),
        ("```{r}\nkey\n```", {"execute": {"echo": False}}, "*note*"),
        ("```{r}\n#| echo: true\nx\n```", {"execute": {"echo": False}}, "```r\nx\n```"),
        ("```{mermaid}\na\n```", {}, "```{mermaid}\na\n```"),
        ("````markdown\n```{r}\nx\n```\n````", {}, "````markdown\n```{r}\nx\n```\n````"),
    ],
)
def test_which_cells_are_shown(body, fields, shown):
    assert cells.as_listings(body, fields, "note") == shown


def test_the_language_switch_finds_a_translated_heading(visit):
    page = visit("en/design.html")
    page.add_style_tag(content="main { padding-bottom: 100vh; }")
    page.locator("#how-it-was-done").evaluate("section => section.scrollIntoView({behavior: 'instant'})")
    page.get_by_role("link", name="Español").dispatch_event("click")
    page.wait_for_url("**/es/design.html#c%C3%B3mo-se-hizo")


def test_the_manuscripts_lose_nothing_of_written_pages(printed):
    text = printed("en")
    parts = (
        *("A. Author", "We tossed a coin.", "Fisher (1925)", "Statistical Methods", "Figure 1: The sites"),
        *("A numbered result", "Table 2: The plots", "north", "The first footnote.", "The second footnote."),
        *("mean(c(1, 2))", "Mind the gap.", "One tab Its text. Another tab Other text.", "Write to @nobody."),
    )
    assert [part for part in parts if "".join(part.split()) not in text] == []
    assert [part for part in ("swordfish", "Halfathought", "PNG", "Footnotes") if part in text] == []


def test_the_title_page_ties_authors_to_affiliations_and_has_no_menu(printed):
    title_page = printed("en").partition("Where")[0]
    assert "A.Author1,2,B.Writer21NorthMuseum2SouthCollegeA.Author:a@example.org" in title_page
    assert [part for part in ("Background", "Analyses", "Isitfair") if part in title_page] == []


def test_a_numbered_result_has_one_caption(visit, printed):
    page = visit("en/design.html")
    figure, table = (page.locator(f"#{name} figcaption") for name in ("fig-profile", "tbl-estimates"))
    assert figure.inner_text().split() == ["Figure", "2:", "A", "numbered", "result", "SVG", "PNG"]
    generated = visit("en/analyses/coin.html").locator("figure.results figcaption").all_text_contents()
    visit("en/design.html")
    assert table.inner_text().partition(": ")[2] in generated
    assert "AnumberedresultTable1:" in printed("en").replace("Figure2:", "")


def test_a_section_that_is_cited_by_number_shows_it(printed):
    assert "1WhereInSection1," in printed("en")


def test_word_has_page_numbers(word_part):
    assert word_part("en").find(".//{*}sectPr/{*}footerReference") is not None
    assert list(word_part("en", "footer").find(".//{*}fldSimple").attrib.values()) == ["PAGE"]


def test_a_character_without_a_font_is_named(monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda folder=None: [])
    assert "boxes for 林 森 (U+6797)" in fonts.notice("森林 ρ ≥ 10⁻⁶\u202f%", "a.pdf")
    assert fonts.notice("ρ ≥ 10⁻⁶\u202f%", "a.pdf") == ""


def test_a_folded_section_opens_for_a_link_and_for_print(visit):
    page = visit("en/more/discussion.html")
    table = page.locator("#limits table")
    expect(table).to_be_hidden()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(table).to_be_visible()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(table).to_be_hidden()
    page.locator("#limits summary").press("Enter")
    expect(table).to_be_visible()
    visit("en/design.html").get_by_role("link", name="Onwards").click()
    expect(table).to_be_visible()


@pytest.mark.parametrize("query", ["Yates correction", "corrections yates", "razon sign", "34.76"])
def test_search_takes_words_in_any_order_and_form_and_unfolds_the_hit(visit, query):
    page = visit("en/index.html")
    page.locator("#quarto-search button").click()
    page.locator(".aa-Input").fill(query)
    page.locator(".search-result-link[href*=discussion]").click()
    expect(page.locator("#limits table")).to_be_visible()


def test_search_keeps_cells_apart(study):
    assert "left right 34.76 1 " in (study.site / "en/search.json").read_text(encoding="utf-8")


def test_word_has_real_footnotes_equations_pictures_and_links(study, word_part):
    document = word_part("en")
    assert len(document.findall(".//{*}footnoteReference")) == 2
    assert "".join(document.find(".//{*}sSup/{*}e").itertext()) == "1−p"
    kinds = [fraction.find(".//{*}type") for fraction in document.findall(".//{*}oMath//{*}f")]
    assert [value for kind in kinds for value in kind.attrib.values()] == ["bar", "noBar"]
    assert len(document.findall(".//{*}drawing")) == 3 + len(list((study.site / "en/analyses/coin").glob("*.png")))
    names = {value for each in document.findall(".//{*}bookmarkStart") for value in each.attrib.values()}
    anchors = [value for each in document.findall(".//{*}hyperlink") for key, value in each.items() if "anchor" in key]
    assert len(anchors) >= 8
    assert set(anchors) <= names


def test_broken_references_are_all_named_and_the_last_site_stays(study):
    before = (study.site / "en/index.html").read_bytes()
    files = [study.write("reports/en/broken.qmd", BROKEN), study.write("reports/en/bare.qmd", "As [@smith] said.")]
    printed = " ".join(study.run(fails=True).split())
    for file in files:
        file.unlink()
    faults = (
        "broken.qmd, line 4: @fig-nope names no figure",
        "broken.qmd, line 5: @fischer is not in the page's bibliography",
        'broken.qmd, line 6: "nowhere.png" leads to no file',
        'broken.qmd, line 7: "../../outside.svg" leads to no file. Pages can use the files in reports/ only',
        'broken.qmd, line 8: "desing.qmd" leads to no file. Did you mean "design.qmd"?',
        'broken.qmd, line 9: "#sec-were" names nothing in design.qmd. Did you mean "sec-where"?',
        'broken.qmd, line 10: there is no shortcode "vra"',
        'broken.qmd, line 11: the page\'s YAML header has no "absent"',
        "bare.qmd, line 1: @smith is cited, but the page's YAML header names no bibliography",
    )
    assert [each for each in faults if f"reports/en/{each}" not in printed] == [], printed
    assert printed.count("reports/en/") == len(faults)
    assert (study.site / "en/index.html").read_bytes() == before
