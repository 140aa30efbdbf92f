"""Real CuPy, PyTorch, JAX and Numba arrays on a GPU."""

import contextlib
import gc
import operator
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import Interface, describe, require, resident_bytes, run_python

cupy, torch, jax, numba = (require(name) for name in ("cupy", "torch", "jax", "numba.cuda"))

VALUES = np.arange(6, dtype="float32")
MAKE = {
    "cupy": cupy.asarray,
    "torch": lambda values: torch.tensor(values, device="cuda"),
    "jax": jax.numpy.asarray,
    "numba": numba.to_device,
}
READ = {
    "cupy": lambda array: array.get(),
    "torch": lambda array: array.cpu().numpy(),
    "jax": np.asarray,
    "numba": lambda array: array.copy_to_host(),
}
CONSUME = {
    "cupy": cupy.from_dlpack,
    "torch": torch.from_dlpack,
    "jax": jax.dlpack.from_dlpack,
    "numba": numba.as_cuda_array,
}


def ones(value=1.0):
    return torch.full((1000,), value, device="cuda")


@pytest.mark.parametrize("source", MAKE)
@pytest.mark.parametrize("target", ["cupy", "torch", "numba"])
def test_any_two_frameworks_mix(m, source, target):
    y = MAKE[target](VALUES)
    m.axpy(2, MAKE[source](VALUES), y)
    assert (READ[target](y) == 3 * VALUES).all()


@pytest.mark.parametrize("name", MAKE)
def test_each_framework_consumes_a_returned_array(m, name):
    assert (READ[name](CONSUME[name](m.echo(cupy.asarray(VALUES)))) == VALUES).all()


@pytest.mark.parametrize("name", MAKE)
@pytest.mark.parametrize("as_part", [False, True])
@pytest.mark.parametrize("size", [6, 0])
def test_a_result_returns_as_the_kind_it_was_like(m, name, as_part, size):
    x = MAKE[name](VALUES[:size])
    y = m.doubled(x, as_part)
    assert type(y) is type(x)
    assert READ[name](y).tolist() == (2 * VALUES[:size]).tolist()


def test_results_come_from_the_frameworks_allocator(m):
    x, before = ones(), torch.cuda.memory_allocated()
    y = m.empty_like(x)
    assert torch.cuda.memory_allocated() - before >= y.nbytes
    u, before = cupy.ones(1000), cupy.get_default_memory_pool().used_bytes()
    v = m.empty_like(u)
    assert cupy.get_default_memory_pool().used_bytes() - before >= v.nbytes


@pytest.mark.parametrize(
    "name", ["bool", "int8", "uint8", "int64", "float16", "bfloat16", "complex128", "float8_e4m3fn"]
)
def test_element_types(m, name):
    assert describe(m, torch.empty(2, dtype=getattr(torch, name), device="cuda")).dtype == name
    if "float8" not in name and name != "bfloat16":
        assert describe(m, cupy.empty(2, name)).dtype == name


def test_mismatches_are_refused_and_cuda_still_works(m):
    with pytest.raises(TypeError, match="expected float32 elements, got float64"):
        m.take_span(cupy.ones(100000))
    with pytest.raises(TypeError, match="on the host"):
        m.take_span(torch.ones(3))
    with pytest.raises(ValueError, match="contiguous"):
        m.take_span(ones()[::2])
    with pytest.raises(ValueError, match="overlap"):
        m.axpy(1, ones(), ones()[:1].expand(1000))
    assert ones().sum() == 1000


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-1],
        lambda a: a.T,
        lambda a: a[:, ::2],
        lambda a: (a + 1j).real,
        lambda a: (a * 1j)[::-2, ::-3],
        lambda a: cupy.broadcast_to(a, (3, *a.shape)),
        lambda a: a[2, 3],
    ],
)
def test_cupy_layouts(m, view):
    x = view(cupy.arange(600 * 500, dtype="float32").reshape(600, 500))
    for given in (x, x.__dlpack__(stream=1)):
        y = cupy.ones(x.shape, x.dtype)
        m.axpy(2, given, y)
        assert (y == 1 + 2 * x).all()


def test_a_numba_broadcast(m):
    x, y = numba.to_device(np.broadcast_to(VALUES, (1000, 6))), cupy.zeros((1000, 6), "float32")
    m.axpy(1, x, y)
    assert (y.get() == VALUES).all()


def test_jax_arrays_are_read_only_and_awaited(m):
    with pytest.raises(ValueError, match="read-only"):
        m.take_span(jax.numpy.ones(4))
    slow = jax.jit(lambda a: jax.lax.fori_loop(0, 300, lambda _, b: b[::-1] + 1, a))
    slow(jax.numpy.zeros(1 << 24)).block_until_ready()
    y = cupy.zeros(1 << 24, "float32")
    m.axpy(1, slow(jax.numpy.zeros(1 << 24)), y)
    assert (y == 300).all()


def test_a_temporary_jax_array_is_held_until_the_work_is_done(m):
    x, y, stream = jax.numpy.ones(1000) + 1, ones(), torch.cuda.Stream()
    item = weakref.ref(x)
    m.axpy(0, x, y)
    with torch.cuda.stream(stream):
        m.delay(stream)
        m.axpy(1, x, y)
    del x
    m.collect()
    assert item() is not None
    torch.cuda.synchronize()
    m.collect()
    assert item() is None
    assert (y == 3).all()


