"""The functions that an expression may call, and the lists that may follow `in`."""

import ast

from verosim.errors import InputError

# Each function's name in NumPy or in scipy.special.
UNARY = {name: name for name in ("log", "log10", "log2", "log1p", "exp", "expm1", "sqrt", "sin", "cos", "tanh")} | {
    "abs": "absolute",
    "absolute": "absolute",
    "atan": "arctan",
    "pnorm": "ndtr",
    "qnorm": "ndtri",
    "plogis": "expit",
    "qlogis": "logit",
    "lambertW": "lambertw",
}
BINARY = {"min": "minimum", "max": "maximum", "minimum": "minimum", "maximum": "maximum"}
OF_DATES = {"year": "year", "month": "month", "day_of_year": "day_of_year", "hour": "hour"}
"""Each with its name in pandas."""
SUMMARIES = ("count", "sum", "mean", "median", "sd", "min", "max", "first", "last")
MAX_PASTED = 20
ARITY: dict[str, tuple[int, int]] = {
    **dict.fromkeys((*UNARY, *OF_DATES, "I", "is_missing", "number", "radians"), (1, 1)),
    **dict.fromkeys((*BINARY, "cut"), (2, 2)),
    **{"pi": (0, 0), "round": (1, 2), "if_else": (3, 3), "paste": (2, MAX_PASTED)},
}
"""The least and the most values that each takes."""


def breaks(listed: ast.expr) -> list[float]:
    """Those of `cut`."""
    try:
        numbers = [ast.literal_eval(item) for item in members(listed)]
    except ValueError:
        numbers = []
    if not numbers or any(isinstance(number, str) for number in numbers) or numbers != sorted(set(numbers)):
        raise InputError("cut takes a column and a list of rising numbers, as in cut(age, [18, 65]).")
    return [float(number) for number in numbers]


def members(listed: ast.expr) -> list[ast.expr]:
    """What follows `in`: `[1, 2]`, `(1, 2)`, or R's `c(1, 2)`."""
    match listed:
        case ast.List(elts=[_, *_] as items) | ast.Tuple(elts=[_, *_] as items):
            return items
        case ast.Call(func=ast.Name(id="c"), args=[_, *_] as items, keywords=[]):
            return items
        case ast.Constant():
            return [listed]
    raise InputError('"in" needs a list after it, such as site in ["north", "south"].')
