import gc
import importlib
import os

import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(params=os.environ.get("DEVSPAN_TEST_BINDERS", "pybind11 nanobind").split())
def m(request):
    """The test module, under each binder in turn."""
    return importlib.import_module(f"with_{request.param}")


@pytest.fixture
def memory(m):
    """The address of 4096 bytes on a fake GPU, which stands in for the driver meanwhile."""
    m.collect()
    m.use_fake(True)
    yield m.fake_memory(4096)
    gc.collect()
    m.collect()
    m.use_fake(False)
