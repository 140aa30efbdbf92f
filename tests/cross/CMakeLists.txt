# The tests that need no GPU, as one program for another platform. .ci/portability builds and runs it.
#
# No Catch2 3 is packaged for those platforms, so Catch2 2's single header stands in for it.
cmake_minimum_required(VERSION 3.25)
project(devspan_cross LANGUAGES CXX)

set(SYSTEM_HEADERS "" CACHE STRING "The folders with the headers of CUDA, DLPack and Catch2 2")
set(CUDA_RUNTIME "" CACHE FILEPATH "The platform's shared CUDA runtime")

set(stand_ins "${PROJECT_BINARY_DIR}/stand_ins")
foreach(header catch_test_macros catch_template_test_macros generators/catch_generators)
  file(CONFIGURE OUTPUT "${stand_ins}/catch2/${header}.hpp"
       CONTENT "#include <catch2/catch.hpp>\n#define SKIP FAIL\n#define STATIC_CHECK STATIC_REQUIRE\n")
endforeach()
file(CONFIGURE OUTPUT main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")

file(GLOB sources CONFIGURE_DEPENDS ../core/*.cpp ../views/*.cpp ../driver/*.cpp ../memory/*.cpp
     ../dlpack/*.cpp ../engine/*.cpp ../algorithms/host*.cpp)
add_executable(host_tests ${sources} ../support/fake_cuda.cpp ../support/fibers.cpp
               ../support/layouts.cpp ../support/operands.cpp "${PROJECT_BINARY_DIR}/main.cpp")
set_target_properties(host_tests PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ON)
target_include_directories(host_tests PRIVATE .. ../../include)
target_include_directories(host_tests SYSTEM PRIVATE "${stand_ins}" ${SYSTEM_HEADERS})
target_compile_options(host_tests PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wno-psabi)
target_link_libraries(host_tests PRIVATE "${CUDA_RUNTIME}" ${CMAKE_DL_LIBS} -pthread)
if(MINGW)
  target_compile_options(host_tests PRIVATE -Wa,-mbig-obj)
  target_link_options(host_tests PRIVATE -static)
endif()
