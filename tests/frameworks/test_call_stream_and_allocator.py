"""The stream and the allocator that a bound function gets from its call, on a GPU."""

import pytest

import devspan
from needs import require

cupy, torch, jax = (require(name) for name in ("cupy", "torch", "jax"))

SOURCE = """
using devspan::device_span;

struct both { device_span<const float> x; device_span<float> y; };
__global__ void copy_pointers(const float* x, float* y) { *y = *x; }
__global__ void copy_members(both views) { views.y[0] = views.x[0]; }

void by_pointers(device_span<const float> x, device_span<float> y) {
  devspan::launch(copy_pointers, {1, 1}, x.data(), y.data());
}
void by_struct(device_span<const float> x, device_span<float> y) {
  devspan::launch(copy_members, {1, 1}, both{x, y});
}

void with_absent(device_span<float> y, const devspan::any_view& absent) {
  devspan::launch_scope scope{y, absent};
  cudaMemsetAsync(y.data(), 0, y.size_bytes(), scope.stream());
  scope.finish();
}

auto counts(device_span<const float> x) { return devspan::python::zeros<int>({x.size(), 2}); }

void through_a_copy(devspan::strided_view<const float, 2> x, devspan::strided_view<float, 2> y) {
  devspan::copy(devspan::contiguous_copy(x), y);
}
"""


@pytest.fixture(scope="module")
def loaded():
    names = ["by_pointers", "by_struct", "with_absent", "counts", "through_a_copy"]
    return devspan.load_inline(SOURCE, names)


@pytest.mark.parametrize("name", ["by_pointers", "by_struct"])
def test_a_launch_with_no_view_runs_on_the_calls_stream(loaded, name):
    function = getattr(loaded, name)
    x, y = torch.zeros(1, device="cuda"), torch.zeros(1, device="cuda")
    function(x, y)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(5)
        function(x, y)
    torch.cuda.synchronize()
    assert y.item() == 5

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        function(x, y)
    x.fill_(7)
    graph.replay()
    assert y.item() == 7
    pure = devspan.jax.op(function)
    assert jax.jit(lambda x: pure(x + 1, x))(jax.numpy.ones(1)).item() == 2


def test_an_empty_cpu_tensor_matches_any_device(loaded):
    y = torch.ones(3, device="cuda")
    loaded.with_absent(y, torch.empty(0))
    assert y.tolist() == [0, 0, 0]


def test_zeros_come_from_the_callers_framework(loaded):
    x = torch.ones(1000, device="cuda")
    torch.full((1000, 2), 9, device="cuda", dtype=torch.int32)  # for the allocator to reuse
    before = torch.cuda.memory_allocated()
    made = loaded.counts(x)
    assert (made.shape, made.dtype, made.any().item()) == ((1000, 2), torch.int32, False)
    assert torch.cuda.memory_allocated() - before >= 8000
    made = loaded.counts(cupy.ones(3, "float32"))
    assert isinstance(made, cupy.ndarray)
    assert made.tolist() == [[0, 0]] * 3


def test_contiguous_copy_borrows_from_the_callers_allocator(loaded):
    x, y = torch.rand(512, 512, device="cuda").T, torch.empty(512, 512, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    loaded.through_a_copy(x, y)
    assert torch.cuda.max_memory_allocated() - before >= x.nbytes
    assert torch.cuda.memory_allocated() == before
    assert torch.equal(x, y)
