"""The bundled study's site in Chromium, served from a sub-path as a project's GitHub Pages are."""

import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from conftest import ROOT, has_field_data
from playwright.sync_api import expect, sync_playwright
from ruamel.yaml import YAML
from scipy import stats
from teaching.analysing import analyse, near, seen
from verosim.kinds.fit import schema
from verosim.kinds.modelled.schema import Curves
from verosim.tables import store

LANGUAGES = ("en", "es")
LESSONS = ("likelihood", "proportions", "searches", "posteriors", "quintral")
SUB_PATH = "some/course"
PHONE = {"width": 390, "height": 800}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HAS_FIELD_DATA = has_field_data()
UNFILLED = re.compile(r"\{\{<|\{#|\{[a-z_]+\}|\bnan\b|\bundefined\b|\bNone\b|:::|\?var:|\$|[\U000f0000-\U000f007f]")
FOREIGN = {"es": re.compile(r"\b(the|and|with|of|from|is)\b"), "en": re.compile(r"\b(el|la|los|las|con|una|que)\b")}

# Everything that a reader sees or hears, but for names, addresses, code and cited works.
READ_PAGE = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) {
    const { parentElement, data } = walker.currentNode;
    if (!parentElement.closest("script, annotation, code, .facts dd, .works")) texts.push(data);
  }
  const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
  return {
    texts: [...texts, ...all("main [alt], main [aria-label]", (each) => each.alt ?? each.ariaLabel)],
    links: all("a[href]", (each) => each.href),
    ids: all("[id]", (each) => each.id),
    images: all("main img", (each) => ({ address: each.src, alt: each.alt, width: each.naturalWidth })),
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    language: document.documentElement.lang,
  };
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
        yield launched


@pytest.fixture(scope="module")
def study(quarto, bundled_study):
    built = bundled_study(with_mirror=HAS_FIELD_DATA)
    built.run()
    return built


