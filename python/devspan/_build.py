"""Runs the compilers that turn a request into a shared library."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ._cache import Entry
from ._cache_folder import publish
from ._diagnostics import BINDING, summarise
from ._files import get_include
from ._functions import Binding
from ._options import DEBUG_FLAG
from ._source import USES_PYTHON, Unit
from ._toolchain import Toolchain, ToolError, find_python_headers, has_python_headers, run_tool

INLINE_FILE = "source.cu"
UNIT_FILE = "module.cu"


@dataclass(frozen=True)
class Request:
    inline: str | None
    paths: Sequence[str]
    bindings: Sequence[Binding]
    architectures: Sequence[str] | None  # nvcc's flags; None leaves it to the GPUs, or to the flags
    cuda_flags: Sequence[str]
    include_paths: Sequence[str]
    link_flags: Sequence[str]


def require_plain(path: str | Path) -> str:
    """Refuse a path that nvcc would misread: it splits at commas, and uses a shell of its own."""
    if found := re.search(r"""[\x00-\x1f"'`$\\,]""", str(path)):
        raise ValueError(
            f"devspan: nvcc cannot take a path with {found[0]!r} in it, got {str(path)!r}; "
            "rename it, or for the cache set DEVSPAN_CACHE_DIR"
        )
    return str(path)


def is_under(path: Path, folders: Iterable[str]) -> bool:
    return any(Path(folder) in path.parents for folder in folders)


# These two leave a relative path as it is, so that it is later read from the current folder.


def read_dependencies(compiled: Path) -> list[str]:
    """Return the files listed in the Makefile rule beside an object file."""
    rule = os.fsdecode(Path(f"{compiled}.d").read_bytes()).replace("\\\n", " ")
    words = re.findall(r"(?:\\.|\S)+", rule.partition(": ")[2])
    return [re.sub(r"\\([ #])", r"\1", word) for word in words]


def read_linked_files(trace: str) -> list[str]:
    """Return the objects and archives in the linker's trace, whose code is now in the module."""
    linked = []
    for line in trace.splitlines():
        # Some linkers name a member too, as "archive(member)" or "(archive)member".
        readings = [line, line.rpartition("(")[0], line[1:].rpartition(")")[0]]
        linked += [path for path in readings if os.path.isfile(path)][:1]
    return [path for path in linked if not re.search(r"\.so(\.\d+)*$", path)]


