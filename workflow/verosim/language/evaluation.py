"""Computes a checked syntax tree with operators and ufuncs alone, so that values may carry derivatives."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.errors import InputError, suggestion
from verosim.language.expressions import BINARY, UNARY, members
from verosim.language.labels import FALSE, TRUE, label_of, number_of, quoted
from verosim.language.syntax import column_of

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS = UNARY | BINARY
_TRUTH = {TRUE: 1.0, FALSE: 0.0}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( [\d:.]+)?")


def evaluate(tree: ast.expr, values: Any) -> Any:
    with np.errstate(all="ignore"):
        return _number(tree, values)


def evaluate_condition(tree: ast.expr, values: Any) -> Any:
    with np.errstate(all="ignore"):
        return _truth(tree, values)


def evaluate_term(tree: ast.expr, values: Any) -> Any:
    """Numbers, or a categorical where the tree is a column of labels."""
    with np.errstate(all="ignore"):
        return _value(tree, values)


def as_numbers(values: Any, name: str, remedy: str) -> Any:
    """Labels count as numbers only if all spell one, or are TRUE and FALSE."""

    def number(label: str) -> float:
        if (found := _TRUTH.get(label, number_of(label))) is None:
            raise InputError(f"{name} is text, such as {quoted([label])}, where a number is needed. {remedy}")
        return found

    return _each_label(values, number) if isinstance(values, str | pd.Categorical) else values


def check_labels(tree: ast.expr, values: Any) -> None:
    for one, other in _equated(tree):
        if isinstance(one, ast.Name) and isinstance(other, ast.Constant) and column_of(one) in values:
            column, label = _value(one, values), label_of(other.value)
            if isinstance(column, pd.Categorical) and not any(_same(each, other.value) for each in column.categories):
                known = list(map(str, column.categories))
                advice = suggestion(label, known) or f" Its labels are {quoted(known)}."
                raise InputError(f'{column_of(one)} is never "{label}".{advice}')


def _equated(tree: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[listed]):
                yield from ((left, member) for member in members(listed))
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[right]):
                yield from ((left, right), (right, left))


def _value(node: ast.expr, values: Any) -> Any:
    match node:
        case ast.Constant(value=str(label)):
            return label
        case ast.Constant(value=int(number) | float(number)):
            # Python's own integers would grow without end in 9^9^9.
            return np.float64(number)
        case ast.Name():
            return _as_operand(values[column_of(node)])
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](_number(left, values), _number(right, values))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return 1 - _truth(operand, values)
        case ast.UnaryOp(op=sign, operand=operand):
            return -_number(operand, values) if isinstance(sign, ast.USub) else _number(operand, values)
        case ast.BoolOp(op=sign, values=parts):
            return reduce(_both if isinstance(sign, ast.And) else _either, [_truth(part, values) for part in parts])
        case ast.Compare(left=left, ops=[ast.In() | ast.NotIn() as sign], comparators=[listed]):
            found = reduce(_either, (_compare(left, ast.Eq(), member, values) for member in members(listed)))
            return found if isinstance(sign, ast.In) else 1 - found
        case ast.Compare(left=left, ops=signs, comparators=rights):
            pairs = zip(signs, pairwise([left, *rights]), strict=True)
            return reduce(_both, [_compare(one, sign, other, values) for sign, (one, other) in pairs])
        case ast.Call(func=ast.Name(id="I"), args=[argument]):
            return _value(argument, values)
        case ast.Call(func=ast.Name(id="is_missing"), args=[argument]):
            return pd.isna(_value(argument, values)) * np.float64(1)
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return getattr(np, _FUNCTIONS[name])(*[_number(argument, values) for argument in arguments])
    raise AssertionError(f"Expression let through {ast.dump(node)}")


def _as_operand(value: Any) -> Any:
    if isinstance(value, pd.Series):
        value = value.array if isinstance(value.dtype, pd.CategoricalDtype) else value.to_numpy()
    if isinstance(value, np.ndarray):
        return pd.Categorical(value) if value.dtype.kind in "OU" else value.astype(float, copy=False)
    return np.float64(value) if isinstance(value, int | float) else value


def _number(node: ast.expr, values: Any) -> Any:
    return _as_number(_value(node, values), node)


def _as_number(value: Any, node: ast.expr) -> Any:
    if not isinstance(value, str | pd.Categorical):
        return value
    return as_numbers(value, ast.unparse(node), 'Compare labels with ==, != or in, as in (site == "north").')


def _each_label(labels: Any, function: Callable[[str], float]) -> Any:
    if isinstance(labels, str):
        return np.float64(function(labels))
    # A missing label has the code -1, which picks the last entry.
    return np.array([*(function(label_of(label)) for label in labels.categories), np.nan])[labels.codes]


def _truth(node: ast.expr, values: Any) -> Any:
    value = _number(node, values)
    if np.any((value != 0) & (value != 1) & ~np.isnan(value)):
        raise InputError(f"{ast.unparse(node)} is not a condition. Compare it with something, as in x > 0.")
    return value


def _both(one: Floats, other: Floats) -> Any:
    """False and unknown is false, as in R and SQL."""
    return np.where((one == 0) | (other == 0), 0.0, one * other)


def _either(one: Floats, other: Floats) -> Any:
    return 1 - _both(1 - one, 1 - other)


def _same(label: object, wanted: object) -> bool:
    text = label_of(label)
    return text == wanted if isinstance(wanted, str) else _TRUTH.get(text, number_of(text)) == wanted


def _compare(left: ast.expr, sign: ast.cmpop, right: ast.expr, values: Any) -> Any:
    one, other, holds = _value(left, values), _value(right, values), _OPERATORS[type(sign)]
    if isinstance(sign, ast.Eq | ast.NotEq):
        for labels, wanted in ((one, other), (other, one)):
            if isinstance(labels, pd.Categorical | str) and isinstance(wanted, str | float):
                return _each_label(labels, lambda label, wanted=wanted: holds(_same(label, wanted), True))  # type: ignore[misc]
    if isinstance(one, pd.Categorical | str) and isinstance(other, pd.Categorical | str):
        known = sorted({label for side in (one, other) for label in _labels_in(side)})
        # Dates written year first are the only labels whose order is beyond doubt.
        if isinstance(sign, ast.Eq | ast.NotEq) or all(map(_ISO_DATE.fullmatch, known)):
            rank = {label: float(place) for place, label in enumerate(known)}
            one, other = _each_label(one, rank.__getitem__), _each_label(other, rank.__getitem__)
    one, other = _as_number(one, left), _as_number(other, right)
    if not all(isinstance(side, np.ndarray | float) for side in (one, other)):
        raise InputError(
            "a coefficient cannot be part of a comparison, as the likelihood would jump. "
            "For a bend at an unknown point, write max(x - point, 0)."
        )
    return np.where(np.isnan(one) | np.isnan(other), np.nan, holds(one, other))


def _labels_in(labels: Any) -> list[str]:
    return [labels] if isinstance(labels, str) else [label_of(label) for label in labels.categories]
