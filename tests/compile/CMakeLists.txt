# What must compile, and what must not. .ci/run builds the slower checks, as the target compile_checks.

# Each public header comes first in three files of one library: one for g++, one for nvcc, and one
# for g++ in debug mode.
set(headers devspan dlpack algorithms reductions rows)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.2)
  list(APPEND headers mdspan)
endif()
if(DEVSPAN_BUILD_PYTHON)
  list(APPEND headers pybind11 nanobind)
endif()
add_library(each_header MODULE EXCLUDE_FROM_ALL)
foreach(header IN LISTS headers)
  foreach(extension cpp cu)
    file(CONFIGURE OUTPUT ${header}.${extension} CONTENT "#include <devspan/${header}.hpp>\n")
    target_sources(each_header PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${header}.${extension}")
  endforeach()
  file(CONFIGURE OUTPUT ${header}_debug.cpp CONTENT "#define DEVSPAN_DEBUG\n#include <devspan/${header}.hpp>\n")
  target_sources(each_header PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${header}_debug.cpp")
endforeach()

# The C++ blocks of the README and the manual, as one file.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
if(NOT DEVSPAN_BUILD_PYTHON)
  list(FILTER pages EXCLUDE REGEX "(python|frameworks).md$")
endif()
add_custom_command(OUTPUT manual.cu DEPENDS ${pages} extract_code.cmake VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DPAGES=${pages}" -DOUTPUT=manual.cu
          -P "${CMAKE_CURRENT_SOURCE_DIR}/extract_code.cmake")
add_library(manual OBJECT "${CMAKE_CURRENT_BINARY_DIR}/manual.cu")

foreach(target each_header manual)
  target_link_libraries(${target} PRIVATE devspan_strict)
  if(DEVSPAN_BUILD_PYTHON)
    target_link_libraries(${target} PRIVATE pybind11::headers Python::Module)
    target_include_directories(${target} SYSTEM PRIVATE "${nanobind_ROOT}/../include")
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  endif()
endforeach()

set(includes "-I$<JOIN:$<TARGET_PROPERTY:manual,INCLUDE_DIRECTORIES>,;-I>")
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set(all_errors -ferror-limit=0 -fno-caret-diagnostics)
else()
  set(all_errors -fno-diagnostics-show-caret)
endif()

# A test that each line of `source` marked "// error: words" is refused in those words. Further
# arguments go to the compiler.
function(devspan_expect_errors name source)
  cmake_path(GET source STEM stem)
  add_test(NAME "${name}"
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source}"
            "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/${stem}"
            "-DCOMPILE=${CMAKE_CXX_COMPILER};-std=c++17;${all_errors};${includes};${ARGN}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_errors.cmake")
endfunction()

devspan_expect_errors("misuses do not compile" misuses.cpp)
if(DEVSPAN_BUILD_PYTHON)
  devspan_expect_errors("misuses of results do not compile" python_misuses.cpp)
endif()
devspan_expect_errors("swapped expectations of compile errors are caught" swapped_misuses.cpp)
set_tests_properties("swapped expectations of compile errors are caught" PROPERTIES
  PASS_REGULAR_EXPRESSION "not refused with \"the second\".*not refused with \"the first\"")

# Programs for the releases. .ci/compatibility shows that they compile with those releases too.
add_library(users_programs OBJECT EXCLUDE_FROM_ALL users_names.cpp users_idioms.cpp)
target_link_libraries(users_programs PRIVATE devspan_strict)

add_library(windows_macros OBJECT EXCLUDE_FROM_ALL windows_macros.cpp)
target_link_libraries(windows_macros PRIVATE devspan_strict)
if(DEVSPAN_BUILD_PYTHON)
  target_link_libraries(windows_macros PRIVATE pybind11::headers Python::Module)
  target_compile_definitions(windows_macros PRIVATE WITH_PYTHON)
  set_target_properties(windows_macros PROPERTIES CXX_VISIBILITY_PRESET hidden)
endif()

add_custom_target(compile_checks)
add_dependencies(compile_checks each_header users_programs windows_macros)

# .ci/portability compiles this. The target is for editors and clang-tidy.
add_library(every_kernel OBJECT EXCLUDE_FROM_ALL every_kernel.cu)
target_link_libraries(every_kernel PRIVATE devspan_strict)
target_include_directories(every_kernel PRIVATE "${PROJECT_SOURCE_DIR}/examples")

add_library(host_functor OBJECT EXCLUDE_FROM_ALL host_functor.cu)
target_link_libraries(host_functor PRIVATE devspan::devspan)
set_target_properties(host_functor PROPERTIES COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME "a host-only functor does not compile"
         COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target host_functor)
set_tests_properties("a host-only functor does not compile" PROPERTIES
                     PASS_REGULAR_EXPRESSION "error: calling a __host__ function")

devspan_add_tests(compile_tests bounds_check.cpp)
if(TARGET CUDA::nvrtc)
  target_sources(compile_tests PRIVATE nvrtc.cpp)
  target_link_libraries(compile_tests PRIVATE CUDA::nvrtc)
  target_include_directories(compile_tests PRIVATE "${PROJECT_SOURCE_DIR}/examples")
  target_compile_definitions(compile_tests PRIVATE DEVSPAN_INCLUDE_DIR="${PROJECT_SOURCE_DIR}/include")
endif()

add_executable(device_assert device_assert.cu)
target_link_libraries(device_assert PRIVATE devspan_strict)
devspan_add_gpu_program("gpu: a bad view operation asserts in a kernel" device_assert)
