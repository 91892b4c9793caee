"""A failed build's messages, each with the line of config.yaml that it concerns."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node

from verosim.datasets.addresses import redacted
from verosim.study.load import CONFIG

# A job's name, as commands/progress.py prints it.
PROGRESS = re.compile(r"[a-z_]+( [\w-]+)*(: still running after .*)?|")
PLACE = re.compile(rf"{re.escape(str(CONFIG))}, (?:line (?P<line>\d+)|(?P<key>.+))")


@dataclass(frozen=True)
class Fault:
    message: str
    line: int | None = None
    written: str = ""
    """That line of the config."""


def faults_in(printed: Iterable[str]) -> list[Fault]:
    return [_placed(line) for line in printed if not PROGRESS.fullmatch(line)]


def _placed(message: str) -> Fault:
    # The config may have been saved again since the build read it.
    with suppress(OSError, IndexError, YAMLError):
        if place := PLACE.match(message):
            config = CONFIG.read_text(encoding="utf-8-sig", errors="replace")
            line = int(place["line"] or 0) or _line_of(place["key"], YAML(typ="safe", pure=True).compose(config))
            if line:
                return Fault(message, line, redacted(config.split("\n")[line - 1].strip()))
    return Fault(message)


def _line_of(path: str, block: Node | None) -> int | None:
    """The line of the deepest key that `path` starts with. A key may itself hold dots and colons."""
    entries = block.value if isinstance(block, MappingNode) else []
    for key, value in sorted(entries, key=lambda entry: -len(entry[0].value)):
        if path.startswith((f"{key.value}.", f"{key.value}: ")):
            return _line_of(path[len(key.value) + 1 :], value) or int(key.start_mark.line) + 1
    return None
