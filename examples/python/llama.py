"""One RMSNorm in C++, inside a Llama from transformers and under jax.jit. It needs a GPU."""

import copy
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.models.llama.modeling_llama import LlamaRMSNorm

import devspan
import devspan.jax
import devspan.torch

SOURCE = """
#include "rows/rms_norm.cuh"

template <class T> using matrix = devspan::strided_view<T, 2>;
template <class T> using vector = devspan::strided_view<T, 1>;

template <class T>
void forward(matrix<const T> x, vector<const T> w, float eps, matrix<T> y, vector<float> rstd) {
  example::rms_norm(x, w, y, rstd, eps);
}

template <class T>
void backward(matrix<const T> dy, matrix<const T> x, vector<const T> w, vector<const float> rstd,
              matrix<T> dx, vector<T> dw) {
  example::rms_norm_backward(dy, x, w, rstd, dx, dw);
}
"""

lib = devspan.load_inline(
    SOURCE,
    functions=[f"{f}<{t}>" for f in ("forward", "backward") for t in ("float", "__nv_bfloat16")],
    extra_include_paths=[str(Path(__file__).resolve().parents[1])],
)
forward_op = devspan.torch.op(lib.forward)
backward_op = devspan.torch.op(lib.backward)


class Normalize(torch.autograd.Function):  # type: ignore[misc]
    """The two ops as one differentiable function of a matrix and a weight."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, w: torch.Tensor, eps: float) -> torch.Tensor:
        y, rstd = torch.empty_like(x), x.new_empty(x.shape[0], dtype=torch.float32)
        forward_op(x.detach(), w.detach(), eps, y, rstd)
        ctx.save_for_backward(x, w, rstd)
        return y

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        x, w, rstd = ctx.saved_tensors
        dx, dw = torch.empty_like(x), torch.empty_like(w)
        backward_op(dy, x.detach(), w.detach(), rstd, dx, dw)
        return dx, dw, None


class RMSNorm(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, original: LlamaRMSNorm) -> None:
        super().__init__()
        self.weight, self.eps = original.weight, original.variance_epsilon

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return Normalize.apply(x.flatten(0, -2), self.weight, self.eps).view(x.shape)


def with_our_norms(model: torch.nn.Module) -> torch.nn.Module:
    """Return a copy of the model in which every norm is ours."""
    model = copy.deepcopy(model)
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, LlamaRMSNorm):
                setattr(parent, name, RMSNorm(child))
    return model


def logits_and_gradients(model: torch.nn.Module, tokens: torch.Tensor) -> list[torch.Tensor]:
    model.zero_grad()
    logits = model(tokens, use_cache=False).logits
    torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), tokens.flatten()).backward()
    return [logits.detach(), *(parameter.grad for parameter in model.parameters())]


def check_llama(dtype: torch.dtype, tolerance: float) -> None:
    torch.manual_seed(0)
    sizes = {"vocab_size": 1000, "hidden_size": 256, "intermediate_size": 512}
    config = LlamaConfig(num_hidden_layers=2, num_attention_heads=4, **sizes)
    original = LlamaForCausalLM(config).to("cuda", dtype)
    for module in original.modules():
        if isinstance(module, LlamaRMSNorm):
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
    tokens = torch.randint(1000, (4, 65), device="cuda")
    expected = logits_and_gradients(original, tokens)

    ours = with_our_norms(original)
    count = sum(isinstance(module, RMSNorm) for module in ours.modules())
    for how, model in (("eager", ours), ("compiled", torch.compile(ours, fullgraph=True))):
        found = logits_and_gradients(model, tokens)
        error = max(float((a - b).norm() / b.norm()) for a, b in zip(found, expected))
        print(f"{dtype}, {count} norms, {how}: largest relative error {error:.1e}")
        if not error < tolerance:
            raise SystemExit("wrong result")


def check_jax() -> None:
    forward = devspan.jax.op(lib.forward)

    @jax.jit
    def rms_norm(x: Any, w: Any) -> Any:
        outputs = jax.ShapeDtypeStruct(x.shape, x.dtype), jax.ShapeDtypeStruct(x.shape[:1], "f4")
        return forward(x, w, 1e-6, *outputs)[0]

    x = np.random.default_rng(0).normal(size=(33, 1001)).astype(np.float32)
    expected = x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-6) * x[0]
    np.testing.assert_allclose(rms_norm(x, x[0]), expected, rtol=1e-5)


if __name__ == "__main__":
    check_llama(torch.float32, 1e-5)
    check_llama(torch.bfloat16, 3e-2)
    check_jax()
    print("ok")
