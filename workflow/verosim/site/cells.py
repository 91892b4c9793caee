"""Code cells of written pages, which are shown and never run."""

import re
from collections.abc import Mapping
from typing import Any

FENCED = re.compile(
    r"^(?P<indent>[ \t>]*)(?P<fence>```+)(?P<info>[^`\n]*)\n(?P<code>.*?)^[ \t>]*(?P=fence)`*[ \t]*$",
    re.MULTILINE | re.DOTALL,
)
CELL = re.compile(r"\s*\{(?P<language>[A-Za-z]\w*)(?P<options>[ ,].*)?\}\s*")
OPTION_LINE = re.compile(r"^[ \t>]*(?:#|//|--|%%)\s?\|.*\n", re.MULTILINE)
SWITCH = re.compile(r"\b(echo|include)\s*[:=]\s*(t|f)", re.IGNORECASE)
DRAWN_BY_QUARTO = ("mermaid", "dot", "ojs")


def as_listings(body: str, fields: Mapping[str, Any], note: str) -> str:
    """Code that its author hid stays hidden; `note` then stands for the output that the cell was to give."""
    execute = fields.get("execute")
    defaults = {**fields, **(execute if isinstance(execute, dict) else {})}

    def replace(block: re.Match[str]) -> str:
        cell = CELL.fullmatch(block["info"])
        if cell is None or cell["language"] in DRAWN_BY_QUARTO:
            return block[0]
        options = "".join([cell["options"] or "", *OPTION_LINE.findall(block["code"])])
        shown = defaults | {name.lower(): value in "tT" for name, value in SWITCH.findall(options)}
        if shown.get("include") is False:
            return ""
        if shown.get("echo") is False:
            return f"{block['indent']}*{note}*"
        fence = block["indent"] + block["fence"]
        return f"{fence}{cell['language']}\n{OPTION_LINE.sub('', block['code'])}{fence}"

    return FENCED.sub(replace, body)
