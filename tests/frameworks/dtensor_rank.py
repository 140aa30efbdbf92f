"""One of two processes that use an op on DTensors. It takes its rank, and a file to meet in."""

import datetime
import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.tensor import DeviceMesh, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode

import ops

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
store, patience = f"file://{sys.argv[2]}", datetime.timedelta(minutes=2)
dist.init_process_group("gloo", store, patience, world_size=2, rank=int(sys.argv[1]))
mesh = DeviceMesh("cpu", [0, 1])
torch.manual_seed(0)


def check(op, plain, shapes, placements):
    """Compare the values and the gradients. Return how often the op communicated."""
    whole = [torch.randn(shape, requires_grad=True) for shape in shapes]
    parts = [
        distribute_tensor(each.detach(), mesh, [placement]).requires_grad_()
        for each, placement in zip(whole, placements)
    ]
    with CommDebugMode() as communication:
        y = op(*parts)
        gradients = torch.autograd.grad(y, parts, y.detach())
    expected = plain(*whole)
    torch.testing.assert_close(
        [each.full_tensor() for each in (y, *gradients)],
        [expected, *torch.autograd.grad(expected, whole, expected.detach())],
        atol=1e-4,
        rtol=1e-4,
    )
    return communication.get_total_counts()


def reference(x, w):
    return 2 * x.sin() * w


wave, total, gate = ops.wave(), ops.total(), ops.gate()
for shape, axis in [((4, 6), 0), ((3, 5, 6), 1)]:
    assert check(wave, reference, [shape, (6,)], [Shard(axis), Replicate()]) == 0
assert check(wave, reference, [(4, 6), (6,)], [Shard(1), Shard(0)]) > 0
for shape in [(4, 6), (2, 8)]:
    assert check(total, torch.sum, [shape], [Shard(0)]) > 0
assert check(lambda x: gate(x)[0], lambda x: x[:, :3] * x[:, 3:], [(4, 6)], [Shard(0)]) == 0
compiled = torch.compile(lambda x, w: wave(x, w), fullgraph=True, backend="aot_eager")
x, w = (
    distribute_tensor(torch.ones(shape), mesh, [each])
    for shape, each in [((4, 6), Shard(0)), (6, Replicate())]
)
assert compiled(x, w).placements == (Shard(0),)
dist.destroy_process_group()
