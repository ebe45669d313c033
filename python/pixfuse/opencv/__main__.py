"""Runs an unchanged cv2.cuda program on pixfuse."""

import argparse
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from ._install import install

PROGRAM_VARIABLE = "PIXFUSE_OPENCV_PROGRAM"


def main() -> None:
    parser = argparse.ArgumentParser("python -m pixfuse.opencv", description=__doc__)
    parser.add_argument("script")
    parser.add_argument("arguments", nargs="*", default=[], help="the script's own")
    # Not all of them, as argparse would take a `--` out.
    script = Path(parser.parse_args(sys.argv[1:2]).script)
    try:
        source = script.read_bytes()
        install()
    except OSError as error:
        parser.error(f"can't read {script}: {error.strerror}")
    except ImportError as error:
        parser.error(f"it needs cv2, as from `pip install opencv-python`: {error}")

    del sys.argv[0]
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):  # Python 3.10 has only the second.
        sys.path[0] = str(script.resolve().parent)
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__file__ = os.environ[PROGRAM_VARIABLE] = str(script.absolute())
    # multiprocessing's new processes import the main module by its spec.
    program.__spec__ = importlib.util.find_spec(f"{__package__}._in_child")
    exec(compile(source, program.__file__, "exec"), vars(program))


if __name__ == "__main__":
    main()
