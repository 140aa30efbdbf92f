# The quickstart as a project of its own, on an installed devspan.
cmake_minimum_required(VERSION 3.25)
project(quickstart LANGUAGES CXX CUDA)

find_package(devspan 0.3 REQUIRED)

add_executable(quickstart quickstart.cu)
target_link_libraries(quickstart PRIVATE devspan::devspan)
