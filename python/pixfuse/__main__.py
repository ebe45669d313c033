"""The `pixfuse` command."""

import argparse
import sys
from pathlib import Path

from . import __version__, _core
from ._port import port_paths


def _show_progress(done: int, total: int) -> None:
    if done * 20 // total != (done - 1) * 20 // total:
        print(f"compiled {done} of {total}", flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("pixfuse", description="Fused image arithmetic on CUDA GPUs and CPUs")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the devices, the libraries found and the kernel cache")

    warm = commands.add_parser("warm", help="compile the common kernels, or a recorded run's, into the cache")
    warm.add_argument("--arch", type=int, default=0, help="such as 87; by default this machine's GPU's")
    warm.add_argument("--cuda", type=int, default=0, help="12 or 13; by default this machine's")
    warm.add_argument("--from", dest="recording", default="", help="the PIXFUSE_CACHE_DIR of an earlier run")

    port = commands.add_parser("port", help="show how C++ sources change from cv::cuda to pixfuse")
    port.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a source file, or a folder of them"
    )
    port.add_argument("--write", action="store_true", help="change the files")
    return parser


def main() -> None:
    arguments = _parser().parse_args()
    try:
        if arguments.command == "info":
            print(_core.describe_system(), end="")
        elif arguments.command == "warm":
            added = _core._warm_cache(arguments.arch, arguments.cuda, arguments.recording, _show_progress)
            print(f"{added} kernels added")
        else:
            port_paths(arguments.paths, arguments.write)
    except (_core.Error, OSError, ValueError) as error:
        sys.exit(f"pixfuse: {error}")


if __name__ == "__main__":
    main()
