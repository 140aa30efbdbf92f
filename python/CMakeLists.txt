# What the wheel holds besides its Python files: the headers, dlpack.h, and the CMake and pkg-config
# files. Unlike the project one folder up, this needs no compiler and no CUDA.
cmake_minimum_required(VERSION 3.25)
project(devspan VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES NONE)

# The same target as there.
add_library(devspan INTERFACE)
target_compile_features(devspan INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>"
                                          "$<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>")

# DLPack comes from $DLPACK_DIR, else from the build requirement that ships it.
include(../cmake/dependencies.cmake)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /tvm_ffi/include OUTPUT_VARIABLE shipped)
find_path(DEVSPAN_DLPACK_INCLUDE_DIR dlpack/dlpack.h VALIDATOR devspan_is_recent_dlpack
          PATHS ENV DLPACK_DIR ${shipped} NO_DEFAULT_PATH)
if(NOT DEVSPAN_DLPACK_INCLUDE_DIR)
  message(FATAL_ERROR "devspan: DLPack 1.3 was not found. Install the build requirements in "
                      "pyproject.toml, or set DLPACK_DIR to the folder that holds dlpack/dlpack.h.")
endif()
devspan_use_dlpack(devspan)

set(CMAKE_INSTALL_LIBDIR lib)  # unused, but GNUInstallDirs would want a compiler to choose it
include(../cmake/install.cmake)
