"""Arithmetic and conditions on columns and coefficients. Parsing imports neither NumPy nor pandas."""

import ast
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from verosim.errors import InputError, suggestion
from verosim.language.functions import ARITY, members
from verosim.language.syntax import column_of, parse, tokens_of

_VALUES = ("no value", "one value", "two values")
_INSTEAD = {
    "ln": "Write log.",
    "is.na": "Write is_missing.",
    "ifelse": "A comparison counts as 0 or 1, so write a * (x > 0) + b * (x <= 0).",
    "offset": "For counts, set exposure to the column itself, without its logarithm.",
    **dict.fromkeys(("factor", "as.factor"), "In a formula, write C(column)."),
    **dict.fromkeys(("ns", "s"), "In a formula, bs(column, 4) gives a spline."),
    **dict.fromkeys(("C", "poly", "bs", "scale", "center"), "It can only stand as a whole term of a ~ formula."),
}


class Expression:
    """`y0 + a * (1 - exp(-b * visits))`, or `site == "Tacul" and fruits > 0`."""

    def __init__(self, text: str, tree: ast.expr | None = None) -> None:
        self.text = text
        self.tree = tree or parse(tokens_of(text), text)
        self.names = tuple(dict.fromkeys(self._names_in(self.tree)))

    def evaluate(self, values: Any) -> Any:
        """The value, given a mapping or frame of the names. A condition is 1, 0, or NaN where it cannot be told."""
        from verosim.language.evaluation import evaluate

        return evaluate(self.tree, values)

    def holds(self, values: Any) -> Any:
        """The same, refusing anything but a condition."""
        from verosim.language.evaluation import evaluate_condition

        return evaluate_condition(self.tree, values)

    def check_labels(self, values: Any) -> None:
        """Refuses a comparison with a label that its column never holds, which is nearly always a typo."""
        from verosim.language.evaluation import check_labels

        check_labels(self.equalities(), values)

    def equalities(self) -> Iterator[tuple[str, list[ast.expr]]]:
        """Each name that is tested with ==, != or in, and what it is tested against."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Compare):
                for sign, (left, right) in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
                    if isinstance(sign, ast.In | ast.NotIn):
                        sides = [(left, members(right))]
                    else:
                        sides = [(left, [right]), (right, [left])] if isinstance(sign, ast.Eq | ast.NotEq) else []
                    yield from ((column_of(side), others) for side, others in sides if isinstance(side, ast.Name))

    @property
    def bare_names(self) -> set[str]:
        """The names written without backticks, which need not be columns."""
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)} & set(self.names)

    def matched_names(self) -> set[str]:
        """The names whose numbers it treats as labels."""
        return {name for name, _ in self.equalities()}

    def _names_in(self, node: ast.expr) -> Iterator[str]:
        if isinstance(node, ast.Name):
            yield column_of(node)
        else:
            for part in self._parts(node):
                yield from self._names_in(part)

    def _parts(self, node: ast.expr) -> list[ast.expr]:
        """What an operation works on. Whatever is not listed here is refused."""
        match node:
            case ast.Constant():
                return []
            case ast.UnaryOp(operand=operand):
                return [operand]
            case ast.BinOp(left=left, right=right):
                return [left, right]
            case ast.BoolOp(values=values):
                return values
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[listed]):
                return [left, *members(listed)]
            case ast.Compare(ops=signs) if not any(isinstance(sign, ast.In | ast.NotIn) for sign in signs):
                return [node.left, *node.comparators]
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=keywords):
                if name not in ARITY:
                    advice = _INSTEAD.get(name) or suggestion(name, ARITY).strip() or f"Use {', '.join(ARITY)}."
                    raise InputError(f'"{self.text}" calls {name}, which is not allowed there. {advice}')
                if keywords or len(arguments) != ARITY[name]:
                    raise InputError(f'in "{self.text}", {name} takes {_VALUES[ARITY[name]]}.')
                return arguments
        raise InputError(
            f'"{self.text}" may hold only columns, numbers (with a decimal point), quoted labels, arithmetic, '
            "comparisons and functions such as log."
        )
