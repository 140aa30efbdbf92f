# What the wheel holds besides its Python files: the headers, dlpack.h, the CMake and pkg-config
# files, and on Linux the runtime. Unlike the project one folder up, this needs no CUDA Toolkit.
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

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  enable_language(CXX)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})

  # The runtime needs CUDA's declarations, and none of its libraries. They come from the build
  # requirements, or without build isolation from a toolkit.
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13/include OUTPUT_VARIABLE shipped)
  find_program(nvcc nvcc NO_CACHE)
  file(REAL_PATH "${nvcc}" nvcc)
  find_path(DEVSPAN_CUDA_INCLUDE_DIR crt/host_defines.h NO_DEFAULT_PATH PATH_SUFFIXES include
            PATHS ${shipped} ENV CUDA_HOME ENV CUDA_PATH "${nvcc}/../.." /usr/local/cuda /usr)
  if(NOT DEVSPAN_CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "devspan: CUDA's headers were not found. Install the build requirements in "
                        "pyproject.toml, or set CUDA_HOME.")
  endif()
  message(STATUS "CUDA's headers: ${DEVSPAN_CUDA_INCLUDE_DIR}")

  if(SKBUILD_SABI_VERSION)
    set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
  endif()
  Python_add_library(_runtime MODULE ${stable_abi} WITH_SOABI runtime/module.cpp)
  target_compile_features(_runtime PRIVATE cxx_std_17)
  target_include_directories(_runtime PRIVATE ../include)
  target_include_directories(_runtime SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/include" "${DEVSPAN_CUDA_INCLUDE_DIR}")
  target_link_libraries(_runtime PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(_runtime PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  install(TARGETS _runtime LIBRARY DESTINATION .)
endif()
