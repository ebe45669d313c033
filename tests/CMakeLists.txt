find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC GTest::gmock hwy::hwy)

# Through the public API and the shared library, as a user's program is.
file(GLOB api_sources CONFIGURE_DEPENDS ops/*.cpp runtime/*.cpp)
add_executable(pixfuse_tests ${api_sources})
target_link_libraries(pixfuse_tests PRIVATE test_support pixfuse::pixfuse rapidcheck)
# Optimising test bodies doubles their build time and saves almost nothing.
target_compile_options(pixfuse_tests PRIVATE -O0)

file(GLOB internal_sources CONFIGURE_DEPENDS internal/*.cpp)
add_executable(pixfuse_internal_tests ${internal_sources})
target_link_libraries(pixfuse_internal_tests PRIVATE test_support pixfuse_objects)
target_compile_options(pixfuse_internal_tests PRIVATE -O0)
