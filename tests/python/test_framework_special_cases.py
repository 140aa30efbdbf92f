"""What is special to each framework, on a fake GPU, with stand-ins for the frameworks."""

import contextlib
import sys
import weakref
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from support import Interface, Legacy, Producer, Stream, capsule_name, describe


@pytest.fixture
def install(monkeypatch):
    return lambda name, **members: monkeypatch.setitem(sys.modules, name, Fields(**members))


@pytest.fixture
def old_torch(m, install):
    """PyTorch from before the exchange table, with GPU 1 current."""
    state = Fields(device=1, stream=m.fake_stream("current"))

    @contextlib.contextmanager
    def device(ordinal):
        before, state.device = state.device, ordinal
        yield
        state.device = before

    class Tensor(Producer):
        requires_grad = False
        is_conj = is_neg = bool

        def detach(self):
            return self

        def __dlpack__(self, **request):
            if self.__dlpack_device__() == (2, 0) and state.device != 0:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return super().__dlpack__(**request)

    install("torch", Tensor=Tensor)
    install(
        "torch.cuda",
        device=device,
        is_initialized=lambda: True,
        current_stream=lambda *_: Fields(cuda_stream=state.stream),
    )
    state.Tensor = Tensor
    return state


def test_an_older_tensor_is_taken_from_a_gpu_that_is_not_current(m, memory, old_torch):
    view = describe(m, old_torch.Tensor(memory))
    assert (view.address, view.stream, old_torch.device) == (memory, old_torch.stream, 1)


def test_a_pinned_tensor_is_a_device_view_and_is_held_for_the_work(m, memory, old_torch):
    pinned = m.fake_pinned(24)
    tensor = old_torch.Tensor(pinned, device=1)
    assert describe(m, tensor).stream == old_torch.stream
    assert m.echo(tensor).__dlpack_device__() == (1, 0)
    m.collect()
    item = weakref.ref(tensor)
    assert m.take_span(tensor) == pinned
    del tensor
    assert item() is not None
    with pytest.raises(TypeError, match="on the host"):
        m.take_span(old_torch.Tensor(np.ones(6, "float32").ctypes.data, device=1))


def test_no_fence_is_recorded_while_a_framework_captures(m, memory, old_torch):
    m.allocate(16 << 20, 1).__dlpack__()
    m.fake_capture(old_torch.stream)
    m.allocate(1, m.fake_stream("beside"))
    m.collect()
    assert m.fake_end_captures()
    m.collect()
    assert m.fake_allocated() == 0


def test_a_producer_that_takes_no_stream_is_asked_with_none(m, memory):
    class Streamless(Producer):
        def __dlpack__(self, stream, **request):
            if stream is not None:
                raise RuntimeError("no DLPack export with a non-None stream")
            return super().__dlpack__(stream=stream, **request)

    producer = Streamless(memory)
    assert describe(m, producer)[::5] == (memory, 1)
    assert [request["copy"] for request in producer.requests] == [False]


def test_numpy_passes_managed_memory_on(m, memory):
    managed = m.fake_managed(24)
    assert m.take_span(np.from_dlpack(Producer(managed, device=13))) == managed


def test_a_warp_array_on_a_gpu_is_on_warps_stream(m, memory, install):
    stream = m.fake_stream("warp")
    array = type("array", (Producer,), {"device": Fields(stream=Fields(cuda_stream=stream))})
    install("warp", array=array)
    given = array(memory)
    m.fake_capture(stream)
    assert describe(m, given).stream == given.requests[0]["stream"] == stream
    assert m.fake_end_captures()


def test_a_chain_of_numba_results_holds_the_stream_and_no_ancestor(m, memory, install):
    class Array:
        __cuda_ndarray__ = True
        strides = (4,)

        def __init__(self, source, stream=None):
            self.source, self.stream = source, stream
            self.__cuda_array_interface__ = source.__cuda_array_interface__

    install("numba")
    install("numba.cuda", as_cuda_array=Array)
    install("numba.cuda.cudadrv.driver", Stream=Stream)
    stream = Stream(m)
    x = Array(Interface(memory, stream=stream.ptr), stream)
    del stream
    for _ in range(300):
        x = m.empty_like(x)
    m.collect()
    assert m.fake_allocated() == 24


@pytest.fixture
def jax_array(install):
    array = type("Array", (Producer,), {})
    install("jax", Array=array, config=Fields(jax_enable_x64=False))
    install("jax.dlpack", from_dlpack=lambda ours: ours)
    return array


def test_a_jax_array_may_go_back_through_legacy_dlpack(m, memory, jax_array):
    returned = m.echo(jax_array(memory, form=Legacy))
    assert describe(m, returned).read_only
    assert capsule_name(returned.__dlpack__()) == b"dltensor"


@pytest.mark.parametrize("name", ["int64", "uint64", "float64", "complex128"])
def test_jax_gets_no_result_that_it_would_cut(m, memory, jax_array, name):
    with pytest.raises(TypeError, match="jax_enable_x64"):
        m.empty_as(jax_array(memory), np.ones(1, name), [2])
    assert m.fake_allocated() == 0
    assert m.empty_as(jax_array(memory), np.ones(1, "complex64"), [2]).shape == (2,)
    sys.modules["jax"].config.jax_enable_x64 = True
    assert m.empty_as(jax_array(memory), np.ones(1, name), [2]).shape == (2,)
