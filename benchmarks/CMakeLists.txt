# The peers need CUDA 12.8 or later (for cub::DeviceTransform), PyTorch, CuPy, Liger and tvm-ffi.
add_executable(native_benchmarks main.cu dense.cu indexing.cu host_costs.cu heap_counter.cpp)
target_link_libraries(native_benchmarks PRIVATE devspan_strict CUDA::cublas)
set(commands COMMAND native_benchmarks)

if(DEVSPAN_BUILD_PYTHON)
  devspan_add_module(bench_nanobind nanobind nanobind_module.cu)
  devspan_add_module(bench_pybind11 pybind11 pybind11_module.cu)
  foreach(name elementwise reductions rows)
    devspan_add_module(bench_${name} nanobind ${name}_module.cu)
  endforeach()
  devspan_add_module(bench_host nanobind host_module.cpp)
  set(python "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python"
             "${devspan_python}")
  list(APPEND commands
    COMMAND ${python} layouts.py --chart "${PROJECT_BINARY_DIR}/layouts.svg"
    COMMAND ${python} elementwise.py
    COMMAND ${python} reductions.py
    COMMAND ${python} reductions_sweep.py
    COMMAND ${python} rows.py --chart "${PROJECT_BINARY_DIR}/rows.svg"
    COMMAND ${python} rows_sweep.py
    COMMAND ${python} host.py
    COMMAND ${python} python_calls.py
    COMMAND ${python} compile_time.py "${CMAKE_CUDA_COMPILER}" "${CMAKE_CXX_COMPILER}"
            ${CUDAToolkit_INCLUDE_DIRS}
    DEPENDS bench_nanobind bench_pybind11 bench_elementwise bench_reductions bench_rows bench_host)
endif()

add_custom_target(run_benchmarks ${commands} WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" USES_TERMINAL)
