find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_path(CUDA_HEADERS cufftXt.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC GTest::gmock hwy::hwy)
# Optimising test bodies doubles their build time and saves almost nothing.
target_compile_options(test_support INTERFACE -O0)

# Through the public API and the shared library, as a user's program is.
file(GLOB api_sources CONFIGURE_DEPENDS ops/*.cpp runtime/*.cpp)
add_executable(pixfuse_tests ${api_sources})
target_link_libraries(pixfuse_tests PRIVATE test_support pixfuse::pixfuse rapidcheck)

file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.cpp)
add_executable(pixfuse_internal_tests ${internal_sources})
target_link_libraries(pixfuse_internal_tests PRIVATE test_support pixfuse_objects)
if(CUDA_HEADERS)
  set_source_files_properties(internal/abi_test.cpp PROPERTIES
    COMPILE_DEFINITIONS PIXFUSE_HAVE_CUDA_HEADERS COMPILE_OPTIONS "-isystem${CUDA_HEADERS}")
endif()

# A GPU's tests spend their time compiling kernels, so they are split for ctest to run side by side.
cmake_host_system_information(RESULT shards QUERY NUMBER_OF_LOGICAL_CORES)
math(EXPR last_shard "${shards} - 1")
foreach(shard RANGE ${last_shard})
  add_test(NAME cpu_${shard} COMMAND pixfuse_tests --gtest_brief=1 --gtest_filter=-*/cuda*)
  add_test(NAME cuda_${shard} COMMAND pixfuse_tests --gtest_brief=1 --gtest_filter=*/cuda*)
  set_tests_properties(cpu_${shard} cuda_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard}")
  set_tests_properties(cuda_${shard} PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU")
endforeach()

add_test(NAME internal COMMAND pixfuse_internal_tests --gtest_brief=1 --gtest_filter=-Nvrtc.*)

if(PIXFUSE_BUILD_EXAMPLES AND PIXFUSE_BUILD_TOOLS)
  add_test(NAME programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/programs/programs_test.py)
  set_tests_properties(programs PROPERTIES ENVIRONMENT PIXFUSE_PROGRAMS=$<TARGET_FILE_DIR:pixfuse_tool>)
endif()
