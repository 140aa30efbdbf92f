devspan_find_catch2()
find_package(Threads REQUIRED)
include(../cmake/released.cmake)

add_library(devspan_test_support STATIC support/fake_cuda.cpp support/fibers.cpp support/layouts.cpp
            support/operands.cpp)
target_include_directories(devspan_test_support PUBLIC .)
target_link_libraries(devspan_test_support PUBLIC devspan_strict Catch2::Catch2 Threads::Threads)
if(DEVSPAN_SANITIZE)
  target_compile_options(devspan_test_support PUBLIC
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${DEVSPAN_SANITIZE};-fno-sanitize-recover=all;-g1>")
  target_link_options(devspan_test_support PUBLIC -fsanitize=${DEVSPAN_SANITIZE})
endif()

# A test program. Catch2 exits with 4 where a test was skipped.
function(devspan_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE devspan_test_support Catch2::Catch2WithMain)
  catch_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES SKIP_RETURN_CODE 4 LABELS ${name})
endfunction()

devspan_add_tests(border_tests
  core/overlap.cpp core/vocabulary.cpp views/typed_views.cpp border/make_view.cpp dlpack/tensors.cpp)
devspan_add_tests(view_tests core/any_dims.cpp core/number.cpp core/stream_wrappers.cpp
  views/any_rank.cpp views/arrays.cpp views/lookup.cpp kernel/host.cpp)
devspan_add_tests(driver_tests driver/contract.cpp launch/launch_scope.cpp memory/array.cpp
  memory/release.cpp)
devspan_add_tests(algorithm_tests
  algorithms/host.cpp algorithms/host_reductions.cpp algorithms/host_rows.cpp engine/plan.cpp
  engine/reductions.cpp engine/rows.cpp engine/schedule.cpp engine/tile_plan.cpp engine/transfer.cpp
  engine/walkers.cpp)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.2)
  target_sources(border_tests PRIVATE mdspan.cpp)
endif()
devspan_add_tests(gpu_tests
  algorithms/device.cu algorithms/reductions.cu algorithms/rows.cu driver/ordering.cu
  engine/reductions.cu engine/rows.cu engine/walkers.cu kernel/device.cu launch/launch.cu
  memory/release.cu ecosystem.cu)

devspan_add_tests(debug_tests launch/without_debug.cu launch/debug.cu)
devspan_add_tests(gpu_rank_tests algorithms/without_nvcc.cpp algorithms/ranks.cu)

add_executable(with_gpu support/with_gpu.cpp)
target_include_directories(with_gpu PRIVATE .)
target_link_libraries(with_gpu PRIVATE devspan_strict)

function(devspan_add_gpu_program name target)
  add_test(NAME "${name}" COMMAND with_gpu $<TARGET_FILE:${target}>)
  set_tests_properties("${name}" PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_executable(fuzz_border fuzz/border.cpp)
target_link_libraries(fuzz_border PRIVATE devspan_test_support)
if(DEVSPAN_SANITIZE MATCHES "fuzzer-no-link")
  target_link_options(fuzz_border PRIVATE -fsanitize=fuzzer)
else()
  target_sources(fuzz_border PRIVATE fuzz/seeded.cpp)
endif()
add_test(NAME "fuzz: the border" COMMAND fuzz_border -seed=1 -runs=100000 -max_len=200)
set_tests_properties("fuzz: the border" PROPERTIES LABELS fuzz_border)

foreach(mode find_package add_subdirectory FetchContent archive no_dlpack cuda_only cuda_below)
  add_test(NAME "package: ${mode}"
    COMMAND "${CMAKE_COMMAND}" -DMODE=${mode} "-DROOT=${PROJECT_SOURCE_DIR}"
            "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/package/${mode}" "-DDLPACK=${devspan_dlpack_dir}"
            "-DGENERATOR=${CMAKE_GENERATOR}" "-DCXX=${CMAKE_CXX_COMPILER}" "-DNVCC=${CMAKE_CUDA_COMPILER}"
            "-DTOOLKIT=${CUDAToolkit_BIN_DIR}/.." "-DCMAKE_CPACK_COMMAND=${CMAKE_CPACK_COMMAND}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/package/consume.cmake")
endforeach()
# Those tests build this in projects of their own. The target is for editors and clang-tidy.
add_library(consumer OBJECT EXCLUDE_FROM_ALL package/consumer/main.cpp)
target_link_libraries(consumer PRIVATE devspan_strict)

add_subdirectory(compile)
add_subdirectory(neighbours)

if(DEVSPAN_BUILD_EXAMPLES)
  add_test(NAME "example: quickstart" COMMAND quickstart)
  get_property(examples GLOBAL PROPERTY devspan_gpu_examples)
  foreach(example IN LISTS examples)
    devspan_add_gpu_program("example: ${example}" ${example})
  endforeach()
endif()

if(DEVSPAN_BUILD_PYTHON)
  add_subdirectory(python)
  add_subdirectory(frameworks)
endif()
