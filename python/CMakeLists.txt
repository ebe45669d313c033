cmake_minimum_required(VERSION 3.22)
project(pixfuse_python LANGUAGES CXX)

set(PIXFUSE_LIBRARY "" CACHE FILEPATH "A libpixfuse built from this tree, to link instead of compiling it in")
set(PIXFUSE_BUNDLED_LICENSES "" CACHE PATH "A folder with the licences of what the wheel will bundle")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
get_filename_component(root ${PROJECT_SOURCE_DIR} DIRECTORY)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB declarations CONFIGURE_DEPENDS ${root}/include/pixfuse/*.hpp ${root}/include/pixfuse/opencv/*.hpp generate/*.py)
set(generated generated/choices.inc generated/declared.cpp generated/entries.cpp generated/_entries.py generated/ours.py)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/generate bindings generated
  DEPENDS ${declarations}
  VERBATIM)
list(APPEND sources ${generated})
nanobind_add_module(_core STABLE_ABI NOMINSIZE LTO NB_SUPPRESS_WARNINGS NB_DOMAIN pixfuse ${sources})
target_compile_options(_core PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                       $<$<BOOL:${PIXFUSE_WERROR}>:-Werror>)
# Otherwise nanobind checks for the GIL at each change of a reference count.
target_compile_definitions(_core PRIVATE NDEBUG)
target_include_directories(_core PRIVATE src ${root}/include ${PROJECT_BINARY_DIR})
target_include_directories(_core SYSTEM PRIVATE ${root}/third_party)
# Both are most of what a source file costs to compile.
target_precompile_headers(_core PRIVATE <nanobind/nanobind.h> <pixfuse/pixfuse.hpp>)

if(PIXFUSE_LIBRARY)
  target_link_libraries(_core PRIVATE ${PIXFUSE_LIBRARY})
else()
  add_subdirectory(${root} pixfuse EXCLUDE_FROM_ALL)
  target_link_libraries(_core PRIVATE pixfuse_objects)
endif()

add_custom_command(
  OUTPUT _core.pyi
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/make_stubs.py $<TARGET_FILE:_core> _core.pyi
  DEPENDS _core make_stubs.py
  VERBATIM)
add_custom_target(stubs ALL DEPENDS _core.pyi)

set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core LIBRARY DESTINATION pixfuse)
install(FILES ${PROJECT_BINARY_DIR}/_core.pyi DESTINATION pixfuse)
install(FILES ${PROJECT_BINARY_DIR}/generated/_entries.py DESTINATION pixfuse/opencv)
install(FILES ${PROJECT_BINARY_DIR}/generated/ours.py DESTINATION pixfuse/_port)
if(PIXFUSE_BUNDLED_LICENSES)
  set(bundled ${SKBUILD_METADATA_DIR}/licenses/bundled)
  install(DIRECTORY ${PIXFUSE_BUNDLED_LICENSES}/ DESTINATION ${bundled})
  file(GLOB nanobind_license ${NB_DIR}-*.dist-info/licenses/LICENSE)
  install(FILES "${nanobind_license}" DESTINATION ${bundled} RENAME nanobind.txt)
  # nanobind holds this library, whose licence is only in its first comment.
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_hash.h header)
  string(FIND "${header}" "#ifndef" end)
  string(SUBSTRING "${header}" 0 ${end} notice)
  file(WRITE ${PROJECT_BINARY_DIR}/robin_map.txt "${notice}")
  install(FILES ${PROJECT_BINARY_DIR}/robin_map.txt DESTINATION ${bundled})
endif()
