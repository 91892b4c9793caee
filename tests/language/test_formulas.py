import formulaic
import numpy as np
import pandas as pd
import pytest
from verosim.errors import InputError
from verosim.language.design import Design
from verosim.language.formulas import Formula

rng = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {
        "a": pd.Categorical(rng.choice(["c", "f"], 60), ["f", "c"]),
        "b": pd.Categorical(rng.choice(["u", "v", "w"], 60)),
        "c": pd.Categorical(rng.choice(["p", "q", "r"], 60)),
        "x": rng.uniform(1, 9, 60),
        "z": rng.normal(size=60),
    }
)


@pytest.mark.parametrize(
    "text",
    [
        "~ 1",
        "~ a * b * c",
        "~ 0 + b + a",
        "~ b:c - 1",
        "~ b:c",
        "~ a / b",
        "~ a + b:x",
        "~ x * z + b:z",
        "~ (a + b + x)^2 - a:b",
        "~ log(x) + I(2 * x) + I(z ** 2)",
        "~ C(b) * center(x) + scale(z)",
        "~ b * poly(x, 3)",
        "~ bs(x, df=5):a",
        "~ bs(x, knots=[3, 6], degree=2)",
    ],
)
def test_designs_are_formulaic_s(text):
    design, theirs = Design(Formula(text), FRAME), formulaic.model_matrix(text, FRAME)
    assert design.terms == list(theirs.columns)
    np.testing.assert_allclose(design.matrix, theirs.to_numpy(float), atol=1e-14)
    few = FRAME[5:7].astype({"a": str, "b": str})
    np.testing.assert_allclose(design.at(few), design.matrix[5:7], atol=1e-14)


def test_a_raw_polynomial_holds_the_powers():
    design = Design(Formula("~ poly(x, 2, raw = TRUE)"), FRAME)
    assert design.terms[2] == "poly(x, 2, raw=True)[2]"
    np.testing.assert_allclose(design.matrix[:, 2], FRAME.x**2)


def test_numbers_become_levels_in_their_own_order():
    design = Design(Formula("~ C(dose)"), pd.DataFrame({"dose": [10.0, 2.0, 0.5]}))
    assert design.terms == ["Intercept", "C(dose)[T.2]", "C(dose)[T.10]"]
    assert design.at(pd.DataFrame({"dose": [10]})).tolist() == [[1, 0, 1]]


def test_a_level_that_does_not_occur_makes_no_column():
    assert Design(Formula("~ b"), FRAME[FRAME.b != "u"]).terms == ["Intercept", "b[T.w]"]


def test_a_new_level_is_not_taken_for_the_baseline():
    with pytest.raises(InputError, match='b is never "t"'):
        Design(Formula("~ b"), FRAME).at(pd.DataFrame({"b": ["t"]}))


def test_rows_are_never_dropped():
    matrix = Design(Formula("~ log(x)"), pd.DataFrame({"x": [0.0, -1.0, 1.0]})).matrix
    np.testing.assert_array_equal(matrix[:, 1], [-np.inf, np.nan, 0])


def test_a_column_may_share_a_function_s_name():
    formula = Formula("~ C + scale(scale) + log(log)")
    assert formula.names == ("C", "scale", "log")
    assert formula.is_stateful
    frame = pd.DataFrame({"C": [3.0, 4.0], "scale": [0.0, 2.0], "log": [1.0, 1.0]})
    np.testing.assert_allclose(Design(formula, frame).matrix[1], [1, 4, 0.5**0.5, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("~ x + 1 | a", "term of its own"),
        ("~ x^2", r"I\(x\^2\)"),
        ("~ 2 * x", "inside I"),
        ("~ x > 2", "inside I"),
        ("~ poly(x", "YAML cuts text at a comma"),
        ("~ offset(log(x))", "exposure"),
        ("~ factor(x)", r"C\(column\)"),
        ("~ log(scale(x))", "whole term"),
        ("~ .", "Name each column"),
        ("~ 0", "no terms"),
        ("~ I(1)", "uses no column"),
        ('~ C(a, levels=["c"])', "list it first"),
        ("~ poly(x, 1000000)", "from 1 to 50"),
        ("~ poly(x, z)", "whole number"),
        ("~ poly(x > 5, 2)", "at least 3 different values"),
        ("~ scale(log(z))", "not finite"),
        ("~ bs(x, 2)", "at least its degree"),
        ("~ bs(x, knots=[99])", "must lie between"),
        ("~ (a + b + c)^99999999999", "limit of 5,000 terms"),
        ("~ " + " * ".join(f"I(x + {n})" for n in range(40)), "limit of 5,000 terms"),
        ("~ " + ":".join(f"I(x > {n})" for n in range(8)), "at most 6 columns"),
        ("~ C(x):C(z)", "limit is 1,000"),
    ],
    ids=lambda text: text[:25],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        Design(Formula(text), FRAME)
