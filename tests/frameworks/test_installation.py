"""From source to every framework, on the CPU. It is run for each way of installing devspan."""

import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import torch
from jax.sharding import Mesh, PartitionSpec

import devspan

SOURCE = """
void saxpy(float a, devspan::host_view<const float, 1> x, devspan::host_view<float, 1> y) {
  devspan::axpy(a, x, y);
}"""

X = np.arange(8, dtype="float32")


@pytest.fixture(scope="module")
def saxpy():
    assert Path(sys.prefix) in Path(devspan.__file__).parents
    return devspan.load_inline(SOURCE, functions={"saxpy": ["a", "x", "y"]}).saxpy


def test_numpy(saxpy):
    y = X.copy()
    saxpy(2, X[::-1], y)
    np.testing.assert_array_equal(y, 2 * X[::-1] + X)


def test_jax(saxpy):
    f = devspan.jax.op(saxpy)

    def step(x, y):
        return f(2.0, x, y)

    rows = X.reshape(4, 2)
    split = PartitionSpec("devices")
    mesh = Mesh(jax.devices("cpu"), "devices")
    sharded = jax.jit(jax.shard_map(step, mesh=mesh, in_specs=split, out_specs=split))(X, X)
    assert len(sharded.addressable_shards) == 4
    for result in (jax.jit(step)(X, X), jax.vmap(step)(rows, rows), sharded):
        np.testing.assert_array_equal(np.ravel(result), 3 * X)
    total, _ = jax.lax.scan(lambda y, x: (step(x, y), None), np.zeros(2, "float32"), rows)
    np.testing.assert_array_equal(total, 2 * rows.sum(0))


def test_torch(saxpy):
    op = devspan.torch.op(saxpy)

    @torch.compile(fullgraph=True)
    def step(x, y):
        op(2.0, x + 1, y)
        return y - 2

    x, y = torch.tensor(X), torch.tensor(X)
    assert step(x, y).tolist() == (3 * X).tolist()
    assert y.tolist() == (3 * X + 2).tolist()
    assert set(torch.library.opcheck(op, (2.0, x, y)).values()) == {"SUCCESS"}
