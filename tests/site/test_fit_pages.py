"""What a fit's page says and draws, for data whose answer is known."""

import re

import numpy as np
import pandas as pd
import pytest
from fit.pages import analyse, drawn, fitted, said, spanish, texts
from ruamel.yaml import YAML
from verosim.datasets.read import read
from verosim.datasets.steps.shaping import shape, with_origin
from verosim.errors import InputError
from verosim.figures.chart import read_index
from verosim.kinds.fit.page import page
from verosim.site.variables import cite
from verosim.study.fit import FitSettings
from verosim.study.model import Study

COUNTS = [0, 0, 0, 0, 1, 30, 0, 2, 25, 0, 0, 40, 1, 0, 18, 0]
LINE = {"x": [1, 2, 3, 4, 5, 6], "y": [4.1, 5.3, 5.0, 6.8, 7.1, 7.0]}


@pytest.fixture(scope="module")
def field(field_data, pytestconfig):
    study = Study.model_validate(YAML(typ="safe").load(pytestconfig.rootpath / "config.yaml"))

    def analysis(name):
        source, *derived = (study.datasets[each] for each in study.lineage(study.dataset_of(name)))
        frame = read(source, field_data / source.url.rpartition("/")[2])
        for dataset in derived:
            frame, _ = shape(with_origin(frame, name), dataset, {})
        return fitted(study.analyses[name], frame)

    return analysis


def test_removal_is_lower_in_fragments_counting_patches_and_the_pooled_rate_is_overconfident(field):
    removal = said(field("removal"))
    assert re.search(r"lower for forest “fragmented” .*: 41% against 73% \(odds ratio 0\.25, ", removal.finding)
    assert "6 clusters by patch" in removal.basis
    assert re.search(r"59\.7% .* 6\.0 times", removal.details[-1])
    assert len(removal.pieces["rates"].rows) == 2
    assert removal.warnings == []


def test_steps_are_lognormal_and_correlated_and_the_surface_is_the_weibulls(field, tmp_path):
    report = field("steps")
    steps = said(report)
    assert "“lognormal with correlated days”, the best of 6" in steps.basis and steps.warnings == []
    assert "Values were treated as rounded to 0.01" in steps.methods
    assert "región del 95\xa0%" in texts(drawn(report, tmp_path, ["surface"])["surface"])
    assert "«Weibull»" in read_index(tmp_path / "es")["surface"].caption


def test_pollen_does_not_establish_saturation_once_overdispersion_is_allowed_for(field):
    pollen = said(field("pollen"))
    assert re.search("“hurdle line”, which the data do not tell apart from “hurdle saturating", pollen.basis)
    assert re.search("“Poisson saturating curve” would seem to beat “Poisson line”.*no longer", pollen.details[-1])
    assert pollen.warnings == []


def test_a_failed_check_is_a_warning_that_names_the_family_to_try():
    warnings = said(analyse("response: y, models: {poisson: {family: poisson}}", {"y": COUNTS})).warnings
    ratio = np.var(COUNTS, ddof=1) / np.mean(COUNTS)
    assert warnings[0].startswith(f"The rows vary {ratio:.0f} times as much as the model “Poisson” allows")
    assert warnings[0].endswith("family: negbinomial")


def test_a_factor_of_the_spread_alone_does_not_make_the_mean_range():
    columns = {"y": [9, 11, 9, 11, 6, 14, 6, 14], "g": list("aaaabbbb")}
    spread = said(analyse("response: y, checks: false, models: {m: {family: normal, sd: ~ g}}", columns))
    assert re.match(r"The parameter “standard deviation” of y is higher for g “b” .* \(ratio 4\.0, ", spread.finding)


@pytest.mark.parametrize(("sign", "told"), [(1, "rises with x, .*averaged over g"), (-1, "depends on g: .* is −0.62")])
def test_one_group_s_trend_does_not_stand_for_an_opposite_one(sign, told):
    columns = {"x": LINE["x"] * 2, "y": LINE["y"] + [sign * y for y in LINE["y"]], "g": list("aaaaaabbbbbb")}
    shown = said(analyse("response: y, checks: false, models: {m: {family: normal, mean: ~ x * g}}", columns))
    assert re.search(told, shown.finding)
    assert "× 10" not in " ".join(shown.details)


