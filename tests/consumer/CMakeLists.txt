# A user's project, built against an installed pixfuse by `./dev check-install`.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
find_package(pixfuse REQUIRED)
add_executable(consumer ../../examples/flat_field.cpp)
target_link_libraries(consumer PRIVATE pixfuse::pixfuse)
add_executable(ported ../../examples/ported_motion.cpp)
target_link_libraries(ported PRIVATE pixfuse::opencv)
set_target_properties(ported PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_compile_options(ported PRIVATE -Wall -Wextra -Wpedantic -Werror)

# CMake would silently raise the standard for a target that asks for more.
file(CONFIGURE OUTPUT is_cxx17.cpp CONTENT "static_assert(__cplusplus == 201703L);\n")
target_sources(ported PRIVATE ${PROJECT_BINARY_DIR}/is_cxx17.cpp)
