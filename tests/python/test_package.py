"""examples/python/package, built by pip."""

import ctypes
import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import require


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    source = Path(__file__).parents[2] / "examples/python/package"
    options = ["--quiet", "--no-index", "--no-build-isolation", f"--target={target}"]
    if os.environ.get("DLPACK_DIR"):
        options.append(f"-Ccmake.define.DEVSPAN_DLPACK_INCLUDE_DIR={os.environ['DLPACK_DIR']}")
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    sys.path.insert(0, str(target))
    return importlib.import_module("devspan_example")


@pytest.fixture
def torch():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        assert os.environ.get("DEVSPAN_REQUIRE_GPU") != "1", "no GPU"
        pytest.skip("no GPU")
    return require("torch")


def test_the_installed_package_checks_its_argument(package):
    with pytest.raises(TypeError, match="float16, bfloat16 or float32 elements, got float64"):
        package.silu(np.ones(3))
    with pytest.raises(TypeError, match="on the host"):
        package.silu(np.ones(3, "float32"))


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
def test_the_custom_op_compiles_and_is_captured(torch, name):
    silu = importlib.import_module("devspan_example.ops").silu
    x = torch.randn(300, 500, dtype=getattr(torch, name), device="cuda").T

    def check(result):
        torch.testing.assert_close(result, torch.nn.functional.silu(x))

    check(silu(x))
    check(torch.compile(lambda a: silu(a * 2 / 2), fullgraph=True)(x))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = silu(x)
    x.normal_()
    graph.replay()
    check(captured)
