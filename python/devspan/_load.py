"""`load_inline` and `load`: from C++ source to an imported module."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import json
import os
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from ._build import Request
from ._cache import identity_of
from ._functions import Functions, module_name, parse_functions
from ._options import AnyPath, architecture_flags, with_debug_flag, words_of
from ._request import find_library
from ._source import ENTRY_SYMBOL, TEMPLATES_SYMBOL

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
    debug: bool = False,
) -> ModuleType:
    """Compile CUDA C++ with nvcc, or take it from the cache, and return it as a module.

    Args:
        source: The code. devspan's headers, `cuda_fp16.h` and `cuda_bf16.h` are already included.
        functions: What to bind: `["saxpy"]`, or with other names for the parameters than the
            source's, `{"saxpy": ["a", "x", "y"]}`. A template is compiled for the element types of
            each call's arrays. `"saxpy<float>"` binds one instance as `saxpy`, and several of one
            name are overloads.
        arch: Such as `"sm_90"`, or a list. The default is every GPU that the process can use.
        extra_cuda_cflags: Flags for nvcc, one word each.
        extra_include_paths: Folders to search for headers.
        extra_ldflags: Flags for the C++ compiler when it links, one word each.
        verbose: Print the commands, and the compilers' warnings, on stderr.
        debug: Check every index of every view. A call then waits for its kernels, and raises
            `IndexError` for a bad one. `DEVSPAN_DEBUG=1` in the environment does the same.

    Raises:
        RuntimeError: A compiler is missing or failed. The lines of `source` at fault come first.
        ValueError: A name, a template, an architecture or a path cannot be used.
    """
    if not isinstance(source, str):
        raise TypeError(
            f"devspan: expected the source as a str, got {type(source).__name__}; "
            "for files, use devspan.load"
        )
    options = check_options(arch, extra_cuda_cflags, extra_include_paths, extra_ldflags, debug)
    return load_request(Request(source, [], parse_functions(functions), *options), arch, verbose)


def load(
    paths: AnyPath | Sequence[AnyPath],
    functions: Functions,
    *,
    arch: str | Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[AnyPath] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    verbose: bool = False,
    debug: bool = False,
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
    options = check_options(arch, extra_cuda_cflags, extra_include_paths, extra_ldflags, debug)
    return load_request(Request(None, files, parse_functions(functions), *options), arch, verbose)


def check_options(
    arch: str | Sequence[str] | None,
    cuda_flags: Sequence[str] | None,
    include_paths: Sequence[AnyPath] | None,
    link_flags: Sequence[str] | None,
    debug: bool,
) -> tuple[list[str] | None, list[str], list[str], list[str]]:
    """Return the last four fields of a `Request`."""
    if not sys.platform.startswith("linux"):
        raise RuntimeError("devspan: load and load_inline need Linux; build with CMake instead")
    return (
        None if arch is None else architecture_flags(arch),
        with_debug_flag(words_of("extra_cuda_cflags", cuda_flags), debug),
        [os.path.abspath(path) for path in words_of("extra_include_paths", include_paths)],
        words_of("extra_ldflags", link_flags),
    )


class Library(ModuleType):
    """A module from `load`. It is pickled as the call that loads it."""

    __devspan_recipe__: tuple[Callable[..., ModuleType], tuple[()]]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.__devspan_recipe__

    def __deepcopy__(self, _memo: object) -> Library:
        return self


def public_call(request: Request, arch: str | Sequence[str] | None) -> Callable[..., ModuleType]:
    """Return `load` or `load_inline`, with every argument of the request but `functions`."""
    function: Callable[..., ModuleType] = load if request.inline is None else load_inline
    return functools.partial(
        function,
        request.paths if request.inline is None else request.inline,
        arch=arch,
        extra_cuda_cflags=request.cuda_flags,
        extra_include_paths=request.include_paths,
        extra_ldflags=request.link_flags,
    )


def load_request(request: Request, arch: str | Sequence[str] | None, verbose: bool) -> ModuleType:
    """Import the request's library once. The ops find a function's record through `sys.modules`."""
    from ._template import LibraryTemplate  # it needs the runtime, which only Linux has

    path = find_library(request, verbose=verbose)
    name = module_name(identity_of(path))
    with importing:
        if name not in sys.modules:
            module, templates = import_library(name, path)
            again = public_call(request, arch)
            functions = {each.expression: each.parameters for each in request.bindings}
            module.__devspan_recipe__ = (functools.partial(again, functions), ())
            for described in templates:
                template = LibraryTemplate(
                    module, described, functools.partial(again, verbose=verbose)
                )
                vars(module).setdefault(described["name"], template)
            sys.modules[name] = module
        return sys.modules[name]


def import_library(name: str, path: Path) -> tuple[Library, list[dict[str, Any]]]:
    """Return the module, and the templates that are not yet in it."""
    from . import _runtime

    try:
        library = ctypes.PyDLL(str(path))
    except OSError as failure:
        raise ImportError(f"devspan: {failure}", name=name, path=str(path)) from None
    if hasattr(library, ENTRY_SYMBOL):
        module = ModuleType(name)
        module.__file__ = str(path)
        _runtime.define(module, ctypes.cast(library[ENTRY_SYMBOL], ctypes.c_void_p).value or 0)
    else:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None  # Python knows the suffix
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    module.__class__ = Library
    assert isinstance(module, Library)
    templates = ctypes.PYFUNCTYPE(ctypes.c_char_p)((TEMPLATES_SYMBOL, library))()
    return module, json.loads(templates)


load.__module__ = load_inline.__module__ = "devspan"  # so that pickles have only public names
