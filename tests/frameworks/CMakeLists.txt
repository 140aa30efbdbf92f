# python::def and the Python package. The tests that need PyTorch or JAX on the CPU, or that compile
# much, are left to .ci/package.
foreach(binder pybind11 nanobind)
  devspan_add_module(def_${binder} ${binder} def_${binder}.cpp)
endforeach()
devspan_add_module(def_ops nanobind def_ops.cpp)
devspan_add_module(bound_kernel nanobind bound_kernel.cu)

# pip builds the runtime that is tested. This copy is for the compiler's warnings, and for clang-tidy.
add_library(runtime OBJECT "${PROJECT_SOURCE_DIR}/python/runtime/module.cpp")
target_link_libraries(runtime PRIVATE devspan_strict Python::Module)
target_compile_options(runtime PRIVATE -O0)

set(site "${PROJECT_BINARY_DIR}/site")
file(REMOVE_RECURSE "${site}")  # pip would leave an older version's metadata beside the new one
add_test(NAME "python: the package installs"
         COMMAND "${devspan_python}" -m pip install --quiet --no-index --no-build-isolation --no-deps
                 --upgrade "--target=${site}" "${PROJECT_SOURCE_DIR}")
set_tests_properties("python: the package installs" PROPERTIES LABELS python FIXTURES_SETUP site COST 100
                     ENVIRONMENT "DLPACK_DIR=${devspan_dlpack_dir};CUDA_HOME=${CUDAToolkit_BIN_DIR}/..")

function(devspan_add_framework_test name)
  add_test(NAME "python: ${name}"
           COMMAND ${ARGN} "${devspan_python}" -m pytest -q -ra -p no:cacheprovider
                   "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
  set(paths "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python"
            "PYTHONPATH=path_list_prepend:${site}")
  set_tests_properties("python: ${name}" PROPERTIES SKIP_RETURN_CODE 77 LABELS python TIMEOUT 900
    FIXTURES_REQUIRED site ENVIRONMENT_MODIFICATION "${paths}"
    ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1;CUDA_HOME=${CUDAToolkit_BIN_DIR}/..")
endfunction()

devspan_add_framework_test(direct_calls)
devspan_add_framework_test(parameters)
devspan_add_framework_test(op_declaration)
devspan_add_framework_test(op_in_numpy)
devspan_add_framework_test(opcheck)
devspan_add_framework_test(package_contents)
devspan_add_framework_test(load_errors)
devspan_add_framework_test(cache)
devspan_add_framework_test(toolchain)
devspan_add_framework_test(source_limits)
foreach(fuzzed arguments op_declaration source_reader)
  devspan_add_framework_test(fuzz_${fuzzed})
endforeach()
if(DEVSPAN_BUILD_EXAMPLES)
  devspan_add_framework_test(example_package)
  set_tests_properties("python: example_package" PROPERTIES COST 100)  # the longest test starts first
  set_property(TEST "python: example_package" APPEND PROPERTY ENVIRONMENT "CUDACXX=${CMAKE_CUDA_COMPILER}")
endif()
if(TARGET CUDA::nvrtc)
  devspan_add_framework_test(kernel_compilation)
  devspan_add_framework_test(debug)
endif()
devspan_add_framework_test(load_on_gpu $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(kernel_on_gpu $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(op_on_gpu $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(debug_on_gpu $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(opcheck_on_gpu $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(call_stream_and_allocator $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(kernel_bound_with_def $<TARGET_FILE:with_gpu>)
if(0.2 IN_LIST devspan_releases)
  devspan_add_module(released nanobind released.cu)
  target_include_directories(released BEFORE PRIVATE "${DEVSPAN_DEPS_DIR}/release-0.2/include")
  devspan_add_framework_test(two_releases_in_one_process $<TARGET_FILE:with_gpu>)
endif()
devspan_add_framework_test(llama_example $<TARGET_FILE:with_gpu>)
devspan_add_framework_test(tutorial $<TARGET_FILE:with_gpu>)
set_property(TEST "python: tutorial" APPEND PROPERTY ENVIRONMENT "PYTEST_ADDOPTS=-k prints")
set_property(TEST "python: tutorial" PROPERTY COST 100)  # it builds much, so it starts first
