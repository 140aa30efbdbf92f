"""What the dispatcher and `devspan.torch.op` cost, for functions from `load_inline`.

Needs a GPU, PyTorch, tvm-ffi and the devspan package.
"""

from functools import partial

import torch
import tvm_ffi.cpp

import devspan
from measure import Call, host_seconds
from tables import print_table, ratio_row

SOURCE = """
using devspan::device_span;
void take(device_span<const float> x, device_span<float> y) {}
template <class T> void nine(double a, device_span<const T> x, device_span<T> y) {}
auto empty_like(const devspan::device_array<const float>& x) {
  return devspan::python::empty_like(x);
}
void take_array(const devspan::device_array<const float>& x) {}
"""
TVM_FFI_SOURCE = "void take(tvm::ffi::TensorView x, tvm::ffi::TensorView y) {}"
NINE_TYPES = ["float", "__half", "__nv_bfloat16", "int8_t", "uint8_t"]
NINE_TYPES += ["int16_t", "int32_t", "int64_t", "double"]


def compare(label: str, ours: Call, peer: Call) -> list[str]:
    return ratio_row(label, *host_seconds([ours, peer]))


def main() -> None:
    instances = [f"nine<{each}>" for each in NINE_TYPES]
    m = devspan.load_inline(SOURCE, ["take", "empty_like", "take_array", *instances])
    tvm = tvm_ffi.cpp.load_inline("take", cuda_sources=TVM_FFI_SOURCE, functions=["take"])
    x, y = (torch.rand(1024, device="cuda") for _ in range(2))
    plain = torch.library.custom_op(
        "benchmarks::take",
        lambda x, y: m.take(x, y),
        mutates_args=["y"],
        schema="(Tensor x, Tensor(a!) y) -> ()",
    )
    made, taken, theirs = host_seconds(
        [partial(m.empty_like, x), partial(m.take_array, x), partial(torch.empty_like, x)]
    )
    rows = [
        compare(
            "two tensors, compared with tvm-ffi", partial(m.take, x, y), partial(tvm.take, x, y)
        ),
        compare(
            "the ninth overload, compared with the first",
            partial(m.nine, 0.1, x.double(), y.double()),
            partial(m.nine, 0.1, x, y),
        ),
        compare(
            "`torch.op`, compared with a plain `custom_op`",
            partial(devspan.torch.op(m.take), x, y),
            partial(plain, x, y),
        ),
        ratio_row(
            "`python::empty_like` alone, compared with `torch.empty_like`", made - taken, theirs
        ),
        ratio_row("the same, with the whole call", made, theirs),
    ]
    print_table(["Microseconds, from `load_inline`", "devspan", "peer", "ratio"], rows)


if __name__ == "__main__":
    main()
