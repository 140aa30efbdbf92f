# Shared libraries as users build them: default visibility, and each with its own CUDA runtime.

function(devspan_add_neighbour name optimisation architectures)
  add_library(neighbour_${name} SHARED library.cu)
  target_include_directories(neighbour_${name} PRIVATE ..)
  target_link_libraries(neighbour_${name} PRIVATE devspan_strict)
  target_compile_definitions(neighbour_${name} PRIVATE NEIGHBOUR=${name})
  target_compile_options(neighbour_${name} PRIVATE -Xcompiler=${optimisation})
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)  # CUDA 12's linkage hides the least
    target_compile_options(neighbour_${name} PRIVATE -static-global-template-stub=false
                           --device-entity-has-hidden-visibility=false)
  endif()
  set_target_properties(neighbour_${name} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  add_dependencies(neighbour_tests neighbour_${name})
endfunction()

devspan_add_tests(neighbour_tests process.cu)
target_link_libraries(neighbour_tests PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(neighbour_tests PRIVATE NEIGHBOUR_DIR="${CMAKE_CURRENT_BINARY_DIR}")

# The optimisation levels are the targets' own.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_CUDA_FLAGS_${build_type} "")

devspan_add_neighbour(plain -O0 "${CMAKE_CUDA_ARCHITECTURES}")
devspan_add_neighbour(older -O3 80-virtual)
devspan_add_neighbour(twin -O0 80-virtual)  # at -O3 the compiler clones some calls out of harm's way

# Code for compute_80, which the link step labels as this machine's. Some toolkits omit that linker.
file(GLOB nvvm "${CUDAToolkit_BIN_DIR}/../nvvm/lib*/libnvvm.so*")
if(nvvm)
  list(GET CMAKE_CUDA_ARCHITECTURES 0 architecture)
  string(REGEX MATCH "^[0-9]+" architecture "${architecture}")
  if(NOT architecture OR architecture LESS 80)
    set(architecture 80)
  endif()
  devspan_add_neighbour(relabelled -O0 OFF)
  set_target_properties(neighbour_relabelled PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  target_compile_options(neighbour_relabelled PRIVATE "SHELL:-gencode arch=compute_80,code=lto_80")
  target_link_options(neighbour_relabelled PRIVATE "$<DEVICE_LINK:-dlto;-arch=sm_${architecture}>")
endif()

foreach(version IN LISTS devspan_releases)
  string(REPLACE . _ name "release_${version}")
  devspan_add_neighbour(${name} -O0 "${CMAKE_CUDA_ARCHITECTURES}")
  target_include_directories(neighbour_${name} BEFORE PRIVATE "${DEVSPAN_DEPS_DIR}/release-${version}/include")
endforeach()

add_executable(at_exit at_exit.cu)
target_link_libraries(at_exit PRIVATE devspan_strict)
devspan_add_gpu_program("gpu: a reduction in a static destructor works or throws" at_exit)

if(DEVSPAN_BUILD_PYTHON)
  add_test(NAME "neighbours: symbols"
           COMMAND "${devspan_python}" -m pytest -q -p no:cacheprovider
                   "${CMAKE_CURRENT_SOURCE_DIR}/test_symbols.py")
  set_tests_properties("neighbours: symbols" PROPERTIES ENVIRONMENT
    "PYTHONDONTWRITEBYTECODE=1;CUDACXX=${CMAKE_CUDA_COMPILER};NEIGHBOUR_DIR=${CMAKE_CURRENT_BINARY_DIR};DEVSPAN_VERSION=${PROJECT_VERSION}")
endif()
