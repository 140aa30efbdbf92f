"""Debug mode on a GPU, for `kernel` and for `load_inline`."""

import re
import threading

import pytest

import devspan
from needs import require

cupy, torch, jax = (require(name) for name in ("cupy", "torch", "jax"))

KERNEL = """using namespace devspan;
__global__ void planted(strided_view<const float, 2> x, strided_view<float, 2> y, int how) {
  __shared__ float tile[32];
  const int t = threadIdx.x;
  if (how == 1 && t == 16) y(4, 0) = 1;
  if (how == 2 && t == 3) y(0, t - 4) = 1;
  if (how == 3 && t == 5) y(0, 0) = x(0, static_cast<index_t>(x(1, 1)) << 40) + 7;
  if (how == 4 && t == 5) y(5, 3) = 1;
  tile[t] = how == 5 && t >= 8 ? x(4, 0) : 7;
  __syncthreads();
  if (how == 6 && t == 0) atomic_add(y(1, 6), tile[1]);
  if (how == 7 && t == 0) y.select(0, 2).slice(0, 1, 4)[3] = 1;
  if (how == 8 && t == 0) y.select(1, 6)[0] = 1;
  if (how == 9 && t == 0) make_local_view<float, 2>(tile, {4, 8})(4, 1) = 1;
  if (how == 0) for (auto [i, j] : indices(y)) y(i, j) = x(i, j) + tile[0];
}
"""
HOSTS = """
using in = strided_view<const float, 2>;
using out = strided_view<float, 2>;
void by_launch(in x, out y, int how) { launch(planted, {1, 32}, x, y, how); }
void by_scope(in x, out y, int how) {
  launch_scope scope{y, x};
  planted<<<1, 32, 0, scope.stream()>>>(x, y, how);
  scope.finish();
}
void by_hand(in x, out y, int how) { planted<<<1, 32, 0, y.stream()>>>(x, y, how); }
"""
# What each fault is, where, in which thread, and how many accesses it makes.
FAULTS = {
    1: ("argument 'y': index (4, 0) is outside shape (4, 6), at source:5", 16, 1),
    2: ("argument 'y': index (0, -1) is outside shape (4, 6), at source:6", 3, 1),
    3: (f"argument 'x': index (0, {2**40}) is outside shape (4, 6), at source:7", 5, 1),
    4: ("argument 'y': index (5, 3) is outside shape (4, 6), at source:8", 5, 1),
    5: ("argument 'x': index (4, 0) is outside shape (4, 6), at source:9", r"\d+", 24),
    6: ("argument 'y': index (1, 6) is outside shape (4, 6), at source:11", 0, 1),
    7: ("argument 'y': index (3,) is outside shape (3,), at source:12", 0, 1),
    8: ("argument 'y': select(1, 6) is outside shape (4, 6), at source:13", 0, 2),
    9: ("index (4, 1) is outside shape (4, 8), at source:14", 0, 1),
}


def pattern(name, how):
    what, thread, count = FAULTS[how]
    start = re.escape(f"{name}(): {what}, in block (0, 0, 0), thread (")
    return rf"{start}{thread}, 0, 0\); {count} access(es)? (was|were) out of bounds"


@pytest.fixture(scope="module")
def lib():
    return devspan.load_inline(KERNEL + HOSTS, ["by_launch", "by_scope", "by_hand"], debug=True)


@pytest.fixture(scope="module", params=["kernel", "by_launch", "by_scope", "by_hand"])
def planted(request, lib):
    is_kernel = request.param == "kernel"
    return devspan.kernel(KERNEL, debug=True)[1, 32] if is_kernel else getattr(lib, request.param)


def arrays():
    """Return x, y, and the array that y is in the middle of."""
    whole = torch.full((12, 12), 7.0, device="cuda")
    return torch.ones(4, 6, device="cuda"), whole[3:7, 3:9], whole


@pytest.mark.parametrize("how", FAULTS)
def test_a_planted_fault_is_reported_and_does_no_harm(planted, how):
    x, y, whole = arrays()
    with pytest.raises(IndexError, match=f"^devspan: {pattern(planted.__name__, how)}$"):
        planted(x, y, how)
    assert (whole == 7).all()
    planted(x, y, 0)
    assert (y == 8).all()


def test_a_later_call_reports_a_replayed_graph(planted):
    x, y, whole = arrays()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        planted(x, y, 1)
    for _ in range(2):
        graph.replay()
        assert (whole == 7).all()
        with pytest.raises(IndexError, match=f"replayed graph: {pattern(planted.__name__, 1)}"):
            planted(*arrays()[:2], 0)
        planted(*arrays()[:2], 0)


@pytest.mark.parametrize("has_own_streams", [False, True])
def test_each_threads_fault_reaches_its_own_call(planted, has_own_streams):
    x, outcomes = arrays()[0], []

    def work(how):
        with torch.cuda.stream(torch.cuda.Stream() if has_own_streams else None):
            for _ in range(30):
                try:
                    planted(x, arrays()[1], how)
                    outcomes.append(how == 0)
                except IndexError as error:
                    outcomes.append(
                        how > 0 and bool(re.search(pattern(planted.__name__, how), str(error)))
                    )

    torch.cuda.synchronize()
    threads = [threading.Thread(target=work, args=(how,)) for how in (0, 0, 1, 2, 5, 9)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert outcomes == [True] * 180


def test_the_frameworks_errors_carry_the_message(planted):
    op = devspan.op(planted, "x[m, n], how -> y[m, n]")
    x, expected = arrays()[0], pattern(planted.__name__, 2)
    compiled = torch.compile(op, fullgraph=True, backend="aot_eager")
    for call in (lambda: op(x, 2), lambda: compiled(x, 2), lambda: op(cupy.asarray(x), 2)):
        with pytest.raises(IndexError, match=expected):
            call()
    with pytest.raises(jax.errors.JaxRuntimeError, match=expected):
        op(jax.numpy.ones((4, 6)), 2).block_until_ready()
    assert (op(jax.numpy.ones((4, 6)), 0) == 8).all()
