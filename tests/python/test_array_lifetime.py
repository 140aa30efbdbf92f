"""Who holds what, and for how long."""

import contextlib
import sys
import weakref

import numpy as np
import pytest

from support import Interface, Stream, resident_bytes, run_python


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
    import with_nanobind
    import with_pybind11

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


def test_a_call_costs_the_same_however_many_owners_wait(m, memory):
    stream = m.fake_stream("busy")
    m.fake_busy(stream)

    def driver_calls():
        before = m.fake_calls()
        m.take_span(Interface(memory, stream=stream))
        return m.fake_calls() - before

    costs = [driver_calls() for _ in range(300)]
    assert costs[-1] == costs[1]


def test_a_busy_stream_holds_up_only_its_own_owners(m, memory):
    stream = m.fake_stream("busy")
    m.fake_busy(stream)
    arrays = [Interface(memory, stream=stream), Interface(memory)]
    items = [weakref.ref(array) for array in arrays]
    while arrays:
        m.take_span(arrays.pop(0))
    for _ in range(2):
        m.host_sum(np.ones(1, "float32"))
    assert [item() is None for item in items] == [False, True]


def test_owners_are_dropped_after_a_reset_without_touching_their_events(m, memory):
    stream = m.fake_stream("busy")
    m.fake_busy(stream)
    array = Interface(memory, stream=stream)
    item = weakref.ref(array)
    m.take_span(array)
    del array
    m.fake_reset()
    assert m.host_sum(np.ones(2, "float32")) == 2
    assert item() is None


@pytest.mark.parametrize("is_optional", [False, True])
def test_a_result_keeps_the_stream_that_it_was_allocated_on(m, memory, is_optional):
    stream = Stream(m)
    item = weakref.ref(stream)
    result = m.allocate_if(stream) if is_optional else m.allocate(4, stream)
    del stream
    capsule = result.__dlpack__()
    del result
    assert item() is not None
    del capsule
    m.collect()
    assert (item(), m.fake_allocated()) == (None, 0)


def test_a_result_may_be_dropped_after_a_stream_that_was_only_a_handle(m, memory):
    handle = m.fake_stream("a")
    result = m.allocate(4, handle)
    m.fake_destroy(handle)
    del result
    m.collect()
    assert m.fake_allocated() == 0


def test_exported_arguments_wait_for_every_stream_without_blocking_or_piling_up(m, memory):
    m.fake_busy(m.fake_stream("unrelated"))
    array = Interface(memory)
    item = weakref.ref(array)
    m.echo(array).__dlpack__()
    del array
    m.collect()
    assert item() is not None
    m.fake_finish()
    m.collect()
    assert item() is None

    alive = weakref.WeakSet()
    for _ in range(1000):
        array = Interface(memory)
        alive.add(array)
        m.echo(array).__dlpack__()
    assert len(alive) < 100
    assert not any("sync" in entry for entry in m.fake_log())


def test_a_view_cast_from_a_capsule_lasts_as_long_as_the_capsule(m):
    array = np.ones(1000, "float32")
    item = weakref.ref(array)
    capsule = array.__dlpack__()
    del array
    alive = []
    assert m.cast_and_sum(capsule, lambda: alive.append(item() is not None)) == 1000
    del capsule
    assert (alive, item()) == ([True], None)
