"""The glossary, and the links to it from generated pages.

A finished sentence does not show which of its words are ours and which are a user's labels. So terms are found in a
catalogue's sentence before its fields are filled, and flagged by a private-use character that says which term it is
and how long. The flag stands after the term's first letter, where it hinders neither a capital nor a look at the end.
"""

import re
from functools import cache
from typing import Any

from verosim.site.markup import fill
from verosim.wording.words import Words

FIRST_FLAG = 0x100000
LONGEST_TERM = 64
FLAG = re.compile(f"[{chr(FIRST_FLAG)}-{chr(0x10FFFF)}]")
SOURCE = "verosim-glossary.qmd"
"""Under a name that leaves `glossary.qmd` to the user."""
TERMS = "glossary.terms"
# A link cannot stand in a tag's attribute.
TAG_OR_FLAG = re.compile(f"<[a-z][^<>]*>|{FLAG.pattern}")


class FlaggingWords(Words):
    """What it writes must pass through `linked` or `plain`."""

    def unfilled(self, key: str, count: Any = None) -> str:
        return _flagged(super().unfilled(key, count), self.language)


def page(words: Words) -> str:
    terms = [(key, words(f"{TERMS}.{key}.name"), words(f"{TERMS}.{key}.text")) for key in words.keys_under(TERMS)]
    return fill("glossary.qmd.j2", words, terms=sorted(terms, key=lambda term: term[1].casefold()))


def plain(text: str) -> str:
    return FLAG.sub("", text)


def linked(source: str, words: Words) -> str:
    """A page's source, with a link at the first use of each term."""
    unlinked = dict(enumerate(words.keys_under(TERMS)))
    parts, done = [], 0
    for found in TAG_OR_FLAG.finditer(source):
        number, length = divmod(ord(found[0][0]) - FIRST_FLAG, LONGEST_TERM)
        if number in unlinked:
            start, end = found.start() - 1, found.start() + length
            link = f'<a class="term" href="/{SOURCE}#{unlinked.pop(number)}">{source[start:end]}</a>'
            parts += [source[done:start], link]
            done = end
    return plain("".join([*parts, source[done:]]))


@cache
def _flagged(sentence: str, language: str) -> str:
    def flag(term: re.Match[str]) -> str:
        number = next(number for number, text in enumerate(term.groups()) if text)
        return term[0][0] + chr(FIRST_FLAG + number * LONGEST_TERM + len(term[0])) + term[0][1:]

    return _any_term(language).sub(flag, sentence)


@cache
def _any_term(language: str) -> re.Pattern[str]:
    """One group a term. A `{field}` is no term, nor is a key of the config, as in `clusters: [tank]`."""
    words = Words(language)
    terms = "|".join(f"({words.unfilled(f'{TERMS}.{key}.match')})" for key in words.keys_under(TERMS))
    return re.compile(rf"(?<![\w{{])(?:{terms})(?![\w}}]|: [\[{{~])", re.IGNORECASE)
