include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 12.0)

if(NOT TARGET devspan::devspan)
  include("${CMAKE_CURRENT_LIST_DIR}/devspan-targets.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/devspan-toolkit.cmake")
  devspan_use_toolkit(devspan::devspan)
endif()
