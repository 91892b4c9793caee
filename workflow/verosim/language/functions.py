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
ARITY = dict.fromkeys((*UNARY, "I", "is_missing"), 1) | dict.fromkeys(BINARY, 2) | {"pi": 0}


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
