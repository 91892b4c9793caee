"""A result that a written page numbers has one caption: the author's, or else its own."""

import re

NUMBERED = re.compile(
    r"""^(?P<opening>:::+[ \t]*\{[^}\n]*\#(?:fig|tbl)-[^}\n]*\})\s*
    ```\{=html\}\n<figure(?P<before>\ class="(?:chart|results)">(?:(?!```).)*?)
    <figcaption>(?P<own>[^<]*)(?P<downloads>.*?)</figcaption>
    (?P<after>(?:(?!```).)*?)</figure>\n```
    (?P<authors>(?:(?!```|!\[).)*?)^(?=:::)""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
"""A block such as `::: {#fig-name}` with a single piece in it, as pieces/figure and pieces/table write them."""


def with_one_caption(body: str) -> str:
    def merge(block: re.Match[str]) -> str:
        piece = f"```{{=html}}\n<div{block['before']}{block['after']}</div>\n```"
        caption = (block["authors"].strip() or block["own"].strip()) + f" {block['downloads']}".rstrip()
        return f"{block['opening']}\n{piece}\n\n{caption}\n"

    return NUMBERED.sub(merge, body)
