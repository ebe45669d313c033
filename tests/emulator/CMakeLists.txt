# A GPU on the host: the fake driver, with a launch that runs the kernel, and an NVRTC that calls Clang.
find_package(Boost REQUIRED COMPONENTS context)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/lib)

add_library(emulated_driver SHARED grid.cpp ../faults/fake_driver.cpp ../faults/fake_memory.cpp ../faults/fake_streams.cpp)
set_target_properties(emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
target_include_directories(emulated_driver PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(emulated_driver PRIVATE FAKE_RUNS_KERNELS)
target_link_libraries(emulated_driver PRIVATE Boost::context ${CMAKE_DL_LIBS})
# It switches stacks at every barrier, and is not what is being tested.
set_source_files_properties(grid.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all" SKIP_UNITY_BUILD_INCLUSION ON)

set(options
  -std=c++17 -O0 -w -march=native -fPIC -fvisibility=hidden -fno-exceptions -ffp-contract=off -fno-strict-aliasing -nostdlib++
  -fuse-ld=lld -fsanitize=address,alignment -fno-sanitize-recover=all -fsanitize-address-use-after-return=never
  -fno-sanitize-address-use-after-scope
  -I${CMAKE_CURRENT_SOURCE_DIR}/device -I${CMAKE_CURRENT_SOURCE_DIR}/.. -I${PROJECT_SOURCE_DIR}/src -includelanguage.cuh)
list(JOIN options "\",\"" options)
add_library(emulated_nvrtc MODULE nvrtc.cpp)
set_target_properties(emulated_nvrtc PROPERTIES OUTPUT_NAME nvrtc SUFFIX .so.12 LIBRARY_OUTPUT_DIRECTORY ${folder})
target_compile_definitions(emulated_nvrtc PRIVATE EMULATOR_COMPILER="${CMAKE_CXX_COMPILER}" EMULATOR_OPTIONS="${options}")
