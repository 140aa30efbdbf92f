"""Runs the compilers."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ._cache import Entry, stamp
from ._diagnostics import summarise
from ._files import get_include
from ._source import Binding, unit_text
from ._toolchain import find_host_compiler, find_nvcc

# The variables through which the environment changes what the compilers make.
VARIABLES = (
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
)

INLINE_FILE = "source.cu"
UNIT_FILE = "module.cu"


@dataclass(frozen=True)
class Request:
    inline: str | None
    paths: Sequence[str]
    bindings: Sequence[Binding]
    architectures: Sequence[str]
    cuda_flags: Sequence[str]
    include_paths: Sequence[str]
    link_flags: Sequence[str]


class ToolError(RuntimeError):
    """A compiler or the linker failed. The message is what it printed."""


def require_plain(path: str | Path) -> str:
    """Refuse a path that nvcc would misread: it splits at commas, and uses a shell of its own."""
    if found := re.search(r"""[\x00-\x1f"'`$\\,]""", str(path)):
        raise ValueError(
            f"devspan: nvcc cannot take a path with {found[0]!r} in it, got {str(path)!r}; "
            "rename it, or for the cache set DEVSPAN_CACHE_DIR"
        )
    return str(path)


def read_dependencies(depfile: Path) -> list[str]:
    """Return the files listed in a Makefile rule."""
    rule = os.fsdecode(depfile.read_bytes()).replace("\\\n", " ")
    words = re.findall(r"(?:\\.|\S)+", rule.partition(": ")[2])
    return [os.path.abspath(re.sub(r"\\([ #])", r"\1", word)) for word in words]


def linked_files(flags: Sequence[str]) -> list[str]:
    """Return the objects and archives that `flags` name, whose code is copied into the module."""
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    archives = [f"lib{flag[2:]}.a" for flag in flags if flag.startswith("-l")]
    candidates = [*flags, *(os.path.join(folder, name) for folder in folders for name in archives)]
    return [os.path.abspath(path) for path in candidates if os.path.isfile(path)]


