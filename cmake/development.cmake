# How devspan's own tests, examples and benchmarks are compiled. None of it reaches a consumer.
option(DEVSPAN_BUILD_PYTHON "Include the Python tests, examples and benchmarks" ON)
set(DEVSPAN_SANITIZE "" CACHE STRING "Sanitizers for the host tests, such as address,undefined")

if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  enable_language(CUDA)
else()
  enable_language(CUDA)
  set(devspan_architectures 80)  # with no GPU here; its PTX runs on anything later
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set(devspan_architectures ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  elseif(DEVSPAN_BUILD_TESTS)
    set(devspan_architectures 80-virtual)  # the PTX alone, which is quicker to build
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${devspan_architectures} CACHE STRING "CUDA architectures" FORCE)
endif()

# With no GPU to run the kernels' tests on, optimising them would only slow the build.
if(DEVSPAN_BUILD_TESTS AND NOT CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
  set(devspan_quick_flags -O0)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    string(APPEND devspan_quick_flags " --Ofast-compile=max")
  endif()
  string(REPLACE "-O1" "${devspan_quick_flags}" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
endif()

foreach(language CXX CUDA)
  if(NOT DEFINED CMAKE_${language}_STANDARD)
    set(CMAKE_${language}_STANDARD 17)
  endif()
  set(CMAKE_${language}_EXTENSIONS OFF)
endforeach()

if(DEVSPAN_BUILD_PYTHON)
  devspan_find_python()
endif()

# The library, and the warnings that it promises to be clean under.
add_library(devspan_strict INTERFACE)
target_link_libraries(devspan_strict INTERFACE devspan::devspan)
target_compile_options(devspan_strict INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wshadow>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wpedantic>"  # clang's objects to Catch2's __COUNTER__
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wconversion,-Wshadow;--extended-lambda>")

# An extension module in <build>/python. `binder` is pybind11 or nanobind.
function(devspan_add_module name binder)
  if(binder STREQUAL "pybind11")
    pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  else()
    nanobind_add_module(${name} NOMINSIZE NB_SUPPRESS_WARNINGS ${ARGN})
  endif()
  target_link_libraries(${name} PRIVATE devspan_strict)
  set_target_properties(${name} PROPERTIES CUDA_VISIBILITY_PRESET hidden
                        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python")
endfunction()
