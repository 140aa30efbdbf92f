"""Finds the compilers, and knows what they bring with them and can compile for."""

from __future__ import annotations

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from ._cache import digest_of_file, digest_of_json

# The variables that tell the compilers where to search.
SEARCH_PATHS = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


class MissingToolError(RuntimeError):
    """Something that a build needs is not installed."""


class ToolError(RuntimeError):
    """A compiler or the linker failed. The message is what it printed."""


def run_tool(command: Sequence[str], variables: Mapping[str, str] | None = None) -> str:
    """Return all that `command` prints. `variables` are added to its environment."""
    done = subprocess.run(
        command,
        env={**os.environ, "LC_ALL": "C", **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise ToolError(done.stdout or f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def find_nvcc() -> str:
    """Return nvcc from under CUDA_HOME, else from the PATH, else from PyPI's wheels."""
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    candidates: list[str | Path] = [
        *(Path(home, "bin/nvcc") for home in homes if home),
        "nvcc",
        *(path for folder in sys.path for path in Path(folder).glob("nvidia/cu*/bin/nvcc")),
    ]
    for candidate in candidates:
        if found := shutil.which(candidate):
            # nvcc finds its parts beside the path that it was called by, so links are followed,
            # unless they lead to a wrapper, such as ccache, that goes by that path's name.
            real = os.path.realpath(found)
            return real if Path(real).name == "nvcc" else os.path.abspath(found)
    raise MissingToolError(
        "devspan: found no nvcc under CUDA_HOME, on the PATH or among Python's packages; "
        "run pip install 'devspan[nvcc]', or set CUDA_HOME to a CUDA Toolkit"
    )


def find_host_compiler() -> list[str]:
    """Return the command of the C++ compiler, which may have a launcher such as ccache in front."""
    given = os.environ.get("NVCC_CCBIN") or os.environ.get("CXX") or "g++"
    if os.path.isdir(given):
        given = os.path.join(given, "g++")
    program, *rest = [given] if shutil.which(given) else shlex.split(given) or [given]
    if found := shutil.which(program):
        return [os.path.abspath(found), *rest]
    raise MissingToolError(
        f"devspan: nvcc needs a C++ compiler, and {given!r} was not found; "
        "install g++, or set CXX to a compiler's path"
    )


def has_python_headers() -> bool:
    return Path(sysconfig.get_path("include"), "Python.h").exists()


def find_python_headers() -> str:
    folder = sysconfig.get_path("include")
    if has_python_headers():
        return folder
    raise MissingToolError(
        f"devspan: this source uses Python or nanobind, and there is no Python.h in {folder}; "
        "install Python's headers, such as the package python3-dev"
    )


class Toolchain:
    """The installed compilers. Making one runs none of them."""

    def __init__(self) -> None:
        self.nvcc = find_nvcc()
        self.cxx = find_host_compiler()
        words = [self.nvcc, *self.cxx]
        programs = [digest_of_file(shutil.which(word) or "") or word for word in words]
        names = [os.path.basename(word) for word in words]  # ccache is many programs in one file
        search_paths = [os.environ.get(name) for name in SEARCH_PATHS]
        self.identity = digest_of_json([programs, names, search_paths])

    def cxx_for_nvcc(self, scratch: Path) -> str:
        """Return the C++ compiler as one path, which is all that nvcc takes."""
        if len(self.cxx) == 1:
            return self.cxx[0]
        script = scratch / "c++"
        script.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(self.cxx)} "$@"\n'))
        script.chmod(0o700)
        return str(script)

    @functools.cached_property
    def toolkit(self) -> Path:
        compiler = next(filter(shutil.which, reversed(self.cxx)))
        plan = run_tool([self.nvcc, "--dryrun", "-E", "-x", "cu", "-ccbin", compiler, os.devnull])
        top = re.search(r"^#\$ TOP=(.+)$", plan, re.MULTILINE)
        return Path(top[1] if top else Path(self.nvcc).parents[1]).resolve()

    @functools.cached_property
    def runtime_folder(self) -> Path | None:
        """Where the CUDA runtime is. PyPI has it in lib, where nvcc looks in lib64."""
        folders = [
            self.toolkit / "lib64",
            *self.toolkit.glob("targets/*/lib"),
            self.toolkit / "lib",
        ]
        return next((each for each in folders if (each / "libcudart_static.a").exists()), None)

    @functools.cached_property
    def own_folders(self) -> list[Path]:
        without_users_paths = dict.fromkeys(SEARCH_PATHS, "")
        report = run_tool([*self.cxx, "-E", "-v", "-xc++", os.devnull], without_users_paths)
        folders = re.findall(r"^ (/\S+)$", report, re.MULTILINE)
        for libraries in re.findall(r"^LIBRARY_PATH=(.+)$", report, re.MULTILINE):
            folders += [each for each in libraries.split(":") if os.path.isabs(each)]
        folders += [
            sysconfig.get_path("include"),
            self.toolkit / "include",
            *filter(None, [self.runtime_folder]),
        ]
        return [Path(folder).resolve() for folder in folders]

    def owns(self, path: str) -> bool:
        parents = Path(path).resolve().parents
        return any(folder in parents for folder in self.own_folders)

    def flags_for_gpus(self, gpus: Sequence[str]) -> list[str]:
        """Return nvcc's flags for these GPUs. One that it does not know gets an older one's PTX."""
        if not gpus:
            return []
        listed = run_tool([self.nvcc, "--list-gpu-arch"])
        known = sorted(map(int, re.findall(r"^compute_(\d+)$", listed, re.MULTILINE)))
        flags = []
        for gpu in map(int, gpus):
            if runnable := [each for each in known if each <= gpu]:
                code = f"sm_{gpu}" if gpu in known else f"compute_{runnable[-1]}"
                flags.append(f"-gencode=arch=compute_{runnable[-1]},code={code}")
        if not flags:
            raise MissingToolError(
                f"devspan: {self.nvcc} compiles for sm_{known[0]} and later, and the GPU here is "
                f"sm_{gpus[0]}; set CUDA_HOME to an older CUDA Toolkit"
            )
        return flags
