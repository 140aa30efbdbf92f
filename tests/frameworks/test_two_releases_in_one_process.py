"""A module of release 0.2 and two loaded libraries share one process, and one GPU."""

import pytest
import released

import devspan
from needs import require

torch, jax = require("torch"), require("jax")

SOURCE = """
using devspan::device_span;
void saxpy(float a, device_span<const float> x, device_span<float> y) {
  devspan::axpy(SIGN a, x, y);
}
auto copy_of(device_span<const float> x) { return devspan::contiguous_copy(x); }
"""


@pytest.fixture(scope="module")
def modules():
    sources = [SOURCE.replace("SIGN", sign) for sign in "+-"]
    return [released, *(devspan.load_inline(each, ["saxpy", "copy_of"]) for each in sources)]


def test_arrays_pass_between_them(modules):
    assert "revision" not in released.__devspan__["saxpy"][0]
    x, y = torch.ones(1000, device="cuda"), torch.zeros(1000, device="cuda")
    for factor, maker, user in zip([1, 10, 100], modules, [*modules[1:], modules[0]]):
        user.saxpy(factor, maker.copy_of(x), y)
    assert y.unique().tolist() == [1 - 10 + 100]


def test_their_ops_of_one_name_run_in_one_program(modules):
    torch_ops = [devspan.torch.op(each.saxpy) for each in modules]
    jax_ops = [devspan.jax.op(each.saxpy) for each in modules]

    @torch.compile(fullgraph=True, backend="aot_eager")
    def in_torch(x, y):
        for factor, op in zip([1.0, 10.0, 100.0], torch_ops):
            op(factor, x, y)
        return y

    @jax.jit
    def in_jax(x, y):
        for factor, op in zip([1.0, 10.0, 100.0], jax_ops):
            y = op(factor, x, y)
        return y

    expected = [1 + 10 - 100] * 3
    assert in_torch(torch.ones(3).cuda(), torch.zeros(3).cuda()).tolist() == expected
    assert in_jax(jax.numpy.ones(3), jax.numpy.zeros(3)).tolist() == expected
