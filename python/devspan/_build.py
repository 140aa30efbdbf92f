"""Turns a request into a shared library: from the cache, or else by running the compilers."""

from __future__ import annotations

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ._cache import Entry
from ._cache_folder import publish
from ._diagnostics import summarise
from ._files import get_include
from ._gpus import visible_gpus
from ._source import Binding, unit_text
from ._toolchain import MissingToolError, Toolchain, ToolError, run_tool

# nvcc takes flags from these too.
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS")
ARCHITECTURE_OPTIONS = ("-arch", "--gpu-architecture", "-gencode", "--generate-code")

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


def processor_features() -> list[str]:
    return re.findall(r"^(?:flags|Features).*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:1]


def find_library(request: Request, *, verbose: bool) -> Path:
    """Return the request's library, which needs no compiler if it is in the cache."""
    import nanobind

    nanobind_root = Path(nanobind.include_dir()).parent
    for path in (get_include(), str(nanobind_root), *request.paths, *request.include_paths):
        require_plain(path)

    flags = [*request.cuda_flags, *(os.environ.get(name, "") for name in FLAG_VARIABLES)]
    words = " ".join(flags).split()
    has_chosen = any(word.startswith(ARCHITECTURE_OPTIONS) for word in words)
    is_for_these_gpus = request.architectures is None and not has_chosen
    is_native = any(re.search(r"(^|=)native\b", word) for word in words)
    gpus = visible_gpus() if is_for_these_gpus or is_native else []
    is_for_this_processor = any(re.search(r"-m(arch|cpu)=native", word) for word in words)

    # What the module's recipe and nanobind's have in common. This file has the compilers' flags.
    setting = [sysconfig.get_config_var("EXT_SUFFIX"), Path(__file__).read_text(encoding="utf-8")]
    recipe = {
        "setting": setting,
        "source": [request.inline, unit_text([], request.bindings)],
        "flags": [request.architectures, flags, request.link_flags],
        "machine": [gpus, is_for_this_processor and processor_features()],
    }
    paths = [get_include(), str(nanobind_root), request.paths, request.include_paths]
    try:
        tools = Toolchain()
    except MissingToolError:
        if library := Entry(recipe, paths).find():
            return library
        raise

    entry = Entry(recipe, paths, tools)
    binder = Entry(setting, str(nanobind_root), tools)

    def make(scratch: Path) -> tuple[Path, list[str]]:
        automatic = tools.flags_for_gpus(gpus) if is_for_these_gpus else []
        architectures = request.architectures or automatic
        build = Build(request, architectures, tools, nanobind_root, entry.folder, verbose)
        return build.make_library(scratch, binder)

    return entry.get(make)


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

    def system_includes(self) -> list[str]:
        return [require_plain(self.tools.python_headers), str(self.nanobind / "include")]

    def compile_flags(self, output: Path) -> list[str]:
        includes = [word for path in self.system_includes() for word in ("-isystem", path)]
        files = ["-MD", "-MT", "object", "-MF", f"{output}.d", "-o", str(output)]
        return ["-c", "-std=c++17", "-O2", *includes, *files]

    def nvcc(self, scratch: Path) -> list[str]:
        host = ["-ccbin", require_plain(self.tools.cxx_for_nvcc(scratch))]
        host += ["-Xcompiler=-fPIC,-fvisibility=hidden"]
        return [require_plain(self.tools.nvcc), *host, *self.architectures]

    def make_nanobind(self, scratch: Path) -> tuple[Path, list[str]]:
        output = scratch / "nanobind.o"
        flags = ["-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-ffunction-sections"]
        flags += ["-DNDEBUG", "-DNB_COMPACT_ASSERTIONS", f"-I{self.nanobind}/ext/robin_map/include"]
        source = str(self.nanobind / "src/nb_combined.cpp")
        self.run([*self.tools.cxx, *self.compile_flags(output), *flags, source], scratch)
        return output, read_dependencies(output)

    def unit(self) -> str:
        return unit_text(self.request.paths or [INLINE_FILE], self.request.bindings)

    def compile_unit(self, scratch: Path) -> Path:
        request, output = self.request, scratch / "module.o"
        sources = {UNIT_FILE: os.fsencode(self.unit())}
        if request.inline is not None:
            sources[INLINE_FILE] = (request.inline + "\n").encode()
        for name, text in sources.items():
            (scratch / name).write_bytes(text)
            publish(scratch / name, self.folder / name)  # so that a message's lines can be found
        flags = ["--extended-lambda", "--expt-relaxed-constexpr"]
        flags += [f"-I{path}" for path in (*request.include_paths, get_include())]
        flags += [*request.cuda_flags, str(self.folder / UNIT_FILE)]
        self.run([*self.nvcc(scratch), *self.compile_flags(output), *flags], scratch)
        return output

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
        self.run([*self.nvcc(scratch), "-dlink", str(unit), *flags, "-o", str(output)], scratch)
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

    def make_library(self, scratch: Path, binder: Entry) -> tuple[Path, list[str]]:
        require_plain(self.folder)
        names = ", ".join(dict.fromkeys(each.name for each in self.request.bindings))
        print(f"devspan: compiling {names} into {self.folder}", file=sys.stderr, flush=True)
        output = scratch / "module.so"
        try:
            with ThreadPoolExecutor(1) as pool:
                nanobind = pool.submit(binder.get, self.make_nanobind)
                unit = self.compile_unit(scratch)
            objects = [str(unit), str(nanobind.result()), *self.link_device_code(unit, scratch)]
            linked = self.link(objects, output, scratch)
        except ToolError as failure:
            summary = "".join(f"{line}\n" for line in summarise(str(failure), self.name_place))
            raise RuntimeError(
                f"devspan: could not build {names}\n{summary}\nThe full output:\n{failure}"
            ) from None
        return output, [*self.request.paths, *read_dependencies(unit), *linked]

    def name_place(self, file: str, line: int) -> str | None:
        """Say where an error is in the user's terms, or return None if it is in a library."""
        path = Path(os.path.abspath(file))
        if path == self.folder / INLINE_FILE:
            return f"source:{line}"
        if path == self.folder / UNIT_FILE:
            text = "".join(self.unit().splitlines()[line - 1 : line])
            for each in self.request.bindings:
                if re.search(rf"&{re.escape(each.expression)}[,;)]", text):
                    return f"functions[{each.expression!r}]"
        if not os.path.isabs(file):  # named by a #line, or found through a flag such as -I.
            return f"{file}:{line}"

        def is_under(folders: Iterable[str]) -> bool:
            return any(Path(folder) in path.parents for folder in folders)

        theirs = [*self.request.include_paths, *map(os.path.dirname, self.request.paths)]
        libraries = [get_include(), *self.system_includes()]  # which may be in a venv of theirs
        return f"{path}:{line}" if is_under(theirs) and not is_under(libraries) else None
