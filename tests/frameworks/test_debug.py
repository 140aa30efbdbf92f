"""Debug mode on host views, and as far as compiling goes. It needs no GPU."""

import functools
import pickle

import numpy as np
import pytest

import devspan

SOURCE = """using devspan::host_view;
float pick(host_view<const float, 2> x, host_view<float, 2> y, int how) {
  if (how == 0) return x(4, 0);
  if (how == 1) return y.slice(1, 1, 3).flip(0)(0, -1);
  if (how == 2) return x.select(0, 1)[7];
  if (how == 3) return x.select(1, 4).front();
  if (how == 4) return y.slice(0, 2, 2).back();
  if (how == 5) return x.slice(0, 1, 9).size();
  float own[2] = {};
  return devspan::make_host_view<float, 1>(own, {2})[how];
}
void gather(host_view<const float, 1> x, int at, host_view<float, 0> y) { y() = x[at]; }
"""


@pytest.fixture(scope="module")
def lib():
    return devspan.load_inline(SOURCE, ["pick", "gather"], debug=True)


@pytest.mark.parametrize("is_in_place", [False, True])
@pytest.mark.parametrize(
    ("how", "message"),
    [
        (0, "argument 'x': index (4, 0) is outside shape (4, 4), at source:3"),
        (1, "argument 'y': index (0, -1) is outside shape (4, 2), at source:4"),
        (2, "argument 'x': index (7,) is outside shape (4,), at source:5"),
        (3, "argument 'x': select(1, 4) is outside shape (4, 4), at source:6"),
        (4, "argument 'y': back() is outside shape (0, 4), at source:7"),
        (5, "argument 'x': slice(0, 1, 9, 1) is outside shape (4, 4), at source:8"),
        (6, "index (6,) is outside shape (2,), at source:10"),
    ],
)
def test_a_fault_says_where(lib, how, message, is_in_place):
    interleaved = np.zeros((4, 4, 2), "float32")
    x, y = interleaved[..., 0], interleaved[..., 0 if is_in_place else 1]
    with pytest.raises(IndexError) as caught:
        lib.pick(x, y, how)
    assert str(caught.value) == f"devspan: pick(): {message}"


def test_an_op_and_a_pickle_keep_the_checks(lib):
    gather = pickle.loads(pickle.dumps(devspan.op(lib.gather, "x[n], at -> y[()]")))
    x = np.arange(3, dtype="float32")
    with pytest.raises(
        IndexError, match=r"'x': index \(3,\) is outside shape \(3,\), at source:12"
    ):
        gather(x, 3)
    assert gather(x, 2) == 2


def test_the_environment_turns_it_on(lib, monkeypatch):
    monkeypatch.setenv("DEVSPAN_DEBUG", "1")
    assert devspan.load_inline(SOURCE, ["pick", "gather"]) is lib


def test_a_kernel_has_the_checks_only_in_debug_mode(monkeypatch):
    source = """__global__ void k(devspan::device_span<int> y, devspan::strided_view<float, 2> z) {
      y.subspan(1).first(2)[y.back()] = z.select(0, 1).slice(0, 1, 2)(0);
    }"""
    compiled = functools.partial(devspan.kernel, source, arch="sm_90")
    plain, checked = compiled()._identity, compiled(debug=True)._identity
    assert plain != checked
    for value, expected in [("0", plain), ("1", checked)]:
        monkeypatch.setenv("DEVSPAN_DEBUG", value)
        assert compiled()._identity == expected


def test_nvrtc_gives_an_index_the_line_of_its_caller():
    source = """
    __global__ void k() { static_assert(devspan::detail::located_index(0).from.line == 2); }"""
    assert devspan.kernel(source, arch="sm_90", debug=True).__name__ == "k"
