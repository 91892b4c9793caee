"""Text to a syntax tree. Python's parser builds the tree from words checked here; nothing is ever executed."""

import ast
import re
from collections.abc import Collection
from typing import NamedTuple

from verosim.errors import InputError
from verosim.language.labels import LOGICAL, tidy

MAX_LENGTH = 5_000
MAX_DEPTH = 200

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
# Dots are part of a name, as in R's Sepal.Length.
NAME = r"[^\W\d][\w.]*"

_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>{NUMBER})|(?P<name>{NAME}|`[^`]+`)|(?P<label>"[^"]*"|'[^']*'|“[^”]*”)"""
    r"|(?P<sign>%in%|\*\*|[<>=!]=|&&|\|\||\S))"
)
_WORDS = ("and", "or", "not", "in")
_PYTHON_SIGNS: dict[str, str] = {
    **{sign: sign for sign in (*_WORDS, *"+-*/<>=,()[]", "**", "<=", ">=", "==", "!=")},
    **{"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "%in%": "in"},
    **{"≤": "<=", "≥": ">=", "≠": "!=", "−": "-"},
}
_ADVICE = {
    "~": "A formula starts with ~ and has nothing to its left.",
    **dict.fromkeys("\"'`“", "Close the quotation."),
}


class Token(NamedTuple):
    kind: str
    """number, name, label or sign."""
    text: str


def tokens_of(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the text has {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
    tokens = []
    for match in _TOKEN.finditer(tidy(text)):
        kind = str(match.lastgroup)
        word = match[kind]
        if word in _WORDS:
            tokens.append(Token("sign", word))
        elif word.lower() in LOGICAL:
            tokens.append(Token("label", LOGICAL[word.lower()]))
        else:
            tokens.append(Token(kind, tidy(word[1:-1]) if kind == "label" else word))
    return tokens


def with_pi_as_constant(text: str) -> str:
    """`pi` is a name like any other, and `pi()` is the constant."""

    def spelled(token: re.Match[str]) -> str:
        is_bare = token["name"] == "pi" and not text[token.end() :].lstrip().startswith("(")
        return token[0] + "()" * is_bare

    return _TOKEN.sub(spelled, text)


def with_backticks(text: str, names: Collection[str]) -> str:
    """Marks these names as columns."""

    def spelled(token: re.Match[str]) -> str:
        is_marked = token["name"] in names and not text[token.end() :].lstrip().startswith("(")
        return token[0].replace(token["name"], f"`{token['name']}`") if is_marked else token[0]

    return _TOKEN.sub(spelled, text)


def column_of(node: ast.Name) -> str:
    return tidy(node.id.strip("`"))


def parse(tokens: list[Token], text: str) -> ast.expr:
    """The tree, with names as they were typed. `text` is for messages."""
    # Stand-ins keep Python from reading a name such as `lambda` as its own, or from changing its letters.
    stand_ins = {token.text: f"v{place}" for place, token in enumerate(tokens) if token.kind == "name"}
    source = " ".join(stand_ins[token.text] if token.kind == "name" else _in_python(token, text) for token in tokens)
    try:
        tree = ast.parse(source, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError(f'"{text}" cannot be read. {_advice(tokens)}') from None

    names = {stand_in: name for name, stand_in in stand_ins.items()}
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        for node in level:
            if isinstance(node, ast.Name):
                node.id = names[node.id]
            elif isinstance(node, ast.keyword) and node.arg:
                node.arg = names[node.arg]
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise InputError(f"the text chains or nests more than {MAX_DEPTH} operations, which is the limit.")


def _in_python(token: Token, text: str) -> str:
    if token.kind == "label":
        return repr(token.text)
    if token.kind == "number":
        if float(token.text) == float("inf"):
            raise InputError(f'"{text}" holds a number too large to compute with.')
        return re.sub(r"^0+(?=\d)", "", token.text)
    if token.text not in _PYTHON_SIGNS:
        advice = _ADVICE.get(token.text, "Put a column's name in `backticks` if it has such a sign.")
        raise InputError(f'"{text}" holds {token.text}, which has no meaning here. {advice}')
    return _PYTHON_SIGNS[token.text]


def _advice(tokens: list[Token]) -> str:
    signs = [token.text for token in tokens if token.kind == "sign"]
    if signs.count("(") != signs.count(")"):
        return "Its parentheses do not match. Inside { }, YAML cuts text at a comma unless it is in quotes."
    if "=" in signs:
        return "To compare, write == in place of =."
    return 'Write * to multiply, labels in "quotes", and a column\'s name in `backticks` if it has spaces or signs.'
