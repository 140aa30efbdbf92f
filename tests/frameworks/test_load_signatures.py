"""What `load_inline` reads from a source: names, defaults, overloads and templates."""

import copy
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import devspan
from needs import require

SOURCE = r"""
using devspan::host_view;

// Each is also a function of C's or CUDA's.
float norm(host_view<const float, 1> x) { return x(0); }
void tanh(host_view<float, 1> y) { y(0) = 1; }
int round(host_view<const float, 1> x, int digits) { return digits + int(x.size()); }
int select(int which) { return which; }
int index(host_view<const float, 1> x) { return int(x.size()); }

int count(host_view<const float, 1> x) { return int(x.size()); }
int count(int a, /* "(, */ int b) { return a + b; }

int length(const std::vector<int>& list) { return int(list.size()); }

namespace text {
constexpr int usual = 2;
std::string repeat(const std::string& piece = "a,)\"", int times = usual * 1) {
  return times == 0 ? "" : piece + repeat(piece, times - 1);
}
}

template <class T>
void add(host_view<T, 1> y, T amount = T(3) / T(2)) { for (T& each : y) each += amount; }

void only_floats(const devspan::any_view& other, const devspan::any_view& x) {
  devspan::visit<float, double>(x, [](auto) {});
}
"""
NAMES = ["norm", "tanh", "round", "select", "index", "count", "text::repeat", "add", "only_floats"]
NAMES += ["length"]


@pytest.fixture(scope="module")
def loaded():
    return devspan.load_inline(SOURCE, NAMES)


def test_a_name_may_be_one_of_the_c_librarys(loaded):
    x = np.full(3, 5, np.float32)
    assert [loaded.norm(x), loaded.round(x, 2), loaded.select(4), loaded.index(x)] == [5, 5, 4, 3]
    loaded.tanh(x)
    assert x.tolist() == [1, 5, 5]


def test_plain_overloads_are_all_bound(loaded):
    assert (loaded.count(np.zeros(3, np.float32)), loaded.count(a=1, b=4)) == (3, 5)


def test_names_and_defaults_come_from_the_source(loaded):
    assert str(inspect.signature(loaded.repeat)) == """(piece='a,)"', times=2)"""
    assert (loaded.repeat(), loaded.repeat(times=1), loaded.repeat(arg0="x")) == (
        'a,)"a,)"',
        'a,)"',
        "xx",
    )


def test_a_sequence_with_no_end_is_refused_just_past_its_len(loaded):
    class Endless:
        def __len__(self):
            return 1

        def __getitem__(self, at):
            assert at <= 1
            return 0

    assert loaded.length(range(3)) == 3
    with pytest.raises(TypeError, match="'list': expected no more items than len"):
        loaded.length(Endless())


def test_a_list_may_be_long_but_has_a_limit(loaded):
    assert loaded.length([0] * (2**20 + 1)) == 2**20 + 1
    with pytest.raises(TypeError, match="'list': expected a list of at most 2147483648 items"):
        loaded.length(range(2**31 + 1))


def test_a_plain_source_needs_no_python_headers(loaded):
    unit = (Path(loaded.__file__).parent / "module.cu").read_text()
    assert "nanobind" not in unit
    assert b"PyErr_" not in Path(loaded.__file__).read_bytes()


@pytest.mark.parametrize(("dtype", "expected"), [("float32", 5.5), ("int32", 5)])
def test_the_arrays_choose_a_templates_instance(loaded, dtype, expected):
    y = np.zeros(1, dtype)
    loaded.add(y)
    loaded.add(y, amount=4)
    assert y.item() == expected


@pytest.mark.parametrize(("dtype", "expected"), [("float32", 5.5), ("int32", 5)])
def test_templates_in_ops(loaded, dtype, expected):
    torch, jax = require("torch"), require("jax")
    tensor, op = torch.from_numpy(np.zeros(1, dtype)), devspan.torch.op(loaded.add)
    op(tensor)
    torch.compile(lambda t: op(t, 4), backend="aot_eager", fullgraph=True)(tensor)
    pure = devspan.jax.op(loaded.add, name="declarations.add")
    with jax.default_device(jax.devices("cpu")[0]):
        array = jax.jit(lambda y: pure(pure(y), 4))(np.zeros(1, dtype))
    assert [tensor.item(), array.item()] == [expected] * 2


def test_a_name_keeps_the_released_schema_in_ops(loaded):
    torch = require("torch")
    op = devspan.torch.op(loaded.tanh, name="declarations::tanh")
    assert "Tensor(a0!) arg0" in str(torch.ops.declarations.tanh.default._schema)
    y = torch.zeros(1)
    op(y=y)
    assert y.item() == 1


def test_visit_names_the_argument_of_a_wrong_type(loaded):
    with pytest.raises(TypeError, match=r"only_floats\(\): argument 'x': .*int8"):
        loaded.only_floats(np.zeros(1), np.zeros(1, np.int8))


def test_a_loaded_function_is_pickled_as_the_call_that_loads_it(loaded):
    held = [loaded, loaded.count, loaded.add]
    assert copy.deepcopy(held) == pickle.loads(pickle.dumps(held)) == held
    code = (
        "import pickle, sys, numpy; module, count, add = pickle.load(sys.stdin.buffer);"
        "y = numpy.zeros(1, 'float32'); add(y); print(module.select(1), count(1, 2), y[0])"
    )
    for pickler in (pickle, require("cloudpickle")):
        printed = subprocess.check_output([sys.executable, "-c", code], input=pickler.dumps(held))
        assert printed == b"1 3 1.5\n"


def test_a_failed_static_assert_is_summarised_with_the_users_line():
    source = "\nauto f(devspan::device_span<float> x) { return devspan::python::empty_like(x); }"
    with pytest.raises(RuntimeError) as failure:
        devspan.load_inline(source, ["f"])
    summary = str(failure.value).partition("The full output")[0]
    assert "source:2" in summary
    assert "a view does not know which framework" in summary
