"""examples/python/package, copied elsewhere and built in isolation, then used on the CPU.

pip must be able to find a wheel of devspan, as through PIP_FIND_LINKS.
"""

import importlib
import shutil
import subprocess
import sys
import zipfile

import jax
import numpy as np
import pytest
import torch

import devspan
from pages import ROOT

X = np.linspace(-3, 3, 24, dtype="float32").reshape(2, 3, 4)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    copy = shutil.copytree(ROOT / "examples/python/package", folder / "copy")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", copy], cwd=folder, check=True
    )
    (built,) = folder.glob("*.whl")
    with zipfile.ZipFile(built) as archive:
        archive.extractall(folder / "site")
    sys.path.insert(0, str(folder / "site"))
    return built


def test_it_is_one_wheel_for_every_later_python(wheel):
    assert "-cp312-abi3-" in wheel.name
    assert importlib.import_module("devspan_example._native").__file__.endswith(".abi3.so")


@pytest.mark.usefixtures("wheel")
def test_it_serves_pytorch_with_autograd():
    silu = importlib.import_module("devspan_example").silu
    x = torch.tensor(X).permute(2, 0, 1).requires_grad_()
    expected = torch.nn.functional.silu(x)
    (gradient,) = torch.autograd.grad(expected.sum(), x)
    for function in (silu, torch.compile(lambda a: silu(a), fullgraph=True, backend="aot_eager")):
        torch.testing.assert_close(function(x), expected)
        torch.testing.assert_close(torch.autograd.grad(function(x).sum(), x)[0], gradient)
    assert set(torch.library.opcheck(torch.ops.devspan_example.silu, (x,)).values()) == {"SUCCESS"}
    for _ in range(20):
        devspan.opcheck(silu, torch.randn_like(x))


@pytest.mark.usefixtures("wheel")
def test_it_serves_jax_with_gradients():
    def values_and_gradients(silu):
        return jax.jit(jax.vmap(jax.value_and_grad(lambda x: (silu(x) ** 2).sum())))(X)

    ours = values_and_gradients(importlib.import_module("devspan_example").silu)
    for found, expected in zip(ours, values_and_gradients(jax.nn.silu)):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
