"""A kernel that was bound as if it were a host function, on a GPU."""

import pytest

from needs import require

cupy = require("cupy")


def test_a_kernel_bound_with_def_says_how_to_launch_it():
    import bound_kernel

    y = cupy.zeros(4, "float32")
    with pytest.raises(ValueError, match=r"kernel\(\): .*got a __global__ kernel.*devspan::launch"):
        bound_kernel.kernel(y)
    bound_kernel.launcher(y)
    assert y.tolist() == [1] * 4