def test_lazy_and_sparse_tensors_are_refused(m):
    z = torch.ones(4, dtype=torch.complex64, device="cuda")
    for tensor, words in [
        (z.conj(), "resolve_conj"),
        (z.conj().imag, "resolve_neg"),
        (ones().to_sparse(), "sparse_coo"),
    ]:
        with pytest.raises(ValueError, match=words):
            m.describe(tensor)


def test_parameters_bind_only_while_grad_mode_is_off(m):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return m.doubled(x, False)

    weights = torch.nn.Parameter(ones())
    with pytest.raises(ValueError, match=r"no_grad.*autograd.Function"):
        m.take_span(weights)
    with torch.no_grad():
        assert m.take_span(weights) == weights.data_ptr()
    assert (Double.apply(weights) == 2).all()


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


def test_a_kept_array_holds_cupys_stream(m):
    with cupy.cuda.Stream(non_blocking=True):
        m.keep(cupy.arange(6, dtype="float32"))
    gc.collect()
    assert torch.from_dlpack(m.kept()).tolist() == VALUES.tolist()
    m.release_on_a_thread()


def test_the_last_holder_of_a_tensor_waits_for_its_stream(m):
    x, stream = ones(), torch.cuda.Stream()
    item = weakref.ref(x)
    with torch.cuda.stream(stream):
        m.keep(x)
    del x
    m.delay(stream)
    m.release_on_a_thread()
    m.collect()
    assert item() is not None
    stream.synchronize()
    m.collect()
    assert item() is None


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


def test_references_and_memory_stay_flat(m):
    x, u = ones(), cupy.ones(1000, "float32")
    wide, keeps_pool_mapped = cupy.ones(3), m.allocate(1, 1)

    def churn(count):
        for _ in range(count):
            m.axpy(0, u, x)
            m.empty_like(x)
            torch.from_dlpack(m.allocate(256, 1))
            with contextlib.suppress(TypeError):
                m.take_two(x, wide)
        m.release_unused_memory()
        counts = [sys.getrefcount(each) for each in (x, u, wide, u.data, keeps_pool_mapped)]
        pool = cupy.cuda.runtime.deviceGetDefaultMemPool(0)
        in_pool = cupy.cuda.runtime.memPoolGetAttribute(
            pool, cupy.cuda.runtime.cudaMemPoolAttrUsedMemCurrent
        )
        return counts, torch.cuda.memory_allocated(), in_pool

    gc.collect()
    state = churn(2000)
    before = resident_bytes()
    assert churn(100_000) == state
    assert resident_bytes() - before < 2 << 20


@pytest.mark.parametrize("name", MAKE)
def test_a_result_has_a_shape_known_at_run_time(m, name):
    x = MAKE[name](np.ones((2, 3, 4), "float32"))
    y = m.empty_as(x, np.ones(1, "int32"), [5, 2])
    assert (type(y), describe(m, y)[1:3]) == (type(x), ("int32", [5, 2]))


@pytest.mark.parametrize("shape", [[], [0, 3], [2, 1, 3]])
@pytest.mark.parametrize("kind", [torch.Tensor, type("Subclass", (torch.Tensor,), {})])
def test_a_new_tensor_is_as_pytorch_would_make_it(m, kind, shape):
    x = ones().as_subclass(kind)
    ours, theirs = m.empty_as(x, np.ones(1, "int32"), shape), x.new_empty(shape, dtype=torch.int32)
    facts = operator.attrgetter("__class__", "shape", "dtype", "device")
    assert (facts(ours), ours.stride()) == (facts(theirs), theirs.stride())
    assert ours.resize_(100).shape == (100,)


def test_a_64_bit_result_is_refused_where_jax_would_cut_it(m):
    x = jax.numpy.ones(4)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        m.empty_halves(x)
    with jax.enable_x64(True):
        assert m.empty_halves(x).dtype == "int64"


def test_a_jax_array_returned_unchanged_goes_back_to_jax(m):
    assert (np.asarray(jax.dlpack.from_dlpack(m.echo(jax.numpy.asarray(VALUES)))) == VALUES).all()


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


@pytest.mark.parametrize("layout", [lambda a: a, lambda a: a[:, 1:4], lambda a: a.T[::-1, ::2]])
def test_consumers_may_ask_for_a_copy(m, layout):
    x = layout(cupy.arange(30, dtype="float32").reshape(5, 6))
    copy = torch.from_dlpack(m.echo(x), copy=True)
    assert copy.data_ptr() != x.data.ptr
    assert copy.tolist() == np.from_dlpack(m.echo(x), device="cpu").tolist() == x.tolist()


def test_a_kept_result_holds_its_first_storage_however_often_it_returns(m):
    result = m.keep_empty_like(ones())
    result.fill_(3)
    address, result.data = result.data_ptr(), ones()
    again = m.kept()
    assert address not in [each.data_ptr() for each in [ones() for _ in range(20)]]
    assert (again.data_ptr(), (again == 3).all()) == (address, True)
    m.release_on_a_thread()
