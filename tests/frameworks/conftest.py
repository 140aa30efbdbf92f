import importlib
import os

import pytest

# Four CPU devices, and graph capture of even the smallest program on a GPU.
FLAGS = "--xla_force_host_platform_device_count=4 --xla_gpu_graph_min_graph_size=1"
os.environ["XLA_FLAGS"] = f"{FLAGS} {os.environ.get('XLA_FLAGS', '')}".strip()
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


BINDERS = os.environ.get("DEVSPAN_TEST_BINDERS", "pybind11 nanobind").split()


@pytest.fixture(params=BINDERS, scope="session")
def m(request):
    """The module of functions.hpp, under each binder in turn."""
    return importlib.import_module(f"def_{request.param}")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Keeps builds out of the user's own cache."""
    return os.environ.setdefault("DEVSPAN_CACHE_DIR", str(tmp_path_factory.mktemp("the cache")))
