"""Where the C++ side of the package is."""

from __future__ import annotations

import re
import sys
from pathlib import Path


def installed(folder: str) -> str:
    # An editable install spreads the package over two places.
    for root in sys.modules[__package__].__path__:
        if Path(root, folder).is_dir():
            return str(Path(root, folder).absolute())
    raise ImportError(f"devspan: the package has no {folder} folder; install it with pip")


def get_include() -> str:
    """Return the folder to put on the include path. It has devspan's headers, and DLPack's."""
    return installed("include")


def get_cmake_dir() -> str:
    """Return the folder to give CMake as `devspan_DIR`. scikit-build-core needs no such hint."""
    return installed("share/cmake/devspan")


def read_version() -> str:
    config = Path(get_include(), "devspan/core/config.hpp").read_text(encoding="utf-8")
    return ".".join(re.findall(r"^#define DEVSPAN_VERSION_\w+ (\d+)", config, re.MULTILINE))
