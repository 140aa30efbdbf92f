import importlib

import pytest


@pytest.fixture(params=["pybind11", "nanobind"], scope="session")
def m(request):
    """The module of functions.hpp, under each binder in turn."""
    return importlib.import_module(f"def_{request.param}")
