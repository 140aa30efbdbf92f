"""Parameters that are not arrays, and python::def's annotations, in direct calls."""

import ast
import copy
import inspect
import pickle
import pydoc
import random
import subprocess
import sys

import numpy as np
import pytest

from values import DRAW, SIZE, WRONG, padded


@pytest.mark.parametrize("kind", DRAW)
def test_every_type_arrives_whole(m, kind):
    source = random.Random(kind)
    for _ in range(40):
        value, stored = DRAW[kind](source)
        arrived = np.zeros(SIZE, np.uint8)
        getattr(m, f"record_{kind}")(arrived, value)
        assert arrived.tolist() == padded(stored), value


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_value_is_refused_by_name(m, kind):
    arrived = np.zeros(SIZE, np.uint8)
    for value in WRONG[kind]:
        with pytest.raises(
            (TypeError, ValueError, OverflowError), match="argument 'value'"
        ) as seen:
            getattr(m, f"record_{kind}")(arrived, value)
        assert len(str(seen.value)) < 1000
    assert not arrived.any()


@pytest.mark.parametrize("kind", [np.complex64, np.complex128, np.clongdouble])
def test_an_imaginary_part_is_never_dropped(m, kind):
    arrived = np.zeros(SIZE, np.uint8)
    with pytest.raises(TypeError, match="argument 'value': expected a scalar that converts"):
        m.record_float(arrived, kind(1 + 2j))
    m.record_complex(arrived, kind(1 + 2j))
    assert arrived[:16].view(complex) == 1 + 2j


def test_a_wrong_item_is_told_from_a_wrong_list(m):
    arrived = np.zeros(SIZE, np.uint8)
    with pytest.raises(TypeError, match=r"int32, got float 1\.5 at index 2$"):
        m.record_integers(arrived, [0, 1, 1.5])
    with pytest.raises(TypeError, match=r"int32, got float 1\.5$"):
        m.record_integers(arrived, 1.5)


def test_an_array_of_rank_0_is_no_list(m):
    with pytest.raises(TypeError, match="argument 'value': expected a list"):
        m.record_integers(np.zeros(SIZE, np.uint8), np.array(1))


@pytest.mark.parametrize("kind", ["integers", "optional_integers"])
def test_a_sequence_too_long_for_memory_is_refused_at_the_limit_of_a_list(m, kind):
    with pytest.raises(TypeError, match="'value': expected a list of at most 2147483648 items"):
        getattr(m, f"record_{kind}")(np.zeros(SIZE, np.uint8), range(10**17))


@pytest.mark.parametrize("kind", [list, tuple, lambda items: items])
def test_a_long_sequence_is_taken_as_in_release_0_2(m, kind):
    length = 2**20 + 1
    arrived = np.zeros(1 + 4 * length, np.uint8)
    m.record_integers(arrived, kind(range(length)))
    assert arrived[-4:].view(np.int32) == length - 1


def test_a_long_string_is_taken_as_in_release_0_2(m):
    arrived = np.zeros(2**24 + 8, np.uint8)
    m.record_string(arrived, "x" * (2**24 + 1))
    assert np.count_nonzero(arrived == ord("x")) == 2**24 + 1


@pytest.mark.parametrize("key", ["by\0", "\ud800"], ids=["NUL", "surrogate"])
def test_a_keyword_is_compared_whole(m, key):
    with pytest.raises(TypeError) as refusal:
        m.shift(np.zeros(()), **{key: 1})
    assert str(refusal.value) == f"devspan: shift(): got an unexpected keyword argument {key!r}"


def test_shapes_and_axes_are_lists(m):
    x = np.zeros((2, 3), np.float32)
    assert list(m.shape(x)) == [2, 3]
    assert list(map(list, m.sums(x, (0, -1)))) == [[2, 3], [0, -1]]


def test_defaults_and_trailing_optionals_may_be_left_out(m):
    y = np.zeros(())
    m.shift(y)
    m.shift(y, how=1)
    m.shift(by=10, y=y)
    assert y == 1 + 0.5 + 20
    arrived = np.ones(SIZE, np.uint8)
    m.record_optional_seed(arrived)
    assert arrived[:2].tolist() == [0, 1]


def test_help_shows_names_defaults_and_documentation(m):
    assert str(inspect.signature(m.shift)) == "(y, by=0.5, how=2)"
    assert 'Adds "by"\\ {é}.' in pydoc.render_doc(m.shift)


@pytest.mark.parametrize("index_type", [np.int16, np.int32])
@pytest.mark.parametrize(("value_type", "add"), [(np.float32, 0.5), (np.int32, 2**24 + 1)])
def test_instances_are_every_combination(m, value_type, index_type, add):
    out = np.zeros((), value_type)
    m.take(np.arange(4, dtype=value_type), np.array(2, index_type), add, out)
    assert out.item() == 2 + add


class Counted:
    """An array that counts how often it is imported."""

    def __init__(self, array):
        self.array, self.imports = array, 0

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        self.imports += 1
        return self.array.__dlpack__(**options)


def test_each_array_is_imported_once_whichever_overload_is_chosen(m):
    x, y = Counted(np.ones(3)), Counted(np.ones(3))
    m.saxpy(0.1, x, y)
    assert (x.imports, y.imports, y.array[0]) == (1, 1, 1.1)
    wrong = Counted(np.ones(3, np.int8))
    with pytest.raises(TypeError, match="argument 'y'"):
        m.saxpy(0.1, x, wrong)
    assert (x.imports, wrong.imports) == (2, 1)


def test_the_binder_and_devspan_can_share_a_name(m):
    assert (m.mixed(1, 2), m.mixed(np.zeros(5, np.float32)), m.mixed()) == (3, 5, -1)


def test_a_function_is_copied_and_pickled_by_name(m):
    assert copy.deepcopy(m.saxpy) is m.saxpy
    assert pickle.loads(pickle.dumps(m.saxpy)) is m.saxpy


def test_a_generated_stub_is_python(tmp_path):
    stub = tmp_path / "stub.pyi"
    command = [sys.executable, "-m", "nanobind.stubgen", "-m", "def_nanobind", "-o", stub]
    subprocess.run(command, check=True)
    functions = [each for each in ast.parse(stub.read_text()).body if hasattr(each, "args")]
    (shift,) = [each for each in functions if each.name == "shift"]
    assert [each.arg for each in shift.args.args] == ["y", "by", "how"]
