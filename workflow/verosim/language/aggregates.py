"""An expression of summaries, such as `sum(eaten) / sum(offered)`."""

import ast
from typing import NamedTuple

from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.functions import BINARY, SUMMARIES
from verosim.language.syntax import parse, tokens_of


class Aggregate(NamedTuple):
    function: str
    of: Expression | None
    """None for `count()`."""


class Summary(ast.NodeTransformer):
    """`whole` is computed for each group, from the `aggregates`, which it names by their own text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.aggregates: dict[str, Aggregate] = {}
        self.whole = Expression(text, self.visit(parse(tokens_of(text), text)))
        if not self.aggregates:
            raise InputError(f'"{text}" sums nothing up. Use {", ".join(SUMMARIES)}, as in mean(height) or count().')

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function, name = ast.unparse(node.func), ast.unparse(node)
        if function not in SUMMARIES or (function in BINARY and len(node.args) == 2):
            return self.generic_visit(node)
        if node.keywords or len(node.args) > 1 or not (node.args or function == "count"):
            raise InputError(f'in "{self._text}", {function} takes one value. It skips missing ones by itself.')
        of = Expression(ast.unparse(node.args[0]), node.args[0]) if node.args else None
        self.aggregates[name] = Aggregate(function, of)
        return ast.Name(name)
