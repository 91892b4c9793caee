"""Computes a checked syntax tree with operators and ufuncs alone, so that values may carry derivatives."""

import ast
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Floats
from verosim.errors import InputError, suggestion
from verosim.language.dates import dates_of, look_like_dates, moments_of
from verosim.language.functions import BINARY, OF_DATES, UNARY, breaks, members
from verosim.language.labelling import chosen, classes, number_in, pasted
from verosim.language.labels import FALSE, TRUE, label_of, number_of, quoted
from verosim.language.syntax import column_of
from verosim.numerics.jet import lambert_w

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
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np if hasattr(np, own) else special, own) for name, own in (UNARY | BINARY).items()},
    "lambertW": lambert_w,
    "pi": lambda: np.float64(np.pi),
    "radians": lambda degrees: degrees * (np.pi / 180),
    "round": lambda value, digits=0: np.round(_known(value) * 10.0 ** _known(digits)) / 10.0**digits,
}
_TRUTH = {TRUE: 1.0, FALSE: 0.0}
_LARGEST_EXACT = 2**53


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


def check_labels(equalities: Iterable[tuple[str, list[ast.expr]]], values: Any) -> None:
    for name, others in equalities:
        if name in values and isinstance(column := _as_operand(values[name]), pd.Categorical):
            for other in others:
                if isinstance(other, ast.Constant):
                    _check_label(name, column, _value(other, values))


def _check_label(name: str, column: pd.Categorical, wanted: str | float) -> None:
    known, label = _labels_in(column), label_of(wanted)
    if label not in known and look_like_dates(label) and look_like_dates(column):
        found = [label] if np.any(operator.eq(*_as_times(column, label))) else []
    else:
        found = [each for each in known if _same(each, wanted)]
    if not found:
        advice = suggestion(label, known) or f" Its labels are {quoted(known)}."
        raise InputError(f'{name} is never "{label}".{advice}')
    if len(found) > 1:
        raise InputError(f'{label} could be any of {quoted(found)} in {name}. Put quotes around it: "{found[0]}".')


def _value(node: ast.expr, values: Any) -> Any:
    match node:
        case ast.Constant(value=str(label)):
            return label
        case ast.Constant(value=int(tag)) if tag >= _LARGEST_EXACT:
            # A float would lose its last digits. As a label, it still counts as a number in arithmetic.
            return str(tag)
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
        case ast.Call(func=ast.Name(id=name), args=[argument]) if name in OF_DATES:
            days = _known(_on_the_clock(_value(argument, values)))
            return np.asarray(getattr(moments_of(days), OF_DATES[name]), float).reshape(np.shape(days))[()]
        case ast.Call(func=ast.Name(id="number"), args=[argument]):
            value = _value(argument, values)
            return _each_label(value, number_in) if isinstance(value, str | pd.Categorical) else value
        case ast.Call(func=ast.Name(id="cut"), args=[argument, listed]):
            return classes(_known(_number(argument, values)), breaks(listed))
        case ast.Call(func=ast.Name(id="paste"), args=arguments, keywords=keywords):
            between = ast.literal_eval(keywords[0].value) if keywords else " "
            return pasted([_value(argument, values) for argument in arguments], between)
        case ast.Call(func=ast.Name(id="if_else"), args=[condition, *options]):
            return _if_else(_truth(condition, values), options, values)
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _FUNCTIONS[name](*[_number(argument, values) for argument in arguments])
    raise AssertionError(f"Expression let through {ast.dump(node)}")


def _if_else(holds: Floats, options: list[ast.expr], values: Any) -> Any:
    given = [_value(option, values) for option in options]
    if any(isinstance(value, str | pd.Categorical) and not look_like_dates(value) for value in given):
        return chosen(holds, *given)
    one, other = (_known(_on_the_clock(value)) for value in given)
    return np.where(np.isnan(holds), np.nan, np.where(holds == 1, one, other))


def _known(value: Any) -> Any:
    if not isinstance(value, np.ndarray | float | int):
        raise InputError(
            "a coefficient cannot be rounded or be part of a comparison, as the likelihood would jump. "
            "For a bend at an unknown point, write max(x - point, 0)."
        )
    return value


def _on_the_clock(dates: Any) -> Any:
    return dates_of(dates).clock if isinstance(dates, str | pd.Categorical) else dates


def _is_in_doubt(dates: Any) -> bool:
    """Such dates can still be matched as they are spelled."""
    try:
        dates_of(dates)
    except InputError:
        return True
    return False


def _as_times(one: Any, other: Any) -> tuple[Any, Any]:
    """If a side gives no times, whole days are compared."""
    written = [_labels_in(side) for side in (one, other) if isinstance(side, str | pd.Categorical)]
    one, other = _on_the_clock(one), _on_the_clock(other)
    has_times = all(any(":" in label for label in labels) for labels in written)
    return (one, other) if has_times else (np.floor(_known(one)), np.floor(_known(other)))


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
    if look_like_dates(value):
        return dates_of(value).instants
    remedy = 'Compare labels with ==, != or in, as in (site == "north"), or take the number in one with number( ).'
    return as_numbers(value, ast.unparse(node), remedy)


def _each_label(labels: Any, function: Callable[[str], float]) -> Any:
    if isinstance(labels, str):
        return np.float64(function(labels))
    # A missing label has the code -1, which picks the last entry.
    return np.array([*(function(label_of(label)) for label in labels.categories), np.nan])[labels.codes]


def _truth(node: ast.expr, values: Any) -> Any:
    if isinstance(node, ast.Name):
        _refuse_codes_as_condition(node.id, _value(node, values))
    value = _number(node, values)
    if np.any((value != 0) & (value != 1) & ~np.isnan(value)):
        raise InputError(f"{ast.unparse(node)} is not a condition. Compare it with something, as in x > 0.")
    return value


def _refuse_codes_as_condition(name: str, column: Any) -> None:
    """1 marks a death in one file and a survivor in the next, so only TRUE and FALSE stand alone."""
    held = _labels_in(pd.Categorical(column if isinstance(column, pd.Categorical) else np.atleast_1d(column)))
    if not set(held) <= set(_TRUTH):
        code = held[0] if number_of(held[0]) is not None else quoted(held[:1])
        raise InputError(
            f"{name} alone is not a condition: it holds {quoted(held)}. Name the rows, as in {name} == {code}."
        )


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
    is_equality = isinstance(sign, ast.Eq | ast.NotEq)
    labelled = [side for side in (one, other) if isinstance(side, pd.Categorical | str)]
    if labelled and all(map(look_like_dates, labelled)) and not (is_equality and any(map(_is_in_doubt, labelled))):
        one, other = _as_times(one, other)
    elif is_equality and len(labelled) == 2:
        places = {label: float(place) for place, label in enumerate({*_labels_in(one), *_labels_in(other)})}
        one, other = _each_label(one, places.__getitem__), _each_label(other, places.__getitem__)
    elif is_equality:
        for labels, wanted in ((one, other), (other, one)):
            if isinstance(labels, pd.Categorical | str) and isinstance(wanted, float):
                return _each_label(labels, lambda label, wanted=wanted: holds(_same(label, wanted), True))  # type: ignore[misc]
    one, other = _known(_as_number(one, left)), _known(_as_number(other, right))
    return np.where(np.isnan(one) | np.isnan(other), np.nan, holds(one, other))


def _labels_in(labels: Any) -> list[str]:
    return [labels] if isinstance(labels, str) else [label_of(label) for label in labels.categories]
