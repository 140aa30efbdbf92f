"""The README's examples, the tutorial and docs/migrating.md, followed block by block on a GPU.

On a machine with no GPU, their code is only built.
"""

import contextlib
import importlib
import io
import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest

import devspan
from needs import require
from pages import ROOT, code_block, code_blocks

TUTORIAL = code_blocks("docs/tutorial.md")
README_CPP = code_blocks("README.md", "In C++")
README_PYTHON = code_blocks("README.md", "In Python")
MIGRATING = "docs/migrating.md"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """What the tutorial installs goes to a folder of its own, and not into this environment."""
    for name in ("tutorial", "site"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "tutorial")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)


def save(code):
    name = re.match(r"(?://|#) (\S+)\n", code)[1]
    with open(name, "w", encoding="utf-8") as file:
        file.write(code)
    return name


def run_shell(code):
    printed = subprocess.check_output(["sh", "-ec", code], text=True)
    importlib.invalidate_caches()
    return printed


def run_python(code, session):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, session)
    return printed.getvalue()


def assert_prints_what_is_shown(blocks):
    session = {"__name__": __name__}
    printed, shown = [], []
    for language, code in blocks:
        if language == "sh":
            printed += run_shell(code).split()
        elif language == "python":
            printed += run_python(code, session).split()
        elif language == "text":
            shown += code.split()
            assert printed == shown
        elif language != "console":
            save(code)
    assert shown and printed == shown


def test_the_readmes_cpp_prints_what_is_shown():
    os.symlink(ROOT / "include", "include")
    assert_prints_what_is_shown(README_CPP)


def test_the_readmes_python_prints_what_is_shown():
    require("torch")
    assert_prints_what_is_shown(README_PYTHON)


def test_every_step_prints_what_is_shown():
    for framework in ("cupy", "torch", "jax"):
        require(framework)
    assert_prints_what_is_shown(TUTORIAL)


@pytest.mark.parametrize(
    ("section", "framework"),
    [
        ("From cupy.RawKernel", "cupy"),
        ("From PyCUDA", "pycuda"),
        ("From a PyTorch extension", "torch"),
    ],
)
def test_each_migration_prints_what_is_shown(section, framework, tmp_path, monkeypatch):
    """Each runs in a process of its own, since PyCUDA makes another context current."""
    require(framework)
    monkeypatch.setenv("PYCUDA_DISABLE_CACHE", "1")
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "extensions"))
    (_, before), (_, after), (_, shown) = code_blocks(MIGRATING, section)
    script = code_block(MIGRATING, "python", "__global__") + before + after
    assert run_shell(shlex.join([sys.executable, "-c", script])).endswith(shown)


def test_every_step_builds():
    os.symlink(ROOT / "include", "include")
    blocks = [*README_CPP, *README_PYTHON, *TUTORIAL, *code_blocks(MIGRATING)]
    kernels = []
    for language, code in blocks:
        if language == "sh":
            run_shell(code.replace("-arch=native ", "").replace(" && ./first", ""))
        elif language == "python" and "__global__" in code:
            kernels.append(devspan.kernel(source_in(code), arch="sm_80").__name__)
        elif language in ("cuda", "cmake", "toml") and save(code) == "bias.cu":
            assert_refuses_host_data(devspan.load("bias.cu", ["add_bias"]))
    assert kernels == ["saxpy", "add_bias", "add_bias_grad", "saxpy"]
    assert_refuses_host_data(importlib.import_module("fast_bias"))

    parts = (code_block(MIGRATING, "python", each) for each in ("__global__", "devspan::launch"))
    migrated = devspan.load_inline("".join(map(source_in, parts)), ["run"])
    with pytest.raises(TypeError, match=r"run\(\): argument 'x': expected GPU memory"):
        migrated.run(2.0, *np.ones((2, 3), "float32"))


def source_in(code):
    """The C++ in a block of Python."""
    return code.split('"""')[1]


def assert_refuses_host_data(module):
    x = np.ones((2, 3), "float32")
    with pytest.raises(TypeError, match=r"add_bias\(\): argument 'x': expected GPU memory"):
        module.add_bias(x, x[0], x)
