# Defines hwy::hwy, TBB::tbb, pixfuse::cblas, pixfuse::xxhash and CLI11::CLI11: the system's where it has one
# that is new enough, and otherwise a pinned release.
include(FetchContent)

# Downloads a release from GitHub, and sets `source`.
function(pixfuse_fetch name archive sha256)
  message(STATUS "pixfuse: building with its own copy of ${name}")
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  # Before CMake 3.28, only a folder that does not exist keeps the project out of the build and the installation.
  FetchContent_Declare(${name} URL https://github.com/${archive}.tar.gz URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source)
  set(source ${source} PARENT_SCOPE)
endfunction()

# Builds `target` from `source`, with the options ON and OFF, which do not reach the cache.
function(pixfuse_build target source)
  cmake_parse_arguments(options "" "" "ON;OFF" ${ARGN})
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_MESSAGE_LOG_LEVEL ERROR)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
  set(CMAKE_UNITY_BUILD OFF)
  set(BUILD_SHARED_LIBS OFF)
  set(BUILD_TESTING OFF)
  if(NOT CMAKE_BUILD_TYPE)
    # Or oneTBB would choose one for the whole of a user's project.
    set(CMAKE_BUILD_TYPE Release)
  endif()
  foreach(value ON OFF)
    foreach(option IN LISTS options_${value})
      set(${option} ${value})
    endforeach()
  endforeach()
  add_subdirectory(${source} ${PROJECT_BINARY_DIR}/dependencies/${target} EXCLUDE_FROM_ALL)
  get_target_property(includes ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${includes}")
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # The program may have a copy of its own.
    target_link_options(${target} INTERFACE LINKER:--exclude-libs,$<TARGET_FILE_NAME:${target}>)
  endif()
endfunction()

function(pixfuse_import target)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${ARGN})
endfunction()

find_package(Threads REQUIRED)

# The tests and the benchmark steer the library's Highway and oneTBB, so they must share one copy with it.
if(PIXFUSE_BUILD_TESTS OR PIXFUSE_BUILD_EXAMPLES)
  set(shared BUILD_SHARED_LIBS)
else()
  set(shared "")
endif()

find_package(hwy 1.0.3 QUIET)
if(NOT TARGET hwy::hwy)
  pixfuse_fetch(highway google/highway/archive/refs/tags/1.2.0
                7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343)
  pixfuse_build(hwy ${source} ON ${shared} OFF HWY_ENABLE_CONTRIB HWY_ENABLE_EXAMPLES HWY_ENABLE_TESTS)
  add_library(hwy::hwy ALIAS hwy)
endif()

find_package(TBB 2021 QUIET CONFIG)
if(NOT TARGET TBB::tbb)
  pixfuse_fetch(onetbb oneapi-src/oneTBB/archive/refs/tags/v2022.1.0
                ed067603ece0dc832d2881ba5c516625ac2522c665d95f767ef6304e34f961b5)
  pixfuse_build(tbb ${source} ON ${shared} TBB_DISABLE_HWLOC_AUTOMATIC_SEARCH
                OFF TBB_TEST TBB_STRICT TBB_ENABLE_IPO TBBMALLOC_BUILD)
endif()

find_package(BLAS QUIET)
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas)
if(BLAS_FOUND AND CBLAS_INCLUDE_DIR)
  pixfuse_import(pixfuse::cblas ${CBLAS_INCLUDE_DIR})
  target_link_libraries(pixfuse::cblas INTERFACE BLAS::BLAS)
else()
  pixfuse_fetch(openblas OpenMathLib/OpenBLAS/archive/v0.3.29
                38240eee1b29e2bde47ebb5d61160207dc68668a54cac62c076bb5032013b1eb)
  pixfuse_build(openblas_static ${source} ON BUILD_STATIC_LIBS BUILD_WITHOUT_LAPACK ONLY_CBLAS USE_LOCKING
                OFF CMAKE_Fortran_COMPILER)
  # It writes its headers to the top of the build.
  pixfuse_import(pixfuse::cblas ${CMAKE_BINARY_DIR}/generated ${CMAKE_BINARY_DIR})
  target_link_libraries(pixfuse::cblas INTERFACE openblas_static)
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
set(source "")
if(XXHASH_INCLUDE_DIR)
  file(STRINGS ${XXHASH_INCLUDE_DIR}/xxhash.h too_old REGEX "define XXH_VERSION_MINOR +[0-7]$")
  set(source ${XXHASH_INCLUDE_DIR})
endif()
if(NOT source OR too_old)
  pixfuse_fetch(xxhash Cyan4973/xxHash/archive/v0.8.3 aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)
endif()
pixfuse_import(pixfuse::xxhash ${source})

if(PIXFUSE_BUILD_TOOLS OR PIXFUSE_BUILD_EXAMPLES)
  find_package(CLI11 2.1 QUIET)
  if(NOT TARGET CLI11::CLI11)
    pixfuse_fetch(cli11 CLIUtils/CLI11/archive/v2.5.0 17e02b4cddc2fa348e5dbdbb582c59a3486fa2b2433e70a0c3bacb871334fd55)
    pixfuse_import(CLI11::CLI11 ${source}/include)
  endif()
endif()
