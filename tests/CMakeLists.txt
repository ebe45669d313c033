find_package(GTest REQUIRED)
find_package(rapidcheck)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_path(CUDA_HEADERS cufftXt.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC GTest::gmock hwy::hwy)
if(MINGW)
  target_link_libraries(test_support PUBLIC ucrt_math quadmath)
endif()
# Optimising test bodies doubles their build time and saves almost nothing.
target_compile_options(test_support INTERFACE -O0)

# Through the public API and the shared library, as a user's program is.
file(GLOB api_sources CONFIGURE_DEPENDS ops/*.cpp runtime/*.cpp)
if(NOT TARGET rapidcheck)
  list(FILTER api_sources EXCLUDE REGEX /random_expressions_test.cpp$)
endif()
add_executable(pixfuse_tests ${api_sources})
pixfuse_join_by_folder(pixfuse_tests)
target_link_libraries(pixfuse_tests PRIVATE test_support pixfuse::pixfuse $<TARGET_NAME_IF_EXISTS:rapidcheck>)

# The names of the functions that build expressions, so that a test can see that none is left out of its table.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/pixfuse/*.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
list(FILTER headers EXCLUDE REGEX "/(eval|batch|explain).hpp$")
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
find_library(OPENCV_VIDEO opencv_video)
if(TARGET pixfuse::opencv AND OPENCV_IMGPROC AND OPENCV_VIDEO)
  file(GLOB adapter_sources CONFIGURE_DEPENDS opencv/*.cpp)
  add_executable(pixfuse_opencv_tests ${adapter_sources})
  target_link_libraries(pixfuse_opencv_tests PRIVATE test_support pixfuse::opencv ${OPENCV_IMGPROC} ${OPENCV_VIDEO}
                        ${CMAKE_DL_LIBS})
  # Most of a file's time would go to OpenCV's headers.
  set_target_properties(pixfuse_opencv_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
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

add_test(NAME internal COMMAND pixfuse_internal_tests --gtest_brief=1 --gtest_filter=-Nvrtc.*:Spills.*)
add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layers.py)
add_test(NAME generate COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_test.py)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  file(GLOB stress_sources CONFIGURE_DEPENDS stress/*.cpp)
  add_executable(pixfuse_stress ${stress_sources})
  target_link_libraries(pixfuse_stress PRIVATE test_support pixfuse::pixfuse ${CMAKE_DL_LIBS})
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    target_compile_definitions(pixfuse_stress PRIVATE PIXFUSE_SANITIZED)
  endif()
  add_test(NAME stress_cpu COMMAND pixfuse_stress --gtest_brief=1 --gtest_filter=*/cpu)
  add_test(NAME stress_cuda COMMAND pixfuse_stress --gtest_brief=1 --gtest_filter=*/cuda)
  set_tests_properties(stress_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU" RUN_SERIAL ON)

  if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    add_executable(pixfuse_parallel_tests EXCLUDE_FROM_ALL parallel/parallel_test.cpp parallel/plain_threads.cpp
                   "$<FILTER:$<TARGET_OBJECTS:pixfuse_objects>,EXCLUDE,core/parallel\\.cpp>")
    target_include_directories(pixfuse_parallel_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(pixfuse_parallel_tests PRIVATE test_support pixfuse::cblas ${CMAKE_DL_LIBS})
  endif()

  set(fakes ${CMAKE_CURRENT_BINARY_DIR}/fakes)
  add_library(fake_driver SHARED faults/fake_driver.cpp faults/fake_memory.cpp faults/fake_streams.cpp)
  set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${fakes})
  target_include_directories(fake_driver PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(fake_driver PRIVATE -O0)
  # By path, or a real driver on LD_LIBRARY_PATH would take the fake's place.
  file(GLOB fault_sources CONFIGURE_DEPENDS faults/*_test.cpp)
  add_executable(pixfuse_fault_tests ${fault_sources})
  set_target_properties(fake_driver pixfuse_fault_tests PROPERTIES UNITY_BUILD ON)
  foreach(major 12 13)
    add_library(fake_nvrtc_${major} MODULE faults/fake_nvrtc.cpp)
    set_target_properties(fake_nvrtc_${major} PROPERTIES
      OUTPUT_NAME nvrtc SUFFIX .so.${major} LIBRARY_OUTPUT_DIRECTORY ${fakes})
    target_compile_definitions(fake_nvrtc_${major} PRIVATE FAKE_MAJOR=${major})
    target_link_libraries(fake_nvrtc_${major} PRIVATE fake_driver)
    add_dependencies(pixfuse_fault_tests fake_nvrtc_${major})
  endforeach()
  target_link_libraries(pixfuse_fault_tests PRIVATE test_support pixfuse::pixfuse fake_driver)
  target_link_options(pixfuse_fault_tests PRIVATE LINKER:--disable-new-dtags)
  target_compile_definitions(pixfuse_fault_tests PRIVATE PIXFUSE_FAKE_FOLDER="${fakes}")
  add_test(NAME faults COMMAND pixfuse_fault_tests --gtest_brief=1)

  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
    add_subdirectory(emulator)
  endif()
endif()

if(PIXFUSE_BUILD_EXAMPLES AND PIXFUSE_BUILD_TOOLS)
  add_test(NAME programs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/programs/programs_test.py)
  set_tests_properties(programs PROPERTIES ENVIRONMENT PIXFUSE_PROGRAMS=$<TARGET_FILE_DIR:pixfuse_tool>)
endif()
