#!/usr/bin/env bash
# Builds and checks the Python package. ./dev installs the system's packages and calls this.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$root/build/python
python=$work/venv/bin/python
python_folders=(python tests/python examples/python bench/python)
export PIP_DISABLE_PIP_VERSION_CHECK=1
cd "$root"

usage() {
  cat <<'TEXT'
usage: python/dev.sh VERB [ARGUMENTS]

  test [ARGUMENTS]   run pytest on a module that links the library in build/dev
  torch [ARGUMENTS]  run the tests of tensors on conda-forge's PyTorch for the CPU
  run [ARGUMENTS]    run build/python/venv's Python with that module
  lint               check format, style and types
  format             rewrite the sources in the project's format

PYTHON names the interpreter.
TEXT
}

make_venv() {
  local packages=('nanobind>=3.1,<4' numpy 'dask[array,distributed]' mypy ruff==0.8.4 pytest hypothesis opencv-python-headless pillow)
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

test_with_torch() {
  local folder=$work/torch version
  version=$("$python" -c 'import sys; print(*sys.version_info[:2], sep=".")')
  [[ -x $folder/bin/pytest ]] || micromamba create -q -y --override-channels -c conda-forge -p "$folder" \
    "python=$version" pytorch-cpu=2.10 torchvision 'libblas=*=*openblas' pytest hypothesis
  # The module would load the system's C++ library, which is too old for this PyTorch.
  grep -lE 'any_torch|tensor_of' tests/python/test_*.py |
    LD_PRELOAD=$folder/lib/libstdc++.so.6 PYTHONPATH=$work/site PIXFUSE_TEST_NEEDS=torch,torchvision \
      xargs "$folder/bin/python" -m pytest -q "$@"
}

lint() {
  build_module
  "$python" -B python/generate reference | diff docs/operations.md - ||
    { echo "docs/operations.md is behind the headers: run ./dev format" >&2; return 1; }
  "$python" -m ruff check "${python_folders[@]}"
  "$python" -m ruff format --check "${python_folders[@]}"
  (cd "$work/site" && "$python" -m mypy --config-file "$root/pyproject.toml" --cache-dir "$work/mypy" pixfuse \
    "$root"/python/*.py "$root"/python/generate/*.py "$root"/examples/python/*.py "$root"/bench/python/*.py \
    "$root"/docs/tutorial/*.py)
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
  torch)
    build_module
    test_with_torch "$@"
    ;;
  run)
    build_module
    PYTHONPATH=$work/site exec "$python" "$@"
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
