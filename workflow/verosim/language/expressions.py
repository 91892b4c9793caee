"""Arithmetic and conditions on columns and coefficients. Parsing imports neither NumPy nor pandas."""

import ast
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from verosim.errors import InputError, suggestion
from verosim.language.functions import ARITY, BINARY, OF_DATES, SUMMARIES, breaks, members
from verosim.language.syntax import column_of, parse, tokens_of

MISSING = "NA"
"""Where no column has this name, it stands for a missing value in what is computed from a table."""

_ORDERING = ast.Lt | ast.LtE | ast.Gt | ast.GtE
_VALUES = ("no value", "one value", "two values", "three values")
_INSTEAD = {
    "ln": "Write log.",
    "is.na": "Write is_missing.",
    "ifelse": "Write if_else.",
    **dict.fromkeys(SUMMARIES, "It belongs in a summarise step."),
    "offset": "For counts, set exposure to the column itself, without its logarithm.",
    **dict.fromkeys(("factor", "as.factor"), "In a formula, write C(column)."),
    **dict.fromkeys(("ns", "te"), "In a formula, s(column) gives a smooth curve, and s(x, z) a surface."),
    **dict.fromkeys(
        ("C", "poly", "bs", "scale", "center", "s", "ar1", "field"), "It can only stand as a whole term of a ~ formula."
    ),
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

    def is_date(self, dates: Collection[str]) -> bool:
        """Given the names that hold dates. Refuses a date where it has no meaning, and a number where one is needed."""
        return self._is_date(self.tree, dates)

    def _is_date(self, node: ast.expr, dates: Collection[str]) -> bool:
        from verosim.language.dates import look_like_dates

        if isinstance(node, ast.Name):
            return column_of(node) in dates
        if isinstance(node, ast.Constant):
            return look_like_dates(node.value)
        parts = self._parts(node)
        are_dates = [self._is_date(part, dates) for part in parts]
        is_gap = [isinstance(part, ast.Name) and part.id == MISSING for part in parts]
        alike = {is_date for is_date, gap in zip(are_dates, is_gap, strict=True) if not gap}
        match node, are_dates:
            case ast.Call(func=ast.Name(id=name)), [False] if name in OF_DATES:
                raise InputError(
                    f"{name} takes a date, and {ast.unparse(parts[0])} is none. For dates such as 20240131, "
                    "set dates on the data set, as in dates: {day: year first}."
                )
            case ast.Call(func=ast.Name(id=name)), _ if name in (*OF_DATES, "is_missing", "paste"):
                return False
            case ast.Call(func=ast.Name(id="if_else")), [False, one, other] if one == other or any(is_gap):
                return one or other
            case ast.Call(func=ast.Name(id=name)), _ if name in (*BINARY, "I") and len(alike) == 1:
                return are_dates[0]
            case ast.Compare(ops=signs), _ if len(alike) == 1 or not any(isinstance(op, _ORDERING) for op in signs):
                return False
            case ast.BinOp(op=ast.Sub()), [True, other]:
                return not other
            case ast.BinOp(op=ast.Add()), [one, other] if one != other:
                return True
        if any(are_dates):
            raise InputError(
                f"{ast.unparse(node)} has no meaning for a date. Dates may be subtracted, moved by a number of days, "
                'and compared with other dates, such as "2024-05-31" in quotes.'
            )
        return False

    @property
    def is_condition(self) -> bool:
        match self.tree:
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()) | ast.Call(func=ast.Name(id="is_missing")):
                return True
        return False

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
        return {name for name, _ in self.equalities()} | self.pasted_names()

    def pasted_names(self) -> set[str]:
        calls = (node for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        pasted = (part for call in calls if ast.unparse(call.func) == "paste" for part in call.args)
        return {column_of(part) for part in pasted if isinstance(part, ast.Name)}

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
                least, most = ARITY[name]
                match keywords:
                    case [ast.keyword(arg="sep", value=ast.Constant(value=str()))] if name == "paste":
                        keywords = []
                if keywords or not least <= len(arguments) <= most:
                    wanted = _VALUES[least] if least == most else f"from {least} to {most} values"
                    raise InputError(f'in "{self.text}", {name} takes {wanted}.')
                return arguments[:1] if name == "cut" and breaks(arguments[1]) else arguments
        raise InputError(
            f'"{self.text}" may hold only columns, numbers (with a decimal point), quoted labels, arithmetic, '
            "comparisons and functions such as log."
        )


def without_codes(text: str) -> str:
    """For a page about private data: `patient != …`. A label or a code that is tested for may name a person."""
    tree = parse(tokens_of(text), text)
    tests = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and not all(isinstance(sign, _ORDERING) for sign in node.ops)
    ]

    def hidden(side: ast.expr) -> ast.expr:
        is_list = isinstance(side, ast.Call) and ast.unparse(side.func) == "c"
        has_column = not is_list and any(isinstance(node, ast.Name) for node in ast.walk(side))
        return side if has_column else ast.Name("…")

    for test in tests:
        test.left, *test.comparators = map(hidden, [test.left, *test.comparators])
    return ast.unparse(tree) if tests else text