@dataclass(frozen=True)
class Build:
    """The compilers' commands for one request."""

    request: Request
    architectures: Sequence[str]
    tools: Toolchain
    nanobind: Path
    folder: Path  # of the cache's entry
    verbose: bool

    def run(self, command: Sequence[str], scratch: Path) -> str:
        if self.verbose:
            print(shlex.join(command), file=sys.stderr, flush=True)
        output = run_tool(command, {"TMPDIR": str(scratch)})
        if self.verbose:
            print(output, end="", file=sys.stderr, flush=True)
        return output

    def binder_includes(self) -> list[str]:
        return [require_plain(find_python_headers()), str(self.nanobind / "include")]

    def compile_flags(self, output: Path, *, with_nanobind: bool) -> list[str]:
        folders = self.binder_includes() if with_nanobind else []
        files = ["-MD", "-MT", "object", "-MF", f"{output}.d", "-o", str(output)]
        return [
            "-c",
            "-std=c++17",
            "-O2",
            *(word for each in folders for word in ("-isystem", each)),
            *files,
        ]

    def source_flags(self) -> list[str]:
        folders = [*self.request.include_paths, get_include()]
        flags = [
            "--extended-lambda",
            "--expt-relaxed-constexpr",
            *(f"-I{each}" for each in folders),
        ]
        return [*flags, *self.request.cuda_flags]

    def nvcc(self, scratch: Path) -> list[str]:
        host = ["-ccbin", require_plain(self.tools.cxx_for_nvcc(scratch))]
        host += ["-Xcompiler=-fPIC,-fvisibility=hidden"]
        return [require_plain(self.tools.nvcc), *host]

    def make_nanobind(self, scratch: Path) -> tuple[Path, list[str]]:
        output = scratch / "nanobind.o"
        flags = ["-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-ffunction-sections"]
        flags += ["-DNDEBUG", "-DNB_COMPACT_ASSERTIONS", f"-I{self.nanobind}/ext/robin_map/include"]
        source = str(self.nanobind / "src/nb_combined.cpp")
        self.run(
            [*self.tools.cxx, *self.compile_flags(output, with_nanobind=True), *flags, source],
            scratch,
        )
        return output, read_dependencies(output)

    def write(self, name: str, text: bytes, scratch: Path) -> str:
        """Put a source into the cache's entry, where the lines of a message can be looked up."""
        (scratch / name).write_bytes(text)
        publish(scratch / name, self.folder / name)
        return str(self.folder / name)

    def preprocess(self, files: Sequence[str], scratch: Path) -> str | None:
        """Return the user's own code, with its macros expanded, or None if that fails."""
        included = ["<devspan/core/config.hpp>", *(f'"{file}"' for file in files)]
        source, output = scratch / "users.cu", scratch / "users.ii"
        source.write_bytes(os.fsencode("".join(f"#include {each}\n" for each in included)))
        libraries = self.binder_includes() if has_python_headers() else []
        flags = [word for each in libraries for word in ("-isystem", each)]
        flags += [flag for flag in self.source_flags() if flag not in ("-dc", "--device-c", "-c")]
        try:
            run_tool(
                [*self.nvcc(scratch), "-E", "-std=c++17", *flags, str(source), "-o", str(output)],
                {"TMPDIR": str(scratch)},
            )
        except ToolError:
            return None

        @functools.cache
        def is_users(file: str) -> bool:
            return not (is_under(Path(file), [get_include(), *libraries]) or self.tools.owns(file))

        # After the first piece come pairs: a file's name from a line marker, and text of that file.
        pieces = re.split(
            r'^# \d+ "(.*)".*\n', os.fsdecode(output.read_bytes()), flags=re.MULTILINE
        )
        code = "".join(text for file, text in zip(pieces[1::2], pieces[2::2]) if is_users(file))
        return re.sub(r"^#.*", "", code, flags=re.MULTILINE)

    def ways_to_compile(self, scratch: Path) -> list[Unit]:
        """Return the units to try, the quickest first. A later one includes more."""
        request = self.request
        files = list(request.paths)
        if request.inline is not None:
            text = request.inline + "\n"
            if DEBUG_FLAG in request.cuda_flags:  # what a fault's message calls the file
                text = '#line 1 "source"\n' + text.removeprefix("\ufeff")
            files.append(self.write(INLINE_FILE, text.encode(), scratch))
        least = Unit(files, request.bindings, self.preprocess(files, scratch))
        uses_python = bool(USES_PYTHON.search(least.code or ""))
        most = replace(
            least, has_all_headers=True, has_nanobind=uses_python or has_python_headers()
        )
        return [most] if uses_python else [least, most]

    def compile_unit(self, unit: Unit, scratch: Path) -> Path:
        output = scratch / "module.o"
        flags = [*self.architectures, *self.compile_flags(output, with_nanobind=unit.has_nanobind)]
        flags += [*self.source_flags(), self.write(UNIT_FILE, os.fsencode(unit.text()), scratch)]
        self.run([*self.nvcc(scratch), *flags], scratch)
        return output

    def compile_somehow(self, scratch: Path) -> tuple[Unit, Path]:
        """Return the first unit that compiles, and its object file."""
        *quicker, fullest = self.ways_to_compile(scratch)
        for unit in quicker:
            with contextlib.suppress(ToolError):
                return unit, self.compile_unit(unit, scratch)
        try:
            return fullest, self.compile_unit(fullest, scratch)
        except ToolError as failure:
            summary = summarise(str(failure), functools.partial(self.name_place, fullest))
            error = self.build_error(summary, failure)
        if all(line.startswith(BINDING) for line in summary):  # a declaration was misread?
            plain = replace(fullest, code=None)
            with contextlib.suppress(ToolError):
                return plain, self.compile_unit(plain, scratch)
            self.write(UNIT_FILE, os.fsencode(fullest.text()), scratch)
        raise error

    def link_device_code(self, unit: Path, scratch: Path) -> list[str]:
        """Return what the linker also needs if the unit has relocatable device code."""
        if b"__cudaRegisterLinkedBinary" not in unit.read_bytes():
            return []
        output = scratch / "device.o"
        flags = [flag for flag in self.request.cuda_flags if flag not in ("-dc", "--device-c")]
        flags += [
            flag
            for flag in [*self.request.link_flags, *self.runtime_search_flags()]
            if re.match(r"-L.|-l[^:]|[^-].*\.[ao]$", flag) or os.path.isdir(flag) or flag == "-L"
        ]
        self.run(
            [
                *self.nvcc(scratch),
                *self.architectures,
                "-dlink",
                str(unit),
                *flags,
                "-o",
                str(output),
            ],
            scratch,
        )
        return [str(output), "-lcudadevrt"]

    def runtime_search_flags(self) -> list[str]:
        folder = self.tools.runtime_folder
        return [f"-L{folder}", f"-Wl,-rpath,{folder}"] if folder else []

    def link(self, objects: Sequence[str], output: Path, scratch: Path) -> list[str]:
        """Link the module, and return the files besides `objects` that went into it."""
        flags = ["-shared", "-Wl,--gc-sections", "-Wl,--exclude-libs,ALL", "-Wl,--trace"]
        # A RUNPATH would hide the RPATH of conda's Python, and with it conda's newer libstdc++.
        flags += ["-Wl,--disable-new-dtags", *self.request.link_flags, *self.runtime_search_flags()]
        flags += ["-lcudart_static", "-ldl", "-lrt", "-pthread"]
        flags += ["-lstdc++", "-lm"]  # the compiler may be gcc, and not g++
        trace = self.run([*self.tools.cxx, *objects, *flags, "-o", str(output)], scratch)
        return [path for path in read_linked_files(trace) if path not in objects]

    def names(self) -> str:
        return ", ".join(dict.fromkeys(each.name for each in self.request.bindings))

    def build_error(self, summary: Sequence[str], failure: ToolError) -> RuntimeError:
        lines = [f"devspan: could not build {self.names()}", *summary, "", "The full output:"]
        return RuntimeError("\n".join([*lines, str(failure)]))

    def make_library(self, scratch: Path, nanobind: Entry) -> tuple[Path, list[str]]:
        require_plain(self.folder)
        print(f"devspan: compiling {self.names()} into {self.folder}", file=sys.stderr, flush=True)
        unit, compiled = self.compile_somehow(scratch)
        output = scratch / "module.so"
        try:
            objects = [str(compiled), *self.link_device_code(compiled, scratch)]
            objects += [str(nanobind.get(self.make_nanobind))] if unit.has_nanobind else []
            linked = self.link(objects, output, scratch)
        except ToolError as failure:
            raise self.build_error([], failure) from None
        return output, [*self.request.paths, *read_dependencies(compiled), *linked]

    def name_place(self, unit: Unit, file: str, line: int) -> str | None:
        """Say where an error is in the user's terms, or return None if it is in a library."""
        path = Path(os.path.abspath(file))
        if path == self.folder / INLINE_FILE:
            return f"source:{line}"
        if path == self.folder / UNIT_FILE:
            binding = next((each for _, each in unit.lines()[line - 1 : line]), None)
            return f"{BINDING}{binding.expression!r}]" if binding else None
        if not os.path.isabs(file):  # named by a #line, or found through a flag such as -I.
            return f"{file}:{line}"
        theirs = [*self.request.include_paths, *map(os.path.dirname, self.request.paths)]
        libraries = [get_include(), str(self.nanobind)]  # which may be in a venv of theirs
        is_theirs = is_under(path, theirs) and not is_under(path, libraries)
        return f"{path}:{line}" if is_theirs else None