class Silent(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class Site:
    def __init__(self, browser, folder, address):
        self.browser, self.folder, self.address = browser, folder, address

    @contextmanager
    def open(self, name, **options):
        """A page at phone width. On closing, it must have had no error and have asked nothing of another host."""
        faults = []

        def screen(route):
            if route.request.url.startswith(self.address):
                return route.continue_()
            faults.append(f"asked for {route.request.url}")
            route.abort()

        with self.browser.new_context(viewport=PHONE, **options) as context:
            context.route(lambda url: not url.startswith(self.address), screen)
            page = context.new_page()
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.goto(self.address + name)
            yield page
        assert not faults, name

    def file(self, address):
        assert address.startswith(self.address), address
        path = self.folder / unquote(urlsplit(address.removeprefix(self.address)).path)
        return path / "index.html" if path.is_dir() else path


@pytest.fixture(scope="module")
def site(browser, study, tmp_path_factory):
    served = tmp_path_factory.mktemp("served")
    shutil.copytree(study.site, served / SUB_PATH)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Silent, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Site(browser, served / SUB_PATH, f"http://127.0.0.1:{server.server_port}/{SUB_PATH}/")
        server.shutdown()


@pytest.fixture(scope="module")
def pages(site):
    """What each page shows, by language and name, with its answers unfolded and its figures' own text."""
    found = {language: {} for language in LANGUAGES}
    with site.open("en/index.html") as page:
        for language in LANGUAGES:
            for path in sorted((site.folder / language).rglob("*.html")):
                name = path.relative_to(site.folder / language).as_posix()
                page.goto(f"{site.address}{language}/{name}")
                page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
                shown = found[language][name] = page.evaluate(READ_PAGE)
                for image in shown["images"]:
                    drawing = site.file(image["address"]).read_text(encoding="utf-8")
                    shown["texts"] += map(unescape, re.findall(r"<text[^>]*>([^<]+)<", drawing))
    return found


def every(pages):
    return [(f"{language}/{name}", shown) for language in LANGUAGES for name, shown in pages[language].items()]


def test_both_languages_have_every_page(pages):
    config = YAML(typ="safe").load((ROOT / "config.yaml").read_text(encoding="utf-8"))
    absent = [name for name, each in config["datasets"].items() if each.get("optional") and not HAS_FIELD_DATA]
    shown = [
        name for name, each in config["analyses"].items() if each.get("page", True) and each.get("data") not in absent
    ]
    expected = {
        f"{name}.html" for name in ("index", "verosim-glossary", *LESSONS, *(f"analyses/{name}" for name in shown))
    }
    assert set(pages["en"]) == set(pages["es"]) == expected


def test_the_front_door_leads_to_a_language(site):
    with site.open("") as page:
        page.wait_for_url(re.compile(r"/(en|es)/index\.html"))
        assert page.locator("h1").first.inner_text()


def test_links_lead_somewhere_and_to_the_twin(site, pages):
    ids = {site.folder / name: shown["ids"] for name, shown in every(pages)}
    for name, shown in every(pages):
        targets = [(site.file(link), urlsplit(link).fragment) for link in shown["links"] if "127.0.0.1" in link]
        for target, fragment in targets:
            assert target.exists() and (not fragment or unquote(fragment) in ids[target]), (name, target, fragment)
        twin = ("es" if name.startswith("en") else "en") + name[2:]
        assert site.folder / twin in dict(targets), name


def test_images_load_and_are_described(pages):
    images = [image for _, shown in every(pages) for image in shown["images"]]
    bare = {name[3:] for name, shown in every(pages) if not shown["images"]}
    assert bare == {"verosim-glossary.html"} | (set() if HAS_FIELD_DATA else {"quintral.html"})
    assert [image for image in images if not (image["width"] and image["alt"])] == []


def test_nothing_scrolls_sideways_on_a_phone(pages):
    assert [name for name, shown in every(pages) if shown["overflow"] > 0] == []


def test_nothing_is_left_unfilled_or_untranslated(pages):
    for name, shown in every(pages):
        assert shown["language"] == name[:2]
        assert [text for text in shown["texts"] if UNFILLED.search(text) or FOREIGN[name[:2]].search(text)] == [], name
    for name, shown in pages["es"].items():
        phrases = {text for text in shown["texts"] if re.search(r"[A-Za-z]{4} [a-z]{4}", text)}
        assert phrases & set(pages["en"][name]["texts"]) == set(), name
        assert [text for text in shown["texts"] if re.search(r"(?<![\w.])\d+\.\d+(?![\w.])", text)] == [], name


def test_the_lessons_quote_the_syllabus_numbers(pages):
    quoted = {
        "likelihood": ["F F F F F F F F S F", "0.03874", "“boundary”"],
        "proportions": [
            "0.2592",
            "0.26337",
            "0.1769",
            "10.95445",
            "−9.08307",
            "6.48074",
            "1.46588",
            "0.07134",
            "0.06955",
            "7.85\xa0×\xa010⁻⁵",
            "chi-square",
            "0.126",
            "X\xa0≤\xa012",
        ],
        "searches": [
            "5.674991",
            "−12.07944",
            "−15.14797",
            *["0.01408998", "−4.262292", "0.5918367", "0.5968072"] * HAS_FIELD_DATA,
        ],
        "posteriors": ["Beta(5.5, 1.8333)", "0.84375", "0.7788462", "0.4581547", "Beta(63.5, 20.5)", "0.1743"],
    }
    quoted["posteriors"] += [f"{end:.3f}" for end in stats.beta(13.5, 23 / 6).interval(0.95)]
    for lesson, numbers in quoted.items():
        text = " ".join(pages["en"][f"{lesson}.html"]["texts"])
        assert [number for number in numbers if number not in text] == []


def test_each_language_is_spared_what_only_the_other_understands(pages):
    assert "0.07124" not in " ".join(pages["en"]["proportions.html"]["texts"])
    spanish = " ".join(pages["es"]["likelihood.html"]["texts"])
    assert "F F F F F F F F E F" in spanish and "boundary" not in spanish


def test_the_launch_figure_is_drawn_at_the_plan(study, pages):
    result = store.read(study.path / "results" / "launch_downloads")
    curve = result.table(Curves).query("covariate == 'budget' and cell == 'social'")
    planned = result.table(schema.Predictions).estimate[0]
    assert np.interp(100, curve.x, curve.estimate) == pytest.approx(planned, abs=0.5)
    assert f"{planned:.0f}" in " ".join(pages["en"]["proportions.html"]["texts"])


@pytest.mark.skipif(not HAS_FIELD_DATA, reason="needs the quintral data")
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_fourth_lesson_ends_with_the_finding_for_the_quintral(site, language):
    with site.open(f"{language}/analyses/removal_by_forest.html") as page:
        finding = page.locator(".finding").inner_text()
        page.goto(f"{site.address}{language}/posteriors.html")
        assert page.locator(".finding").last.inner_text() == finding


@pytest.mark.skipif(not HAS_FIELD_DATA, reason="needs the quintral data")
def test_the_fifth_lessons_interval_widens_at_each_step(site):
    with site.open("en/quintral.html") as page:
        cells = page.locator("#patches-are-clusters td:last-child").all_inner_texts()
    binomial, plants, patches = (np.diff([number(end) for end in cell.split(" to ")]) for cell in cells)
    assert binomial < plants < patches


def test_the_finding_and_its_figure_share_the_first_screen(site):
    with site.open("es/analyses/free_throws.html") as page:
        page.set_viewport_size({"width": 1366, "height": 768})
        expect(page.locator(".main-figure img")).to_be_in_viewport(ratio=1)
        assert page.locator("img[src$='update-1.svg']").count() == 1
        page.goto(f"{site.address}es/index.html")
        assert page.locator(".entry:has([href$='free_throws.html']) img[src$='update-1.svg']").count() == 1


def test_search_ranks_what_defines_a_word_above_what_uses_it(site):
    with site.open("en/index.html") as page:
        page.locator("#quarto-search button").click()
        page.locator(".aa-Input").fill("likelihood")
        expect(page.locator(".search-result-title").first).to_be_visible()
        assert set(page.locator(".search-result-title").all_inner_texts()[:2]) == {
            "1. What a likelihood is",
            "Glossary",
        }


def test_the_header_never_covers_what_has_the_focus(site):
    covered = """async () => {
      await new Promise(requestAnimationFrame);
      return document.activeElement.getBoundingClientRect().top < document.getElementById("quarto-header").offsetHeight;
    }"""
    with site.open("en/analyses/free_throws.html") as page:
        page.locator("main a").last.focus()
        while page.evaluate("document.activeElement.closest('main') !== null"):
            assert not page.evaluate(covered)
            page.keyboard.press("Shift+Tab")


def test_a_widgets_plot_keeps_its_colours_in_high_contrast(site):
    with site.open("en/analyses/free_throws.html", forced_colors="active", color_scheme="dark") as page:
        expect(page.locator(".widget svg")).to_have_css("background-color", "rgb(255, 255, 255)")
        strokes = page.locator(".widget polyline").evaluate_all(
            "all => all.map((each) => getComputedStyle(each).stroke)"
        )
        assert len(set(strokes) - {"rgb(255, 255, 255)"}) == 3


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_phone_shows_what_the_tables_are_for(site, language):
    with site.open(f"{language}/proportions.html") as page:
        correction = page.locator("figure.results .scrolls").first
        assert correction.locator("th").count() == 5
        assert correction.evaluate("(each) => each.scrollWidth - each.clientWidth") == 0
        page.locator("details:has(.keeps-labels) summary").click()
        table = page.locator(".keeps-labels .scrolls")
        label = table.locator("tbody tr:nth-child(20) td").first
        before = label.bounding_box()["x"]
        assert table.evaluate("(each) => ((each.scrollLeft = 1000), each.scrollLeft)") > 100
        assert label.bounding_box()["x"] == pytest.approx(before, abs=1) and number(label.inner_text()) == 1.9


def test_brackets_stretch_in_the_sites_own_font(site):
    with site.open("en/likelihood.html") as page:
        loaded = page.evaluate("document.fonts.ready.then((all) => [...all].map((each) => [each.family, each.status]))")
        assert ["Verosim Math", "loaded"] in loaded
        cases = page.locator("math:has(mtable)").first
        brace, lines = cases.locator("mo").get_by_text("{"), cases.locator("mtable")
        assert brace.bounding_box()["height"] > 0.8 * lines.bounding_box()["height"]
    assert (site.folder / "en/assets/fonts/GUST-FONT-LICENSE.txt").is_file()


def number(text):
    plain = text.translate(str.maketrans(",−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", ".--0123456789"))
    return float(plain.replace(" × 10", "e").replace("∞", "inf"))


def output(widget, name):
    return widget.locator(f"output[name={name}]").inner_text()


def outputs(widget, *names):
    return [number(output(widget, name)) for name in names]


def stops(control):
    return [float(each) for each in (control.get_attribute("data-stops") or "").split()]


def inputs(widget):
    def value(control):
        return stops(control)[int(control.input_value())] if stops(control) else number(control.input_value())

    return {each.get_attribute("name"): value(each) for each in widget.locator("input").all()}


def enter(widget, **values):
    for name, value in values.items():
        control = widget.locator(f"input[name={name}]")
        control.fill(str(stops(control).index(value) if stops(control) else value))


def moved(widget, moves):
    """The controls' values at first and after each move, which is a key to press or a value to set."""
    yield inputs(widget)
    for name, move in moves:
        control, drawing = widget.locator(f"input[name={name}]"), widget.locator("svg").inner_html()
        control.press(move) if isinstance(move, str) else enter(widget, **{name: move})
        assert widget.locator("svg").inner_html() != drawing, (name, move)
        assert "NaN" not in widget.locator("svg").inner_html()
        yield inputs(widget)


@pytest.mark.parametrize("language", LANGUAGES)
def test_binomial_sliders(site, language):
    moves = [("last", "ArrowRight"), ("first", "ArrowLeft"), ("n", "ArrowRight"), ("p", "ArrowLeft"), ("n", "End")]
    moves += [("p", 0.02), ("first", 10), ("last", "End"), ("first", 40), ("p", "Home"), ("p", "End"), ("n", "Home")]
    with site.open(f"{language}/proportions.html") as page:
        widget = page.locator(".widget-binomial")
        assert inputs(widget) == {"n": 20, "p": 0.5, "first": 10, "last": 10}
        assert output(widget, "corrected") == {"en": "0.1769", "es": "0,1769"}[language]
        for at in moved(widget, moves):
            tables = analyse("approximation", n=at["n"], p=at["p"], events=[f"{at['first']} <= X <= {at['last']}"])
            row, summary = tables["probabilities"].iloc[0], tables["summary"].iloc[0]
            expected = [row.exact, row.corrected, summary["mean"], at["n"] - summary["mean"]]
            assert outputs(widget, "exact", "corrected", "mean", "failures") == near(expected, 3), at
            errors = [abs(row.exact - row.corrected), summary.max_event_error]
            assert outputs(widget, "gap", "error") == pytest.approx(errors, rel=0.05, abs=1e-9), at
            assert (output(widget, "rule") != "no") == summary.rule_of_thumb
        # The lesson's experiment, to its end, and then its second exercise.
        enter(widget, n=5, p=0.01)
        widget.locator("[name=n]").press("End")
        assert output(widget, "rule") != "no" and outputs(widget, "mean") == [20]
        enter(widget, n=100, p=0.05, first=0, last=2)
        assert outputs(widget, "exact", "corrected") == [0.1183, 0.1257]
        enter(widget, n=20, p=0.02, first=0, last=20)
        assert outputs(widget, "exact", "corrected", "gap") == [1, 1, 0]


@pytest.mark.parametrize("language", LANGUAGES)
def test_normal_calculator(site, language):
    with site.open(f"{language}/proportions.html") as page:
        widget = page.locator(".widget-normal")
        assert outputs(widget, "inside", "z_lower") == [0.975, float("-inf")]
        widget.locator("[name=lower]").fill("-1")
        widget.locator("[name=upper]").press("End")
        moves = [("upper", "Backspace"), ("upper", 170), ("sd", 6.48074), ("mean", 140), ("lower", 149.5), ("sd", 1)]
        for at in moved(widget, moves):
            events = [f"{at['lower']} < X < {at['upper']}", f"X < {at['lower']}", f"X > {at['upper']}"]
            tables = analyse(
                "distribution", family="normal", values=[{"mean": at["mean"], "sd": at["sd"]}], events=events
            )
            inside, below, above = tables["probabilities"].probability
            expected = [inside, below + above, (at["upper"] - at["mean"]) / at["sd"]]
            assert outputs(widget, "inside", "outside", "z_upper") == near(expected, 3), at
        widget.locator("[name=upper]").fill("150,5")
        assert output(widget, "z_upper") == {"en": "–", "es": "10,5"}[language]
        enter(widget, mean=0, lower="−∞", upper="∞")
        assert outputs(widget, "inside") == [1]
        thousands = {"en": ["1,000", "1,000.0"], "es": ["1.000,0", "1000,0"]}[language]
        for text in [*thousands, "1000", "1\u202f000", "1e3", "1 × 10³"]:
            enter(widget, upper=text)
            assert outputs(widget, "z_upper") == [1000], text
        enter(widget, upper="1.000")
        assert output(widget, "z_upper") == {"en": "1", "es": "–"}[language]
        assert widget.locator("[data-cause=ambiguous]").is_visible() == (language == "es")
        enter(widget, upper=1, sd=0)
        assert widget.locator("[data-cause=invalid]").is_visible() and output(widget, "inside") == "–"


@pytest.mark.parametrize("language", LANGUAGES)
def test_posterior_sliders(site, language):
    moves = [("sd", 0.05), ("mean", "ArrowLeft"), ("threshold", "ArrowLeft"), ("successes", "ArrowRight")]
    moves += [("trials", "End"), ("sd", "Home"), ("sd", 0.4), ("successes", "Home"), ("threshold", 0.01)]
    with site.open(f"{language}/posteriors.html") as page:
        widget = page.locator(".widget-posterior")
        assert outputs(widget, "above") == [0.4582]
        for at in moved(widget, moves):
            keys = {"priors": {"it": {"mean": at["mean"], "sd": at["sd"]}}, "events": [f"p > {at['threshold']}"]}
            tables = analyse("posterior", family="binomial", observed=seen(at["successes"], at["trials"]), **keys)
            row = tables["posteriors"].iloc[0]
            shapes = re.findall(r"\d+(?:[.,]\d+)?", output(widget, "prior") + output(widget, "posterior"))
            expected = [row.prior_a, row.prior_b, row.a, row.b, row["mean"], tables["probabilities"].probability[0]]
            assert [*map(number, shapes), *outputs(widget, "expected", "above")] == near(expected, 3), at
            ends = re.split(" to | a ", output(widget, "interval"))
            assert list(map(number, ends)) == near([row.lower, row.upper], 3), at
        enter(widget, successes=3000, trials=50)
        assert inputs(widget)["successes"] == 15
        widget.locator("[name=flat]").press("Enter")
        assert [output(widget, name).replace(";", ",") for name in ("prior", "posterior")] == [
            "Beta(1, 1)",
            "Beta(16, 36)",
        ]
        # Even against the firmest prior, the data can win.
        widget.locator("[name=sd]").press("Home")
        widget.locator("[name=trials]").press("End")
        assert outputs(widget, "expected") == pytest.approx([0.3], abs=0.05)
        enter(widget, mean=0.75)
        widget.locator("[name=sd]").press("End")
        assert widget.locator(".problem").is_visible() and output(widget, "above") == "–"


@pytest.mark.parametrize(
    ("lesson", "piece", "control", "key", "says"),
    [
        ("proportions", "binomial", "n", "ArrowRight", "np: 10.5; nq: 10.5"),
        ("proportions", "normal", "lower", "0", "Shaded area: 0.475;"),
        ("posteriors", "posterior", "successes", "ArrowRight", "Posterior: Beta(14.5, 2.8333); "),
        ("likelihood", "machines", "step", "Enter", "Rounds played: 1 / 10; p = 0.3; Matches: "),
    ],
)
def test_a_screen_reader_hears_the_results_with_their_labels(site, lesson, piece, control, key, says):
    with site.open(f"en/{lesson}.html") as page:
        widget = page.locator(f".widget-{piece}")
        status = widget.locator("[role=status]")
        assert status.text_content() == ""
        widget.locator(f"[name={control}]").press(key)
        expect(status).to_contain_text(says)
        for slider in widget.locator("[type=range]").all():
            assert number(slider.get_attribute("aria-valuetext")) == inputs(widget)[slider.get_attribute("name")]


@pytest.mark.parametrize("language", LANGUAGES)
def test_slot_machines(site, study, language):
    matches, draws = study.table("machines", "matches"), study.table("machines", "draws")
    counted = [f"matches{machine}" for machine in range(1, 5)]
    with site.open(f"{language}/likelihood.html") as page:
        page.clock.install(time=0)
        page.clock.pause_at(10**6)
        widget = page.locator(".widget-machines")

        def wins():
            return widget.locator(".rounds > div").evaluate_all(
                "rows => rows.map((row) => row.querySelectorAll('.won').length)"
            )

        def check_after(rounds):
            shown = [int(row["successes"]) * (int(row["round"]) <= rounds) for row in draws]
            assert output(widget, "played") == f"{rounds} / 10" and wins() == shown
            assert outputs(widget, *counted) == [shown[at : at + 10].count(1) for at in range(0, 40, 10)]

        assert outputs(widget, *(f"exact{machine}" for machine in range(1, 5))) == near(
            [float(row["exact"]) for row in matches], 3
        )
        assert outputs(widget, *counted) == [int(row["matches"]) for row in matches]
        widget.locator("[name=step]").press("Enter")
        check_after(1)
        widget.locator("[name=play]").press("Space")
        page.clock.run_for(1300)
        widget.locator("[name=play]").press("Space")
        page.clock.run_for(5000)
        check_after(4)
        widget.locator("[name=play]").press("Enter")
        page.clock.run_for(60_000)
        check_after(10)
        before = wins()
        widget.locator("[name=redraw]").press("Enter")
        after = wins()
        assert after != before and sum(after[20:30]) > sum(after[30:])
        assert outputs(widget, *counted) == [after[at : at + 10].count(1) for at in range(0, 40, 10)]


@pytest.mark.parametrize(("lesson", "pieces"), [("likelihood", 1), ("proportions", 2), ("posteriors", 2)])
def test_without_javascript_each_piece_is_a_figure(site, lesson, pieces):
    for scripts, visible in ((False, [pieces, 0]), (True, [0, pieces])):
        with site.open(f"en/{lesson}.html", java_script_enabled=scripts) as page:
            assert [page.locator(f".widget {part}:visible").count() for part in ("img", "form")] == visible


def test_the_lessons_follow_the_config_and_build_without_the_field_data(study):
    study.write(
        "config.yaml", re.sub(r"mirrors: .*", "mirrors: []", (study.path / "config.yaml").read_text(encoding="utf-8"))
    )
    study.edit("config.yaml", "{successes: 3, trials: 5}", "{successes: 1, trials: 5}")
    shutil.rmtree(study.path / "data" / "downloads", ignore_errors=True)
    study.run()
    for language, darts, placeholder in (("en", "0.0064", "[not available]"), ("es", "0,0064", "[no disponible]")):
        lessons = {name: (study.site / language / f"{name}.html").read_text(encoding="utf-8") for name in LESSONS}
        assert darts in lessons["proportions"] and "index.html#unavailable" in lessons["searches"]
        for text in map(unescape, lessons.values()):
            assert placeholder not in text and "analyses/removal" not in text and "analyses/steps" not in text
