"""Saves exported programs with one release, and runs them with another.

    python exported.py save|load FOLDER

It needs the module def_nanobind of release 0.2's tests. Both runs make the same ops in the same
order, as a user's program would.
"""

import sys
from pathlib import Path

import def_nanobind as m
import jax
import numpy as np
import torch

import devspan

SOURCE = "void negate(devspan::host_view<float, 1> y) { for (float& each : y) each = -each; }"
X = np.arange(4, dtype="float32")

saxpy, add_all = devspan.torch.op(m.saxpy), devspan.torch.op(m.add_all)
second_saxpy = devspan.torch.op(m.saxpy)
split = devspan.torch.op(m.split, name="stored::split")
iota = devspan.torch.op(m.iota, fake=lambda x: (x.new_empty(x.shape), x.new_empty(2)))
negate = devspan.torch.op(devspan.load_inline(SOURCE, ["negate"]).negate, name="stored::negate")


class Model(torch.nn.Module):
    def forward(self, x):
        y, low, high, total = x + 1, *(torch.empty_like(x) for _ in range(3))
        saxpy(2.0, x, y)  # 1, 4, 7, 10
        second_saxpy(1.0, iota(x)[0], y)  # 1, 5, 9, 13
        split(low, y, high, 6, False)
        negate(low)
        add_all([low, high], None, 2.0, total)
        return total


def for_jax(x, f=devspan.jax.op):
    like = jax.ShapeDtypeStruct(x.shape, x.dtype)
    y = f(m.saxpy, capturable=True)(3.0, x, x + 1)  # 1, 5, 9, 13
    low, high = f(m.split)(like, y, y, 6, False)
    total = f(m.add_all)([-low, high], None, 2.0, like)
    return total, f(m.describe, mutates=["y"])(x, np.zeros(7, "uint8"))


def save(folder):
    program = torch.export.export(Model(), (torch.tensor(X),))
    torch.export.save(program, folder / "plain.pt2")
    torch.export.save(program.run_decompositions(), folder / "functional.pt2")
    targets = ["saxpy.capturable_handler", "split.handler", "add_all.handler", "describe.handler"]
    allow = jax.export.DisabledSafetyCheck.custom_call
    allowed = [allow(f"devspan.def_nanobind.{target}") for target in targets]
    exported = jax.export.export(jax.jit(for_jax), disabled_checks=allowed)(X)
    (folder / "program.jax").write_bytes(exported.serialize())


def load(folder):
    expected = [-2, -10, 18, 26]
    for name in ("plain.pt2", "functional.pt2"):
        assert torch.export.load(folder / name).module()(torch.tensor(X)).tolist() == expected
    jax.eval_shape(for_jax, X)  # makes the ops
    total, letters = jax.export.deserialize(bytearray((folder / "program.jax").read_bytes())).call(
        X
    )
    assert (total.tolist(), bytes(letters)) == (expected, b"float32")
    print("the exported programs run on", m.__file__)


if __name__ == "__main__":
    {"save": save, "load": load}[sys.argv[1]](Path(sys.argv[2]))
