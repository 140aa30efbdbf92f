# A project that enables CUDA and no other language.
cmake_minimum_required(VERSION 3.25)
project(cuda_only LANGUAGES CUDA)
add_subdirectory("${SOURCE}" devspan)

set(main "${PROJECT_SOURCE_DIR}/../consumer/main.cpp")
set_source_files_properties("${main}" PROPERTIES LANGUAGE CUDA)
add_executable(consumer "${main}")
target_link_libraries(consumer PRIVATE devspan::devspan)
set_target_properties(consumer PROPERTIES CUDA_STANDARD 14)  # devspan must raise it
