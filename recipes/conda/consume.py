"""The conda package's test: builds a function with conda's own compilers, and calls it."""

import numpy as np

import devspan

SOURCE = "void triple(devspan::host_view<double, 1> y) { devspan::scale(3, y); }"

values = np.ones(2)
devspan.load_inline(SOURCE, functions=["triple"]).triple(values)
np.testing.assert_array_equal(values, [3, 3])
