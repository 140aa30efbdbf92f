"""Returned arrays, on a fake GPU."""

import ctypes

import numpy as np
import pytest

from support import Interface, Tensor, capsule_name, describe


def test_a_result_offers_both_protocols(m, memory):
    stream = m.fake_stream("a")
    array = m.echo(Interface(memory, shape=(2, 3), strides=(4, 8), stream=stream))
    assert array.__cuda_array_interface__ == {
        "version": 3,
        "shape": (2, 3),
        "strides": (4, 8),
        "typestr": "<f4",
        "data": (memory, False),
        "stream": stream,
    }
    assert array.__dlpack_device__() == (2, 0)
    assert capsule_name(array.__dlpack__()) == b"dltensor"
    assert capsule_name(array.__dlpack__(max_version=(1, 0))) == b"dltensor_versioned"
    assert describe(m, array.__dlpack__())[:4] == (memory, "float32", [2, 3], [1, 2])
    assert describe(m, array).stream == stream
    assert repr(array) == "<devspan.Array of float32 (shape (2, 3), cuda:0)>"
    with pytest.raises(TypeError):
        type(array)()


def test_dlpack_orders_the_consumers_stream(m, memory):
    ours, theirs = m.fake_stream("ours"), m.fake_stream("theirs")
    array = m.allocate(4, ours)
    m.fake_log()
    array.__dlpack__(stream=ours)
    array.__dlpack__(stream=-1)
    assert m.fake_log() == []
    array.__dlpack__(stream=theirs)
    assert m.fake_log()[0] == "theirs waits for ours"
    array.__dlpack__()
    assert m.fake_log()[0] == "legacy@0 waits for ours"


def test_what_dlpack_cannot_carry_raises_buffer_error(m, memory):
    flipped = m.flipped(Interface(memory))
    assert flipped.__cuda_array_interface__["strides"] == (-4,)
    constant = m.echo(Interface(memory, data=(memory, True)))
    assert describe(m, constant.__dlpack__(max_version=(1, 0))).read_only
    array = m.echo(Interface(memory))
    for export, words in [
        (flipped.__dlpack__, "negative strides"),
        (constant.__dlpack__, "read-only"),
        (lambda: array.__dlpack__(dl_device=(1, 0), copy=False), "copy=False"),
        (lambda: array.__dlpack__(dl_device=(2, 1)), "another device"),
    ]:
        with pytest.raises(BufferError, match=words):
            export()


def test_bfloat16_has_no_interface(m, memory):
    tensor = Tensor(memory, bits=16)
    tensor.managed.tensor.code = 4
    assert not hasattr(m.echo(tensor.capsule()), "__cuda_array_interface__")


def test_an_unconsumed_capsule_frees_its_memory(m, memory):
    capsule = m.allocate(4, 1).__dlpack__()
    assert m.fake_allocated() == 16
    del capsule
    m.collect()
    assert m.fake_allocated() == 0


def test_empty_like_of_an_unknown_producer_is_ours(m, memory):
    result = m.empty_like(Interface(memory, shape=(2, 3), strides=(4, 8), typestr="<i2"))
    assert describe(m, result)[1:4] == ("int16", [2, 3], [3, 1])
    assert m.fake_allocated() == 12


def test_numpy_consumes_a_host_array(m):
    array = np.arange(6).reshape(2, 3).T
    again = np.from_dlpack(m.echo(array))
    assert np.shares_memory(array, again)
    assert (array == again).all()


def test_empty_takes_a_shape_and_a_type_known_at_run_time(m, memory):
    like = Interface(memory, shape=(2, 1, 6))
    assert describe(m, m.empty_halves(like))[1:4] == ("int64", [2, 1, 3], [3, 3, 1])
    assert describe(m, m.empty_as(like, np.ones(1, "int8"), []))[1:3] == ("int8", [])
    with pytest.raises(ValueError, match="negative extent"):
        m.empty_as(like, like, [2, -1])
    with pytest.raises(TypeError, match="on the host"):
        m.empty_as(np.ones(1), like, [2])


@pytest.mark.parametrize(
    "layout",
    [
        lambda a: a,
        lambda a: a.transpose(2, 0, 1),
        lambda a: a[:, :, 1:4],
        lambda a: a[1:, 1:, ::2],
        lambda a: a[::-1, :, ::-1],
        lambda a: np.broadcast_to(a[0, 0], (3, 5)),
        lambda a: a[1, 2, 3, ...],
        lambda a: a[:0],
    ],
)
def test_dlpack_copies_any_layout_on_request(m, memory, layout):
    whole = np.ctypeslib.as_array((ctypes.c_float * 60).from_address(memory))
    whole[:] = range(60)
    part = layout(whole.reshape(3, 4, 5))
    array = m.echo(Interface(part.ctypes.data, shape=part.shape, strides=part.strides))
    on_device = m.echo(array.__dlpack__(copy=True))
    copies = [np.from_dlpack(each, device="cpu") for each in (array, on_device)]
    copies.append(np.from_dlpack(m.echo(part), copy=True))
    assert on_device.__dlpack_device__() == (2, 0)
    assert describe(m, on_device).address != part.ctypes.data
    for copy in copies:
        assert np.array_equal(copy, part)
        assert not np.shares_memory(copy, whole)


def test_a_dense_or_pitched_copy_does_not_block(m, memory):
    array = m.echo(Interface(memory, shape=(3, 4), strides=(64, 4)))
    m.fake_log()
    array.__dlpack__(copy=True)
    assert m.fake_log() == ["allocate on legacy@0", "pitched copy on legacy@0"]
