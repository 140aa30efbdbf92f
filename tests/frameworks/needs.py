"""`require("cupy")` imports a framework. A missing one skips the test, unless a GPU is required."""

import importlib
import os

import pytest

require = (
    importlib.import_module if os.environ.get("DEVSPAN_REQUIRE_GPU") == "1" else pytest.importorskip
)
