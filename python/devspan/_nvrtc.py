"""Finds NVRTC and CUDA's headers, and calls the compiler."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._cache import digest_of_json
from ._gpus import driver_release
from ._toolchain import MissingToolError, ToolError

# The parts of CUDA whose headers a kernel may include, each with a file that shows where it is.
HEADER_PACKAGES = {"cudart": "cuda_fp16.h", "cccl": "cuda/std/type_traits", "nvcc": "crt/mma.h"}
# Where those are, from the folder above NVRTC's: in a toolkit or CUDA 13's wheels, then in 12's.
HEADER_FOLDERS = (
    "include",
    "include/cccl",
    *(f"../cuda_{name}/include" for name in ("runtime", "cccl", "nvcc")),
)


def install_command() -> str:
    return f"pip install 'devspan[cu{min(max(driver_release() or 13, 12), 13)}]'"


@dataclass(frozen=True)
class Output:
    image: bytes  # a cubin, or PTX
    mangled: list[str]  # for each expression
    log: str


class Nvrtc:
    """The compiler in a shared library. Threads may use it at once."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self.library = ctypes.CDLL(str(self.path))
        self.library.nvrtcGetErrorString.restype = ctypes.c_char_p
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.call("Version", ctypes.byref(major), ctypes.byref(minor))
        self.version = (major.value, minor.value)
        self.identity = digest_of_json([self.version, self.path.stat().st_size])

    def __str__(self) -> str:
        return f"NVRTC {self.version[0]}.{self.version[1]}"

    def call(self, function: str, *arguments: object) -> None:
        if status := self.library[f"nvrtc{function}"](*arguments):
            raise ToolError(self.library.nvrtcGetErrorString(status).decode())

    def owns(self, path: str) -> bool:
        return path.startswith(tuple(f"{folder}/" for folder in self.header_folders.values()))

    @functools.cached_property
    def header_folders(self) -> dict[str, Path]:
        """Where each package's headers are. Those beside the library are of its own release."""
        from cuda.pathfinder import find_nvidia_header_directory

        beside = [(self.path.parents[1] / each).resolve() for each in HEADER_FOLDERS]
        found = {}
        for package, sign in HEADER_PACKAGES.items():
            near = next((each for each in beside if (each / sign).exists()), None)
            if folder := near or find_nvidia_header_directory(package):
                found[package] = Path(folder)
        return found

    def target_for(self, gpu: str) -> str:
        """Return the architecture for a GPU. One that NVRTC does not know gets an older PTX."""
        count = ctypes.c_int()
        self.call("GetNumSupportedArchs", ctypes.byref(count))
        known = (ctypes.c_int * count.value)()
        self.call("GetSupportedArchs", known)
        if int(gpu) < min(known):
            raise MissingToolError(
                f"devspan: {self} compiles for sm_{min(known)} and later, and the GPU here is "
                f"sm_{gpu}; use an environment with only 'devspan[cu12]'"
            )
        nearest = max(each for each in known if each <= int(gpu))
        return f"sm_{gpu}" if nearest == int(gpu) else f"compute_{nearest}"

    def compile(
        self,
        text: str,
        headers: Mapping[str, str],
        options: Sequence[str],
        expressions: Sequence[str],
    ) -> Output:
        """Compile `text`, which may include `headers`. A ToolError has the log."""
        if self.version >= (12, 9):  # its own cache would initialise CUDA, and so break fork
            options = [*options, "--no-cache"]
        program = ctypes.c_void_p()
        listed = (len(headers), strings(list(headers.values())), strings(list(headers)))
        self.call("CreateProgram", ctypes.byref(program), encode(text), b"devspan", *listed)
        try:
            for each in expressions:
                self.call("AddNameExpression", program, encode(each))
            try:
                self.call("CompileProgram", program, len(options), strings(options))
            except ToolError as failure:
                raise ToolError(self.log_of(program) or str(failure)) from None
            image = self.read(program, "CUBIN") or self.read(program, "PTX")
            mangled = [self.mangled(program, each) for each in expressions]
            return Output(image, mangled, self.log_of(program))
        finally:
            self.call("DestroyProgram", ctypes.byref(program))

    def read(self, program: ctypes.c_void_p, product: str) -> bytes:
        size = ctypes.c_size_t()
        self.call(f"Get{product}Size", program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        if size.value:
            self.call(f"Get{product}", program, buffer)
        return buffer.raw

    def log_of(self, program: ctypes.c_void_p) -> str:
        return self.read(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")

    def mangled(self, program: ctypes.c_void_p, expression: str) -> str:
        name = ctypes.c_char_p()
        self.call("GetLoweredName", program, encode(expression), ctypes.byref(name))
        return (name.value or b"").decode()


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def strings(texts: Sequence[str]) -> Any:
    return (ctypes.c_char_p * len(texts))(*map(encode, texts))


@functools.cache
def find_nvrtc() -> Nvrtc:
    """Return the NVRTC that is loaded or installed. Of two releases, the driver's own serves."""
    from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

    try:
        found = Nvrtc(os.fspath(load_nvidia_dynamic_lib("nvrtc").abs_path or ""))
    except DynamicLibNotFoundError:
        raise MissingToolError(
            f"devspan: found no NVRTC among Python's packages, in conda or under CUDA_HOME; "
            f"run {install_command()}"
        ) from None
    release = driver_release() or found.version[0]
    if found.version[0] <= release:
        return found
    older = f"nvidia/*/lib/libnvrtc.so.{release}"
    return next((Nvrtc(path) for folder in sys.path for path in Path(folder).glob(older)), found)
