find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)

add_library(image_files STATIC image_files/image_files.cpp image_files/png.cpp image_files/jpeg.cpp
  image_files/orientation.cpp)
target_include_directories(image_files PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(image_files SYSTEM PRIVATE ${EXIF_INCLUDE_DIR})
target_link_libraries(image_files PUBLIC pixfuse::pixfuse PRIVATE PNG::PNG JPEG::JPEG ${EXIF_LIBRARY})

add_executable(pixfuse_demo demo.cpp)
target_link_libraries(pixfuse_demo PRIVATE image_files CLI11::CLI11)

foreach(example moving_objects ssim undistort)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE image_files)
endforeach()

foreach(example count_objects flat_field network_input phase_correlation)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE pixfuse::pixfuse)
endforeach()

if(TARGET pixfuse::opencv)
  add_executable(ported_motion ported_motion.cpp)
  target_link_libraries(ported_motion PRIVATE pixfuse::opencv)
endif()
