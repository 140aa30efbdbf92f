# Copies each release from git's history into DEVSPAN_DEPS_DIR/release-<version>, for the tests of
# compatibility. devspan_releases lists the versions, and is empty in a checkout with no history.
set(versions 0.1 0.2)
set(commits 83ce226 5708f71)

set(devspan_releases "")
foreach(version commit IN ZIP_LISTS versions commits)
  set(directory "${DEVSPAN_DEPS_DIR}/release-${version}")
  if(NOT EXISTS "${directory}/include")
    set(archive "${PROJECT_BINARY_DIR}/release.tar")
    execute_process(COMMAND git archive "--output=${archive}" ${commit}
                    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" RESULT_VARIABLE failed ERROR_QUIET)
    if(NOT failed)
      file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${directory}")
    endif()
    file(REMOVE "${archive}")
  endif()
  if(EXISTS "${directory}/include")
    list(APPEND devspan_releases ${version})
  endif()
endforeach()
