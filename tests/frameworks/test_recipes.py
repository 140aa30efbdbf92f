"""The recipes of docs/building.md, run as they are written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from pages import code_block

CHECK = """
import numpy
y = numpy.ones(2, "float32")
mine.negate(y=y)
print(y.tolist())
"""


def block(language, containing=""):
    return code_block("docs/building.md", language, containing)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "mine.cu").write_text(block("cuda"))
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "TORCH_EXTENSIONS_DIR": str(tmp_path / "extensions"),
        "TORCH_CUDA_ARCH_LIST": "8.0",
    }
    return lambda *command: subprocess.check_output(
        command, cwd=tmp_path, env=environment, text=True
    )


def test_cpp_extension(run, tmp_path):
    recipe = block("python", "cpp_extension")
    if torch.version.cuda is None:
        # A CPU build of PyTorch ignores the toolkit, and lacks two libraries that it would link.
        for name in ("libc10_cuda.a", "libtorch_cuda.a"):
            run("ar", "rc", name)
        toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
        recipe = (
            f"import os; os.environ['LIBRARY_PATH'] = {str(tmp_path)!r}\n"
            f"import torch.utils.cpp_extension as e; e.CUDA_HOME = {str(toolkit)!r}\n{recipe}"
        )
    assert run("python", "-c", recipe + CHECK).endswith("[-1.0, -1.0]\n")


def test_make(run, tmp_path):
    (tmp_path / "Makefile").write_text(block("make"))
    run("make")
    assert run("python", "-c", "import mine" + CHECK) == "[-1.0, -1.0]\n"


def test_meson(run, tmp_path):
    (tmp_path / "meson.build").write_text(block("meson"))
    run("sh", "-ec", block("sh", "meson"))
    load = "import sys; sys.path.insert(0, 'build'); import mine"
    assert run("python", "-c", load + CHECK) == "[-1.0, -1.0]\n"
