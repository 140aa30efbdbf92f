"""Small producers for each protocol, and other helpers."""

import ctypes as c
import importlib
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

Description = namedtuple("Description", "address dtype shape strides read_only stream")


def describe(m, array):
    return Description(*m.describe(array))


def require(module):
    """Import a module that GPU tests need, or skip where they may be skipped."""
    if os.environ.get("DEVSPAN_REQUIRE_GPU") == "1":
        return importlib.import_module(module)
    return pytest.importorskip(module)


def run_python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Interface:
    """A producer with only __cuda_array_interface__. An entry given as ... is left out."""

    def __init__(self, address, **changes):
        entries = {"version": 3, "shape": (6,), "typestr": "<f4", "data": (address, False)}
        merged = {**entries, **changes}
        self.__cuda_array_interface__ = {k: v for k, v in merged.items() if v is not ...}


class Stream:
    """A stream of the fake GPU that goes with its last reference, as CuPy's and Numba's do."""

    def __init__(self, m):
        self.ptr = m.fake_stream("owned")
        self.destroy = m.fake_destroy

    def __del__(self):
        self.destroy(self.ptr)


class DLTensor(c.Structure):
    _fields_ = (
        ("data", c.c_void_p),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Legacy(c.Structure):
    _fields_ = (("tensor", DLTensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", DLTensor),
    )


NAMES = {Legacy: b"dltensor", Versioned: b"dltensor_versioned"}
new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
    ("PyCapsule_New", c.pythonapi)
)
capsule_name = c.PYFUNCTYPE(c.c_char_p, c.py_object)(("PyCapsule_GetName", c.pythonapi))


class Tensor:
    """Six floats as a DLPack struct, with a deleter that counts its calls."""

    alive = []  # noqa: RUF012 (a deleter may be called after a test has dropped its tensor)

    def __init__(self, address, *, form=Versioned, device=2, bits=32, flags=0, major=1):
        self.deletions = 0
        self.shape = (c.c_int64 * 1)(6)
        self.managed = form(
            tensor=DLTensor(address, (device, 0), 1, 2, bits, 1, self.shape),
            deleter=Deleter(self.delete),
        )
        if form is Versioned:
            self.managed.version[0], self.managed.flags = major, flags
        self.alive.append(self)

    def delete(self, _):
        self.deletions += 1

    def capsule(self):
        return new_capsule(c.addressof(self.managed), NAMES[type(self.managed)], None)


class Producer:
    """A producer with __dlpack__, which notes how it was asked."""

    def __init__(self, address, **options):
        self.tensor = Tensor(address, **options)
        self.requests = []

    def __dlpack_device__(self):
        return tuple(self.tensor.managed.tensor.device)

    def __dlpack__(self, **request):
        self.requests.append(request)
        return self.tensor.capsule()


def exchange_producer(tensor, stream):
    """An object whose type offers only DLPack's C exchange table."""

    @c.PYFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(c.c_void_p))
    def export(_, out):
        out[0] = c.addressof(tensor.managed)
        return 0

    @c.PYFUNCTYPE(c.c_int, c.c_int, c.c_int, c.POINTER(c.c_void_p))
    def current_stream(_, __, out):
        out[0] = stream
        return 0

    functions = [c.cast(function, c.c_void_p).value for function in (export, current_stream)]
    table = (c.c_uint64 * 7)(1 + (3 << 32), 0, 0, functions[0], 0, 0, functions[1])
    capsule = new_capsule(c.addressof(table), b"dlpack_exchange_api", None)
    members = {"__dlpack_c_exchange_api__": capsule, "parts": (table, export, current_stream)}
    return type("Exchanging", (), members)()