class Build:
    """One request's way to a shared library, through the cache."""

    def __init__(self, request: Request, *, verbose: bool) -> None:
        import nanobind

        self.request = request
        self.verbose = verbose
        self.nvcc = require_plain(find_nvcc())
        self.cxx = require_plain(find_host_compiler())
        self.nanobind = Path(nanobind.include_dir()).parent
        self.system_includes = [sysconfig.get_path("include"), str(self.nanobind / "include")]
        for path in (get_include(), *self.system_includes, *request.paths, *request.include_paths):
            require_plain(path)

        # What the module's recipe and nanobind's have in common.
        self.setting = [
            self.cxx,
            stamp(self.cxx),
            self.system_includes,
            sysconfig.get_config_var("EXT_SUFFIX"),
            [os.environ.get(name) for name in VARIABLES],
            Path(__file__).read_text(encoding="utf-8"),  # for the flags below
        ]
        self.unit = unit_text(request.paths or [INLINE_FILE], request.bindings)
        folder = os.getcwd() if request.cuda_flags or request.link_flags else None  # for "-I."
        compiler = [self.nvcc, stamp(self.nvcc)]
        self.entry = Entry(
            [self.setting, compiler, get_include(), repr(request), self.unit, folder]
        )
        require_plain(self.entry.folder)

    def library(self) -> Path:
        return self.entry.get(self.make_library)

    def run(self, command: Sequence[str], scratch: Path, *, show: bool = True) -> str:
        if self.verbose and show:
            print(shlex.join(command), file=sys.stderr, flush=True)
        done = subprocess.run(
            command,
            env={**os.environ, "TMPDIR": str(scratch), "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            raise ToolError(done.stdout or f"{command[0]} ended with status {done.returncode}")
        if self.verbose and show:
            print(done.stdout, end="", file=sys.stderr, flush=True)
        return done.stdout

    def common_flags(self, output: Path) -> list[str]:
        includes = [word for path in self.system_includes for word in ("-isystem", path)]
        files = ["-MD", "-MT", "object", "-MF", f"{output}.d", "-o", str(output)]
        return ["-c", "-std=c++17", "-O2", *includes, *files]

    def make_nanobind(self, scratch: Path) -> tuple[Path, list[str]]:
        output = scratch / "nanobind.o"
        flags = ["-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-ffunction-sections"]
        flags += ["-DNDEBUG", "-DNB_COMPACT_ASSERTIONS", f"-I{self.nanobind}/ext/robin_map/include"]
        source = str(self.nanobind / "src/nb_combined.cpp")
        self.run([self.cxx, *self.common_flags(output), *flags, source], scratch)
        return output, read_dependencies(Path(f"{output}.d"))

    def compile_unit(self, scratch: Path) -> Path:
        request, output = self.request, scratch / "module.o"
        # The sources outlast the build, so that the lines in a message can be looked up.
        if request.inline is not None:
            (self.entry.folder / INLINE_FILE).write_text(request.inline + "\n", encoding="utf-8")
        (self.entry.folder / UNIT_FILE).write_bytes(os.fsencode(self.unit))
        flags = ["--extended-lambda", "--expt-relaxed-constexpr", "-ccbin", self.cxx]
        flags += ["-Xcompiler=-fPIC,-fvisibility=hidden", *request.architectures]
        flags += [f"-I{path}" for path in (*request.include_paths, get_include())]
        flags += [*request.cuda_flags, str(self.entry.folder / UNIT_FILE)]
        self.run([self.nvcc, *self.common_flags(output), *flags], scratch)
        return output

    def runtime_flags(self, scratch: Path) -> list[str]:
        """Link the CUDA runtime statically. PyPI has it in lib, where nvcc looks in lib64."""
        plan = self.run([self.nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], scratch, show=False)
        top = re.search(r"^#\$ TOP=(.+)$", plan, re.MULTILINE)
        toolkit = Path(top[1] if top else Path(self.nvcc).parents[1]).resolve()
        folders = [toolkit / "lib64", *toolkit.glob("targets/*/lib"), toolkit / "lib"]
        found = [folder for folder in folders if (folder / "libcudart_static.a").exists()]
        search = [flag for folder in found[:1] for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
        return [*search, "-lcudart_static", "-ldl", "-lrt", "-pthread"]

    def make_library(self, scratch: Path) -> tuple[Path, list[str]]:
        if not Path(self.system_includes[0], "Python.h").exists():
            raise RuntimeError(
                f"devspan: found no Python.h in {self.system_includes[0]}; "
                "install Python's headers, such as the package python3-dev"
            )
        names = ", ".join(dict.fromkeys(each.name for each in self.request.bindings))
        print(f"devspan: compiling {names} into {self.entry.folder}", file=sys.stderr, flush=True)
        output = scratch / "module.so"
        try:
            with ThreadPoolExecutor(1) as pool:
                nanobind = pool.submit(Entry([self.setting, "nanobind"]).get, self.make_nanobind)
                objects = [self.compile_unit(scratch), nanobind.result()]
            flags = ["-shared", "-Wl,--gc-sections", "-Wl,--exclude-libs,ALL"]
            flags += [*self.request.link_flags, *self.runtime_flags(scratch)]
            self.run([self.cxx, *map(str, objects), *flags, "-o", str(output)], scratch)
        except ToolError as failure:
            summary = "".join(f"{line}\n" for line in summarise(str(failure), self.name_place))
            raise RuntimeError(
                f"devspan: could not build {names}\n{summary}\nThe full output:\n{failure}"
            ) from None
        read = read_dependencies(Path(f"{objects[0]}.d"))
        return output, read + linked_files(self.request.link_flags)

    def name_place(self, file: str, line: int) -> str | None:
        """Say where an error is in the user's terms, or return None if it is in a library."""
        path = Path(os.path.abspath(file))
        if path == self.entry.folder / INLINE_FILE:
            return f"source:{line}"
        if path == self.entry.folder / UNIT_FILE:
            text = "".join(self.unit.splitlines()[line - 1 : line])
            for each in self.request.bindings:
                if re.search(rf"&{re.escape(each.expression)}[,;)]", text):
                    return f"functions[{each.expression!r}]"

        def is_under(folders: Iterable[str]) -> bool:
            return any(Path(folder) in path.parents for folder in folders)

        theirs = [*self.request.include_paths, *map(os.path.dirname, self.request.paths)]
        libraries = [get_include(), *self.system_includes]  # which may be in a venv of theirs
        return f"{path}:{line}" if is_under(theirs) and not is_under(libraries) else None
