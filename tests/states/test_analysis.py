import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from routes import take
from scipy import special
from states.chains import chain
from verosim.datasets.select import select
from verosim.kinds.interface import Context
from verosim.kinds.registry import KINDS
from verosim.kinds.states import analysis, schema
from verosim.study.model import Study
from verosim.study.states import StatesSettings
from verosim.wording.report import Report
from verosim.wording.words import Words

NORMAL = {"y": {"family": "normal"}}


def analysed(table, **keys):
    settings = StatesSettings(**keys)
    sample = select(pd.DataFrame(table), settings)
    analysis.validate(settings, sample, Context())
    result = analysis.run(settings, sample, Context())
    return {language: Report("walk", settings, result, 0.95, Words(language)) for language in ("en", "es")}


@pytest.fixture(scope="module")
def walk():
    rng, rows = np.random.default_rng(2), 400
    heat, states = rng.uniform(0, 10, rows), [0]
    for each in heat[1:]:
        states.append(int(rng.random() < (0.7 if states[-1] else special.expit(-4 + 0.5 * each))))
    east, north = 5e5 + rng.normal(size=(2, rows)).cumsum(axis=1)
    table = {
        "id": np.repeat(["a", "b"], rows // 2),
        "time": pd.date_range("2024-01-01", periods=rows, freq="6h"),
        "step": rng.weibull(1.5, rows) * np.where(states, 9, 0.5),
        "turn": rng.vonmises(np.where(states, 0, np.pi), 2),
    }
    return analysed(
        table | {"heat": heat, "east": east, "north": north},
        within="id",
        order="time",
        responses={"step": {"family": "weibull"}, "turn": {"family": "vonmises"}},
        models={"one": {"states": 1}, "two": {"states": 2}, "hot": {"states": 2, "switching": "~ heat"}},
        coordinates={"x": "east", "y": "north"},
        labels={"state 1": "resting"},
        bootstrap=39,
    )


def test_the_tables_rank_test_and_decode(walk):
    tables = walk["en"].result.tables
    assert tables["models"][["model", "k"]].to_numpy().tolist() == [["hot", 12], ["two", 10], ["one", 4]]
    assert tables["tests"][["model", "against", "df"]].to_numpy().tolist() == [["hot", "two", 2]]
    assert tables["estimates"].query("parameter == 'direction'")["estimate"].abs().max() <= np.pi
    assert tables["states"][["p1", "p2"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert walk["en"].result.private == {"states"}


def test_an_effect_is_the_slope_over_its_step(walk):
    tables = walk["en"].result.tables
    slope = tables["estimates"].query("term == 'heat' and state == 1").iloc[0]
    effect = tables["effects"].iloc[0]
    for end in ("estimate", "lower", "upper"):
        expected = slope[end] * effect["step"]
        assert np.log(effect[end]) == pytest.approx(expected, rel=1e-3)
    assert slope["lower"] < 0.5 < slope["upper"]


def test_the_page_describes_states_stays_and_switching(walk):
    english, spanish = (KINDS["states"].page(each) for each in walk.values())
    assert english.finding.startswith("The median of step is ") and "Markov model of 2 states" in english.basis
    details = " ".join(english.details)
    for words in ("The state “resting” accounts for", "A step is 6 hours", "“resting” to state 2", "p\xa0<\xa00.001"):
        assert words in details
    assert any("AIC tends to favour too many states" in each for each in english.notes)
    assert "modelo oculto de Markov" in spanish.basis
    assert set(spanish.pieces) == {"summaries", "transitions", "effects", "models", "tests", "checks", "estimates"}


def test_the_figures_are_drawn_without_the_true_positions(walk):
    charts = KINDS["states"].charts(walk["es"])
    assert list(charts) == ["distribution-1", "distribution-2", "switching-1", "decoded", "track", "residuals"]
    for chart in charts.values():
        chart.draw(figure := Figure())
        assert figure.axes[0].has_data()
    assert walk["es"].table(schema.Decoded)["east"].abs().max() < 1000
    turns = walk["es"].table(schema.Expected).query("response == 'turn'").groupby("x")["height"].sum()
    assert turns.mean() * 2 * np.pi == pytest.approx(1)


def test_states_of_one_centre_are_told_apart_by_their_spread():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 1 + 3 * chain(rng, 400))
    report = analysed({"y": y}, responses=NORMAL, models={"two": {"states": 2}}, checks=False)["en"]
    assert "The standard deviation of y" in KINDS["states"].page(report).finding


def test_a_failed_check_names_the_model_that_cures_it():
    rng = np.random.default_rng(0)
    models = {"mix": {"states": 2, "switching": "independent"}, "chain": {"states": 2}}
    report = analysed({"y": rng.normal(4 * chain(rng, 200))}, responses=NORMAL, models=models, focus="mix")["en"]
    warning = KINDS["states"].page(report).warnings[0]
    assert warning.startswith("Successive rows are correlated")
    assert warning.endswith("The model “chain” does not have this misfit.")


def test_a_page_says_why_every_model_failed():
    report = analysed({"y": [1.0, 4, 2]}, responses=NORMAL, models={"two": {"states": 2}})["es"]
    assert "muy pocos valores" in KINDS["states"].page(report).warnings[0]
    assert KINDS["states"].charts(report) == {}


@pytest.mark.parametrize("keys", [{"bootstrap": 40}, {"models": {"two": {"states": 2, "starts": 50}}}])
def test_parts_give_the_tables_of_one_job(monkeypatch, keys):
    take(monkeypatch, "tiny jobs", "refits by twenties")
    rng = np.random.default_rng(0)
    settings = StatesSettings(**{"responses": NORMAL, "models": {"two": {"states": 2, "starts": 2}}} | keys)
    given = settings, select(pd.DataFrame({"y": rng.normal(4 * chain(rng, 100))}), settings), Context()
    assert analysis.SPLITTER.count_parts(*given) == 2
    parts = [analysis.SPLITTER.run_part(*given, part, 2) for part in range(2)]
    assert all(done.blocks if settings.bootstrap else len(done.rounds) == 1 for part in parts for done in part.values())
    whole = analysis.run(*given).tables
    for name, table in analysis.SPLITTER.merge(*given, parts).tables.items():
        pd.testing.assert_frame_equal(table, whole[name])


def test_the_track_of_a_data_set_gives_the_coordinates():
    datasets = {"walk": {"path": "walk.csv", "track": {"lon": "a", "lat": "b"}}}
    study = Study(datasets=datasets, analyses={"s": {"kind": "states", "data": "walk", "responses": NORMAL}})
    assert study.analyses["s"].coordinates.lat == "b"
