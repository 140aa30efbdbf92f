"""Work is ordered with each framework's streams and graphs, on a GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpu_arrays import VALUES, cupy, jax, numba, ones, torch
from support import Interface, describe, run_python


def test_jax_arrays_are_read_only_and_awaited(m):
    with pytest.raises(ValueError, match="read-only"):
        m.take_span(jax.numpy.ones(4))
    slow = jax.jit(lambda a: jax.lax.fori_loop(0, 300, lambda _, b: b[::-1] + 1, a))
    slow(jax.numpy.zeros(1 << 24)).block_until_ready()
    y = cupy.zeros(1 << 24, "float32")
    m.axpy(1, slow(jax.numpy.zeros(1 << 24)), y)
    assert (y == 300).all()


def test_a_view_is_on_its_frameworks_current_stream(m):
    torch_stream, cupy_stream, numba_stream = (
        torch.cuda.Stream(),
        cupy.cuda.Stream(),
        numba.stream(),
    )
    tensor, array = ones(), cupy.ones(3)
    assert describe(m, tensor).stream == describe(m, array).stream == 1
    with torch.cuda.stream(torch_stream), cupy_stream:
        assert describe(m, tensor).stream == m.take_stream(torch_stream) == torch_stream.cuda_stream
        assert describe(m, array).stream == m.take_stream(cupy_stream) == cupy_stream.ptr
    on_stream = numba.to_device(VALUES, stream=numba_stream)
    assert describe(m, on_stream).stream == m.take_stream(numba_stream) > 2


@pytest.mark.parametrize(("hides_stream", "expected"), [(False, 6), (True, 2)])
def test_cupy_input_and_torch_output_on_different_streams(m, hides_stream, expected):
    """With x's stream hidden, the race that devspan prevents must show."""
    x, y = cupy.zeros(1000, "float32"), ones()
    x.fill(1)
    m.axpy(0, x, y)
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream, torch.cuda.stream(torch.cuda.Stream()):
        disguised = Interface(x.data.ptr, shape=x.shape, stream=describe(m, y).stream)
        m.delay(stream)
        x.fill(5)
        m.axpy(1, disguised if hides_stream else x, y)
        x.fill(7)
        assert (y == expected).all()
        stream.synchronize()


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_torch_graphs_under_each_allocator_and_exit(m, allocator):
    code = f"""if True:
        import torch, {m.__name__} as m
        x = torch.ones(1 << 23, device="cuda")
        m.doubled(x, False)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = m.doubled(x + 1, False)
        x.fill_(4)
        graph.replay()
        print(y.min().item(), y.max().item())
        m.keep(x)
        result = torch.from_dlpack(m.allocate(4, 1))"""
    assert run_python(code, PYTORCH_CUDA_ALLOC_CONF=allocator) == "10.0 10.0\n"


def test_threads_on_their_own_streams(m):
    def work(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            y = ones(0.0)
            for _ in range(500):
                m.axpy(1, m.doubled(ones(), False), y)
            return bool((y == 1000).all())

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_a_pinned_tensor_is_a_device_view_in_the_current_streams_order(m):
    x, y = torch.zeros(1000).pin_memory(), ones()
    m.axpy(0, x, y)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        m.delay(stream)
        x.copy_(y, non_blocking=True)
        assert m.take_span(x) == x.data_ptr()
        m.axpy(2, x, x)
        assert m.empty_like(x).is_cuda
    stream.synchronize()
    assert (x == 3).all()
    assert torch.from_dlpack(m.echo(x)).data_ptr() == x.data_ptr()


def test_a_numpy_view_of_managed_memory_is_in_the_legacy_streams_order(m):
    managed = cupy.ndarray(1000, "float32", cupy.cuda.malloc_managed(4000))
    managed.fill(0)
    x, y = np.from_dlpack(managed), cupy.ones(1000, "float32")
    m.axpy(0, x, y)
    cupy.cuda.Device().synchronize()
    m.delay(1)
    managed.fill(5)
    with cupy.cuda.Stream(non_blocking=True):
        m.axpy(1, x, y)
        assert (y == 6).all()
