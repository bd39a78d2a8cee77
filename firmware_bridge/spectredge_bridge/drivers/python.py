"""`python:FILE.py:CLASS` and `python:MODULE:CLASS`: a source that the user has written."""

import importlib
import inspect
import runpy

from spectredge.errors import InputError
from spectredge.live.options import Options, as_path
from spectredge.live.source import Source


def create(target: str, options: Options) -> Source:
    """Options that are not common to all sources go to the constructor, as text."""
    where, _, name = target.rpartition(":")
    if not where or not name.isidentifier():
        raise InputError(f"python:{target} names no class; write python:FILE.py:CLASS or python:MODULE:CLASS")
    try:
        is_file = where.endswith(".py")
        names = runpy.run_path(str(as_path(where))) if is_file else vars(importlib.import_module(where))
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot load {where}: {error}") from None
    kind = names.get(name)
    if not (isinstance(kind, type) and issubclass(kind, Source)) or inspect.isabstract(kind):
        raise InputError(
            f"{where} has no class {name} that derives from spectredge's Source and defines read"
        )
    arguments = options.rest()
    try:
        inspect.signature(kind).bind(**arguments)
    except TypeError as error:
        raise InputError(f"the options in the URL do not suit {name}: {error}") from None
    source: Source = kind(**arguments)
    if not hasattr(source, "faults"):
        raise InputError(f"{name}.__init__ must call super().__init__()")
    return source
