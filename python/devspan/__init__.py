"""Typed, checked views of GPU memory: write one C++ function, and call it from every framework.

The package holds the C++ headers, and builds sources on demand with `kernel`, `load_inline` and
`load`. `devspan.torch` and `devspan.jax` are imported, with their frameworks, on first use.
"""

from __future__ import annotations

import importlib
from types import ModuleType

from ._files import get_cmake_dir, get_include, read_version
from ._kernel import kernel
from ._load import load, load_inline
from ._op import op
from ._opcheck import opcheck

__all__ = ["get_cmake_dir", "get_include", "kernel", "load", "load_inline", "op", "opcheck"]
__version__ = read_version()
del read_version


def __getattr__(name: str) -> ModuleType:
    if name in ("jax", "torch"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
