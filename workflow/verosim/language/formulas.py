"""Model formulas: `~ forest * site + log(area)`. Parsing imports neither NumPy nor formulaic.

formulaic runs a formula's calls as Python, so it is shown only a skeleton, `x0 * x1 + x2`.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any

from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.latent_terms import split_latent
from verosim.language.random_terms import split_random
from verosim.language.syntax import Token, column_of, parse, tokens_of

MAX_EXPANSION = 5_000
MAX_DEGREE = 50

# The options of each transform, in the order in which they may be given without their names.
_OPTIONS = {"C": (), "center": (), "scale": (), "poly": ("degree", "raw"), "bs": ("df", "knots", "degree")}


@dataclass(frozen=True)
class Variable:
    """What a formula crosses and adds: a column, or a function of columns."""

    name: str
    argument: Expression
    transform: str | None
    options: dict[str, Any]


@dataclass(frozen=True)
class RandomTerm:
    effects: "Formula"
    is_correlated: bool
    columns: tuple[str, ...]
    """Each combination of their labels is a cluster."""


class Formula:
    """`variables`, `names` and `skeleton` are those of the fixed part. `random` has the terms with a bar, and `latent`
    the smooths, series and fields. `strata` has the columns of `strata( )`."""

    def __init__(self, text: str, tokens: list[Token] | None = None) -> None:
        self.text = text
        tokens = tokens or tokens_of(text)
        if tokens[:1] != [Token("sign", "~")] or len(tokens) == 1:
            raise InputError(f'"{text}" is not a formula. Start with ~ and add terms, as in ~ site + log(area).')

        others, self.latent = split_latent(tokens[1:], text)
        others, self.strata = _split_strata(others, text)
        fixed, barred = split_random(others, text)
        self.random = [RandomTerm(Formula(text, [tokens[0], *each.effects]), *each[1:]) for each in barred]
        # A smooth averages 0 in each of its levels, so their means need a term.
        for column in dict.fromkeys(each.by for each in self.latent if each.by):
            as_labels = (piece[2] for piece in _pieces(fixed) if piece[0] == Token("name", "C") and len(piece) == 4)
            if column not in (column_of(ast.Name(token.text)) for token in as_labels):
                fixed += [Token("sign", "+"), Token("name", f"`{column}`")]
        places: dict[str, int] = {}
        self.variables: list[Variable] = []
        skeleton = []
        for piece in _pieces(fixed):
            if piece[0].kind == "name":
                variable = self._variable(parse(piece, text))
                if variable.name not in places:
                    places[variable.name] = len(places)
                    self.variables.append(variable)
                skeleton.append(Token("name", f"x{places[variable.name]}"))
            else:
                skeleton += piece
        self._check(skeleton)
        self.skeleton = " ".join(token.text for token in skeleton)
        self.names = tuple(dict.fromkeys(name for each in self.variables for name in each.argument.names))
        self.is_stateful = any(each.transform not in (None, "C") for each in self.variables)

    def matched_names(self) -> set[str]:
        """The columns whose numbers it treats as labels."""
        return {
            name
            for part in (self, *(each.effects for each in self.random))
            for each in part.variables
            for name in (
                each.argument.names
                if each.transform == "C" and isinstance(each.argument.tree, ast.Name)
                else each.argument.matched_names()
            )
        }

    def _variable(self, tree: ast.expr) -> Variable:
        name = column_of(tree) if isinstance(tree, ast.Name) else ast.unparse(tree)
        name = name.replace("raw='TRUE'", "raw=True").replace("raw='FALSE'", "raw=False").replace("pi()", "pi")
        match tree:
            case ast.Call(func=ast.Name(id=transform), args=[first, *_]) if transform in _OPTIONS:
                variable = Variable(name, Expression(self.text, first), transform, _options(transform, tree))
            case _:
                variable = Variable(name, Expression(self.text, tree), None, {})
        if not variable.argument.names:
            raise InputError(f'in "{self.text}", {name} uses no column.')
        return variable

    def _check(self, skeleton: list[Token]) -> None:
        signs = {token.text for token in skeleton if token.kind == "sign"}
        if signs & {"|", "||"}:
            raise InputError(
                f'in "{self.text}", a bar must stand in a term of its own, in parentheses, as in ~ dose + (1 | site).'
            )
        if "." in signs:
            raise InputError(f'"{self.text}" holds a dot. Name each column in its place.')
        if "−" in signs:
            raise InputError(f'"{self.text}" holds the sign −. Write a hyphen (-) in its place.')
        crossed = [Token("sign", "*") if token == Token("sign", ":") else token for token in skeleton]
        if self._expansion(parse(crossed, self.text), added=True) > MAX_EXPANSION:
            raise InputError(f'"{self.text}" expands past the limit of {MAX_EXPANSION:,} terms. Cross fewer columns.')

    def _expansion(self, node: ast.expr, added: bool = False) -> int:
        """At most how many terms the skeleton makes; refuses what is no algebra of terms."""
        match node:
            case ast.Name():
                return 1
            case ast.Constant(value=int(0 | 1)) if added:
                return 1
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(1))) if added:
                return 1
            case ast.BinOp(left=left, op=ast.Add() | ast.Sub(), right=right):
                return self._expansion(left, added) + self._expansion(right, added)
            case ast.BinOp(left=left, op=ast.Mult() | ast.Div(), right=right):
                return min((self._expansion(left) + 1) * (self._expansion(right) + 1) - 1, MAX_EXPANSION + 1)
            # R reads x^2 as x without a word, so a power is only taken of a sum.
            case ast.BinOp(left=ast.BinOp() as left, op=ast.Pow(), right=ast.Constant(value=int(power))) if power:
                return min(int(self._expansion(left) ** min(power, 20)), MAX_EXPANSION + 1)
        raise InputError(
            f'in "{self.text}", signs combine terms and do no arithmetic. '
            "Put arithmetic and comparisons inside I( ), as in I(x^2) or I(x > 0)."
        )


@lru_cache(maxsize=1024)
def formula_of(text: str) -> Formula:
    """One fit asks its formulas some twenty questions, and each would parse them anew."""
    return Formula(text)


def _split_strata(tokens: list[Token], text: str) -> tuple[list[Token], list[str]]:
    """The tokens of the other terms, and the columns of these."""
    plus, others, names, pieces = Token("sign", "+"), list[Token](), list[str](), list(_pieces(tokens))
    for piece, following in zip(pieces, [*pieces[1:], [plus]], strict=False):
        if piece[0] != Token("name", "strata") or len(piece) == 1:
            others += piece
            continue
        call, depth = parse(piece, text), others.count(Token("sign", "(")) - others.count(Token("sign", ")"))
        assert isinstance(call, ast.Call)
        columns = [column_of(each) for each in call.args if isinstance(each, ast.Name)]
        is_alone = not depth and others[-1:] in ([], [plus]) and following == [plus]
        if not (is_alone and columns and len(columns) == len(call.args) and not call.keywords):
            raise InputError(f'in "{text}", strata( ) must hold columns, and be a term of its own: + strata(a, b).')
        others, names = others[:-1] or [Token("number", "1")], list(dict.fromkeys(names + columns))
    return others, names


def _pieces(tokens: list[Token]) -> Iterator[list[Token]]:
    """Single tokens, but a call whole."""
    steps = {Token("sign", "("): 1, Token("sign", ")"): -1}
    while tokens:
        length = 1
        if tokens[0].kind == "name" and tokens[1:2] == [Token("sign", "(")]:
            depths = accumulate(steps.get(token, 0) for token in tokens[1:])
            length = next((place + 2 for place, depth in enumerate(depths) if depth == 0), len(tokens))
        yield tokens[:length]
        tokens = tokens[length:]


def _options(transform: str, call: ast.Call) -> dict[str, Any]:
    allowed = _OPTIONS[transform]
    given = dict(zip(allowed, call.args[1:], strict=False)) | {str(each.arg): each.value for each in call.keywords}
    if len(given) != len(call.args) - 1 + len(call.keywords) or set(given) - set(allowed):
        advice = " To choose the baseline, list it first under the data set's factors." if transform == "C" else ""
        raise InputError(f"{transform} takes only {', '.join(('a column', *allowed))}.{advice}")
    if {"df", "knots"} <= set(given):
        raise InputError("bs takes df or knots, not both.")
    options = {key: _option(key, node) for key, node in given.items()}
    if options.get("df", MAX_DEGREE) < options.get("degree", 3):
        raise InputError("the df of bs must be at least its degree, which is 3 unless it is given.")
    return options


def _option(key: str, node: ast.expr) -> Any:
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        value = None
    if key == "raw":
        if value not in ("TRUE", "FALSE"):
            raise InputError("raw must be TRUE or FALSE.")
        return value == "TRUE"
    if key == "knots":
        if not (isinstance(value, list) and len(value) <= MAX_DEGREE and all(type(v) in (int, float) for v in value)):
            raise InputError(f"knots must be a list of at most {MAX_DEGREE} numbers, such as [10, 20].")
        return sorted(value)
    if not (isinstance(value, int) and 1 <= value <= MAX_DEGREE):
        raise InputError(f"{key} must be a whole number from 1 to {MAX_DEGREE}.")
    return value
