"""Imports point one way, those inside functions too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import verosim

PACKAGE = Path(verosim.__file__).parent
# Each may import those before it. The names of one string may import each other, as long as no module is in a cycle.
LAYERS = [
    *(
        "arrays errors policy",
        "numerics",
        "language",
        "study",
        "datasets",
        "families",
        "models",
        "inference",
        "answers",
    ),
    *("tables wording figures site", "kinds", "rules runner commands api cli __main__"),
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer.split()}
FILES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}
del FILES["__init__"]


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "verosim":
            for each in node.names:
                whole = f"{node.module}.{each.name}".removeprefix("verosim.")
                yield whole if whole in FILES else node.module.removeprefix("verosim.")


IMPORTS = {module: set(imported_by(file)) - {module} for module, file in FILES.items()}


def rank(module):
    return RANK[module.partition(".")[0]]


def test_each_folder_imports_only_those_before_it():
    assert not [(module, other) for module, others in IMPORTS.items() for other in others if rank(other) > rank(module)]


def test_no_module_is_in_a_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(FILES)
