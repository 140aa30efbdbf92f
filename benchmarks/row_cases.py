"""The calls of `transform_rows` that are timed. Each is checked against PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import bench_rows as ours
import torch
from liger_kernel.ops import layer_norm as liger_layer_norm
from liger_kernel.ops import rms_norm as liger_rms_norm
from liger_kernel.ops import softmax as liger_softmax

from measure import Call

EPS = 1e-6
aten = torch.ops.aten


@dataclass(frozen=True)
class RowCase:
    name: str
    useful_bytes: int  # of each full input and output, once
    mine: Call
    pytorch: Call
    liger: Callable[[], Call]  # these two prepare a call, which takes a while
    compiled: Callable[[], Call]


def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device="cuda")


def _weight(x: torch.Tensor, axis: int = -1) -> torch.Tensor:
    return torch.rand(x.shape[axis], dtype=x.dtype, device="cuda")


def _compiled(function: Callable[..., Any], *arguments: torch.Tensor) -> Callable[[], Call]:
    def prepare() -> Call:
        torch.compiler.reset()
        return partial(torch.compile(function, dynamic=False), *arguments)

    return prepare


def _checked(
    case: RowCase, results: Sequence[torch.Tensor], expected: Any, atol: float = 0
) -> RowCase:
    """`expected` is a tensor or a tuple. `atol` is relative to the largest value of each."""
    case.mine()
    for found, right in zip(results, expected if isinstance(expected, tuple) else [expected]):
        slack = 1e-9 + (atol * float(right.abs().max()) if atol else 0)
        if not torch.allclose(found, right, rtol=2e-2, atol=slack):
            raise AssertionError(f"wrong result for {case.name}")
    return case


def softmax(x: torch.Tensor, axis: int = -1) -> RowCase:
    y = torch.empty_like(x)
    case = RowCase(
        f"softmax {tuple(x.shape)}",
        2 * x.nbytes,
        partial(ours.softmax, x.movedim(axis, -1), y.movedim(axis, -1)),
        partial(torch.softmax, x, axis),
        lambda: partial(liger_softmax._softmax_forward, x),
        _compiled(lambda x: torch.softmax(x, axis), x),
    )
    return _checked(case, [y], case.pytorch())


def rms_norm(x: torch.Tensor, axis: int = -1) -> RowCase:
    rows, y, w = x.movedim(axis, -1), torch.empty_like(x).movedim(axis, -1), _weight(x, axis)

    def plain(rows: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.rms_norm(rows, w.shape, w, EPS)

    case = RowCase(
        f"RMSNorm {tuple(x.shape)}",
        2 * x.nbytes,
        partial(ours.rms_norm, rows, w, y, EPS),
        partial(plain, rows, w),
        lambda: partial(liger_rms_norm.rms_norm_forward, rows, w, EPS, 0.0, "llama", None),
        _compiled(plain, rows, w),
    )
    return _checked(case, [y], case.pytorch())


def layer_norm(x: torch.Tensor) -> RowCase:
    y, w, b = x.new_empty(x.shape), _weight(x), _weight(x)
    mean, rstd = x.new_empty(2, len(x), dtype=torch.float32)

    def plain(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.layer_norm(x, w.shape, w, b, EPS)

    case = RowCase(
        f"layer norm {tuple(x.shape)}",
        2 * x.nbytes,
        partial(ours.layer_norm, x, w, b, y, mean, rstd, EPS),
        partial(plain, x, w, b),
        lambda: partial(liger_layer_norm.layer_norm_forward, x, w, b, EPS),
        _compiled(plain, x, w, b),
    )
    return _checked(case, [y], case.pytorch(), atol=1e-3)


def rms_norm_backward(x: torch.Tensor) -> RowCase:
    dy, w = torch.randn_like(x), _weight(x)
    dx, dw = torch.empty_like(x), torch.empty_like(w)
    rstd = aten._fused_rms_norm(x, w.shape, w, EPS)[1]

    def by_formula(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        dy, x, w, rstd = (each.float() for each in tensors)
        normed, weighted = x * rstd, dy * w
        along_x = (weighted * normed).mean(-1, keepdim=True)
        return ((weighted - normed * along_x) * rstd).to(dx.dtype), (dy * normed).sum(0).to(
            dw.dtype
        )

    def liger() -> Call:
        _, _, saved, block, warps, mode = liger_rms_norm.rms_norm_forward(
            x, w, EPS, 0.0, "llama", None
        )
        return partial(
            liger_rms_norm.rms_norm_backward, dy, x, w, saved, 0.0, mode, block, warps, False, None
        )

    case = RowCase(
        f"RMSNorm {tuple(x.shape)}",
        3 * x.nbytes,
        partial(ours.rms_norm_backward, dy, x, w, rstd.flatten(), dx, dw),
        partial(aten._fused_rms_norm_backward, dy, x, w.shape, rstd, w, [True, True]),
        liger,
        _compiled(by_formula, dy, x, w, rstd),
    )
    # With many short rows, PyTorch's own `dw` is too rough to check against.
    return _checked(case, [dx, dw], by_formula(dy, x, w, rstd), atol=1e-3)


def layer_norm_backward(x: torch.Tensor) -> RowCase:
    dy, w, b = torch.randn_like(x), _weight(x), _weight(x)
    dx, dw, db = torch.empty_like(x), torch.empty_like(w), torch.empty_like(b)
    _, mean, rstd = aten.native_layer_norm(x, w.shape, w, b, EPS)

    def by_formula(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        dy, x, w, mean, rstd = (each.float() for each in tensors)
        normed, weighted = (x - mean) * rstd, dy * w
        along_ones = weighted.mean(-1, keepdim=True)
        along_x = (weighted * normed).mean(-1, keepdim=True)
        gradients = (
            (weighted - along_ones - normed * along_x) * rstd,
            (dy * normed).sum(0),
            dy.sum(0),
        )
        return tuple(each.to(dx.dtype) for each in gradients)

    def liger() -> Call:
        saved = liger_layer_norm.layer_norm_forward(x, w, b, EPS)[2:4]
        return partial(liger_layer_norm.layer_norm_backward, dy, x, w, b, *saved)

    case = RowCase(
        f"layer norm {tuple(x.shape)}",
        3 * x.nbytes,
        partial(ours.layer_norm_backward, dy, x, w, mean.flatten(), rstd.flatten(), dx, dw, db),
        partial(aten.native_layer_norm_backward, dy, x, w.shape, mean, rstd, w, b, [True] * 3),
        liger,
        _compiled(by_formula, dy, x, w, mean, rstd),
    )
    return _checked(case, [dx, dw, db], by_formula(dy, x, w, mean, rstd), atol=1e-3)
