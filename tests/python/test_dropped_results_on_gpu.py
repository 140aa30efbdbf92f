"""Results that Python drops at any moment, with the real frameworks on a GPU."""

import gc
import weakref

import numpy as np
import pytest

from support import require, resident_bytes, run_python

cupy, torch, jax, numba = (require(name) for name in ("cupy", "torch", "jax", "numba.cuda"))


def pool_bytes():
    runtime = cupy.cuda.runtime
    pool = runtime.deviceGetDefaultMemPool(0)
    return runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrUsedMemCurrent)


def allocated(m, x):
    y = torch.from_dlpack(m.allocate(x.numel(), torch.cuda.current_stream()))
    return torch.mul(x, 2, out=y)


@pytest.fixture(params=["a slice of empty_like", "allocate"])
def doubled(m, request):
    """A function that returns 2 * x as a tensor."""
    make = (
        (lambda x: allocated(m, x)) if request.param == "allocate" else lambda x: m.doubled(x, True)
    )
    x = torch.ones(1 << 16, device="cuda")
    torch.zeros_like(x).add_(make(x))  # loading a kernel waits for the whole context
    m.delay(1)
    m.release_unused_memory()
    torch.cuda.synchronize()
    return make


@pytest.mark.parametrize("doubled", ["allocate"], indirect=True)
def test_a_drop_does_not_wait_for_a_stream_that_still_reads_the_result(m, doubled):
    x, side = torch.ones(1 << 16, device="cuda"), torch.cuda.Stream()
    total, other = torch.zeros_like(x), -x
    y = doubled(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        for _ in range(5):
            m.delay(side)
        total += y
    del y
    for _ in range(200):
        doubled(other)
    assert not side.query()
    side.synchronize()
    assert (total == 2).all()


def test_drops_during_a_capture_leave_it_intact(m, doubled):
    x, graph = torch.ones(1 << 16, device="cuda"), torch.cuda.CUDAGraph()
    earlier, beside = [doubled(x) for _ in range(200)], torch.cuda.Stream()
    with torch.cuda.graph(graph):
        earlier.clear()
        m.collect()
        m.allocate(1, beside)
        y = doubled(doubled(x)) + 1
    for value in (1, 5):
        x.fill_(value)
        for _ in range(200):
            doubled(-x)
        graph.replay()
        assert (y == 4 * value + 1).all()


BESIDE_CAPTURES = """
import threading, torch, {module} as m
x, stream = torch.ones(8 << 20, device="cuda"), torch.cuda.Stream()
stop, counts = threading.Event(), dict(calls=0, raised=0, lost=0)

def call():
    try:
        with torch.cuda.stream(stream):
            {call}
    except Exception:
        counts["raised"] += 1
    counts["calls"] += 1

def keep_calling():
    while not stop.is_set():
        call()

call(), call(), x.add_(0)  # loads the kernels, and fills PyTorch's pool
caller = threading.Thread(target=keep_calling)
caller.start()
for _ in range(100):
    {before}
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.stream(torch.cuda.Stream(priority=-1)):
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                x.add_(0)
                wanted = counts["calls"] + 3
                while counts["calls"] < wanted:
                    stop.wait(1e-4)
            finally:
                graph.capture_end()
    except RuntimeError:
        counts["lost"] += 1
stop.set()
caller.join()
print(counts["raised"], counts["lost"])
"""


@pytest.mark.parametrize(
    ("call", "before", "most_lost"),
    [
        ("m.doubled(x, True)", "", 0),
        ("torch.from_dlpack(m.allocate(x.numel(), stream))", "", 1),
        ("torch.from_dlpack(m.allocate(x.numel(), stream))", "m.release_unused_memory()", 1),
    ],
)
def test_results_dropped_beside_another_threads_captures(m, call, before, most_lost):
    code = BESIDE_CAPTURES.format(module=m.__name__, call=call, before=before)
    raised, lost = map(int, run_python(code).split())
    assert raised == 0
    assert lost <= most_lost


@pytest.mark.parametrize("xp", [torch, cupy])
def test_a_part_of_a_result_is_the_frameworks_own_view(m, xp):
    x = xp.from_dlpack(cupy.arange(20, dtype="float32").reshape(4, 5))
    columns, flat, column, halves = m.parts(x)
    expected = [x[:, 1:3], x.reshape(-1), x[:, 2], x.view(xp.int16)]
    assert [part.tolist() for part in (columns, flat, column, halves)] == [
        part.tolist() for part in expected
    ]
    column[...] = -1
    assert flat[2::5].tolist() == [-1] * 4
    first_byte = (lambda a: a.untyped_storage().data_ptr()) if xp is torch else lambda a: a.data.mem
    assert first_byte(columns) == first_byte(flat)


def test_dropped_results_do_not_pile_up(m, doubled):
    x, side = torch.ones(1 << 22, device="cuda"), torch.cuda.Stream()
    # The pool may still hold what the other binder's module dropped.
    before, most = pool_bytes() + torch.cuda.memory_allocated(), 0
    m.delay(side)
    for _ in range(1000):
        doubled(x)
        in_pool = pool_bytes()
        most = max(most, in_pool + torch.cuda.memory_allocated() - before)
    assert most < 512 << 20


def test_pytorchs_allocator_gets_dropped_results_back_before_it_fails(m):
    code = f"""if True:
        import torch, {m.__name__} as m
        x = torch.ones(25 << 20, device="cuda")
        torch.cuda.set_per_process_memory_fraction((256 << 20) / torch.cuda.mem_get_info()[1])
        print([m.doubled(x, True).max().item() for _ in range(4)])"""
    assert run_python(code) == "[2.0, 2.0, 2.0, 2.0]\n"


@pytest.mark.parametrize("how", ["object", "handle", "array"])
def test_a_result_outlives_a_temporary_cupy_stream(m, how):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        if how == "array":
            result = m.allocate_beside(cupy.ones(4, "float32"))
        else:
            result = m.allocate(4, stream if how == "object" else stream.ptr)
        exported = cupy.from_dlpack(result)
    del stream
    gc.collect()
    exported.fill(3)
    if how != "handle":
        assert cupy.from_dlpack(result).sum() == 12
    assert exported.sum() == 12
    del result, exported
    m.release_unused_memory()


def test_a_chain_of_numba_results_keeps_one_alive(m):
    m.release_unused_memory()
    x = numba.to_device(np.full(1 << 16, 2.0**-100, "float32"), stream=numba.stream())
    before = pool_bytes()
    first = weakref.ref(x)
    for step in range(300):
        x = m.doubled(x, False) if step < 100 else m.empty_like(x)
        assert step != 99 or (x.copy_to_host() == 1).all()
    m.release_unused_memory()
    after = pool_bytes()
    assert (first(), after - before) == (None, x.nbytes)


def test_results_for_jax_grow_the_process_no_more_than_cupys_arrays_do(m):
    x = jax.numpy.ones(256)

    def growth(make):
        for count in (3000, 12000):
            m.release_unused_memory()
            gc.collect()
            before = resident_bytes()
            for _ in range(count):
                make().block_until_ready()
        return resident_bytes() - before

    def theirs():
        x.__dlpack__(stream=1)  # as a call does to take its argument
        return jax.dlpack.from_dlpack(cupy.empty(256, "float32"))

    figures = growth(lambda: m.empty_like(x)), growth(theirs)
    print("growth in bytes, with devspan and with CuPy:", figures)
    assert figures[0] < figures[1] + (2 << 20)


def test_an_unknown_producers_array_is_taken_again_after_a_reset(m):
    code = f"""if True:
        import ctypes, {m.__name__} as m
        from support import Interface
        driver = ctypes.CDLL("libcuda.so.1")
        for _ in range(3):
            array = m.allocate(6, 1)
            x = Interface(m.describe(array)[0])
            m.axpy(1, x, x)
            print(driver.cuDevicePrimaryCtxReset_v2(0))"""
    assert run_python(code) == "0\n0\n0\n"
