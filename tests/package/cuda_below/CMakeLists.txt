# A C++ target that links devspan, in a project that enables CUDA only in a subdirectory.
cmake_minimum_required(VERSION 3.25)
project(cuda_below LANGUAGES CXX)
add_subdirectory("${SOURCE}" devspan)
add_subdirectory(kernels)

add_executable(consumer ../consumer/main.cpp)
target_link_libraries(consumer PRIVATE devspan::devspan)
set_target_properties(consumer PROPERTIES CXX_STANDARD 14)  # devspan must raise it
