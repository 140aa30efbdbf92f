"""One RMSNorm in C++, training a Llama from transformers, and under JAX. It needs a GPU."""

import copy
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.models.llama.modeling_llama import LlamaRMSNorm

import devspan

SOURCE = """
#include "rows/rms_norm.cuh"

template <class T> using matrix = devspan::strided_view<T, 2>;
template <class T> using vector = devspan::strided_view<T, 1>;

template <class T>
void forward(matrix<const T> x, vector<const T> w, float eps, matrix<T> y, vector<float> rstd) {
  example::rms_norm(x, w, y, rstd, eps);
}

template <class T>
void backward(matrix<const T> grad_y, matrix<const T> x, vector<const T> w,
              vector<const float> rstd, matrix<T> grad_x, vector<T> grad_w) {
  example::rms_norm_backward(grad_y, x, w, rstd, grad_x, grad_w);
}
"""

lib = devspan.load_inline(
    SOURCE,
    functions=[f"{f}<{t}>" for f in ("forward", "backward") for t in ("float", "__nv_bfloat16")],
    extra_include_paths=[str(Path(__file__).resolve().parents[1])],
)
rms_norm = devspan.op(
    lib.forward, "x[..., n], w[n], eps=1e-6 -> y[..., n], rstd[...]", grad=lib.backward
)


class RMSNorm(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, original: LlamaRMSNorm) -> None:
        super().__init__()
        self.weight, self.eps = original.weight, original.variance_epsilon

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return rms_norm(x, self.weight, self.eps)[0]


def with_our_norms(model: torch.nn.Module) -> torch.nn.Module:
    """Return a copy of the model in which every norm is ours."""
    model = copy.deepcopy(model)
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, LlamaRMSNorm):
                setattr(parent, name, RMSNorm(child))
    return model


def losses_in_training(model: torch.nn.Module, tokens: torch.Tensor) -> torch.Tensor:
    """At a higher rate, training is unstable, and rounding alone parts float32 from float64."""
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.01), []
    for _ in range(20):
        logits = model(tokens, use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), tokens.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def check_llama(dtype: torch.dtype, tolerance: float) -> None:
    torch.manual_seed(0)
    sizes = {"vocab_size": 1000, "hidden_size": 256, "intermediate_size": 512}
    config = LlamaConfig(num_hidden_layers=2, num_attention_heads=4, **sizes)
    original = LlamaForCausalLM(config).to("cuda", dtype)
    for module in original.modules():
        if isinstance(module, LlamaRMSNorm):
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
    tokens = torch.randint(1000, (4, 65), device="cuda")
    eager, compiled = with_our_norms(original), with_our_norms(original)
    count = sum(isinstance(module, RMSNorm) for module in eager.modules())
    expected = losses_in_training(original, tokens)

    for how, model in (("eager", eager), ("compiled", torch.compile(compiled, fullgraph=True))):
        found = losses_in_training(model, tokens)
        error = float((found - expected).abs().max() / expected[0])
        print(
            f"{dtype}, {count} norms, {how}: the loss fell from {found[0]:.2f} to {found[-1]:.2f}, "
            f"within {error:.1e} of the original's"
        )
        if not error < tolerance:
            raise SystemExit("wrong result")


def check_jax() -> None:
    def plain(x: Any, w: Any) -> Any:
        return (x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w,)

    def gradients(norm: Any) -> Any:
        return jax.jit(jax.grad(lambda x, w: (norm(x, w)[0] ** 3).mean(), (0, 1)))(x, x[0, 0])

    x = np.random.default_rng(0).normal(size=(3, 11, 1001)).astype(np.float32)
    for found, expected in zip(gradients(rms_norm), gradients(plain)):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


if __name__ == "__main__":
    check_llama(torch.float32, 1e-5)
    check_llama(torch.bfloat16, 1e-2)
    check_jax()
    print("ok")
