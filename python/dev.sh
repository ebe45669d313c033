#!/usr/bin/env bash
# Builds and checks the Python package. ./dev installs the system's packages and calls this.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$root/build/python
python=$work/venv/bin/python
python_folders=(python tests/python examples/python bench/python)
test_packages=(pytest hypothesis opencv-python-headless)
export PIP_DISABLE_PIP_VERSION_CHECK=1
cd "$root"

usage() {
  cat <<'TEXT'
usage: python/dev.sh VERB [ARGUMENTS]

  test [ARGUMENTS]   run pytest on a module that links the library in build/dev
  run [ARGUMENTS]    run build/python/venv's Python with that module
  wheel              build a self-contained wheel into build/python/wheels, and test it in a clean environment
  lint               check format, style and types
  format             rewrite the sources in the project's format

PYTHON names the interpreter. From 3.12 on, the wheel has the stable ABI.
TEXT
}

make_venv() {
  local packages=('nanobind>=3.1,<4' numpy 'dask[array,distributed]' mypy ruff==0.8.4 auditwheel patchelf "${test_packages[@]}")
  local stamp=$work/venv/installed wanted="${PYTHON:-python3} ${packages[*]}"
  [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  rm -rf "$work/module"
  "${PYTHON:-python3}" -m venv --clear "$work/venv"
  "$python" -m pip install -q --no-compile "${packages[@]}"
  echo "$wanted" >"$stamp"
}

# Leaves the package in $work/site.
build_module() {
  make_venv
  [[ -f build/dev/build.ninja ]] || cmake --preset dev --log-level=WARNING
  cmake --build build/dev --parallel "$(nproc)" --target pixfuse
  [[ -f $work/module/build.ninja ]] ||
    cmake -S python -B "$work/module" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DPython_EXECUTABLE="$python" \
      -DPIXFUSE_LIBRARY="$root/build/dev/src/libpixfuse.so" ${CI:+-DPIXFUSE_WERROR=ON}
  cmake --build "$work/module" --parallel "$(nproc)"
  rm -rf "$work/site"
  cmake --install "$work/module" --prefix "$work/site" >/dev/null
  cp -r python/pixfuse "$work/site"
} >&2

# The licences of what the wheel holds, compiled in or bundled by auditwheel.
collect_licenses() {
  rm -rf "$1"
  mkdir -p "$1"
  local package
  for package in libhwy-dev libtbb-dev libopenblas-dev libgfortran5 libxxhash-dev; do
    [[ ! -f /usr/share/doc/$package/copyright ]] || cp "/usr/share/doc/$package/copyright" "$1/${package%-dev}.txt"
  done
  cp "$(find "$work"/venv/lib/*/site-packages/nanobind-*.dist-info -name LICENSE)" "$1/nanobind.txt"
}

build_wheel() {
  make_venv
  rm -rf "$work/unrepaired" "$work/wheels" build/wheel
  collect_licenses "$work/licenses"
  # With the compiler and flags of build/dev, and in a fixed folder, so that ccache serves most of it.
  CXX=${CXX:-c++} CMAKE_ARGS="-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache ${CI:+-DPIXFUSE_WERROR=ON}" \
    CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) "$python" -m pip wheel -q --no-deps -w "$work/unrepaired" "$root" \
    --config-settings=build-dir=build/wheel --config-settings=cmake.define.PIXFUSE_BUNDLED_LICENSES="$work/licenses"
  PATH=$work/venv/bin:$PATH auditwheel repair -w "$work/wheels" "$work"/unrepaired/*.whl 2>"$work/auditwheel.log" ||
    { cat "$work/auditwheel.log" >&2; return 1; }
  ls -sh "$work"/wheels/*.whl
}

test_wheel() {
  local wheel
  wheel=$(echo "$work"/wheels/*.whl)
  clean=$(mktemp -d)
  trap 'rm -rf "$clean"' EXIT
  "$python" -m venv "$clean/venv"
  mkdir "$clean/tests" "$clean/examples"
  cp -r tests/python "$clean/tests"
  cp -r examples/python "$clean/examples"
  cp --parents README.md docs/python.md "$clean"
  cd "$clean"
  unset PYTHONPATH
  venv/bin/pip install -q --no-compile "$wheel"
  venv/bin/python -I "$root/python/check_wheel.py"
  venv/bin/pip install -q --no-compile "${wheel}[dask]" "${test_packages[@]}"
  venv/bin/python -m pytest -q tests/python
}

lint() {
  build_module
  "$python" -B python/generate reference | diff docs/operations.md - ||
    { echo "docs/operations.md is behind the headers: run ./dev format" >&2; return 1; }
  "$python" -m ruff check "${python_folders[@]}"
  "$python" -m ruff format --check "${python_folders[@]}"
  (cd "$work/site" && "$python" -m mypy --config-file "$root/pyproject.toml" --cache-dir "$work/mypy" pixfuse \
    "$root"/python/*.py "$root"/python/generate/*.py "$root"/examples/python/*.py "$root"/bench/python/*.py)
  find python/src -name '*pp' -print0 | xargs -0 clang-format-16 --dry-run --Werror
  local includes=(-Iinclude -Isrc -Ipython/src -I"$work/module" -isystem third_party -isystem "$("$python" -m nanobind --include_dir)"
    -isystem "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')")
  # Each folder is checked as one file: most of a file's time goes to nanobind's headers.
  printf '#include "%s"\n' "$root"/python/src/*.cpp >"$work/native.cpp"
  printf '#include "%s"\n' "$root"/python/src/opencv/*.cpp >"$work/opencv.cpp"
  printf '%s\0' "$work"/{native,opencv}.cpp | xargs -0 -I{} -P 2 clang-tidy-16 --quiet --config-file=.clang-tidy \
    --header-filter='python/src/' --checks=-misc-definitions-in-headers {} -- -std=c++20 -fno-caret-diagnostics "${includes[@]}"
}

verb=${1:-}
shift || true
case $verb in
  test)
    build_module
    PYTHONPATH=$work/site exec "$python" -m pytest -q "$@"
    ;;
  run)
    build_module
    PYTHONPATH=$work/site exec "$python" "$@"
    ;;
  wheel)
    build_wheel
    test_wheel
    ;;
  lint) lint ;;
  format)
    make_venv
    "$python" -B python/generate reference >docs/operations.md
    "$python" -m ruff format "${python_folders[@]}"
    find python/src -name '*pp' -print0 | xargs -0 clang-format-16 -i
    ;;
  -h | --help | help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