def test_a_boundary_is_a_result_with_its_interval():
    none = said(analyse("observed: {successes: 0, trials: 12}, models: {m: {family: binomial}}"))
    assert none.finding == "The proportion of successes is 0% (95% CI 0% to 26%)."
    assert "“p” at the limit: 0" in none.notes[0]


def test_separation_is_a_warning():
    report = analyse("response: y, models: {m: {family: bernoulli, p: ~ x}}", LINE | {"y": [0, 0, 0, 1, 1, 1]})
    assert "separates the outcomes" in said(report).warnings[-1]
    assert "from 0% at 1 to 100% at 6" in said(report).finding


def test_a_failed_model_is_explained_in_the_pages_language():
    report = analyse("response: y, models: {w: {family: weibull}, n: {family: normal}}", {"y": [0, 1.2, 2.5, 0, 4.8]})
    assert "“w” could not be fitted" in said(report).notes[-1]
    assert "es 0 en 2 filas" in page(spanish(report)).pieces["diagnoses"].rows[0][1]


def test_densities_and_probabilities_have_no_single_winner():
    mixed = said(analyse("response: y, models: {p: {family: poisson}, n: {family: normal}}", {"y": COUNTS}))
    assert mixed.basis.startswith("This is under “p”. It cannot be ranked against “n”")
    assert "best" not in mixed.variables


@pytest.mark.parametrize(
    ("y", "told"),
    [
        (LINE["y"], "rises with x, from 4.33 at 1 to 7.43 at 6 (difference 0.62 for each increase of 1,"),
        (LINE["y"][::-1], "falls with x, from 7.43 at 1 to 4.33 at 6 (difference −0.62 for each increase of 1,"),
        ([5, 7, 4, 8, 4, 7], "no clear change with x (difference 0.1 for each increase of 1, 95% CI −1.1 to 1.4)."),
    ],
)
def test_a_slope_is_told_with_its_doubt(y, told):
    keys = "response: y, intervals: model, models: {m: {family: normal, mean: ~ x}}"
    assert told in said(analyse(keys, LINE | {"y": y})).finding


@pytest.mark.parametrize(("unit", "step"), [(1, "1"), (0.001, "0.001"), (1e6, "1,000,000")])
def test_an_effect_is_given_for_a_step_that_suits_the_covariate(unit, step):
    report = analyse(
        "response: y, models: {m: {family: normal, mean: ~ x}}", LINE | {"x": [unit * x for x in LINE["x"]]}
    )
    assert said(report).finding.endswith(f"(difference 0.62 for each increase of {step}, 95% CI 0.27 to 0.97).")
    row = report.result.tables["effects"].iloc[0]
    assert (row["step"], row["estimate"]) == pytest.approx((unit, 0.62))


def test_a_hump_is_not_called_a_rise():
    columns = {"x": list(range(9)), "y": [-((x - 5) ** 2) + 0.1 * (-1) ** x for x in range(9)]}
    report = analyse('response: y, models: {m: {family: normal, mean: "~ poly(x, 2)"}}', columns)
    assert "is highest near 5.0" in said(report).finding


def test_the_finding_names_a_rival_that_needs_no_covariate():
    models = "a: {family: poisson, mean: ~ x}, twin: {family: poisson, mean: ~ I(2 * x)}, flat: {family: poisson}"
    basis = said(analyse(f"response: y, models: {{{models}}}", LINE | {"y": [2, 3, 5, 4, 8, 9]})).basis
    assert "“flat”; the interval does not allow for that choice." in basis


