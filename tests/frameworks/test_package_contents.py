"""What the installed package holds, and what importing it does."""

import importlib.metadata
import shlex
import subprocess
import sys
from pathlib import Path

import devspan


def python(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True).strip()


def test_the_command_line_and_the_functions_agree():
    assert shlex.split(python("-m", "devspan", "--includes")) == [f"-I{devspan.get_include()}"]
    assert python("-m", "devspan", "--cmakedir") == devspan.get_cmake_dir()
    assert python("-m", "devspan", "--version") == importlib.metadata.version("devspan")
    assert Path(devspan.get_include(), "devspan/bundled/dlpack.h").is_file()
    assert Path(devspan.get_cmake_dir(), "devspan-config.cmake").is_file()
    assert Path(python("-m", "devspan", "--pkgconfigdir"), "devspan.pc").is_file()


def test_the_licence_of_the_bundled_header_ships_with_it():
    beside_header = Path(devspan.get_include(), "devspan/bundled/LICENSE").read_text()
    assert "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION" in beside_header
    metadata = importlib.metadata.distribution("devspan")
    assert metadata.read_text("licenses/cmake/LICENSE.dlpack") == beside_header


def test_importing_it_imports_no_framework():
    loaded = python("-c", "import devspan, sys; print(*sys.modules)").split()
    assert not {"torch", "jax", "cupy", "numpy"} & set(loaded)
