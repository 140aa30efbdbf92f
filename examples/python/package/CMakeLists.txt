cmake_minimum_required(VERSION 3.25)
project(devspan_example LANGUAGES CXX CUDA)

find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(devspan CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NOMINSIZE native.cu)
target_link_libraries(_native PRIVATE devspan::devspan)
set_target_properties(_native PROPERTIES CUDA_VISIBILITY_PRESET hidden)
install(TARGETS _native LIBRARY DESTINATION devspan_example)
