# The relocatable package, and the archive that CPack makes of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(devspan_config_dir "${CMAKE_INSTALL_DATADIR}/cmake/devspan")

install(TARGETS devspan EXPORT devspan-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT devspan-targets NAMESPACE devspan:: DESTINATION "${devspan_config_dir}")
install(DIRECTORY include/devspan DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(EXISTS "${PROJECT_BINARY_DIR}/include/devspan/bundled")
  install(DIRECTORY "${PROJECT_BINARY_DIR}/include/devspan" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endif()
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/devspan")

write_basic_package_version_file(devspan-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/devspan-config.cmake cmake/devspan-toolkit.cmake
              "${PROJECT_BINARY_DIR}/devspan-config-version.cmake"
        DESTINATION "${devspan_config_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "devspan-${PROJECT_VERSION}")
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/build/")
  include(CPack)
endif()
