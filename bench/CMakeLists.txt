add_executable(pixfuse_bench main.cpp cases.cpp imaging_cases.cpp analysis_cases.cpp motion_cases.cpp
               batch_cases.cpp measure.cpp bandwidth.cpp comparisons.cpp cpu_opencv.cpp adapter.cpp first_calls.cpp
               adapter_cases.cpp network_input.cpp npp.cpp sweep.cpp imaging_sweep.cpp)
target_link_libraries(pixfuse_bench PRIVATE pixfuse::pixfuse CLI11::CLI11 TBB::tbb ${CMAKE_DL_LIBS})

# Not find_package: Debian ships OpenCV's CMake files only with the whole of OpenCV.
find_path(BENCH_OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4)
find_library(BENCH_OPENCV_CORE opencv_core)
find_library(BENCH_OPENCV_IMGPROC opencv_imgproc)
find_library(BENCH_OPENCV_VIDEO opencv_video)
if(BENCH_OPENCV_INCLUDE_DIR AND BENCH_OPENCV_CORE AND BENCH_OPENCV_IMGPROC AND BENCH_OPENCV_VIDEO)
  target_compile_definitions(pixfuse_bench PRIVATE PIXFUSE_BENCH_OPENCV)
  target_include_directories(pixfuse_bench SYSTEM PRIVATE ${BENCH_OPENCV_INCLUDE_DIR})
  target_link_libraries(pixfuse_bench PRIVATE ${BENCH_OPENCV_VIDEO} ${BENCH_OPENCV_IMGPROC} ${BENCH_OPENCV_CORE})
endif()

# Only NPP's headers are needed here. Its libraries are opened if they are there.
find_path(BENCH_NPP_INCLUDE_DIR npp.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_path(BENCH_CUDA_INCLUDE_DIR cuda_runtime.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(BENCH_NPP_INCLUDE_DIR AND BENCH_CUDA_INCLUDE_DIR)
  set_source_files_properties(npp.cpp PROPERTIES
    COMPILE_DEFINITIONS PIXFUSE_BENCH_NPP COMPILE_OPTIONS "-isystem${BENCH_NPP_INCLUDE_DIR};-isystem${BENCH_CUDA_INCLUDE_DIR}")
endif()
