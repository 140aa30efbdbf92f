# Builds and runs a consumer of a copy of devspan, in WORK.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${WORK}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(REMOVE_RECURSE "${WORK}")
file(COPY "${ROOT}/CMakeLists.txt" "${ROOT}/LICENSE" "${ROOT}/cmake" "${ROOT}/include"
     DESTINATION "${WORK}/source")
set(configure "${CMAKE_COMMAND}" -G "${GENERATOR}" --no-warn-unused-cli "-DCMAKE_CXX_COMPILER=${CXX}"
              "-DCMAKE_CUDA_COMPILER=${NVCC}" "-DCUDAToolkit_ROOT=${TOOLKIT}"
              -DDEVSPAN_FETCH_DEPENDENCIES=OFF)
set(dlpack "-DDEVSPAN_DLPACK_INCLUDE_DIR=${DLPACK}")
set(project "${CMAKE_CURRENT_LIST_DIR}/consumer")
set(program consumer)
set(options "-DMODE=${MODE}" "-DSOURCE=${WORK}/source" "${dlpack}")

if(MODE MATCHES "find_package|archive")
  run(${configure} -S source -B library "${dlpack}" -DDEVSPAN_BUILD_TESTS=OFF -DDEVSPAN_BUILD_EXAMPLES=OFF)
  if(MODE STREQUAL "archive")
    run("${CMAKE_CPACK_COMMAND}" --config library/CPackConfig.cmake -B packed)
    file(GLOB archive "${WORK}/packed/*.tar.gz")
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${WORK}/unpacked")
    file(GLOB prefix "${WORK}/unpacked/*")
    set(project "${ROOT}/examples/quickstart")
    set(program quickstart)
  else()
    run("${CMAKE_COMMAND}" --install library --prefix "${WORK}/prefix")
    set(prefix "${WORK}/prefix")
  endif()
  file(RENAME "${prefix}" "${WORK}/moved")
  file(REMOVE_RECURSE "${WORK}/source" "${WORK}/library")
  set(options "-DMODE=${MODE}" "-DCMAKE_PREFIX_PATH=${WORK}/moved")
elseif(MODE STREQUAL "FetchContent")
  run(git init --quiet --initial-branch=main source)
  run(git -C source add .)
  run(git -C source -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false
      commit --quiet --message=test)
elseif(MODE STREQUAL "no_dlpack")
  list(APPEND options "-DDEVSPAN_DLPACK_INCLUDE_DIR=${WORK}/nowhere" -DWITHOUT_DLPACK=ON)
endif()

run(${configure} -S "${project}" -B consumer ${options})
run("${CMAKE_COMMAND}" --build consumer)
run("${WORK}/consumer/${program}")
