cmake_minimum_required(VERSION 3.22)
project(pixfuse VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Fused image arithmetic on CUDA GPUs and CPUs")

option(PIXFUSE_BUILD_TOOLS "Build the pixfuse program" ${PROJECT_IS_TOP_LEVEL})
option(PIXFUSE_BUILD_EXAMPLES "Build the examples and the benchmark" OFF)
option(PIXFUSE_BUILD_TESTS "Build the tests" OFF)
option(PIXFUSE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

# Before the options below, which are not for other projects' sources.
include(cmake/dependencies.cmake)

# The numeric contract allows a fused multiply-add only where an operation asks for one.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers
                    $<$<BOOL:${PIXFUSE_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/unity_groups.cmake)
add_subdirectory(src)
if(PIXFUSE_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(PIXFUSE_BUILD_EXAMPLES)
  add_subdirectory(examples)
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    add_subdirectory(bench EXCLUDE_FROM_ALL)
  else()
    add_subdirectory(bench)
  endif()
endif()
if(PIXFUSE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
