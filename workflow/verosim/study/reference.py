"""The JSON Schema and the config reference, generated from the models. `make reference` writes both."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from verosim.study.base import Analysis
from verosim.study.choice import DataAnalysis
from verosim.study.dataset import Dataset
from verosim.study.explain import models_in
from verosim.study.model import KINDS, Study

SCHEMA_FILE = "config.schema.json"
WORDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}
INTRODUCTION = f"""\
<!-- Generated from workflow/verosim/study/ by `make reference`. -->
# config.yaml

The file is YAML 1.2: `yes` and `no` are text, `1e-3` is a number, and an unknown or repeated key is an error.
Inside braces, put a value that holds a comma in quotes: `{{family: poisson, mean: "~ poly(x, 2)"}}`.
Names of data sets and analyses take letters, digits, `_` and `-`.

An editor with a YAML language server completes and checks keys from [{SCHEMA_FILE}]({SCHEMA_FILE}).
`verosim init` puts a copy in each study, and `verosim schema` prints it.
"""


def json_schema() -> str:
    schema: dict[str, Any] = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Study.model_json_schema()
    for settings in KINDS.values():
        schema["$defs"][settings.__name__].setdefault("required", []).append("kind")
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def markdown() -> str:
    headings: dict[type[BaseModel], str] = {Study: "The study", Dataset: "A data set", Analysis: "Every analysis"}
    headings |= {DataAnalysis: "Choosing data"} | {settings: f"kind: {kind}" for kind, settings in KINDS.items()}
    sections = [INTRODUCTION]
    for model, heading in headings.items():
        parents = [each for each in headings if each is not model and issubclass(model, each)]
        shared = {name for parent in parents for name in parent.model_fields}
        note = f"Also takes the keys of {' and '.join(_link(headings[each]) for each in parents)}." if parents else ""
        sections.append(_section(f"## {heading}", model, shared, note))
        sections += _inner_sections(model, shared, "", set(headings))
    return "\n".join(sections)


def _inner_sections(model: type[BaseModel], shared: set[str], prefix: str, shown: set[type[BaseModel]]) -> list[str]:
    sections = []
    for name, field in model.model_fields.items():
        for inner in models_in(field.annotation):
            if name not in shared and inner not in shown:
                sections.append(_section(f"### {prefix}{name}", inner, set(), ""))
                sections += _inner_sections(inner, set(), f"{prefix}{name}.", shown)
    return sections


def _section(heading: str, model: type[BaseModel], shared: set[str], note: str) -> str:
    schema = model.model_json_schema()
    lines = [heading, "", " ".join(f"{schema.get('description', '')} {note}".split()), ""]
    lines += ["| key | takes | default | meaning |", "|---|---|---|---|"]
    for name, field in schema["properties"].items():
        if name not in shared:
            default = "required" if name in schema.get("required", []) else _default(field.get("default"))
            cells = f"`{name}`", _takes(field), default, " ".join(field.get("description", "").split())
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def _default(value: Any) -> str:
    return "" if value in (None, [], {}) else f"`{json.dumps(value)}`"


def _takes(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        forms = list(dict.fromkeys(_takes(each) for each in field["anyOf"] if each.get("type") != "null"))
        # Labels may be written as numbers or truth values, but they are text.
        return " or ".join(each for each in forms if "text" not in forms or each != WORDS["boolean"])
    if choices := field.get("enum") or ([field["const"]] if "const" in field else []):
        return ", ".join(f"`{json.dumps(each)}`" for each in choices)
    if field.get("type") == "array":
        return "list"
    return WORDS.get(field.get("type", ""), "block")


def _link(heading: str) -> str:
    return f"[{heading.lower()}](#{heading.lower().replace(' ', '-')})"


if __name__ == "__main__":
    docs = Path(sys.argv[1])
    (docs / SCHEMA_FILE).write_text(json_schema(), encoding="utf-8")
    (docs / "config.md").write_text(markdown(), encoding="utf-8")
