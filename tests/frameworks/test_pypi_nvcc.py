"""load_inline with PyPI's compiler. Run it where devspan[nvcc] is installed, with no other nvcc."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import devspan

SOURCE = """
template <class T>
__global__ void my_own_kernel(devspan::device_span<T> y) { y[threadIdx.x] += T(__half(1.0f)); }

template <class T>
void increment(devspan::device_span<T> y) {
  devspan::launch_scope scope{y};
  my_own_kernel<<<1, y.size(), 0, scope.stream()>>>(y);
  scope.finish();
}"""


def test_a_kernel_builds_with_nothing_of_a_system_toolkit(capfd):
    assert shutil.which("nvcc") is None
    library = devspan.load_inline(
        SOURCE,
        {"increment<float>": ["y"]},
        arch="sm_90",
        extra_cuda_cflags=["--resource-usage", "-Xcompiler=-H"],  # lists each kernel and header
        extra_ldflags=["-Wl,--trace"],  # lists each library
        verbose=True,
    )
    log = capfd.readouterr().err
    assert re.search(r"Compiling entry function '\w*my_own_kernel\w*' for 'sm_90'", log)
    for name in ("nvcc", "cuda_fp16.h", "cuda.h", "libcudart_static.a"):
        used = re.findall(rf"/\S+/{re.escape(name)}(?=\s)", log)
        assert used, name
        assert all(Path(sys.prefix) in Path(path).parents for path in used), used
    with pytest.raises(TypeError, match=r"increment\(\): argument 'y': expected GPU memory"):
        library.increment(np.ones(3, "float32"))
