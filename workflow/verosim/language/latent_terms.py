"""The terms of a formula that are smooths or correlated effects: `s(x)`, `ar1(time | site)`, `field(x, y)`."""

import ast
from dataclasses import dataclass
from itertools import accumulate

from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.syntax import Token, column_of, parse

_OPEN, _CLOSE, _PLUS, _MINUS, _BAR, _COLON = (Token("sign", each) for each in "()+-|:")
_USAGE = {
    "s": "s(x), s(x, z), s(x, by=group) or s(month, cycle=12)",
    "ar1": "ar1(time) or ar1(time | site)",
    "field": "field(x, y) or field(lon=a, lat=b), to which smoothness=1.5 or 2.5 may be added",
}
_SMOOTHNESSES = (0.5, 1.5, 2.5)


@dataclass(frozen=True)
class LatentTerm:
    kind: str
    """s, ar1 or field."""
    name: str
    axes: tuple[Expression, ...]
    """The covariates of a smooth, the time of a series, or the coordinates of a field."""
    by: str | None = None
    """A column with a smooth for each of its levels."""
    within: tuple[str, ...] = ()
    """Each combination of these columns' labels has a series of its own."""
    cycle: float | None = None
    smoothness: float = 0.5
    is_geographic: bool = False

    @property
    def has_plain_axes(self) -> bool:
        """Whether each is a column as it stands."""
        return all(isinstance(axis.tree, ast.Name) for axis in self.axes)

    @property
    def written_axes(self) -> list[str]:
        return [ast.unparse(axis.tree) for axis in self.axes]

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that its axes read."""
        return tuple(dict.fromkeys(name for axis in self.axes for name in axis.names))


def split_latent(tokens: list[Token], text: str) -> tuple[list[Token], list[LatentTerm]]:
    """The tokens of the other terms, and these."""
    depths = list(accumulate((token == _OPEN) - (token == _CLOSE) for token in tokens))
    others, found, place = list[Token](), list[LatentTerm](), 0
    while place < len(tokens):
        is_call = tokens[place].kind == "name" and tokens[place + 1 : place + 2] == [_OPEN]
        if not (is_call and tokens[place].text in _USAGE and 0 in depths[place + 1 :]):
            others.append(tokens[place])
            place += 1
            continue
        end = depths.index(0, place + 1) + 1
        if depths[place] or others[-1:] not in ([], [_PLUS]) or tokens[end : end + 1] not in ([], [_PLUS], [_MINUS]):
            raise InputError(
                f'in "{text}", {tokens[place].text}( ) must be a term of its own, joined to the others by +. '
                "For a curve in each group, write s(x, by=group)."
            )
        found.append(_term(tokens[place:end], text))
        others, place = others[:-1] or [Token("number", "1")], end
    return others, found


def _term(tokens: list[Token], text: str) -> LatentTerm:
    kind, within = tokens[0].text, tuple[str, ...]()
    misuse = InputError(f'in "{text}", write {_USAGE[kind]}.')
    if _BAR in tokens:
        tokens, labels = [*tokens[: tokens.index(_BAR)], _CLOSE], tokens[tokens.index(_BAR) + 1 : -1]
        are_joined = len(labels) % 2 == 1 and set(labels[1::2]) <= {_COLON}
        if kind != "ar1" or not are_joined or any(token.kind != "name" for token in labels[::2]):
            raise misuse
        within = tuple(column_of(ast.Name(token.text)) for token in labels[::2])
    call = parse(tokens, text)
    assert isinstance(call, ast.Call)
    options = {str(each.arg): each.value for each in call.keywords}
    is_geographic = kind == "field" and not call.args and {"lon", "lat"} <= options.keys()
    nodes = [options.pop("lon"), options.pop("lat")] if is_geographic else call.args
    axes = tuple(Expression(text, node) for node in nodes)
    written = ", ".join(map(ast.unparse, [*call.args, *call.keywords]))
    name = f"{kind}({written} | {':'.join(within)})" if within else f"{kind}({written})"
    by = options.pop("by", None) if kind == "s" else None
    if not all(axis.names for axis in axes) or not isinstance(by, ast.Name | None):
        raise misuse
    level_column = column_of(by) if by else None
    numbers = {key: node.value if isinstance(node, ast.Constant) else None for key, node in options.items()}
    match kind, len(axes), list(numbers.items()):
        case ("s", 1 | 2, []) | ("ar1", 1, []) | ("field", 2, []):
            return LatentTerm(kind, name, axes, level_column, within, is_geographic=is_geographic)
        case "s", 1, [("cycle", int(cycle) | float(cycle))] if cycle > 0:
            return LatentTerm(kind, name, axes, level_column, cycle=cycle)
        case "field", 2, [("smoothness", float(smoothness))] if smoothness in _SMOOTHNESSES:
            return LatentTerm(kind, name, axes, smoothness=smoothness, is_geographic=is_geographic)
    raise misuse
