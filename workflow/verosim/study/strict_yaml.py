"""Read YAML 1.2. Snakemake's own loader merges repeated keys, and reads `yes` as true and `1e-3` as text."""

from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from verosim.errors import InputError, Problem

TAG = "tag:yaml.org,2002:"


class _Constructor(SafeConstructor):
    """Leaves as text what only YAML 1.1 gives a meaning: dates and a lone `=`."""


for _name in ("timestamp", "value"):
    _Constructor.add_constructor(TAG + _name, SafeConstructor.construct_yaml_str)


def parse(content: bytes) -> tuple[Any, list[Problem]]:
    """The document, with every key as text, and the faulty keys that were left out of it."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        root = yaml.compose(content)
        if root is None:
            return {}, []
        problems = list(_tidy_keys(root, (), set()))
        return yaml.constructor.construct_document(root), problems
    except MarkedYAMLError as error:
        text = f"{error.problem}. Check the indentation, and put text that holds punctuation in quotes."
        raise InputError(Problem(f"line {error.problem_mark.line + 1}", text)) from error
    except YAMLError as error:
        raise InputError(f"cannot be read as text ({str(error).splitlines()[0]}). Save it as UTF-8.") from error


def _tidy_keys(node: Node, path: tuple[str, ...], seen: set[int]) -> Iterator[Problem]:
    if id(node) in seen:  # an alias
        return
    seen.add(id(node))
    if isinstance(node, SequenceNode):
        for position, item in enumerate(node.value):
            yield from _tidy_keys(item, (*path, str(position)), seen)
    if not isinstance(node, MappingNode):
        return
    kept: dict[str, tuple[Node, Node]] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, ScalarNode):
            yield Problem(
                ".".join(path), f"line {line} has a list or block for a key. If it is text, put it in quotes."
            )
        elif node.flow_style and kept and value.tag == TAG + "null" and not value.value:
            before = list(kept)[-1]
            text = f'inside braces a comma ends the value, which leaves "{key.value}" over. Put the value in quotes.'
            yield Problem(".".join((*path, before)), text)
        elif key.value in kept:
            text = f"appears on line {kept[key.value][0].start_mark.line + 1} and again on line {line}. Keep one."
            yield Problem(".".join((*path, key.value)), text)
        else:
            # Keys are names, even one that looks like a number: a column called 2020, a level called 1.
            name = key if key.tag == TAG + "merge" else ScalarNode(TAG + "str", key.value, key.start_mark, key.end_mark)
            kept[key.value] = (name, value)
            yield from _tidy_keys(value, (*path, key.value), seen)
    node.value = list(kept.values())
