# A user's project, built against an installed pixfuse by `./dev check-install`.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
find_package(pixfuse REQUIRED)
add_executable(consumer ../../examples/flat_field.cpp)
target_link_libraries(consumer PRIVATE pixfuse::pixfuse)
add_executable(ported ../../examples/ported_motion.cpp)
target_link_libraries(ported PRIVATE pixfuse::opencv)
