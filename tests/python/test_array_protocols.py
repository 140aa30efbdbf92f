"""Each protocol and each malformed variant, from small producers, on a fake GPU."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import (
    Interface,
    Legacy,
    Producer,
    Tensor,
    Versioned,
    capsule_name,
    describe,
    exchange_producer,
    run_python,
)


@pytest.mark.parametrize(
    "changes",
    [{}, {"strides": None}, {"strides": [4], "shape": [6]}, {"stream": 0}, {"stream": None}]
    + [{"version": 2, "mask": None}, {"typestr": "=f4", "shape": (np.int64(6),)}],
)
def test_lenient_interfaces_are_accepted(m, memory, changes):
    assert describe(m, Interface(memory, **changes)) == (memory, "float32", [6], [1], False, 1)


def test_an_interface_has_byte_strides_and_the_producers_stream(m, memory):
    stream = m.fake_stream("a")
    array = Interface(memory + 40, shape=(2, 3), strides=(-40, 8), typestr="<i8", stream=stream)
    assert describe(m, array) == (memory + 40, "int64", [2, 3], [-5, 1], False, stream)


def test_numba_is_asked_for_its_real_strides(m, memory):
    numba_array = type("DeviceNDArray", (Interface,), {"__cuda_ndarray__": True, "strides": (0,)})
    assert describe(m, numba_array(memory, shape=(10**6,), strides=None)).strides == [0]


@pytest.mark.parametrize(
    ("changes", "exception", "words"),
    [
        ({"mask": object()}, ValueError, "mask"),
        ({"typestr": ">f4"}, TypeError, "big-endian"),
        ({"typestr": "<V2"}, TypeError, "<V2"),
        ({"typestr": "<f8"}, TypeError, "float32 elements, got float64"),
        ({"typestr": ...}, ValueError, "typestr"),
        ({"shape": 6}, ValueError, "tuple"),
        ({"shape": (6.0,)}, TypeError, "integer"),
        ({"shape": (-1,)}, ValueError, "negative"),
        ({"shape": (1,) * 17}, ValueError, "rank 17"),
        ({"shape": (1025,)}, ValueError, "4096 bytes"),
        ({"strides": (4, 4)}, ValueError, "1 strides"),
        ({"strides": (6,)}, ValueError, "multiples"),
        ({"strides": (8,)}, ValueError, "contiguous"),
        ({"data": (4096, False)}, TypeError, "truncated"),
        ({"data": (0, False)}, ValueError, "null"),
        ({"data": (4096, True)}, ValueError, "read-only"),
        ({"data": (4096,)}, ValueError, "two items"),
        ({"version": 4}, ValueError, "version 4"),
    ],
)
def test_malformed_interfaces_name_the_cause(m, memory, changes, exception, words):
    with pytest.raises(exception, match=words):
        m.take_span(Interface(memory, **changes))


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(...),
    lambda inner: st.lists(inner, max_size=3) | st.tuples(inner, inner),
    max_leaves=4,
)
axes = st.lists(st.integers(-64, 64) | st.integers(-(2**64), 2**64), min_size=2, max_size=2)


@settings(
    max_examples=1500,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    layout=st.fixed_dictionaries({"shape": axes, "strides": axes | st.none()}),
    typestr=st.sampled_from(["|u1", "<f4", "<c16"]),
    offset=st.integers(0, 4095),
    damage=st.dictionaries(
        st.sampled_from(["shape", "strides", "typestr", "data", "mask", "version"]),
        junk,
        max_size=2,
    ),
)
def test_any_dictionary_is_refused_or_stays_inside(m, memory, layout, typestr, offset, damage):
    try:
        view = describe(m, Interface(memory + offset, **{**layout, "typestr": typestr, **damage}))
    except (TypeError, ValueError) as refusal:
        assert str(refusal).startswith("devspan: ")
        return
    size = np.dtype(view.dtype).itemsize
    reaches = [(n - 1) * stride * size for n, stride in zip(view.shape, view.strides)]
    low = view.address + sum(reach for reach in reaches if reach < 0)
    high = view.address + sum(reach for reach in reaches if reach > 0) + size
    assert 0 in view.shape or memory <= low < high <= memory + 4096


@pytest.mark.parametrize("form", [Legacy, Versioned])
def test_dlpack_is_asked_for_no_copy_on_the_legacy_stream(m, memory, form):
    producer = Producer(memory, form=form)
    assert m.take_span(producer) == memory
    assert producer.requests == [{"stream": 1, "max_version": (1, 3), "copy": False}]


def test_an_old_producer_is_asked_again_without_the_new_arguments(m, memory):
    class Old(Producer):
        def __dlpack__(self, stream=None):
            return super().__dlpack__(stream=stream)

    producer = Old(memory, form=Legacy)
    assert m.take_span(producer) == memory
    assert producer.requests == [{"stream": 1}]


def test_a_refusal_is_not_retried_by_a_laxer_route(m, memory):
    class Unwilling(Producer):
        __cuda_array_interface__ = Interface(memory).__cuda_array_interface__

        def __dlpack__(self, **_):
            raise BufferError("not today")

    with pytest.raises(BufferError, match="not today"):
        m.take_span(Unwilling(memory))


@pytest.mark.parametrize(
    ("options", "exception", "words"),
    [
        ({"flags": 1}, ValueError, "read-only"),
        ({"flags": 2}, ValueError, "read-only"),
        ({"major": 2}, ValueError, "major version"),
        ({"device": 10}, TypeError, "ROCm"),
        ({"bits": 64}, TypeError, "float64"),
    ],
)
def test_refused_tensors(m, memory, options, exception, words):
    with pytest.raises(exception, match=words):
        m.take_span(Producer(memory, **options))
    capsule = Tensor(memory, **options).capsule()
    with pytest.raises(exception, match=words):
        m.take_span(capsule)
    assert capsule_name(capsule) == b"dltensor_versioned"


@pytest.mark.parametrize("form", [Legacy, Versioned])
def test_a_capsule_is_consumed_once_and_only_by_a_call_that_runs(m, memory, form):
    tensor = Tensor(memory, form=form)
    capsule = tensor.capsule()
    with pytest.raises(TypeError):
        m.take_two(capsule, "not an array")
    assert m.overloaded(capsule) == "float"
    with pytest.raises(ValueError, match="already consumed"):
        m.take_span(capsule)
    m.collect()
    assert tensor.deletions == 1


def test_one_capsule_cannot_be_two_arguments(m, memory):
    tensor = Tensor(memory)
    capsule = tensor.capsule()
    with pytest.raises(ValueError, match="already consumed"):
        m.axpy(1, capsule, capsule)
    m.collect()
    assert tensor.deletions == 1


def test_the_exchange_table_gives_the_producers_current_stream(m, memory):
    tensor, stream = Tensor(memory, flags=1), m.fake_stream("a")
    view = describe(m, exchange_producer(tensor, stream))
    assert view == (memory, "float32", [6], [1], True, stream)
    m.collect()
    assert tensor.deletions == 1


def test_cupy_is_read_by_its_attributes(m):
    code = f"""if True:
        import sys, numpy, {m.__name__} as m
        from types import SimpleNamespace as Fields
        m.use_fake(True)
        address, stream = m.fake_memory(64), m.fake_stream("a")
        ndarray = type("ndarray", (Fields,), {{}})
        sys.modules["cupy"] = Fields(ndarray=ndarray)
        sys.modules["cupy.cuda"] = Fields(get_current_stream=lambda device: Fields(ptr=stream))
        for hint, strides in (({{"_c_contiguous": True}}, (6, 2)), ({{}}, (2, 4))):
            data, dtype = Fields(ptr=address, device_id=0), numpy.dtype("int16")
            array = ndarray(data=data, dtype=dtype, shape=(2, 3), strides=strides, **hint)
            view = m.describe(array)
            print(*view[1:4], view[5] == stream)
        m.use_fake(False)"""
    assert run_python(code) == "int16 [2, 3] [3, 1] True\nint16 [2, 3] [1, 2] True\n"


def test_overloads_and_containers_keep_the_message(m, memory):
    good, wide, bad = (Interface(memory, typestr=text) for text in ("<f4", "<f8", "<i4"))
    assert (m.overloaded(good), m.overloaded(wide)) == ("float", "double")
    assert (m.take_optional(good), m.take_optional(None)) == (6, -1)
    assert m.take_list([good, good], int) == 2
    for call in (m.overloaded, m.take_optional, lambda x: m.take_list([good, x], int)):
        with pytest.raises(TypeError, match="got int32"):
            call(bad)


def test_errors_in_a_function_body_are_translated(m, memory):
    with pytest.raises(TypeError, match="truncated"):
        m.check_integer(4096)
    with pytest.raises(ValueError, match="multiple of 4"):
        m.check_integer(memory + 1)
    m.fake_failure()
    with pytest.raises(RuntimeError, match="cuPointerGetAttributes failed"):
        m.check_integer(memory)