def test_opposite_effects_are_not_summed_up_as_one():
    columns = {"sex": ["f", "m"] * 2, "site": list("AABB"), "k": [10, 40, 40, 10], "n": [50] * 4}
    ways = said(analyse("response: k, trials: n, models: {m: {family: binomial, p: ~ sex * site}}", columns))
    assert "the odds ratio for “m” against “f” is 0.0625 at site “B” and 16.0 at “A”" in ways.finding


def test_focus_puts_a_coefficient_in_the_finding():
    model = "{family: binomial, p: 1 / (1 + exp(-b * (x - ld50))), coefficients: {b: 1, ld50: 2}}"
    columns = {"x": [1, 2, 3], "k": [10, 25, 40], "n": [50] * 3}
    assert said(analyse(f"response: k, trials: n, focus: ld50, models: {{m: {model}}}", columns)).finding.startswith(
        "The estimate of ld50 is 2.00 (95% CI"
    )


OWN_FAMILY = """
import numpy as np
import verosim

class Waiting(verosim.Family):
    support, links = "positive", {"rate": "log"}

    def start(self, y):
        return {"rate": 1 / y.mean()}

    def log_density(self, y, rate):
        return np.log(rate) - rate * y
"""


@pytest.mark.parametrize("rate", [{}, {"rate": "~ x"}])
def test_the_page_names_what_an_own_family_cannot_give(tmp_path, rate):
    (tmp_path / "own.py").write_text(OWN_FAMILY)
    settings = FitSettings(response="y", models={"m": {"family": "own.py:Waiting", **rate}})
    report = fitted(
        settings, pd.DataFrame({name: np.tile(values, 2) for name, values in LINE.items()}, dtype=float), tmp_path
    )
    assert [note[:40] for note in said(report).notes] == [
        "The family Waiting defines neither log_c",
        "The family Waiting does not define momen",
    ]
    assert {"profiles", "cdf"} <= set(drawn(report, tmp_path / "figures"))


def test_predictions_show_what_differs_between_points():
    columns = LINE | {"g": ["a, b", "c"] * 3}
    keys = (
        "response: y, predict: [{x: 1.5, g: 'a, b'}, {x: 2, g: 'a, b'}], models: {m: {family: normal, mean: ~ x + g}}"
    )
    table = page(spanish(analyse(keys, columns))).pieces["predictions"]
    assert [row[0] for row in table.rows] == ["con x = 1,5", "con x = 2"]
    assert "g = «a, b»" in table.note


def test_a_group_without_a_model_is_named():
    columns = {"g": list("aaabbbccc"), "y": [5, 5, 5, 1, 2, 3, 10, 20, 30]}
    groups = said(analyse("response: y, by: g, checks: false, models: {m: {family: gamma}}", columns))
    assert re.search(r"is 2\.0 .* for g “b” and 20 .* for g “c”", groups.finding)
    assert "No model could be fitted to “a”" in groups.notes[-1]


def many_groups(count):
    random = np.random.default_rng(1)
    groups = pd.Categorical(np.repeat([f"g{each:04}" for each in range(count)], 10))
    y = random.exponential(size=10 * count)
    y[-10:] *= 1000
    return pd.DataFrame({"g": groups, "y": y, "x": random.random(10 * count)})


def test_a_thousand_groups_make_a_small_page_that_covers_them_all(tmp_path):
    report = analyse("response: y, by: g, checks: false, models: {m: {family: exponential}}", many_groups(1000))
    assert said(report).finding.endswith("for g “g0999”.")
    assert (len(page(report).pieces["rates"].rows), page(report).pieces["rates"].total) == (24, 1000)
    assert max(file.stat().st_size for file in drawn(report, tmp_path).values()) < 200_000


def test_figures_are_the_same_bytes_each_time_and_use_the_decimal_comma(tmp_path):
    report = analyse("response: y, models: {m: {family: normal, mean: ~ x}}", LINE | {"x": [x / 10 for x in LINE["x"]]})
    first, second = drawn(report, tmp_path / "1"), drawn(report, tmp_path / "2")
    assert set(first) == {"curve-x", "cdf", "qq", "profiles"}
    assert all(first[name].read_bytes() == second[name].read_bytes() for name in first)
    assert "0,2" in texts(first["curve-x"])
    assert not [text for file in first.values() for text in texts(file) if re.search(r"\d\.\d", text)]


