# Every dependency: what is installed; else conda-forge's build, where micromamba or conda is on the
# PATH, or pip's; else a pinned upstream download. Nothing is written outside DEVSPAN_DEPS_DIR and
# the build tree.
set(DEVSPAN_DEPS_DIR "${PROJECT_BINARY_DIR}/deps" CACHE PATH "Where downloaded dependencies go")

# Unpacks one conda-forge package, without its dependencies, into DEVSPAN_DEPS_DIR/<name>.
function(devspan_conda_install name version)
  find_program(conda NAMES micromamba conda NO_CACHE)
  if(NOT conda OR NOT DEVSPAN_FETCH_DEPENDENCIES OR EXISTS "${DEVSPAN_DEPS_DIR}/${name}/include")
    return()
  endif()
  message(STATUS "devspan: fetching ${name} ${version} from conda-forge")
  execute_process(
    COMMAND "${conda}" create --yes --quiet --no-deps --override-channels --channel conda-forge
            --prefix "${DEVSPAN_DEPS_DIR}/${name}" "${name}=${version}"
    OUTPUT_QUIET TIMEOUT 600)
endfunction()

# DLPack's CMake package calls itself 0.6 whatever it is, so ask the header.
function(devspan_is_recent_dlpack result directory)
  file(STRINGS "${directory}/dlpack/dlpack.h" found REGEX "DLPackExchangeAPI")
  if(NOT found)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

function(devspan_fetch_dlpack result)
  set(directory "${DEVSPAN_DEPS_DIR}/dlpack/include")
  set(header "${directory}/dlpack/dlpack.h")
  devspan_conda_install(dlpack 1.3)
  if(NOT EXISTS "${header}" AND DEVSPAN_FETCH_DEPENDENCIES)
    set(download "${DEVSPAN_DEPS_DIR}/dlpack.h")
    file(DOWNLOAD https://raw.githubusercontent.com/dmlc/dlpack/v1.3/include/dlpack/dlpack.h
         "${download}" TIMEOUT 30 TLS_VERIFY ON STATUS ignored)
    if(EXISTS "${download}")
      file(SHA256 "${download}" hash)
      if(hash STREQUAL "62052bef24bd69bb7b52e95428f9e99bd7951783850c36c5f2a41e71fd63c2fc")
        configure_file("${download}" "${header}" COPYONLY)
      endif()
      file(REMOVE "${download}")
    endif()
  endif()
  if(EXISTS "${header}")
    set(${result} "${directory}" PARENT_SCOPE)
  endif()
endfunction()

# The consumer's DLPack wins. A copy of the one found here stands in, as devspan/bundled/dlpack.h,
# wherever <dlpack/dlpack.h> is not on the include path: so an installed package needs only CUDA.
function(devspan_use_dlpack target)
  foreach(theirs dlpack::dlpack dlpack)
    if(TARGET ${theirs})
      target_link_libraries(${target} INTERFACE "$<BUILD_INTERFACE:${theirs}>")
      return()
    endif()
  endforeach()

  if(PROJECT_IS_TOP_LEVEL)
    set(validator VALIDATOR devspan_is_recent_dlpack)
  endif()
  find_path(DEVSPAN_DLPACK_INCLUDE_DIR dlpack/dlpack.h ${validator}
            DOC "The folder that holds dlpack/dlpack.h")
  set(directory "${DEVSPAN_DLPACK_INCLUDE_DIR}")
  if(NOT directory)
    devspan_fetch_dlpack(directory)
  endif()
  if(NOT EXISTS "${directory}/dlpack/dlpack.h")
    message(WARNING "devspan: DLPack was not found or fetched, so dlpack.hpp and the Python headers "
                    "will not compile; the rest will. Install DLPack, or set "
                    "DEVSPAN_DLPACK_INCLUDE_DIR to the folder that holds dlpack/dlpack.h.")
    return()
  endif()

  set(bundled "${PROJECT_BINARY_DIR}/include/devspan/bundled")
  configure_file("${directory}/dlpack/dlpack.h" "${bundled}/dlpack.h" COPYONLY)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LICENSE.dlpack" "${bundled}/LICENSE" COPYONLY)
  file(CONFIGURE OUTPUT "${bundled}/NOTICE" CONTENT
       "dlpack.h is from https://github.com/dmlc/dlpack, under the Apache License 2.0, which is in LICENSE.\n")
  target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>")
  if(DEVSPAN_DLPACK_INCLUDE_DIR OR PROJECT_IS_TOP_LEVEL)
    target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${directory}>")
  endif()
  set(devspan_dlpack_dir "${directory}" PARENT_SCOPE)
endfunction()

macro(devspan_find_catch2)
  find_package(Catch2 3.4 QUIET HINTS "${DEVSPAN_DEPS_DIR}/catch2")
  if(NOT Catch2_FOUND)
    devspan_conda_install(catch2 3.5.4)  # later builds need a newer libstdc++ than Debian 12's
    find_package(Catch2 3.4 QUIET HINTS "${DEVSPAN_DEPS_DIR}/catch2")
  endif()
  if(NOT Catch2_FOUND AND NOT DEVSPAN_FETCH_DEPENDENCIES)
    message(FATAL_ERROR "devspan: the tests need Catch2 3. Install it, or set DEVSPAN_BUILD_TESTS=OFF.")
  elseif(NOT Catch2_FOUND)
    include(FetchContent)
    FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.5.4
                         GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(Catch2)
    list(APPEND CMAKE_MODULE_PATH "${catch2_SOURCE_DIR}/extras")
  endif()
  include(Catch)
endmacro()

function(devspan_has_python_packages result python)
  execute_process(
    COMMAND "${python}" -c
            "import cuda.pathfinder, hypothesis, nanobind, numpy, pybind11, pytest, scikit_build_core"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${failed}" 0 found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets devspan_python to an interpreter that has the binders and pytest, and finds the binders.
macro(devspan_find_python)
  find_package(Python 3.9 COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    message(FATAL_ERROR "devspan: the Python tests and examples need Python 3.9 or later with its "
                        "headers. Install them, or set DEVSPAN_BUILD_PYTHON=OFF.")
  endif()
  set(devspan_python "${Python_EXECUTABLE}")
  devspan_has_python_packages(devspan_ready "${devspan_python}")
  if(NOT devspan_ready)
    set(devspan_python "${DEVSPAN_DEPS_DIR}/venv/bin/python")
    devspan_has_python_packages(devspan_ready "${devspan_python}")
  endif()
  if(NOT devspan_ready AND NOT DEVSPAN_FETCH_DEPENDENCIES)
    message(FATAL_ERROR "devspan: install tests/python/requirements.txt, or set DEVSPAN_BUILD_PYTHON=OFF.")
  elseif(NOT devspan_ready)
    message(STATUS "devspan: installing the Python packages into ${DEVSPAN_DEPS_DIR}/venv")
    execute_process(COMMAND "${Python_EXECUTABLE}" -m venv --system-site-packages
                            "${DEVSPAN_DEPS_DIR}/venv" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND "${devspan_python}" -m pip install --quiet --disable-pip-version-check
                            -r "${PROJECT_SOURCE_DIR}/tests/python/requirements.txt"
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  execute_process(COMMAND "${devspan_python}" -m pybind11 --cmakedir
                  OUTPUT_VARIABLE pybind11_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND "${devspan_python}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_package(pybind11 CONFIG REQUIRED)
  find_package(nanobind CONFIG REQUIRED)
endmacro()
