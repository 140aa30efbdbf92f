"""devspan for Conan 2: `conan create recipes/conan`. The CUDA Toolkit is the machine's own.

It packages the C++ library alone. The compiled runtime is part of the Python package, and C++ never
needs it.
"""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy


class Devspan(ConanFile):
    name = "devspan"
    description = "Typed, checked views of GPU memory"
    license = ("MIT", "Apache-2.0")  # the second is that of the bundled dlpack.h
    package_type = "header-library"
    settings = ("os", "arch", "compiler", "build_type")
    no_copy_source = True

    @property
    def checkout(self) -> Path:
        return Path(self.recipe_folder).parents[1]

    def set_version(self) -> None:
        config = (self.checkout / "include/devspan/core/config.hpp").read_text("utf-8")
        self.version = ".".join(re.findall(r"#define DEVSPAN_VERSION_\w+ (\d+)", config))

    def export_sources(self) -> None:
        for pattern in ("CMakeLists.txt", "LICENSE", "cmake/*", "include/*"):
            copy(self, pattern, str(self.checkout), self.export_sources_folder)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables.update(DEVSPAN_BUILD_TESTS=False, DEVSPAN_BUILD_EXAMPLES=False)
        toolchain.generate()

    def build(self) -> None:
        CMake(self).configure()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, str(Path(self.package_folder, "licenses")))

    def package_id(self) -> None:
        self.info.clear()

    def package_info(self) -> None:
        # devspan's own CMake package finds CUDA and picks the runtime, so Conan writes none.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/devspan"]
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
