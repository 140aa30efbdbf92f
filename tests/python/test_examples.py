"""The extension modules in examples/python, on a GPU."""

import add_kernel
import addresses
import numpy as np
import numpy_scale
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
