import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from verosim.errors import InputError
from verosim.language.design import Design
from verosim.language.events import Event
from verosim.language.expressions import Expression
from verosim.language.formulas import Formula

nan = np.nan
FRAME = pd.DataFrame(
    {
        "x": [1.0, 2.0, nan, 4.0],
        "site": pd.Categorical(["north", "south", "north", None]),
        "home": pd.Categorical(["north", "east", "west", "north"]),
        "plot": pd.Categorical(["01", "2", "10", "2"]),
        "alive": pd.Categorical(["TRUE", "FALSE", "TRUE", "FALSE"]),
        "day": pd.Categorical(["2024-01-05", "2024-03-01", "2023-12-31", None]),
    }
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 * x + 1", [3, 5, nan, 9]),
        ("1 + x^2 * 2", [3, 9, nan, 33]),
        ("-x**2", [-1, -4, nan, -16]),
        ("2^-x", [0.5, 0.25, nan, 0.0625]),
        ("log2(x) + abs(-1) + max(x, 2)", [3, 4, nan, 7]),
        ("x * 010", [10, 20, nan, 40]),
        ("(x > 1) + (x > 3)", [0, 1, nan, 2]),
        ("1 < x <= 2", [0, 1, nan, 0]),
        ("x != 2", [1, 0, nan, 1]),
        ('site == "north"', [1, 0, 1, nan]),
        ("site != “north”", [0, 1, 0, nan]),
        ("site == home", [1, 0, 0, nan]),
        ('x > 1 & site == "south"', [0, 1, 0, nan]),
        ('x > 3 or site == "north"', [1, 0, 1, 1]),
        ("!(x > 1)", [1, 0, nan, 0]),
        ('home in ["east", "west"]', [0, 1, 1, 0]),
        ('home %in% c("east", "west")', [0, 1, 1, 0]),
        ("x not in (1, 4)", [0, 1, nan, 0]),
        ("is_missing(x) | is_missing(site)", [0, 0, 1, 1]),
        ("plot == 1", [1, 0, 0, 0]),
        ("plot > 2", [0, 0, 1, 0]),
        ("alive", [1, 0, 1, 0]),
        ("alive == false", [0, 1, 0, 1]),
        ('day >= "2024-01-01"', [1, 1, 0, nan]),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(Expression(text).evaluate(FRAME), expected)


@pytest.mark.parametrize("name", ["lambda", "class", "None", "log", "año", "Sepal.Length", "µm", "v1", "x0"])
def test_any_word_names_a_column(name):
    expression = Expression(f"log({name}) + {name}")
    assert expression.names == (name,)
    assert expression.evaluate({name: 1.0}) == 1


@pytest.mark.parametrize("name", ["body mass", "km/day", "in", "true", "it's", 'a "b"', "2019", "a:b", "x\\"])
def test_backticks_name_any_column(name):
    assert Expression(f"2 * `{name}`").evaluate({name: 2}) == 4
    assert Design(Formula(f"~ `{name}`"), pd.DataFrame({name: [1.0, 2.0]})).terms == ["Intercept", name]


@pytest.mark.parametrize(
    "text",
    [
        '__import__("os").getcwd()',
        "x.sum()",
        "np.log(x)",
        "(x).real",
        "x[0]",
        "[x for x in y]",
        "(lambda: 1)()",
        "log(x)(x)",
        "log(*x)",
        "log(x, base=2)",
        'f"{x}"',
        "{x}",
        "x if y else z",
        "(y := 1)",
        "x; y",
        "1,5 * x",
        "",
        "(" * 300 + "x" + ")" * 300,
        "-" * 4000 + "x",
        "x" + "+x" * 2000,
        "x" * 6000,
        "9" * 4500,
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        Expression(text)
    with pytest.raises(InputError):
        Formula(f"~ I({text})")


def test_huge_powers_overflow_at_once():
    assert Expression("9^9^9^9").evaluate({}) == np.inf


def test_the_deepest_expression_allowed_can_be_used():
    assert Design(Formula("~ I(x" + " + x" * 190 + ")"), FRAME[:1]).matrix[0, 1] == 191


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('site = "north"', "write =="),
        ("body mass > 1", "backticks"),
        ("ln(x) > 1", "Write log"),
        ('site == "nort"', 'Did you mean "north"'),
        ('site in ["north", "z"]', 'never "z". Its labels are "north", "south"'),
        ("site > 1", 'site is text, such as "north"'),
        ('site < "south"', "site is text"),
        ("x + 1", "not a condition"),
        ("y ~ x", "nothing to its left"),
    ],
)
def test_messages_give_the_remedy(text, message):
    with pytest.raises(InputError, match=message):
        expression = Expression(text)
        expression.check_labels(FRAME)
        expression.holds(FRAME)


WORDS = ["x", "site", "1", "0", "2", "0.5", '"north"', "TRUE", "log(", "C(", "I(", "poly(", "bs(", "df", "in", "not"]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*WORDS, *"()[]+-*/^:<=,&|.`", "=="]), max_size=7).map(" ".join))
def test_no_text_ends_in_a_traceback(text):
    def frame(names):
        return pd.DataFrame({name: FRAME.get(name, FRAME["x"])[:2] for name in names}, index=[0, 1])

    with suppress(InputError):
        expression = Expression(text)
        assert np.size(expression.evaluate(frame(expression.names))) in (1, 2)
    with suppress(InputError):
        formula = Formula("~" + text)
        assert len(Design(formula, frame(formula.names)).matrix) == 2
    with suppress(InputError):
        assert Event(text).lower <= Event(text).upper


def test_parsing_needs_no_numerical_library():
    code = (
        "import sys; from verosim.language import events, formulas; import verosim.study.dataset;"
        "formulas.Formula('~ a * poly(b, 2)'); print({'numpy', 'formulaic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
