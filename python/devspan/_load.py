"""`load_inline` and `load`: from C++ source to an imported module."""

from __future__ import annotations

import importlib.util
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Union

from ._build import Request, find_library
from ._cache import identity_of
from ._source import Functions, module_name, parse_functions
from ._toolchain import architecture_flags

AnyPath = Union[str, "os.PathLike[str]"]

importing = threading.Lock()


def load_inline(
    source: str,
    functions: Functions,
    *,
    arch: str | Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[AnyPath] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    verbose: bool = False,
) -> ModuleType:
    """Compile CUDA C++ with nvcc, or take it from the cache, and return it as a module.

    Args:
        source: The code. devspan's headers, `cuda_fp16.h` and `cuda_bf16.h` are already included.
        functions: What to bind: `["saxpy"]`, or with names for the parameters,
            `{"saxpy": ["a", "x", "y"]}`. `"saxpy<float>"` is bound as `saxpy`, and several of one
            name are overloads.
        arch: Such as `"sm_90"`, or a list. The default is every GPU that the process can use.
        extra_cuda_cflags: Flags for nvcc, one word each.
        extra_include_paths: Folders to search for headers.
        extra_ldflags: Flags for the C++ compiler when it links, one word each.
        verbose: Print the commands, and the compilers' warnings, on stderr.

    Raises:
        RuntimeError: A compiler is missing or failed. The lines of `source` at fault come first.
        ValueError: A name, an architecture or a path cannot be used.
    """
    if not isinstance(source, str):
        raise TypeError(
            f"devspan: expected the source as a str, got {type(source).__name__}; "
            "for files, use devspan.load"
        )
    options = check_options(arch, extra_cuda_cflags, extra_include_paths, extra_ldflags)
    request = Request(source, [], parse_functions(functions), *options)
    return import_library(find_library(request, verbose=verbose))


def load(
    paths: AnyPath | Sequence[AnyPath],
    functions: Functions,
    *,
    arch: str | Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[AnyPath] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    verbose: bool = False,
) -> ModuleType:
    """As `load_inline`, for one file or several, which are compiled as one, in the order given."""
    listed = [paths] if isinstance(paths, (str, os.PathLike)) else paths
    files = [os.path.abspath(path) for path in listed]
    if not files:
        raise ValueError("devspan: expected at least one source file, got none")
    for file in files:
        if not os.path.isfile(file):
            raise FileNotFoundError(
                f"devspan: expected a source file, found none at {file[:200]!r}; "
                "for code in a string, use devspan.load_inline"
            )
    options = check_options(arch, extra_cuda_cflags, extra_include_paths, extra_ldflags)
    request = Request(None, files, parse_functions(functions), *options)
    return import_library(find_library(request, verbose=verbose))


def words_of(option: str, given: Sequence[AnyPath] | None) -> list[str]:
    if isinstance(given, (str, os.PathLike)):
        raise TypeError(f"devspan: expected a list as {option}, got {given!r}; put it in brackets")
    return [os.fspath(word) for word in given or ()]


def check_options(
    arch: str | Sequence[str] | None,
    cuda_flags: Sequence[str] | None,
    include_paths: Sequence[AnyPath] | None,
    link_flags: Sequence[str] | None,
) -> tuple[list[str] | None, list[str], list[str], list[str]]:
    """Return the last four fields of a `Request`."""
    if not sys.platform.startswith("linux"):
        raise RuntimeError("devspan: load and load_inline need Linux; build with CMake instead")
    return (
        None if arch is None else architecture_flags(arch),
        words_of("extra_cuda_cflags", cuda_flags),
        [os.path.abspath(path) for path in words_of("extra_include_paths", include_paths)],
        words_of("extra_ldflags", link_flags),
    )


def import_library(path: Path) -> ModuleType:
    """Import a library once. The ops find a function's record through `sys.modules`."""
    name = module_name(identity_of(path))
    with importing:
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None and spec.loader is not None  # Python knows the suffix
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            sys.modules[name] = module
        return sys.modules[name]
