#!/usr/bin/env bash
# wheel.sh [PYTHON VERSION...]
# Builds manylinux_2_28 wheels for x86-64 into dist/, and tests each in a clean environment. ./dev installs the
# system's packages and calls this.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$root/build/manylinux
toolchain=$work/toolchain
export PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH
(($# > 0)) || set -- 3.10 3.11 3.12
command -v micromamba >/dev/null || { echo "wheel: it needs micromamba on PATH" >&2; exit 1; }
clean=$(mktemp -d)
trap 'rm -rf "$clean"' EXIT

# conda_forge FOLDER PACKAGE...
conda_forge() {
  [[ -f $1/installed && $(<"$1/installed") == "$*" ]] && return
  rm -rf "$1"
  micromamba create -q -y --override-channels -c conda-forge -p "$@"
  echo "$*" >"$1/installed"
}

prepare() {
  # The oldest GCC that is supported, which is thus checked too.
  conda_forge "$toolchain" gxx_linux-64=11.4 sysroot_linux-64=2.28 'openblas=0.3.29=pthreads*' cmake=3.31 python=3.12 pip
  PATH=$toolchain/bin:$PATH
  python -m pip install -q --root-user-action=ignore auditwheel patchelf
  # conda-forge's builds of these need a newer C++ runtime than manylinux_2_28 has. Debian's patches are for its
  # own compiler.
  [[ -d $work/sources/xxhash ]] || "$root/cross/debian_sources.sh" --skip-patches "$work/sources" highway onetbb xxhash
  local openblas
  openblas=$(python -c 'import json, sys; print(json.load(sys.stdin)["extracted_package_dir"])' \
    <"$toolchain"/conda-meta/openblas-*.json)
  install -Dm644 "$openblas/info/licenses/LICENSE" "$work/licenses/openblas.txt"
  cp "$work/sources/highway/LICENSE" "$work/licenses/highway.txt"
  cp "$work/sources/onetbb/LICENSE.txt" "$work/licenses/onetbb.txt"
  cp "$work/sources/xxhash/LICENSE" "$work/licenses/xxhash.txt"
}

# build_wheel VERSION. It is left in $work/repaired.
build_wheel() {
  local options=(
    CMAKE_CXX_COMPILER_LAUNCHER=ccache PIXFUSE_BUNDLED_LICENSES="$work/licenses" ${CI:+PIXFUSE_WERROR=ON}
    CMAKE_DISABLE_FIND_PACKAGE_hwy=ON FETCHCONTENT_SOURCE_DIR_HIGHWAY="$work/sources/highway"
    CMAKE_DISABLE_FIND_PACKAGE_TBB=ON FETCHCONTENT_SOURCE_DIR_ONETBB="$work/sources/onetbb"
    XXHASH_INCLUDE_DIR="$work/sources/xxhash"
    BLAS_LIBRARIES="$toolchain/lib/libopenblas.a" CBLAS_INCLUDE_DIR="$toolchain/include"
    # A private copy of the C++ library, as that of manylinux_2_28 is too old for C++20.
    CMAKE_MODULE_LINKER_FLAGS="-static-libstdc++ -Wl,--exclude-libs,ALL"
  )
  conda_forge "$work/python$1" "python=$1" pip
  rm -rf "$work"/{build,unrepaired,repaired}
  # In one folder for every Python, so that ccache serves the library.
  CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++ CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
    "$work/python$1/bin/python" -m pip wheel -q --no-deps -w "$work/unrepaired" "$root" \
    --config-settings=build-dir="$work/build" "${options[@]/#/--config-settings=cmake.define.}"
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat -w "$work/repaired" "$work"/unrepaired/*.whl \
    2>"$work/auditwheel.log" || { cat "$work/auditwheel.log" >&2; return 1; }
}

# test_wheel VERSION WHEEL
test_wheel() (
  conda_forge "$work/python$1" "python=$1" pip
  mkdir "$clean/$1"
  cd "$root"
  cp -r --parents tests/python examples/python README.md docs "$clean/$1"
  cd "$clean/$1"
  "$work/python$1/bin/python" -m venv venv
  venv/bin/pip install -q --no-compile "$2"
  venv/bin/python -I "$root/python/check_wheel.py"
  venv/bin/pip install -q --no-compile "$2[dask]" pytest hypothesis opencv-python-headless pillow
  venv/bin/python -m pytest -q tests/python
)

prepare
for version in "$@"; do
  build_wheel "$version"
  wheel=$(echo "$work"/repaired/*.whl)
  # The wheel of 3.12 has the stable ABI, which only a later Python can show.
  test_wheel "${version/3.12/3.13}" "$wheel"
  install -Dm644 -t "$root/dist" "$wheel"
  (cd "$root" && ls -sh "dist/${wheel##*/}")
done
