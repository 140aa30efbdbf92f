"""The conda package's test: builds a function and a kernel with conda's own compilers."""

import inspect

import numpy as np

import devspan

FUNCTION = "void triple(devspan::host_view<double, 1> y) { devspan::scale(3, y); }"
KERNEL = "__global__ void fill(devspan::device_span<__half> y, int value = 2) { y[0] = value; }"

values = np.ones(2)
devspan.load_inline(FUNCTION, functions=["triple"]).triple(values)
np.testing.assert_array_equal(values, [3, 3])

# With `arch`, NVRTC compiles it and the runtime describes it, with no GPU.
assert str(inspect.signature(devspan.kernel(KERNEL, arch="sm_90"))) == "(y, value=2)"
