add_executable(pixfuse_bench main.cpp cases.cpp measure.cpp bandwidth.cpp comparisons.cpp)
target_link_libraries(pixfuse_bench PRIVATE pixfuse::pixfuse CLI11::CLI11 ${CMAKE_DL_LIBS})
