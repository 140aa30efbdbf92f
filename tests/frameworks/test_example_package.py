"""examples/python/package, copied elsewhere and built by pip against the installed devspan."""

import ctypes
import importlib
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from needs import require
from pages import ROOT

TYPES = ["float16", "bfloat16", "float32"]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    copy = shutil.copytree(ROOT / "examples/python/package", tmp_path_factory.mktemp("a") / "copy")
    install = [sys.executable, "-m", "pip", "install", "--quiet", f"--target={target}"]
    install += ["--no-index", "--no-build-isolation", "--no-deps"]
    subprocess.run([*install, copy], check=True)
    sys.path.insert(0, str(target))
    return importlib.import_module("devspan_example")


@pytest.fixture
def gpu():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        assert os.environ.get("DEVSPAN_REQUIRE_GPU") != "1", "no GPU"
        pytest.skip("no GPU")


@pytest.fixture
def torch(gpu):
    return require("torch")


def test_the_installed_package_checks_its_argument(package):
    with pytest.raises(TypeError, match="float32 or bfloat16 or float16 elements, got float64"):
        package.silu(np.ones(3))
    with pytest.raises(TypeError, match=r"'x': .*(on the host|got float16)"):
        package.silu(np.ones(3, "float16"))


def test_it_computes_on_the_host(package):
    x = np.array([[0, 1]], "float32")
    np.testing.assert_allclose(package.silu(x), x / (1 + np.exp(-x)), rtol=1e-6)


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize("name", TYPES)
def test_the_op_compiles_and_is_captured(torch, name):
    silu = importlib.import_module("devspan_example").silu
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


@pytest.mark.usefixtures("package")
@pytest.mark.parametrize("name", TYPES)
def test_the_op_has_a_gradient(torch, name):
    silu = importlib.import_module("devspan_example").silu
    x = torch.randn(30, 5, 7, dtype=getattr(torch, name), device="cuda").mT.requires_grad_()
    grad_y = torch.randn_like(x)
    torch.testing.assert_close(
        torch.autograd.grad(silu(x), x, grad_y),
        torch.autograd.grad(torch.nn.functional.silu(x), x, grad_y),
    )


@pytest.mark.usefixtures("package", "gpu")
@pytest.mark.parametrize("name", TYPES)
def test_the_jax_function_has_a_gradient(name):
    jax = require("jax")
    assert jax.default_backend() == "gpu"
    x = jax.numpy.linspace(-3, 3, 600).astype(name)

    def value_and_gradient(silu, x):
        return np.array(jax.jit(jax.vmap(jax.value_and_grad(silu)))(x), "float32")

    np.testing.assert_allclose(
        value_and_gradient(importlib.import_module("devspan_example").silu, x),
        value_and_gradient(jax.nn.silu, x.astype("float32")),
        rtol=max(float(jax.numpy.finfo(name).eps), 1e-5),
        atol=1e-5,
    )
