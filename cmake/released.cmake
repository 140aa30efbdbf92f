# Sets devspan_released_dir to a copy of the last release, taken from git's history, for the tests
# of compatibility. It stays unset in a checkout that has no such history.
set(devspan_released_commit 83ce226)
set(directory "${DEVSPAN_DEPS_DIR}/released-${devspan_released_commit}")

if(NOT EXISTS "${directory}/include")
  set(archive "${PROJECT_BINARY_DIR}/released.tar")
  execute_process(COMMAND git archive "--output=${archive}" ${devspan_released_commit}
                  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${directory}")
  endif()
  file(REMOVE "${archive}")
endif()
if(EXISTS "${directory}/include")
  set(devspan_released_dir "${directory}")
endif()
