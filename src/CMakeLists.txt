file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE device_files CONFIGURE_DEPENDS cuda/device/* ir/shared/*)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} "-DFILES=${device_files}" -DOUTPUT=${embedded}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${device_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

# The objects are a target of their own so that tests of internals can link them.
add_library(pixfuse_objects OBJECT ${sources})
pixfuse_join_by_folder(pixfuse_objects)
# Left out of the joined files, which lint reads before anything is generated.
target_sources(pixfuse_objects PRIVATE ${embedded})
set_target_properties(pixfuse_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(pixfuse_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(pixfuse_objects SYSTEM PRIVATE ${PROJECT_SOURCE_DIR}/third_party)
target_compile_definitions(pixfuse_objects PUBLIC PIXFUSE_BUILDING PRIVATE PIXFUSE_VERSION="${PROJECT_VERSION}")
# Each instruction set multiplies the build time of the loops. The others add little, or have no fixed width.
# Each release of Highway has more for x86, so those are named by what they are not.
set(other_x86 "(((2LL<<HWY_HIGHEST_TARGET_BIT_X86)-1)&~(HWY_SSE4|HWY_AVX2|HWY_AVX3))")
target_compile_definitions(pixfuse_objects PRIVATE
  "HWY_DISABLED_TARGETS=(${other_x86}|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
target_link_libraries(pixfuse_objects PUBLIC hwy::hwy TBB::tbb pixfuse::cblas Threads::Threads ${CMAKE_DL_LIBS}
                      PRIVATE pixfuse::xxhash)
# A test links its own threads in the place of this file.
set_source_files_properties(core/parallel.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT WIN32)
  # A call on a small image is mostly small functions, which may then be inlined and called directly.
  target_compile_options(pixfuse_objects PRIVATE -fno-semantic-interposition -fno-plt)
endif()
if(MINGW)
  # GCC spills AVX registers to a stack that Windows aligns to only 16 bytes.
  target_compile_options(pixfuse_objects PRIVATE -Wa,-muse-unaligned-vector-move)
  set(ucrt_math ${CMAKE_CURRENT_BINARY_DIR}/libucrt_math.a)
  set(ucrt_math_names ${PROJECT_SOURCE_DIR}/cmake/ucrt_math.def)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ucrt_math_names})
  execute_process(COMMAND ${CMAKE_DLLTOOL} -d ${ucrt_math_names} -l ${ucrt_math}
                  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
  add_library(ucrt_math STATIC IMPORTED GLOBAL)
  set_target_properties(ucrt_math PROPERTIES IMPORTED_LOCATION ${ucrt_math})
  target_link_libraries(pixfuse_objects PUBLIC ucrt_math)
endif()

add_library(pixfuse SHARED)
add_library(pixfuse::pixfuse ALIAS pixfuse)
target_link_libraries(pixfuse PRIVATE pixfuse_objects)
target_compile_features(pixfuse PUBLIC cxx_std_20)
target_include_directories(pixfuse PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(pixfuse PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

include(${PROJECT_SOURCE_DIR}/cmake/pixfuse-opencv.cmake)
pixfuse_define_opencv_target(GLOBAL)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pixfuse)
write_basic_package_version_file(pixfuse-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH includes_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/cmake/pixfuse.pc.in pixfuse.pc @ONLY)
install(TARGETS pixfuse EXPORT pixfuse)
install(EXPORT pixfuse NAMESPACE pixfuse:: FILE pixfuse-targets.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pixfuse-config-version.cmake ${PROJECT_SOURCE_DIR}/cmake/pixfuse-config.cmake
              ${PROJECT_SOURCE_DIR}/cmake/pixfuse-opencv.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pixfuse.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_SOURCE_DIR}/third_party/orb/LICENSE TYPE DOC RENAME orb-positions-LICENSE)
install(FILES ${PROJECT_SOURCE_DIR}/third_party/pocketfft/LICENSE.md TYPE DOC RENAME pocketfft-LICENSE.md)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/pixfuse TYPE INCLUDE)
