"""Find the user's files that a family is made of, without running them."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path


def with_imports(family_files: Iterable[str]) -> list[Path]:
    """The files, and the modules beside them that they import, directly or through others."""
    found: set[tuple[Path, Path]] = set()
    waiting = [(Path(file), Path(file).parent) for file in family_files]
    while waiting:
        file, folder = entry = waiting.pop()
        if entry not in found:
            found.add(entry)
            waiting += [(module, folder) for module in _imported_by(file, folder)]
    return sorted({file for file, _ in found})


def _imported_by(file: Path, folder: Path) -> Iterator[Path]:
    """A package counts whole, which takes care of its relative imports."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (OSError, SyntaxError, ValueError):
        return  # loading the family says what is wrong
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    for name in {each.partition(".")[0] for each in names}:
        yield from folder.glob(f"{name}.py")
        yield from (folder / name).rglob("*.py")
