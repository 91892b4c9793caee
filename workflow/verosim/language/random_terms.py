"""The terms of a formula that have a bar: `(1 | site)`, `(1 + x || site)`, `(1 | site / plot)`."""

import ast
from itertools import accumulate
from typing import NamedTuple

from verosim.errors import InputError
from verosim.language.syntax import Token, column_of

_OPEN, _CLOSE, _PLUS, _MINUS = (Token("sign", each) for each in "()+-")
_BARS = (Token("sign", "|"), Token("sign", "||"))


class Barred(NamedTuple):
    effects: list[Token]
    is_correlated: bool
    columns: tuple[str, ...]
    """Each combination of their labels is a cluster."""


def split_random(tokens: list[Token], text: str) -> tuple[list[Token], list[Barred]]:
    """The tokens of the ordinary terms, and the others. `site / plot` gives two: `site` and `site:plot`."""
    depths = list(accumulate((token == _OPEN) - (token == _CLOSE) for token in tokens))
    fixed, found, place = list[Token](), list[Barred](), 0
    while place < len(tokens):
        is_term = tokens[place] == _OPEN and depths[place] == 1 and (not place or tokens[place - 1] == _PLUS)
        end = depths.index(0, place) if is_term and 0 in depths[place:] else place
        bars = [each for each in range(place, end) if tokens[each] in _BARS and depths[each] == 1]
        if len(bars) == 1 and tokens[end + 1 : end + 2] in ([], [_PLUS], [_MINUS]):
            effects, is_correlated = tokens[place + 1 : bars[0]], tokens[bars[0]] == _BARS[0]
            found += [Barred(effects, is_correlated, each) for each in _groupings(tokens[bars[0] + 1 : end], text)]
            fixed = fixed[:-1] or [Token("number", "1")]
        else:
            fixed += tokens[place : end + 1]
        place = end + 1
    return fixed, found


def _groupings(tokens: list[Token], text: str) -> list[tuple[str, ...]]:
    names, signs = tokens[::2], [token.text for token in tokens[1::2]]
    if len(tokens) % 2 == 0 or any(token.kind != "name" for token in names) or set(signs) - {":", "/"}:
        raise InputError(
            f'in "{text}", a bar must be followed by a column, or by columns joined with : or /. '
            "For crossed clusters, give each its own term, as in (1 | site) + (1 | year)."
        )
    columns = [column_of(ast.Name(token.text)) for token in names]
    return [tuple(columns[: place + 1]) for place, sign in enumerate([*signs, "/"]) if sign == "/"]
