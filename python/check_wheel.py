"""Checks an installed wheel, in an environment that has nothing else but NumPy."""

import importlib.metadata
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

import pixfuse as pf

SYSTEM_LIBRARIES = ("libc.", "libm.", "libgcc_s.", "libdl.", "libpthread.", "librt.")

package = Path(pf.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert not any(importlib.util.find_spec(name) for name in ("cv2", "dask"))
assert importlib.metadata.version("pixfuse") == pf.__version__
assert (package / "py.typed").exists() and "def absdiff(" in (package / "_core.pyi").read_text()

(module,) = package.glob("_core*.so")
assert (".abi3" in module.name) == (sys.version_info >= (3, 12)), module.name
for line in subprocess.run(["ldd", module], capture_output=True, text=True, check=True).stdout.splitlines():
    name, arrow, _ = line.strip().partition(" => ")
    assert not arrow or name.startswith(SYSTEM_LIBRARIES), line
# Another copy of a library that it holds, such as NumPy's OpenBLAS, must not take the place of its own.
exported = subprocess.check_output(["nm", "-DC", "--defined-only", module], text=True)
assert not re.search(r" (cblas_|tbb::|hwy::|std::locale|__cxa_)", exported), exported

licenses = {file.stem for file in importlib.metadata.files("pixfuse") or () if file.parent.name == "bundled"}
assert licenses == {"highway", "nanobind", "onetbb", "openblas", "robin_map", "xxhash"}, licenses

command = Path(sys.executable).with_name("pixfuse")
assert subprocess.check_output([command, "--version"], text=True).strip() == pf.__version__

matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
assert np.array_equal(pf.gemm(matrix, matrix.T) + 1, matrix @ matrix.T + 1) is True
print(f"pixfuse {pf.__version__} is self-contained, and runs on {pf.default_device()}")