@pytest.mark.parametrize(
    ("keys", "columns", "legend"),
    [
        ("response: y, censored: s == 0", {"y": [3, 5, 8, 9, 14], "s": [1, 0, 1, 1, 0]}, "datos (Kaplan-Meier)"),
        ("response: {lower: a, upper: b}", {"a": [2, 30, 400], "b": [30, 400, 5000]}, "datos (Turnbull)"),
    ],
)
def test_censored_data_get_their_own_curve_and_a_median(keys, columns, legend, tmp_path):
    report = analyse(f"{keys}, models: {{m: {{family: weibull}}}}", columns)
    assert said(report).finding.startswith("The median of")
    assert legend in texts(drawn(report, tmp_path, ["cdf"])["cdf"])


def test_a_columns_name_cannot_lead_outside_the_figures_folder(tmp_path):
    report = analyse(
        "response: y, checks: false, models: {m: {family: normal, mean: ~ `../x`}}", {"../x": LINE["x"], "y": LINE["y"]}
    )
    assert list(drawn(report, tmp_path, ["curve-1"])) == ["curve-1"]


@pytest.fixture(scope="module")
def coin():
    models = "fair: {family: binomial, p: 0.5}, free: {family: binomial}"
    questions = "events: ['X >= 60.5'], predict: [{trials: 100}]"
    return analyse(f"observed: {{successes: 70, trials: 100}}, {questions}, models: {{{models}}}")


@pytest.mark.parametrize(
    ("citation", "shown"),
    [
        ("estimates.free.p.estimate", "0,7"),
        ("estimates.free.p.estimate:2f", "0,70"),
        ("estimates.1.se:1%", "5\xa0%"),
        ("models.fair.k", "0"),
        ("predictions.fair.X_ge_60_5.estimate:3", "0,0176"),
        ("event.1", "X\xa0≥\xa060,5"),
        ("successes", "70"),
        ("best", "free"),
    ],
)
def test_citations(coin, citation, shown):
    assert cite(spanish(coin), page(spanish(coin)), citation) == shown


@pytest.mark.parametrize(
    ("citation", "message"),
    [
        ("findng", 'Did you mean "finding"'),
        ("models.loglik", "2 rows of the table match"),
        ("models.fiar.loglik", 'no row "fiar". Did you mean "fair"'),
        ("estimates.free.boot_lower", "is empty"),
        ("successes:x", "not a format"),
    ],
)
def test_a_citation_never_guesses(coin, citation, message):
    with pytest.raises(InputError, match=message):
        cite(coin, page(coin), citation)


@pytest.mark.parametrize(
    ("keys", "ends"),
    [
        ("response: y, censored: x == 2", "The data hold 5 events and 1 censored row."),
        ("response: y, censored: x <= 2, weights: x", "The data hold 18 events and 3 censored rows."),
        ("response: {lower: x, upper: y}", "The data hold 0 exact values and 6 censored rows."),
    ],
)
def test_the_finding_counts_events_and_censored_rows(keys, ends):
    report = analyse(f"data: d, {keys}, checks: false, models: {{m: {{family: weibull}}}}", LINE)
    assert ends in said(report).basis


def test_a_term_is_named_from_its_parts_whatever_its_levels_look_like():
    columns = LINE | {"g": ["A", "T.b]:c"] * 3}
    line = "{family: normal, mean: a * x, sd: 1/2, coefficients: {a: {start: 1, by: g}}}"
    models = f"{{line: {line}, crossed: {{family: normal, mean: ~ x * g}}}}"
    shown = said(analyse(f"data: d, response: y, checks: false, models: {models}", columns))
    names = {cell for key in ("estimates", "other-estimates") for row in shown.pieces[key].rows for cell in row}
    assert {"a [T.b]:c]", "mean: x × g [T.b]:c]"} <= names
    assert "= 0.5" in shown.methods
