"""Imports point one way, those inside functions too, and nothing outside models/ looks inside a model."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import verosim

PACKAGE = Path(verosim.__file__).parent
# Each may import those before it. The names of one string may import each other, as long as no module is in a cycle.
LAYERS = [
    *(
        "arrays errors policy progress",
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


SORTS = tuple(f"models.{file.parent.name}." for file in PACKAGE.glob("models/*/__init__.py"))
"""Each sort of model has a folder."""
OUTSIDERS = [
    module
    for module in FILES
    if rank(module) > RANK["models"] and not module.startswith(("kinds.states", "api.states"))
]
"""The kind `states` has only one sort of model, which it builds from its parts."""
INNER_PARTS = {"structure", "basis", "composition", "marginal", "fixed", "design", "conditional"}


def test_only_models_import_a_sort_of_model():
    assert not [(module, other) for module in OUTSIDERS for other in IMPORTS[module] if other.startswith(SORTS)]


def looks_inside_a_model(node):
    """By asking for its class, or for a part that only some models have."""
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "type", "hasattr", "getattr"):
        return ast.unparse(node.args[0]).endswith(("model", "draws"))
    is_inner = isinstance(node, ast.Attribute) and node.attr in INNER_PARTS
    return is_inner and (node.attr == "structure" or ast.unparse(node.value).endswith("model"))


def test_only_models_look_inside_a_model():
    trees = {each: ast.parse(FILES[each].read_text(encoding="utf-8")) for each in OUTSIDERS}
    assert not [
        (module, ast.unparse(node))
        for module, tree in trees.items()
        for node in ast.walk(tree)
        if looks_inside_a_model(node)
    ]
