# python::def under each binder. The tests that need PyTorch or JAX are run by .ci/package.
foreach(binder pybind11 nanobind)
  devspan_add_module(def_${binder} ${binder} def_${binder}.cpp)
endforeach()

function(devspan_add_framework_test name)
  add_test(NAME "python: ${name}"
           COMMAND "${devspan_python}" -m pytest -q -ra -p no:cacheprovider
                   "${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py")
  set_tests_properties("python: ${name}" PROPERTIES LABELS python TIMEOUT 900
    ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python"
    ENVIRONMENT "PYTHONDONTWRITEBYTECODE=1")
endfunction()

devspan_add_framework_test(def)
