"""The manual's first op, made of two kernels, in every framework on a GPU."""

import subprocess
import sys

import numpy as np
import pytest

import devspan
from needs import require
from pages import code_block

cupy, torch, jax = (require(name) for name in ("cupy", "torch", "jax"))
from torch.utils.checkpoint import checkpoint  # noqa: E402

DEFINITION = code_block("docs/ops.md", "python", "shift_grad")


@pytest.fixture(scope="module")
def shift():
    names = {"devspan": devspan, "x": cupy.ones((2, 3)), "bias": cupy.ones(3, "float32")}
    exec(DEFINITION, names)
    assert names["y"].tolist() == [[2] * 3] * 2
    return names["shift"]


def plain(x, bias):
    return x + bias


def integers(*shape):
    """Values whose sums are exact in every type and in any order."""
    return np.random.default_rng(sum(shape)).integers(-3, 4, shape).astype("float32")


def torch_results(function, rows, dtype=None):
    x, bias = (torch.tensor(integers(*shape), device="cuda") for shape in [(5, 3, rows), (5,)])
    inputs = (x.to(dtype).permute(2, 1, 0).requires_grad_(), bias.requires_grad_())
    y = function(*inputs).to(dtype)
    return [each.clone() for each in (y, *torch.autograd.grad(y, inputs, y.detach()))]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_torch_eager(shift, dtype):
    torch.testing.assert_close(
        *(torch_results(each, 4, getattr(torch, dtype)) for each in (shift, plain))
    )


@pytest.mark.parametrize("options", [{"dynamic": True}, {"mode": "reduce-overhead"}], ids=str)
def test_torch_compiled(shift, options):
    torch.compiler.reset()
    compiled = torch.compile(lambda x, bias: 2 * shift(x, bias), fullgraph=True, **options)
    for rows in (4, 4, 4, 7, 7, 7):
        torch.compiler.cudagraph_mark_step_begin()
        torch.testing.assert_close(
            torch_results(compiled, rows), torch_results(lambda x, bias: 2 * (x + bias), rows)
        )


def test_torch_autocast_and_checkpointing(shift):
    def layer(add):
        def run(x, bias):
            with torch.autocast("cuda", torch.bfloat16):
                narrow = x @ torch.eye(5, device="cuda")
                return checkpoint(add, narrow, bias, use_reentrant=False).float()

        return run

    torch.testing.assert_close(*(torch_results(layer(each), 4) for each in (shift, plain)))


def test_torch_on_a_side_stream(shift):
    expected = torch_results(plain, 4)

    def late(x, bias):
        torch.cuda._sleep(100_000_000)  # work on any other stream would see x too early
        return shift(x * 1, bias)

    torch_results(late, 5)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.testing.assert_close(torch_results(late, 4), expected)


def test_cupy(shift):
    x, bias = cupy.asarray(integers(4, 3, 10)), cupy.asarray(integers(10))
    with cupy.cuda.Stream():
        y = shift(x.transpose(1, 0, 2)[..., ::-2], bias[::2])
        cupy.testing.assert_array_equal(y, x.transpose(1, 0, 2)[..., ::-2] + bias[::2])
    assert shift(x[:0], bias).shape == (0, 3, 10)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_jax(shift, dtype):
    def results(add):
        def loss(x, bias):
            step = lambda y, _: (add(y, bias).astype(dtype), None)  # noqa: E731
            return (jax.lax.scan(step, x, length=3)[0].astype("float32") ** 2).sum()

        both = jax.value_and_grad(loss, (0, 1))
        x, bias = jax.numpy.array(integers(4, 3, 5), dtype), jax.numpy.array(integers(5))
        return jax.jit(both)(x, bias), jax.jit(jax.vmap(both, (1, None)))(x, bias)

    jax.tree.map(np.testing.assert_array_equal, results(shift), results(plain))


def test_what_a_templates_inputs_leave_open():
    cast = devspan.kernel("""
        template <class To, class From> __global__ void cast(To* y, const From* x, int n) {
          for (auto i : devspan::indices(n)) y[i] = devspan::round_to<To>(x[i]);
        }""")
    x = cupy.arange(8.0)[::2]
    assert devspan.op(cast, "x[n], n -> y[n]")(x, 4).dtype == "float64"
    to_bytes = devspan.op(cast, "x[n], n -> y[n]", dtypes={"y": "int8"})
    cupy.testing.assert_array_equal(to_bytes(x, 4), x.astype("int8"), strict=True)
    with pytest.raises(ValueError, match=r"with n = 5, from 'n', got \(4,\)"):
        to_bytes(x, 5)


def test_exported_programs_load_in_a_new_process(tmp_path):
    opening = "import devspan, jax, sys, torch\nx = bias = torch.ones(3, device='cuda')\n"
    opening += DEFINITION.replace("zeros=", "name='tests.shift', zeros=")
    save = """
class Model(torch.nn.Module):
    def forward(self, x): return shift(x, x)
torch.export.save(torch.export.export(Model(), (x,)), "a.pt2")
allowed = [jax.export.DisabledSafetyCheck.custom_call("tests.shift<float>")]
exported = jax.export.export(jax.jit(lambda x: shift(x, x)), disabled_checks=allowed)
open("a.jax", "wb").write(exported(jax.numpy.ones(3)).serialize())"""
    load = """
assert torch.export.load("a.pt2").module()(x).tolist() == [2] * 3
program = jax.export.deserialize(bytearray(open("a.jax", "rb").read()))
assert program.call(jax.numpy.ones(3)).tolist() == [2] * 3"""
    for code in (save, load):
        subprocess.run([sys.executable, "-c", opening + code], cwd=tmp_path, check=True)
