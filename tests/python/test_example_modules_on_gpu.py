"""The extension modules in examples/python, on a GPU."""

import add_kernel
import addresses
import cub_sort
import gated_activation
import numpy as np
import numpy_scale
import paged_cache
import pytest

from support import require, run_python

cupy, torch, spectrum = (require(name) for name in ("cupy", "torch", "spectrum"))


def test_addresses_and_capsules_of_cupy_and_torch():
    x, y = cupy.ones(1000, "float32"), torch.ones(1000, device="cuda")
    addresses.scale(2, x.data.ptr, x.size)
    addresses.scale(3, y.data_ptr(), y.numel(), torch.cuda.current_stream())
    addresses.axpy(10, x.__dlpack__(stream=1), y.__dlpack__(stream=1))
    assert (y == 23).all()

    host, freed = np.ones(4, "float32"), cupy.cuda.runtime.malloc(16)
    cupy.cuda.runtime.free(freed)
    for address in (host.ctypes.data, freed):
        with pytest.raises(TypeError, match="ordinary host memory, or was freed"):
            addresses.scale(2, address, 4)
    with pytest.raises(TypeError, match="got float64"):
        addresses.axpy(1, cupy.ones(1000).__dlpack__(stream=1), y)
    addresses.axpy(1, x, y)
    assert (y == 25).all()


def test_a_users_kernel_refuses_float64():
    x, y = cupy.ones(100000), cupy.ones(100000)
    with pytest.raises(TypeError, match="expected float32 elements, got float64"):
        add_kernel.add(x, y)
    x, y = x.astype("float32"), y.astype("float32")
    add_kernel.add(x, y)
    assert (y == 2).all()
    with pytest.raises(ValueError, match="x: expected shape"):
        add_kernel.add(x[1:], y)


@pytest.mark.parametrize("own_stream", [False, True])
def test_a_kernel_then_cufft(own_stream):
    with cupy.cuda.Stream(null=not own_stream, non_blocking=own_stream):
        n = 1 << 18
        z = (cupy.random.rand(n) - 0.5 + 1j * (cupy.random.rand(n) - 0.5)).astype("complex64")
        expected = cupy.fft.fft(z * (cupy.arange(n) / n))
        spectrum.apply_ramp(z)
        fresh = spectrum.fft(z)
        spectrum.fft_in_place(z)
        assert isinstance(fresh, cupy.ndarray)
        assert fresh.data.ptr != z.data.ptr
        for result in (z, fresh):
            assert cupy.linalg.norm(result - expected) < 1e-5 * cupy.linalg.norm(expected)
        for function in (spectrum.fft, spectrum.fft_in_place):
            with pytest.raises(ValueError, match="contiguous"):
                function(z[::2])


@pytest.mark.parametrize("length", [0, 1, 1001, 9_000_001])
@pytest.mark.parametrize("step", [1, 2, -3])
def test_numpy_is_scaled_on_the_gpu(length, step):
    array = np.arange(length, dtype="float64")
    expected = array.copy()
    expected[::step] *= 6
    numpy_scale.scale(2, array[::step])
    buffer = numpy_scale.Buffer(len(array[::step]))
    buffer.set(array[::step])
    buffer.scale(3)
    buffer.get(array[::step])
    assert (array == expected).all()


def test_a_wrong_length_is_an_error_and_nothing_leaks():
    runtime = cupy.cuda.runtime
    for _ in range(200):
        with pytest.raises(ValueError, match=r"values: expected shape \(1000,\), got \(5,\)"):
            numpy_scale.Buffer(1000).set(np.ones(5))
        numpy_scale.scale(2, np.ones(1000))
    runtime.deviceSynchronize()
    pool = runtime.deviceGetDefaultMemPool(0)
    assert runtime.memPoolGetAttribute(pool, runtime.cudaMemPoolAttrUsedMemCurrent) == 0


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("shape", [(6,), (0, 4), (300, 514), (2, 3, 1, 5, 7, 16)])
def test_a_gated_activation_on_any_leading_axes(name, shape):
    x = torch.randn(shape[::-1], dtype=getattr(torch, name), device="cuda")
    x = x.permute(tuple(reversed(range(len(shape)))))
    gate, value = x.float().chunk(2, -1)
    expected = (torch.nn.functional.silu(gate) * value).to(x.dtype)
    torch.testing.assert_close(gated_activation.silu_and_mul(x), expected)


def test_a_gated_activation_names_what_it_refuses():
    with pytest.raises(ValueError, match="even"):
        gated_activation.silu_and_mul(torch.ones(3, 5, device="cuda"))
    with pytest.raises(TypeError, match=r"silu_and_mul.*'x'.*got float64"):
        gated_activation.silu_and_mul(torch.ones(4, dtype=torch.float64, device="cuda"))


@pytest.mark.parametrize("slot_type", [torch.int32, torch.int64])
def test_a_paged_cache_write(slot_type):
    fused = torch.randn(50, 3, 8, 64, dtype=torch.float16, device="cuda")
    key, value = fused[:, 1], fused[:, 2]
    caches = torch.zeros(2, 20, 16, 8, 64, dtype=torch.float16, device="cuda")
    slots = torch.randperm(320, device="cuda")[:50].to(slot_type)
    slots[7], slots[8] = -1, 320
    expected, kept = caches.clone(), (slots >= 0) & (slots < 320)
    for cache, tokens in zip(expected, (key, value)):
        cache.view(320, 8, 64)[slots[kept].long()] = tokens[kept]
    paged_cache.write(key, value, slots, caches[0], caches[1])
    assert torch.equal(caches, expected)
    paged_cache.write(key[:0], value[:0], slots[:0], caches[0], caches[1])
    with pytest.raises(TypeError, match=r"'value_cache'.*got float32"):
        paged_cache.write(key + 1, value, slots, caches[0], caches[1].float())
    with pytest.raises(ValueError, match="slots: expected shape"):
        paged_cache.write(key + 1, value, slots[1:], caches[0], caches[1])
    assert torch.equal(caches, expected)


def test_a_cub_call_with_scratch_is_replayed_in_a_graph():
    x = torch.randn(1_000_003, device="cuda")
    assert torch.equal(cub_sort.sorted(x), x.sort().values)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = cub_sort.sorted(x)
    for _ in range(3):
        x.normal_()
        graph.replay()
        cub_sort.sorted(-x)  # must not take the graph's scratch
        assert torch.equal(y, x.sort().values)


def test_pycuda_in_its_own_context():
    require("pycuda")
    code = """if True:
        import numpy as np, pytest
        import pycuda.autoinit, pycuda.driver as driver, pycuda.gpuarray as gpuarray
        import addresses, with_nanobind

        memory = driver.to_device(np.ones(4, "float32"))
        for address in (int(memory), np.uint64(int(memory)), memory):
            addresses.scale(2, address, 4, driver.Stream() if address is memory else None)
            driver.Context.synchronize()
        assert driver.from_device(memory, 4, "float32").tolist() == [8] * 4
        with pytest.raises(TypeError, match="truncated"):
            addresses.scale(2, int(memory) & 0xFFFFFFFF | 256, 4)
        with pytest.raises(TypeError, match="float"):
            addresses.scale(2, float(int(memory)), 4)

        result = with_nanobind.doubled(gpuarray.to_gpu(np.ones(4, "float32")), False)
        assert isinstance(result, gpuarray.GPUArray)
        assert driver.Context.get_current() == pycuda.autoinit.context
        print(result.get().tolist())"""
    assert run_python(code) == "[2.0, 2.0, 2.0, 2.0]\n"
