"""The main module of a process that multiprocessing spawns under `python -m pixfuse.opencv`."""

import os
import runpy

from pixfuse.opencv import install
from pixfuse.opencv.__main__ import PROGRAM_VARIABLE

if __name__ == "__mp_main__":
    install()
    globals().update(runpy.run_path(os.environ[PROGRAM_VARIABLE], run_name=__name__))
