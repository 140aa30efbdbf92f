"""The real Warp and TensorFlow, on the CPU."""

import gc
import weakref

import numpy as np
import pytest
import tensorflow as tf
import warp


def warp_ones(size, dtype=warp.float32):
    return warp.ones(size, dtype=dtype, device="cpu")


def test_a_warp_array_is_read_and_written_in_any_layout(m):
    y = warp_ones(6)
    m.saxpy(2.0, warp_ones(3), y[::2])
    assert y.numpy().tolist() == [3, 1] * 3


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda m, x: m.saxpy(2.0, x, warp_ones(3, warp.int8)), TypeError, "'y': expected float32"),
        (lambda m, x: m.saxpy(2.0, x, warp_ones(4)), ValueError, "expected shape"),
        (lambda m, x: m.add_all([x, None], None, None, x), TypeError, "'terms'"),
        (lambda m, x: m.throws(x), RuntimeError, "my own failure"),
    ],
)
def test_an_error_after_a_warp_array_was_taken_arrives_and_leaks_nothing(m, call, kind, message):
    x = warp_ones(3)
    watched = weakref.ref(x)
    with pytest.raises(kind, match=message):
        call(m, x)
    del x
    gc.collect()
    assert watched() is None


def test_a_tensorflow_tensor_is_read_only(m):
    constant, y = tf.constant([1.0, 2.0]), np.zeros(2, "float32")
    m.saxpy(2.0, constant, y)
    assert y.tolist() == [2, 4]
    with pytest.raises(ValueError, match=r"'y': .*read-only"):
        m.saxpy(2.0, y, constant)
    assert constant.numpy().tolist() == [1, 2]
