"""The YAML header of a page."""

import json
import re
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup
from ruamel.yaml import YAML

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?P<fields>.*?\n)(?:---|\.\.\.)[ \t]*(\n|\Z)", re.DOTALL)
OWN_KEYS = ("section", "after-analyses")
# With any of these, Quarto looks for R or Jupyter even though it is to run nothing.
ENGINE_KEYS = ("engine", "knitr", "jupyter", "julia", "execute")
WEB_FORMATS = ("html", "revealjs", "dashboard")


def mapping(yaml: str) -> dict[str, Any]:
    loaded = YAML(typ="safe").load(yaml)
    return loaded if isinstance(loaded, dict) else {}


def split(text: str) -> tuple[dict[str, Any], str]:
    """The header's fields, and the body."""
    found = FRONT_MATTER.match(text)
    return (mapping(found["fields"]), text[found.end() :]) if found else ({}, text)


def for_quarto(fields: Mapping[str, Any]) -> Markup:
    """A header that gives HTML and runs no code. `formats` in config.yaml decides what else is made."""
    kept = {key: value for key, value in fields.items() if key not in (*OWN_KEYS, *ENGINE_KEYS, "format")}
    given = fields.get("format")
    formats = given if isinstance(given, dict) else {str(given): "default"}
    if for_the_web := {name: options for name, options in formats.items() if name.endswith(WEB_FORMATS)}:
        kept["format"] = for_the_web
    lines = (f"{_as_yaml(key)}: {_as_yaml(value)}\n" for key, value in (kept | {"engine": "markdown"}).items())
    return Markup(f"---\n{''.join(lines)}---\n")


def _as_yaml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)  # `default` is for dates
