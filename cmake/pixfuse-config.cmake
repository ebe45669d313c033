include(${CMAKE_CURRENT_LIST_DIR}/pixfuse-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/pixfuse-opencv.cmake)
pixfuse_define_opencv_target()
