"""docs/tutorial.md, followed block by block on a GPU; and, for a machine with none, only built."""

import contextlib
import importlib
import io
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import devspan
from needs import require
from pages import code_blocks

BLOCKS = code_blocks("docs/tutorial.md")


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


def test_every_step_prints_what_is_shown():
    for framework in ("cupy", "torch", "jax"):
        require(framework)
    session = {"__name__": __name__}
    printed, shown = [], []
    for language, code in BLOCKS:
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


def test_every_step_builds():
    for language, code in BLOCKS:
        if language == "sh":
            run_shell(code.replace("-arch=native ", "").replace(" && ./first", ""))
        elif language in ("cuda", "cmake", "toml") and save(code) == "bias.cu":
            assert_refuses_host_data(devspan.load("bias.cu", {"add_bias": ["x", "bias", "y"]}))
    assert_refuses_host_data(importlib.import_module("fast_bias"))


def assert_refuses_host_data(module):
    x = np.ones((2, 3), "float32")
    with pytest.raises(TypeError, match=r"add_bias\(\): argument 'x': expected GPU memory"):
        module.add_bias(x, x[0], x)
