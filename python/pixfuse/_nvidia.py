"""Finds what NVIDIA's wheels have installed."""

import importlib.util
from pathlib import Path

# CUDA 13's wheels share one folder, and CUDA 12's have one each.
_FOLDERS = ("cu13", "cuda_nvrtc", "cublas", "cufft")


def wheel_folders() -> list[Path]:
    spec = importlib.util.find_spec("nvidia")
    roots = spec.submodule_search_locations if spec is not None else None
    candidates = (Path(root, name, "lib") for root in roots or () for name in _FOLDERS)
    return [folder for folder in candidates if folder.is_dir()]
