"""`kernel`: from the source of a `__global__` function to something that Python can call."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._functions import Binding, parse_functions
from ._includes import read_source
from ._kernel_build import Source, find_kernel, not_a_kernel
from ._nvrtc_flags import Flags
from ._options import AnyPath, architecture_names, with_debug_flag, words_of
from ._overloads import declarations_of, is_template
from ._template_source import describe_template

LONGEST_SOURCE = 2**24  # in characters


def kernel(
    source: AnyPath,
    name: str | None = None,
    *,
    arch: str | Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_include_paths: Sequence[AnyPath] | None = None,
    verbose: bool = False,
    debug: bool = False,
) -> Any:
    """Compile a `__global__` function with NVRTC, or take it from the cache.

    `k(...)` checks the arguments and launches it, with a thread for each element of its first
    mutable array, in blocks of 256. `k[grid, block]` and `k[grid, block, shared_bytes]` are the
    same kernel with other sizes. Each size is an integer, a tuple, or a function of the parameters
    that it names, as in `k[lambda x: x.shape[0], 128]`.

    Args:
        source: The code as a str, or its file as a `Path`. It need not include devspan's header,
            `cuda_fp16.h` or `cuda_bf16.h`.
        name: Such as `"saxpy"`. It may be left out if the source has one kernel. A template is
            compiled for the element types of each call's arrays, and `"saxpy<float>"` names one
            instance.
        arch: Such as `"sm_90"`, or a list. The default is every GPU that the process can use.
        extra_cuda_cflags: Flags for NVRTC, one word each.
        extra_include_paths: Folders to search for headers.
        verbose: Print NVRTC's flags and warnings on stderr.
        debug: Check every index of every view. A call then waits for the kernel, and raises
            `IndexError` for a bad one. `DEVSPAN_DEBUG=1` in the environment does the same.

    Raises:
        RuntimeError: NVRTC is missing or failed. The lines of `source` at fault come first.
        TypeError: No argument could reach one of the kernel's parameters.
        ValueError: The name, the template or an architecture cannot be used.
    """
    if not sys.platform.startswith("linux"):
        raise RuntimeError("devspan: kernel needs Linux; build with CMake instead")
    from ._kernel_object import Kernel, KernelTemplate  # they need the runtime

    path = Path(os.path.abspath(source)) if isinstance(source, os.PathLike) else None
    flags = with_debug_flag(words_of("extra_cuda_cflags", extra_cuda_cflags), debug)
    folders = list(map(os.path.abspath, words_of("extra_include_paths", extra_include_paths)))
    architectures = None if arch is None else architecture_names(arch)
    text = checked_text(read_source(path) if path else source)
    if any("\0" in word for word in [*flags, *folders]):
        raise ValueError("devspan: expected flags and paths with no NUL character, got one")
    whole = Source(text, path, architectures, Flags(flags), folders, verbose)
    remake = functools.partial(
        kernel, path or text, arch=arch, extra_cuda_cflags=flags, extra_include_paths=folders
    )

    def build(expression: str) -> Kernel:
        compiled = find_kernel(whole, parse_functions([expression])[0])
        return Kernel(compiled, functools.partial(remake, expression))

    binding = binding_for(whole, name)
    declared = declarations_of(binding, whole.kernels)
    if declared and is_template(binding, declared[0]):
        described = describe_template(binding, declared[0], whole.code)
        return KernelTemplate(described, build, functools.partial(remake, binding.expression))
    return build(binding.expression)


def checked_text(source: object) -> str:
    if not isinstance(source, str):
        raise TypeError(
            f"devspan: expected the source as a str or a Path, got {type(source).__name__}"
        )
    if len(source) > LONGEST_SOURCE:
        raise ValueError(
            f"devspan: expected a source of at most {LONGEST_SOURCE} characters, got {len(source)}"
        )
    if re.fullmatch(r"[^\n#;{]+\.(?:cuh?|cpp|h|hpp)", source):
        raise ValueError(f"devspan: expected code, got a file's name; pass Path({source!r})")
    if "\0" in source:
        raise ValueError("devspan: expected a source that is text, got one with a NUL character")
    encodable = source.removeprefix("\ufeff").encode(errors="replace").decode()
    return re.sub(r"\r\n?", "\n", encodable)


def binding_for(source: Source, name: str | None) -> Binding:
    if name is None:
        names = sorted({each.qualifier() + each.name for each in source.kernels})
        if len(names) != 1:
            raise ValueError(
                f"devspan: expected a source with one __global__ function, got "
                f"{', '.join(names) or 'none'}; name the kernel, as in kernel(source, 'name')"
            )
        name = names[0]
    (binding,) = parse_functions([name])
    may_come_from_a_macro = re.search(r"#\s*(?:define|include)", source.code)
    if not may_come_from_a_macro and all(each.name != binding.name for each in source.kernels):
        raise not_a_kernel(binding, source)
    return binding


kernel.__module__ = "devspan"  # so that pickles have only public names
