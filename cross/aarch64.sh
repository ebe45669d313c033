#!/usr/bin/env bash
# Builds for 64-bit Arm Linux against Debian's arm64 packages, and runs the CPU tests under qemu.
# It fetches into build/, and leaves the system's apt alone.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$root/build/aarch64
prefix=$work/prefix
libraries=$prefix/usr/lib/aarch64-linux-gnu

arm_apt() {
  (cd "$work/downloads" && apt-get -qq -o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt" \
    -o APT::Sandbox::User="$(id -un)" -o APT::Architecture=arm64 -o APT::Architectures=arm64 "$@")
}

if [[ ! -d $prefix ]]; then
  mkdir -p "$work/apt/lists/partial" "$work/downloads"
  arm_apt update
  arm_apt download libhwy1 libhwy-dev libtbb12 libtbbmalloc2 libtbbbind-2-5 libtbb-dev libblas3 libblas-dev \
    libxxhash-dev libgtest-dev libgmock-dev librapidcheck-dev
  for package in "$work"/downloads/*.deb; do dpkg -x "$package" "$prefix.part"; done
  ln -s cblas-netlib.h "$prefix.part/usr/include/aarch64-linux-gnu/cblas.h"
  mv "$prefix.part" "$prefix"
fi

cmake -S "$root" -B "$work/pixfuse" -G Ninja --log-level=WARNING --toolchain "$root/cross/aarch64.cmake" \
  -DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_FLAGS_RELEASE=-O2 \
  -DPIXFUSE_BUILD_TOOLS=OFF -DPIXFUSE_BUILD_TESTS=ON -DPIXFUSE_WERROR=ON -DBLAS_LIBRARIES="$libraries/blas/libblas.so"
cmake --build "$work/pixfuse" --parallel "$(nproc)" --target pixfuse_tests

jobs=()
for ((shard = 0; shard < $(nproc); ++shard)); do
  GTEST_TOTAL_SHARDS=$(nproc) GTEST_SHARD_INDEX=$shard \
    qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$libraries:$libraries/blas" \
    "$work/pixfuse/bin/pixfuse_tests" --gtest_brief=1 --gtest_filter='-*/cuda*' &
  jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done
