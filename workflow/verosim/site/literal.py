"""Keep text literal on its way through Quarto.

No escape is enough: Quarto parses titles and alt text more than once, and runs `{{< env HOME >}}` wherever it then
finds it. So Quarto never sees the text's punctuation. Each mark travels as a private-use character, and becomes a
numeric entity in the finished HTML.
"""

import re
from collections.abc import Callable
from string import punctuation

from markupsafe import Markup

PRIVATE_USE = 0xF0000
_HIDDEN = {ord(mark): PRIVATE_USE + ord(mark) for mark in punctuation}
_ANY_HIDDEN = re.compile(f"[{chr(PRIVATE_USE)}-{chr(PRIVATE_USE + 127)}]")
TEX = re.compile(r'<annotation encoding="application/x-tex">(?P<tex>.*?)</annotation>', re.DOTALL)
"""The source that Pandoc keeps beside each formula."""
_TEX_ESCAPES = {mark: f"\\{mark}" for mark in "#$%&_{}"} | {
    "\\": r"\backslash ",
    "^": r"\hat{}",
    "~": r"\sim ",
    ",": "{,}",
}
_BREAKS = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+")


def hide(text: object) -> Markup:
    """Text for any place in a page: Markdown, HTML, an attribute, mathematics or YAML. Markup passes unchanged."""
    if isinstance(text, Markup):
        return text
    return Markup(_BREAKS.sub(" ", str(text)).translate(_HIDDEN))


def reveal(html: str) -> str:
    return reveal_text(TEX.sub(lambda found: reveal_text(found[0], _in_tex), html), _entity)


def reveal_text(text: str, escape: Callable[[str], str] = str) -> str:
    return _ANY_HIDDEN.sub(lambda found: escape(chr(ord(found[0]) - PRIVATE_USE)), text)


def _in_tex(mark: str) -> str:
    return "".join(_entity(each) if each in "<>&" else each for each in _TEX_ESCAPES.get(mark, mark))


def _entity(mark: str) -> str:
    return mark if mark in ".,:()%-_?!=+" else f"&#{ord(mark)};"
