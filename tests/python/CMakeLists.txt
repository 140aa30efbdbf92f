add_library(python_test_support STATIC operations.cu ../support/fake_cuda.cpp)
target_include_directories(python_test_support PUBLIC ..)
target_link_libraries(python_test_support PUBLIC devspan_strict)
set_target_properties(python_test_support PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)

foreach(binder pybind11 nanobind)
  devspan_add_module(with_${binder} ${binder} with_${binder}.cpp)
  target_link_libraries(with_${binder} PRIVATE python_test_support)
endforeach()

# A file whose tests all need a GPU is run through with_gpu, so that CTest reports it as skipped.
function(devspan_add_pytest name)
  add_test(NAME "python: ${name}"
           COMMAND ${ARGN} "${devspan_python}" -m pytest -q -ra -p no:cacheprovider
                   "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
  set_tests_properties("python: ${name}" PROPERTIES SKIP_RETURN_CODE 77 LABELS python TIMEOUT 900
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python"
    ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1")
endfunction()

foreach(name casters_on_host array_protocols framework_special_cases returned_arrays array_lifetime)
  devspan_add_pytest(${name})
endforeach()
foreach(name special_tensors arguments_on_gpu returned_arrays_on_gpu streams_on_gpu
             array_lifetime_on_gpu dropped_results_on_gpu)
  devspan_add_pytest(${name} $<TARGET_FILE:with_gpu>)
endforeach()
if(DEVSPAN_BUILD_EXAMPLES)
  devspan_add_pytest(example_modules_on_gpu $<TARGET_FILE:with_gpu>)
endif()
