"""Who holds what, and for how long."""

import contextlib
import sys
import weakref

import numpy as np
import with_nanobind
import with_pybind11

from support import Interface, resident_bytes, run_python


def test_the_items_of_a_list_are_held_for_the_call(m, memory):
    arrays = [Interface(memory)]
    item = weakref.ref(arrays[0])
    alive = []

    def during():
        arrays.clear()
        m.collect()
        alive.append(item() is not None)

    m.take_list(arrays, during)
    m.collect()
    assert alive == [True]
    assert item() is None


def test_an_unknown_producers_array_waits_for_an_event(m, memory):
    array = Interface(memory)
    item = weakref.ref(array)
    m.take_span(array)
    del array
    assert item() is not None
    m.take_span(Interface(memory))
    assert item() is None


def test_a_kept_array_is_released_from_a_worker_thread(m):
    array = np.ones(3)
    item = weakref.ref(array)
    m.keep(array)
    del array
    assert np.from_dlpack(m.kept()).sum() == 3
    assert item() is not None
    m.release_on_a_thread()
    assert item() is None


def test_references_and_memory_stay_flat(m, memory):
    device, host = Interface(memory), np.ones((2, 2), "float32")
    entries = device.__cuda_array_interface__

    def churn(count):
        for _ in range(count):
            m.take_list([device], int)
            m.host_axpy(0, host, host)
            m.describe(m.echo(device).__dlpack__())
            m.allocate(4, 1).__dlpack__()
            for refused in (host, entries):
                with contextlib.suppress(TypeError):
                    m.take_two(device, refused)
            m.fake_log()
        m.collect()
        m.collect()
        return [sys.getrefcount(x) for x in (device, host, entries, entries["shape"])]

    counts = churn(2000)
    before = resident_bytes()
    assert churn(100_000) == counts
    assert resident_bytes() - before < 1 << 20
    assert m.fake_allocated() == 0


def test_two_modules_pass_arrays_between_them():
    array = np.arange(4.0)
    passed = with_nanobind.echo(with_pybind11.echo(with_nanobind.echo(array)))
    assert np.shares_memory(np.from_dlpack(passed), array)


def test_arrays_held_at_exit_do_no_harm(m):
    code = f"""if True:
        import numpy, {m.__name__} as m
        m.keep(numpy.ones(3))
        result = m.echo(numpy.ones(3))
        capsule = result.__dlpack__()
        print("done")"""
    assert run_python(code) == "done\n"
