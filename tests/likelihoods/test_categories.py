"""Unordered categories, against statsmodels' MNLogit."""

import numpy as np
import pandas as pd
import pytest
import verosim
from crossings.running import run
from likelihoods.surveys import choices
from statsmodels.discrete.discrete_model import MNLogit
from verosim.errors import InputError


def compared(table, odds="~ x + sex", **keys):
    return verosim.compare(table, response="habitat", models={"m": {"family": "categorical", "odds": odds}}, **keys)


@pytest.fixture
def table():
    return choices(np.random.default_rng(1))


def test_estimates_tests_and_effects_are_mnlogits(table):
    found, design = compared(table), np.column_stack([np.ones(len(table)), table["x"], table["sex"] == "m"])
    wanted, without = (MNLogit(table["habitat"], each).fit(disp=0) for each in (design, design[:, :2]))
    np.testing.assert_allclose(found.estimates["estimate"], np.ravel(wanted.params, "F"), 1e-5)
    np.testing.assert_allclose(found.estimates["se"], np.ravel(wanted.bse, "F"), 1e-5)
    test = found.terms.set_index("term").loc["sex"]
    assert (test["df"], test["statistic"]) == (2, pytest.approx(2 * (wanted.llf - without.llf), abs=1e-5))
    male, female = (
        wanted.predict(np.column_stack([design[:, :2], 0 * table["x"] + each])).mean(axis=0) for each in (1, 0)
    )
    effects = found.effects.query("covariate == 'sex'")
    assert effects["parameter"].tolist() == ["bog", "heath", "wood"]
    np.testing.assert_allclose(effects["estimate"], male - female, 1e-4)
    assert "fail" not in set(found.checks["verdict"])


def test_the_finding_does_not_depend_on_the_baseline(table):
    one, other = (
        compared(table, checks=False, factors={"habitat": order}).findings
        for order in (["bog", "heath", "wood"], ["heath", "wood", "bog"])
    )
    assert one[["subject", "at", "clear"]].iloc[0].tolist() == ["x", "category = heath", "true"]
    pd.testing.assert_frame_equal(one, other, rtol=1e-3)


def test_labels_without_an_order_get_it_by_default(table):
    found = verosim.compare(table, response="habitat")
    assert found.models["family"].tolist() == ["categorical"]
    shares = table["habitat"].value_counts(normalize=True).to_dict()
    assert found.categories.set_index("level")["estimate"].to_dict() == pytest.approx(shares)


@pytest.mark.parametrize("labels", [["yes", "no", "Yes"], ["1", "2", "3a"]])
def test_a_slip_of_typing_is_not_taken_for_a_category(labels):
    with pytest.raises(InputError):
        verosim.compare(pd.DataFrame({"y": labels * 5}), response="y")


def test_predictions_are_the_chance_of_each_category(table):
    found = compared(table, predict=[{"x": 0, "sex": "f"}], checks=False)
    odds = np.exp([0, *found.estimates.query("term == 'Intercept'")["estimate"]])
    assert found.predictions["quantity"].tolist() == ["P(bog)", "P(heath)", "P(wood)"]
    np.testing.assert_allclose(found.predictions["estimate"], odds / odds.sum())


def test_a_category_that_a_level_never_has_is_a_boundary(table):
    found = compared(table.query("sex == 'f' or habitat != 'wood'"), "~ sex", checks=False)
    assert found.models["status"].item() == "boundary"
    wood = found.effects.set_index("parameter").loc["wood"]
    assert wood["lower"] < wood["estimate"] < wood["upper"] < 0


def test_a_category_of_middling_values_fails_the_check_of_trend(table):
    table["habitat"] = table["habitat"].where(table["x"].abs() > 0.4, "bog")
    assert compared(table).checks.set_index("check").loc["trend: x", "verdict"] == "fail"


def test_what_it_cannot_do_is_refused(table):
    with pytest.raises(InputError, match="no such quantity"):
        compared(table, "~ 1", quantiles=[0.5])
    with pytest.raises(InputError, match="without an order"):
        verosim.compare(
            table, response="habitat", models={name: {"family": name} for name in ("ordinal", "categorical")}
        )


def test_margins_of_one_factor_are_the_observed_shares_and_pairs_their_differences(table):
    found, shares = (
        compared(table, "~ sex", checks=False),
        pd.crosstab(table["habitat"], table["sex"], normalize="columns"),
    )
    np.testing.assert_allclose(found.margins.pivot(index="category", columns="level", values="estimate"), shares, 1e-5)
    np.testing.assert_allclose(found.pairs.set_index("category")["estimate"], shares["m"] - shares["f"], atol=1e-6)


@pytest.mark.parametrize("odds", ["~ poly(x, 2)", "~ s(x)"])
def test_a_hump_in_a_share_is_found(odds):
    x = choices(np.random.default_rng(1))["x"]
    table = choices(np.random.default_rng(1), slope=0, shifts=np.outer(1.5 - 1.5 * x**2, [0, 1, 0]))
    found = compared(table, odds, checks=False).findings.iloc[0]
    assert found[["subject", "at", "clear"]].tolist() == ["x", "category = heath", "true"]


@pytest.mark.parametrize(("rows_on_peat", "clearest"), [(30, "peat"), (2, "sand")])
def test_a_level_that_lacks_a_category_leads_only_if_it_has_the_rows_to_show_it(rows_on_peat, clearest):
    counts = {"clay": (20, 20, 20), "sand": (38, 11, 11), "peat": (rows_on_peat // 2, 0, rows_on_peat // 2)}
    cells = [
        (soil, name, n) for soil, own in counts.items() for name, n in zip(("bog", "heath", "wood"), own, strict=True)
    ]
    table = pd.DataFrame(cells, columns=["soil", "habitat", "n"])
    finding = compared(table, "~ soil", weights="n", checks=False).findings.iloc[0]
    assert ({finding["level"], finding["baseline"]}, finding["clear"]) == ({"clay", clearest}, "true")


def test_a_smooth_is_not_called_straight_while_one_categorys_bends(tmp_path):
    cells = [(z, *each) for z in range(-5, 6) for each in (("bog", 10), ("heath", 30 - z * z), ("wood", 10))]
    table = pd.DataFrame([(z, name) for z, name, count in cells for _ in range(count)], columns=["z", "habitat"])
    found = run(
        tmp_path,
        "fit",
        table,
        {"response": "habitat", "models": {"m": {"family": "categorical", "odds": "~ s(z)"}}, "checks": False},
    )
    assert found["smooths"]["shape"].tolist() == ["curved", "straight"]
    assert not any("no bend" in each for each in found.pages["en"].notes)
