"""The content of a project's _quarto.yml."""

from collections.abc import Mapping, Sequence
from typing import Any

from verosim.site import glossary
from verosim.site.contents import Section
from verosim.site.literal import hide
from verosim.site.publishing import TWIN
from verosim.site.quarto import OUTPUT
from verosim.wording.words import Words

SCRIPTS = ("navigation.js", "search.js", "twin.js")


def quarto_configuration(
    title: str,
    sections: Sequence[Section],
    drafts: Sequence[str],
    manuscripts: Mapping[str, str],
    languages: Sequence[str],
    available: Mapping[str, bool],
    words: Words,
) -> dict[str, Any]:
    """`manuscripts` gives the text of the link to each file. Quarto leaves `drafts` empty, and unlinks them."""
    menu = [(each.title, {entry.path: entry.title for entry in each.entries}) for each in sections]
    contents = [
        {"section": name, "contents": [{"href": path, "text": text} for path, text in links.items()]}
        for name, links in [*menu, (words("common.manuscript.title"), manuscripts)]
        if links
    ]
    home = {"href": "index.qmd", "text": words("common.home")}
    terms = {"href": glossary.SOURCE, "text": words("glossary.title")}
    pages = [entry.path for each in sections for entry in each.entries]
    twins = [
        {"text": Words(other)("common.language"), "href": TWIN + other}
        for other in languages
        if other != words.language
    ]
    return {
        "project": {
            "type": "website",
            "output-dir": OUTPUT,
            # A font's licence goes wherever the font does.
            "resources": ["assets/fonts/*.txt", "assets/*.js"],
            "render": ["index.qmd", *pages, glossary.SOURCE, *drafts],
        },
        "lang": words.language,
        "execute": {"enabled": False},
        "available": dict(available),
        "website": {
            "title": hide(title),
            "favicon": "assets/icon.svg",
            "search": {"location": "navbar", "type": "overlay"},
            "navbar": {"right": twins, "collapse": False},
            "sidebar": {"contents": [home, *contents, terms]},
            "bread-crumbs": False,
        },
        "format": {
            "html": {
                # Plain Bootstrap and MathML: the other themes and mathematics load from other hosts.
                "theme": "default",
                "html-math-method": "mathml",
                "css": ["assets/site.css", "assets/fonts/math.css"],
                "include-in-header": [{"text": f'<script defer src="/assets/{name}"></script>'} for name in SCRIPTS],
                "template-partials": ["assets/title-metadata.html"],
                "toc": True,
                "toc-depth": 2,
                # Quarto would otherwise parse each table again, in a process of its own.
                "html-table-processing": "none",
                "anchor-sections": False,
                "code-copy": False,
            }
        },
    }
