"""Load a user's own family from its file."""

import importlib
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from verosim.errors import InputError, suggestion
from verosim.families.base import Family
from verosim.families.custom import Adapted


def load(reference: str, folder: Path) -> Family:
    """The family that `file.py:Name` names. At its top, the file may import the modules that lie beside it."""
    file, _, name = reference.rpartition(":")
    path = (folder / file).absolute()
    if not path.is_file():
        raise InputError(f'there is no file "{file}".')
    try:
        with _importing_from(path.parent):
            defined = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{file} raised {type(error).__name__}: {error}") from error
    classes = {key: value for key, value in defined.items() if isinstance(value, type)}
    if name not in classes:
        raise InputError(f'{file} has no class "{name}".{suggestion(name, classes)}')
    return Adapted(classes[name])


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Afterwards the folder's modules are forgotten: the next family may have others of the same names."""
    known = set(sys.modules)
    # Python would trust its compiled copy of a module that was edited within the same second.
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in [each for each in set(sys.modules) - known if _lies_in(each.partition(".")[0], folder)]:
            del sys.modules[name]
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes_no_bytecode


def _lies_in(name: str, folder: Path) -> bool:
    """Whether a top-level module comes from the folder itself, and not from an environment kept below it."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return any(place and Path(place).parent == folder for place in places)
