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

# The names of the functions that build expressions, so that a test can see that none is left out of its table.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/pixfuse/*.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
list(FILTER headers EXCLUDE REGEX "/(eval|batch).hpp$")
set(operations "")
foreach(header IN LISTS headers)
  file(READ ${header} content)
  string(REGEX MATCHALL "PIXFUSE_API [^ (]+ [a-z_0-9]+\\([^)]*Expr" declarations "${content}")
  list(TRANSFORM declarations REPLACE "^[^(]* ([a-z_0-9]+)\\(.*" "\"\\1\"")
  list(APPEND operations ${declarations})
endforeach()
list(JOIN operations "," operations)
set_source_files_properties(runtime/memory_test.cpp PROPERTIES COMPILE_DEFINITIONS PIXFUSE_PUBLIC_OPERATIONS=${operations})

file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.cpp)
add_executable(pixfuse_internal_tests ${internal_sources})
target_link_libraries(pixfuse_internal_tests PRIVATE test_support pixfuse_objects)
if(CUDA_HEADERS)
  set_source_files_properties(internal/abi_test.cpp PROPERTIES
    COMPILE_DEFINITIONS PIXFUSE_HAVE_CUDA_HEADERS COMPILE_OPTIONS "-isystem${CUDA_HEADERS}")
endif()

# The adapter, against CPU OpenCV.
find_library(OPENCV_IMGPROC opencv_imgproc)
if(TARGET pixfuse::opencv AND OPENCV_IMGPROC)
  file(GLOB adapter_sources CONFIGURE_DEPENDS opencv/*.cpp)
  add_executable(pixfuse_opencv_tests ${adapter_sources})
  target_link_libraries(pixfuse_opencv_tests PRIVATE test_support pixfuse::opencv ${OPENCV_IMGPROC})
  add_test(NAME opencv_cpu COMMAND pixfuse_opencv_tests --gtest_brief=1 --gtest_filter=*/cpu*)
  set_tests_properties(opencv_cpu PROPERTIES ENVIRONMENT PIXFUSE_DEVICE=cpu)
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
  if(TARGET pixfuse_opencv_tests)
    add_test(NAME opencv_cuda_${shard} COMMAND pixfuse_opencv_tests --gtest_brief=1 --gtest_filter=*/cuda*)
    set_tests_properties(opencv_cuda_${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${shard}" SKIP_REGULAR_EXPRESSION "no GPU")
  endif()
endforeach()

add_test(NAME internal COMMAND pixfuse_internal_tests --gtest_brief=1 --gtest_filter=-Nvrtc.*)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_executable(pixfuse_stress stress/threads_test.cpp stress/process_test.cpp stress/own_capture_test.cpp)
  target_link_libraries(pixfuse_stress PRIVATE test_support pixfuse::pixfuse ${CMAKE_DL_LIBS})
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_compile_definitions(pixfuse_stress PRIVATE PIXFUSE_SANITIZED)
  endif()
  add_test(NAME stress_cpu COMMAND pixfuse_stress --gtest_brief=1 --gtest_filter=*/cpu)
  add_test(NAME stress_cuda COMMAND pixfuse_stress --gtest_brief=1 --gtest_filter=*/cuda)
  set_tests_properties(stress_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU" RUN_SERIAL ON)

  set(fakes ${CMAKE_CURRENT_BINARY_DIR}/fakes)
  add_library(fake_driver SHARED faults/fake_driver.cpp)
  add_library(fake_nvrtc SHARED faults/fake_nvrtc.cpp)
  set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${fakes})
  set_target_properties(fake_nvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY ${fakes})
  target_include_directories(fake_driver PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fake_nvrtc PRIVATE fake_driver)
  # By path, or a real driver on LD_LIBRARY_PATH would take the fake's place.
  add_executable(pixfuse_fault_tests faults/faults_test.cpp)
  target_link_libraries(pixfuse_fault_tests PRIVATE test_support pixfuse::pixfuse fake_driver)
  target_link_options(pixfuse_fault_tests PRIVATE LINKER:--disable-new-dtags)
  target_compile_definitions(pixfuse_fault_tests PRIVATE PIXFUSE_FAKE_FOLDER="${fakes}")
  add_dependencies(pixfuse_fault_tests fake_nvrtc)
  add_test(NAME faults COMMAND pixfuse_fault_tests --gtest_brief=1)
endif()

if(PIXFUSE_BUILD_EXAMPLES AND PIXFUSE_BUILD_TOOLS)
  add_test(NAME programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/programs/programs_test.py)
  set_tests_properties(programs PROPERTIES ENVIRONMENT PIXFUSE_PROGRAMS=$<TARGET_FILE_DIR:pixfuse_tool>)
endif()
