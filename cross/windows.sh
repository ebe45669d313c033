#!/usr/bin/env bash
# Builds for 64-bit Windows with MinGW, and runs the CPU tests under Wine. The C++ dependencies are built from
# Debian's sources, and OpenBLAS is the one that SciPy ships. It fetches into build/, and leaves the system's
# apt alone. Arguments go to the test program.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$root/build/windows
prefix=$work/prefix

# configure SOURCE BUILD [CMAKE OPTION...]
configure() {
  cmake -S "$1" -B "$2" -G Ninja --log-level=WARNING --toolchain "$root/cross/windows.cmake" \
    -DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_BUILD_TYPE=Release "${@:3}"
}

# dependency SOURCE [CMAKE OPTION...]
dependency() {
  local build=$work/dependencies/${1##*/}
  configure "$1" "$build" -Wno-dev --no-warn-unused-cli -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG -w" \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DBUILD_TESTING=OFF "${@:2}"
  cmake --build "$build" --parallel "$(nproc)" --target install
}

if [[ ! -f $prefix/complete ]]; then
  "$root/cross/debian_sources.sh" "$work/downloads" highway onetbb googletest
  dependency "$work"/downloads/highway -DBUILD_SHARED_LIBS=ON -DHWY_ENABLE_CONTRIB=OFF -DHWY_ENABLE_EXAMPLES=OFF \
    -DHWY_ENABLE_TESTS=OFF
  dependency "$work"/downloads/onetbb -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBBMALLOC_BUILD=OFF -DTBB_ENABLE_IPO=OFF
  dependency "$work"/downloads/googletest
  # Highway installs this header only with a library that is slow to build and not needed.
  install -Dm644 -t "$prefix/include/hwy/contrib/math" "$work"/downloads/highway/hwy/contrib/math/math-inl.h
  python3 -m pip install -q --disable-pip-version-check --no-deps --only-binary :all: --platform win_amd64 --upgrade \
    --target "$work/openblas" scipy-openblas32==0.3.28.0.2
  cp "$work"/openblas/scipy_openblas32/include/*.h /usr/include/xxhash.h "$prefix/include"
  cp "$work"/openblas/scipy_openblas32/lib/*.dll "$prefix/bin"
  touch "$prefix/complete"
fi

scipy_names=$(for kind in s d c z; do printf -- '-Dcblas_%sgemm=scipy_cblas_%sgemm ' $kind $kind; done)
configure "$root" "$work/pixfuse" -DCMAKE_CXX_FLAGS="$scipy_names" -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DPIXFUSE_BUILD_TOOLS=OFF \
  -DPIXFUSE_BUILD_TESTS=ON -DPIXFUSE_WERROR=ON -DBLAS_LIBRARIES="$prefix/bin/libscipy_openblas.dll"
cmake --build "$work/pixfuse" --parallel "$(nproc)" --target pixfuse_tests

compiler_runtime=$(dirname "$(x86_64-w64-mingw32-g++-posix -print-file-name=libstdc++-6.dll)")
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEPATH="$prefix/bin;$compiler_runtime;/usr/x86_64-w64-mingw32/lib"
wine wineboot --init
jobs=()
for ((shard = 0; shard < $(nproc); ++shard)); do
  GTEST_TOTAL_SHARDS=$(nproc) GTEST_SHARD_INDEX=$shard \
    wine "$work/pixfuse/bin/pixfuse_tests.exe" --gtest_brief=1 --gtest_filter='-*/cuda*' "$@" &
  jobs+=($!)
done
status=0
for job in "${jobs[@]}"; do wait "$job" || status=1; done
exit $status
