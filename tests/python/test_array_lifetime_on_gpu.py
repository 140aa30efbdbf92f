"""How long the real frameworks' arrays and streams are held, on a GPU."""

import contextlib
import gc
import sys
import weakref

from gpu_arrays import VALUES, cupy, jax, ones, torch
from support import resident_bytes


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


def test_a_kept_result_holds_its_first_storage_however_often_it_returns(m):
    result = m.keep_empty_like(ones())
    result.fill_(3)
    address, result.data = result.data_ptr(), ones()
    again = m.kept()
    assert address not in [each.data_ptr() for each in [ones() for _ in range(20)]]
    assert (again.data_ptr(), (again == 3).all()) == (address, True)
    m.release_on_a_thread()
