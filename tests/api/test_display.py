"""Results show the page's finding, tables and figures, and work nothing out until they are shown."""

import pickle
import subprocess
import sys
from html.parser import HTMLParser

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import verosim
from matplotlib.figure import Figure
from scipy import stats

MARKUP = "<img src=x> & $a$ {{ b }}"


class Parsed(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


class Rayleigh(verosim.Family):
    support = "positive"
    links = {"spread": "log"}  # noqa: RUF012

    def start(self, y):
        return {"spread": y.mean()}

    def log_density(self, y, spread):
        return np.log(y / spread**2) - (y / spread) ** 2 / 2


@pytest.fixture
def counts():
    """The means are 3 and 6."""
    return pd.DataFrame({"y": [2, 4, 3, 1, 5, 3, 6, 8, 4, 7, 5, 6], "soil": ["clay"] * 6 + ["sand"] * 6})


def poisson(counts, **keys):
    return verosim.fit(counts, response="y", family="poisson", **keys)


def test_a_fit_shows_its_finding_and_its_estimates(counts):
    fit = poisson(counts, mean="~ soil")
    assert "ratio of means 2.0" in fit.finding
    for text in (repr(fit).replace("\n", " "), Parsed(fit).text):
        assert all(part in text for part in (fit.finding, f"{fit.loglik:.4f}", "0.69"))
    assert "table" in Parsed(fit).tags
    assert "2,0" in fit.describe("es").page.finding
    with pytest.raises(verosim.InputError, match="en or es"):
        fit.describe("fr")


def test_a_comparison_shows_its_finding_even_after_its_tables_are_edited(counts):
    models = {"pooled": {"family": "poisson"}, "soils": {"family": "poisson", "mean": "~ soil"}}
    result = verosim.compare(counts, response="y", models=models, level=0.9)
    del result.models["rank"]
    assert "ratio of means 2.0, 90% CI" in result.finding
    assert "pooled" in repr(result)
    assert {"means", "qq"} <= set(result.plot())


def test_groups_show_together_and_alone(counts):
    fits = poisson(counts, by="soil")
    assert all(part in fits.finding for part in ("clay", "3.0", "sand", "6.0"))
    assert fits["sand"].finding == poisson(counts[6:]).finding


def test_a_fit_keeps_its_estimate_and_widens_its_interval_for_clusters():
    rng = np.random.default_rng(1)
    table = {"y": np.repeat(3 * rng.normal(size=8), 5) + rng.normal(size=40), "site": np.repeat(list("abcdefgh"), 5)}
    fit = verosim.fit(table, response="y", family="normal")
    found, means = fit.findings.iloc[0], table["y"].reshape(8, 5).mean(axis=1)
    half = stats.t.ppf(0.975, 7) * stats.sem(means)
    assert [found.lower, found.estimate, found.upper] == pytest.approx(means.mean() + half * np.array([-1, 0, 1]), 1e-3)
    assert "widened for clusters by site" in fit.describe().page.basis


def test_a_family_given_as_a_class(counts):
    assert "Rayleigh" in Parsed(verosim.fit(counts, response="y", family=Rayleigh)).text


def test_a_failed_fit_shows_its_cause():
    fit = verosim.fit({"y": [2, 2]}, response="y", family="normal")
    assert repr(fit) == f"normal: failed. {fit.message}"
    assert fit._repr_html_() is None
    with pytest.raises(verosim.InputError, match="without limit"):
        fit.plot()


def test_labels_stay_text(counts):
    fit = poisson(counts.replace("sand", MARKUP), mean="~ soil", labels={"y": MARKUP}, title=MARKUP)
    summary, figures = Parsed(fit), fit.plot()
    assert MARKUP in summary.text
    assert "img" not in summary.tags
    assert MARKUP in Parsed(figures).text
    assert Parsed(figures).tags.count("img") == len(figures)


def test_showing_changes_neither_the_fit_nor_matplotlib(counts):
    fit = poisson(counts)
    intervals, open_figures = fit.intervals(), plt.get_fignums()
    with mpl.rc_context({"font.size": 3}):
        settings = dict(mpl.rcParams.copy())
        figures = fit.plot()
        assert dict(mpl.rcParams.copy()) == settings
    assert plt.get_fignums() == open_figures
    assert all(isinstance(each, Figure) and each.axes for each in figures.values())
    assert figures["distribution"]._repr_png_().startswith(b"\x89PNG")
    assert figures["distribution"] is not fit.plot()["distribution"]
    pd.testing.assert_frame_equal(fit.intervals(), intervals)
    assert pickle.loads(pickle.dumps(fit)).finding == fit.finding


def test_a_later_change_to_the_frame_is_not_shown(counts):
    counts = counts.astype({"y": float}).assign(x=np.arange(12.0))
    wanted, fit = poisson(counts, mean="~ x").finding, poisson(counts, mean="~ x")
    counts.loc[0, ["y", "x"]] = 50
    assert fit.finding == wanted


def test_states_and_posteriors(counts):
    values = np.random.default_rng(1).normal(size=60) + 6 * (np.arange(60) // 10 % 2)
    chain = verosim.states({"y": values}, responses={"y": {"family": "normal"}}, states=2, starts=4)
    conjugate = verosim.posterior(counts, response="y", family="poisson", priors={"weak": {"mean": 2, "sd": 1}})
    sampled = verosim.posterior(counts, response="y", models={"m": {"family": "poisson"}})
    assert "in state 2" in chain.finding
    for each in (chain, conjugate, sampled):
        assert each.finding in Parsed(each).text
        assert "table" in Parsed(each).tags
        assert each.plot()


def test_a_fit_that_is_not_shown_loads_nothing_for_showing():
    script = """
import sys, verosim
verosim.fit({"y": [1, 2, 4]}, response="y", family="poisson").intervals()
verosim.compare({"y": [1, 2, 4]}, response="y", checks=False)
assert not {"matplotlib", "jinja2", "verosim.api.reporting"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
