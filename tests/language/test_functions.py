"""The functions of expressions, their derivatives, and comparisons of dates and codes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.functions import UNARY
from verosim.numerics.jet import Jet

X = np.array([0.05, 0.3, 0.5, 0.9])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sin(atan(x)) / cos(atan(x))", X),
        ("pnorm(x)", stats.norm.cdf(X)),
        ("qnorm(x)", stats.norm.ppf(X)),
        ("plogis(x)", 1 / (1 + np.exp(-X))),
        ("qlogis(x)", np.log(X / (1 - X))),
        ("lambertW(x * exp(x))", X),
        ("lambertW(-x * exp(-x))", -X),
        ("lambertW(-1 - x)", X * np.nan),
    ],
)
def test_values(text, expected):
    np.testing.assert_allclose(Expression(text).evaluate({"x": X}), expected)


@pytest.mark.parametrize("function", UNARY)
def test_derivatives_agree_with_finite_differences(function):
    expression, step = Expression(f"{function}(x * x / 2 + x / 2)"), 1e-5
    jet = expression.evaluate({"x": Jet.variable(X, 0)})
    below, at, above = (expression.evaluate({"x": X + shift}) for shift in (-step, 0, step))
    np.testing.assert_allclose(jet.value, at)
    np.testing.assert_allclose(jet.first[0], (above - below) / (2 * step), rtol=1e-6)
    np.testing.assert_allclose(jet.second[0, 0], (above - 2 * at + below) / step**2, rtol=1e-4, atol=1e-4)


FRAME = pd.DataFrame(
    {
        "at": ["2024-05-02 23:59:59.5", "2024-05-03T09:30:00Z", "2024-05-04"],
        "day": ["2024/5/2", "2024/05/03", "2024/05/10"],
        "tag": ["98200012345678901", "98200012345678902", "98200012345678999"],
        "plot": ["01", "1", "2"],
        "status": [0.0, 1.0, 1.0],
    }
)


def rows_that_meet(text):
    expression = Expression(text)
    expression.check_labels(FRAME)
    return expression.holds(FRAME).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('at <= "2024-05-03"', [1, 1, 0]),
        ('at > "2024-05-03"', [0, 0, 1]),
        ('at == "2024-05-03"', [0, 1, 0]),
        ('at < "2024-05-03 9:30"', [1, 0, 0]),
        ('at <= "2024-05-03 09:30"', [1, 1, 0]),
        ('day >= "2024-05-03"', [0, 1, 1]),
        ('day in ["2024-05-02", "2024.05.10"]', [1, 0, 1]),
        ("at == day", [1, 1, 0]),
        ("tag == 98200012345678902", [0, 1, 0]),
        ('plot == "01"', [1, 0, 0]),
        ("plot == 2", [0, 0, 1]),
    ],
)
def test_dates_and_codes(text, expected):
    assert rows_that_meet(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plot == 1", 'could be any of "01", "1"'),
        ('0 < status < 2 and "2" == plot != "3"', 'never "3"'),
        ('day < "03/05/2024"', "year first"),
        ('day < "2024-13-01"', "year first"),
        ("status", 'it holds "0", "1".*status == 0'),
        ("not status", "alone is not a condition"),
    ],
)
def test_doubtful_comparisons(text, message):
    with pytest.raises(InputError, match=message):
        rows_that_meet(text)
