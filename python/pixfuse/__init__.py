"""Fused image arithmetic on CUDA GPUs and CPUs.

An operation takes NumPy, PyTorch or CuPy arrays, numbers and tuples of numbers, and builds a lazy `Expr`.
`eval`, or an operation's `out=`, computes a whole expression in as few passes over memory as it can.
`fuse` does that for a function of images, each time it is called.
"""

import os as _os

from . import _core, _dispatch, _display, _nvidia, _pickle
from ._core import *  # noqa: F403
from ._fuse import Fused as Fused
from ._fuse import fuse as fuse
from ._support import Cartesian as Cartesian
from ._support import Components as Components
from ._support import Counters as Counters
from ._support import Extrema as Extrema
from ._support import Features as Features
from ._support import Found as Found
from ._support import MeanStddev as MeanStddev
from ._support import Nearest as Nearest
from ._support import Nv12 as Nv12
from ._support import Polar as Polar
from ._support import Regions as Regions
from ._support import Segmented as Segmented
from ._support import Tracked as Tracked
from ._support import bfloat16 as bfloat16

__version__: str = _core._version()

_dispatch.install()
_display.install()
_pickle.install()

for _folder in _nvidia.wheel_folders():
    _core._add_library_folder(_folder)

if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(after_in_child=_core._after_fork)
