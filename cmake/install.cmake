# The relocatable package, and the archive that CPack makes of it. The wheel holds the same files.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH devspan_root)
set(devspan_config_dir "${CMAKE_INSTALL_DATADIR}/cmake/devspan")

install(TARGETS devspan EXPORT devspan-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT devspan-targets NAMESPACE devspan:: DESTINATION "${devspan_config_dir}")
install(DIRECTORY "${devspan_root}/include/devspan" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(EXISTS "${PROJECT_BINARY_DIR}/include/devspan/bundled")
  install(DIRECTORY "${PROJECT_BINARY_DIR}/include/devspan" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endif()
install(FILES "${devspan_root}/LICENSE" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/devspan")

write_basic_package_version_file(devspan-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES "${devspan_root}/cmake/devspan-config.cmake" "${devspan_root}/cmake/devspan-toolkit.cmake"
              "${PROJECT_BINARY_DIR}/devspan-config-version.cmake"
        DESTINATION "${devspan_config_dir}")

# For Make and Meson. The CUDA runtime is left to nvcc, which adds it by itself.
file(RELATIVE_PATH devspan_pc_to_include "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
file(WRITE "${PROJECT_BINARY_DIR}/devspan.pc" "\
includedir=\${pcfiledir}/${devspan_pc_to_include}

Name: devspan
Description: Typed, checked views of GPU memory
Version: ${PROJECT_VERSION}
Cflags: -I\${includedir}
Libs: -ldl
")
install(FILES "${PROJECT_BINARY_DIR}/devspan.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "devspan-${PROJECT_VERSION}")
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "/build/")
  include(CPack)
endif()
