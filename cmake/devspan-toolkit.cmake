# Gives a target the CUDA Toolkit's headers and runtime. It runs in the consumer's build, so an
# installed package holds no path of the machine that made it. libcuda is never linked.
function(devspan_use_toolkit target)
  set(directories ${CUDAToolkit_INCLUDE_DIRS})
  foreach(directory IN LISTS CUDAToolkit_INCLUDE_DIRS)
    if(EXISTS "${directory}/cccl")  # where CUDA 13 keeps libcu++; older CMakes do not look there
      list(APPEND directories "${directory}/cccl")
    endif()
  endforeach()

  # The runtime that the consumer chose with CUDA_RUNTIME_LIBRARY; as in CMake, static by default.
  set(choice "$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>")
  set(runtime "$<IF:$<STREQUAL:${choice},SHARED>,CUDA::cudart,CUDA::cudart_static>")
  set(runtime "$<$<NOT:$<STREQUAL:${choice},NONE>>:${runtime}>")

  target_include_directories(${target} SYSTEM INTERFACE "$<BUILD_INTERFACE:${directories}>")
  target_link_libraries(${target} INTERFACE "$<BUILD_INTERFACE:${runtime};${CMAKE_DL_LIBS}>")
endfunction()
