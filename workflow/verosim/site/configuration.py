"""The content of a project's _quarto.yml."""

from collections.abc import Mapping, Sequence
from typing import Any

from verosim.site.literal import hide
from verosim.site.publishing import TWIN
from verosim.site.quarto import OUTPUT
from verosim.site.written import WrittenPage
from verosim.wording.words import Words


def quarto_configuration(
    title: str,
    analyses: Mapping[str, str],
    written: Sequence[WrittenPage],
    languages: Sequence[str],
    available: Mapping[str, bool],
    words: Words,
) -> dict[str, Any]:
    sections = {
        words("common.analyses"): [{"href": path, "text": hide(text)} for path, text in analyses.items()],
        words("common.written"): [{"href": page.path, "text": page.title} for page in written],
    }
    contents = [{"section": name, "contents": pages} for name, pages in sections.items() if pages]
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
            "resources": ["assets/fonts/*.txt"],
            "render": ["index.qmd", *analyses, *(page.path for page in written)],
        },
        "lang": words.language,
        "execute": {"enabled": False},
        "available": dict(available),
        "website": {
            "title": hide(title),
            "favicon": "assets/icon.svg",
            "search": False,
            "navbar": {"right": twins, "collapse": False},
            "sidebar": {"contents": [{"href": "index.qmd", "text": words("common.home")}, *contents]},
            "bread-crumbs": False,
        },
        "format": {
            "html": {
                # Plain Bootstrap and MathML: the other themes and mathematics load from other hosts.
                "theme": "default",
                "html-math-method": "mathml",
                "css": ["assets/site.css", "assets/fonts/math.css"],
                "toc": True,
                "toc-depth": 2,
                # Quarto would otherwise parse each table again, in a process of its own.
                "html-table-processing": "none",
                "anchor-sections": False,
                "code-copy": False,
            }
        },
    }
