"""Each kind's figures and page, on the awkward inputs that the bundled study does not have."""

import re

import pytest
from teaching.analysing import analyse_with_settings, seen
from verosim.figures.saving import draw_figures
from verosim.kinds.registry import kind_of
from verosim.site.literal import reveal
from verosim.site.presentation import Presentation
from verosim.site.provenance import Source
from verosim.wording.report import Report
from verosim.wording.words import Words

PLOTS = {"y": [1, 19, 2, 18, 0, 0], "n": 20, "site": ["<b>a</b>"] * 4 + ["$b$"] * 2}
BY_SITE = {"columns": PLOTS, "response": "y", "by": ["site"]}
VAGUE = {"vague": {"a": 0.001, "b": 0.001}}
HEIGHTS = {"columns": {"y": [4.1, 5.3, 6.2, 3.9, 5.5, 7.0, 1.0], "site": list("aaabbbc")}, "response": "y"}
CASES = {
    "certain": ("approximation", {"n": 10, "p": 1, "events": ["X = 10"]}, "10 es 1&"),
    "huge": ("approximation", {"n": 10**9, "p": 0.3}, "media 300\u202f000\u202f000"),
    "estimated": ("approximation", BY_SITE | {"trials": "n", "n": 8, "events": ["X >= 2"]}, "X ≥ 2"),
    "overdispersed": ("posterior", BY_SITE | {"trials": "n", "family": "binomial", "priors": VAGUE}, "sobredispersión"),
    "no counts": (
        "posterior",
        {"columns": {"y": [0, 0]}, "response": "y", "family": "poisson", "priors": VAGUE},
        "se estima en 0,0005 ",
    ),
    "impossible": ("simulation", {"observed": seen(1, 10**6), "p": [0, 1], "repeats": 500}, "Ninguna de estas"),
    "surfaces": ("likelihood", HEIGHTS | {"family": "normal", "by": ["site"], "ascent": True}, "máximo utilizable"),
    "slice": (
        "likelihood",
        HEIGHTS | {"family": "gamma", "grid": {"mean": {"from": 9, "to": 12}}},
        "fuera de la rejilla",
    ),
    "boundary": ("likelihood", {"observed": seen(0, 9), "family": "binomial", "at": [{"p": 1}]}, "p = 0 "),
    "counts": (
        "distribution",
        {"family": "poisson", "values": [{"mean": 0}, {"mean": 900}], "events": ["X > 0.5"]},
        "X &#62; 0,5",
    ),
}


def presented(folder, kind, keys, source=None):
    settings, result = analyse_with_settings(kind, **keys)
    report, stages = Report("it", settings, result, 0.95, Words("es")), kind_of(settings)
    draw_figures(stages.charts(report), report.words, folder / "figures/es")
    return reveal(Presentation(report, stages.page, folder, folder / "site", source).whole_page())


@pytest.mark.parametrize(("kind", "keys", "says"), CASES.values(), ids=CASES)
def test_a_page_says_what_happened(tmp_path, kind, keys, says):
    page = presented(tmp_path, kind, keys)
    assert says in page.replace("\xa0", " ") and "<img" in page
    assert not re.search(r"\bnan\b|<b>a|\$b\$", page)


def test_overdispersion_comes_before_the_finding(tmp_path):
    page = presented(tmp_path, *CASES["overdispersed"][:2])
    assert page.index("sobredispersión") < page.index("{.finding}")


def test_a_page_does_not_give_away_unpublished_rows(tmp_path):
    keys = {"columns": {"y": [4.1234, 5.6789]}, "response": "y", "family": "exponential", "at": [{"mean": 1}]}
    page = presented(
        tmp_path, "likelihood", keys, Source(name="rows", origin="", credit="", checksum="", public=False, published="")
    )
    assert "points.csv" in page
    assert "contributions.csv" not in page and "4,1234" not in page
