cmake_minimum_required(VERSION 3.25)
project(devspan_example LANGUAGES CXX CUDA)

find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# In your own copy, install devspan, or point this at your submodule.
set(DEVSPAN_SOURCE_DIR "${PROJECT_SOURCE_DIR}/../../.." CACHE PATH "devspan's source tree")
find_package(devspan 0.1 QUIET)
if(NOT devspan_FOUND)
  add_subdirectory("${DEVSPAN_SOURCE_DIR}" devspan)
endif()

nanobind_add_module(_native NOMINSIZE native.cu)
target_link_libraries(_native PRIVATE devspan::devspan)
set_target_properties(_native PROPERTIES CUDA_VISIBILITY_PRESET hidden)
install(TARGETS _native LIBRARY DESTINATION devspan_example)
