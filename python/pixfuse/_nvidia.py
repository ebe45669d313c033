"""Finds what NVIDIA's wheels have installed."""

import importlib.util
from pathlib import Path

# CUDA 13's wheels share one folder, and CUDA 12's have one each.
_FOLDERS = ("cu13", "cuda_nvrtc", "cublas", "cufft")
# Linux has the libraries in the first, and Windows in one of the others.
_PLACES = ("lib", "bin", "bin/x86_64")


def wheel_folders() -> list[Path]:
    spec = importlib.util.find_spec("nvidia")
    roots = spec.submodule_search_locations if spec is not None else None
    candidates = (Path(root, name, place) for root in roots or () for name in _FOLDERS for place in _PLACES)
    return [folder for folder in candidates if folder.is_dir()]
