cmake_minimum_required(VERSION 3.25)

file(STRINGS include/devspan/core/config.hpp devspan_version REGEX "^#define DEVSPAN_VERSION_")
list(TRANSFORM devspan_version REPLACE "^.* " "")
list(JOIN devspan_version . devspan_version)
project(devspan VERSION ${devspan_version} LANGUAGES CXX
        DESCRIPTION "Typed, checked views of GPU memory")

option(DEVSPAN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DEVSPAN_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(DEVSPAN_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(DEVSPAN_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(DEVSPAN_FETCH_DEPENDENCIES "Download the dependencies that are not installed" ON)

find_package(CUDAToolkit 12.0 REQUIRED)
include(cmake/devspan-toolkit.cmake)
include(cmake/dependencies.cmake)

add_library(devspan INTERFACE)
add_library(devspan::devspan ALIAS devspan)
# A feature of a language is an error wherever that language is not enabled, folder by folder.
target_compile_features(devspan INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>"
                                          "$<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>")
target_include_directories(devspan INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
devspan_use_toolkit(devspan)
devspan_use_dlpack(devspan)

if(DEVSPAN_INSTALL)
  include(cmake/install.cmake)
endif()

if(DEVSPAN_BUILD_TESTS OR DEVSPAN_BUILD_EXAMPLES OR DEVSPAN_BUILD_BENCHMARKS)
  include(cmake/development.cmake)
endif()
if(DEVSPAN_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(DEVSPAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DEVSPAN_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
