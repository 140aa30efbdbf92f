"""What `devspan.op` costs, on 1,024 elements. Needs a GPU, PyTorch, JAX and the devspan package."""

from functools import partial
from typing import Any

import jax
import torch

import devspan
from measure import host_seconds
from tables import print_table, ratio_row

SOURCE = """
using namespace devspan;
using in = device_span<const float>;
using out = device_span<float>;

__global__ void times(in a, in b, out y) {
  for (auto i : indices(y)) y[i] = a[i] * b[i];
}
__global__ void times_grad(in a, in b, in grad_y, out grad_a, out grad_b) {
  for (auto i : indices(a)) grad_a[i] = grad_y[i] * b[i], grad_b[i] = grad_y[i] * a[i];
}"""
times, times_grad = (devspan.kernel(SOURCE, name) for name in ("times", "times_grad"))


@torch.library.custom_op("benchmarks::times", mutates_args=())
def forward_op(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    y = torch.empty_like(a)
    times(a, b, y)
    return y


@torch.library.custom_op("benchmarks::times_grad", mutates_args=())
def backward_op(
    a: torch.Tensor, b: torch.Tensor, grad_y: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    gradients = torch.empty_like(a), torch.empty_like(b)
    times_grad(a, b, grad_y, *gradients)
    return gradients


class ByHand(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, a: torch.Tensor, b: torch.Tensor) -> Any:
        ctx.save_for_backward(a, b)
        return forward_op(a, b)

    @staticmethod
    def backward(ctx: Any, grad_y: torch.Tensor) -> Any:
        return backward_op(*ctx.saved_tensors, grad_y)


def main() -> None:
    op = devspan.op(times, "a[...], b[...] -> y[...]", grad=times_grad)
    a, b = (torch.rand(1024, device="cuda") for _ in range(2))
    leaves = [each.clone().requires_grad_() for each in (a, b)]
    batch = torch.rand(1000, 1024, device="cuda")
    jax_batch = jax.numpy.ones((1000, 1024))

    def both_ways(function: Any) -> Any:
        return lambda: torch.autograd.grad(function(*leaves), leaves, a)

    def in_jax(function: Any) -> Any:
        compiled = jax.jit(function)
        return lambda: compiled(jax_batch, jax_batch).block_until_ready()

    def in_torch(function: Any) -> Any:
        return partial(torch.compile(lambda x: function(x, x), fullgraph=True), batch)

    pairs = {
        "an eager call, compared with `torch.add`": [partial(op, a, b), partial(torch.add, a, b)],
        "forward and backward, compared with a `Function` over `custom_op`s": [
            both_ways(op),
            both_ways(ByHand.apply),
        ],
        "`jax.vmap` over 1,000 items, compared with the flat call": [
            in_jax(jax.vmap(op)),
            in_jax(op),
        ],
        "`torch.vmap`, compiled, likewise": [in_torch(torch.vmap(op)), in_torch(op)],
        "`torch.vmap`, eager, likewise": [
            partial(torch.vmap(op), batch, batch),
            partial(op, batch, batch),
        ],
        "the same, compared with `torch.vmap(torch.add)`": [
            partial(torch.vmap(each), batch, batch) for each in (op, torch.add)
        ],
    }
    rows = [
        ratio_row(label, *host_seconds(pair, batch=100, rounds=21)) for label, pair in pairs.items()
    ]
    print_table(["Microseconds", "`devspan.op`", "peer", "ratio"], rows)


if __name__ == "__main__":
    main()
