"""Runs the GPU tests on the emulator, and fails unless their kernels cover every node and primitive."""

import argparse
import fnmatch
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

OP_TABLE = Path(__file__).resolve().parents[2] / "src/ir/op.hpp"

NEED_NVIDIA_LIBRARIES = [
    "*.Gemm*",
    "*.Dft*",
    "FieldCases.Transforms*",
    "Signals.ConvolutionByTransforms*",
    "Signals.WhatIsNotFinite*",
    "Signals.ASmallKernel*",
    "Signals.MiddlingKernels*",
    "Convolution.Checking*",
    "Convolution.AMiddling*",
    "Convolution.ALargeKernel*",
    "Anywhere.*gemm",
    "Anywhere.*dft",
    "EachItem.*gemm",
    "EachItem.*dft",
    "EachItem.*_convolve",
    "Items.ShareTheLaunchesOfProducts*",
    "EachStandIn.*gemm",
    "EachStandIn.*dft",
]
# The fake driver runs queued work on whichever thread waits for it.
HOLD_A_STREAM = [
    "*AHeld*",
    "Streams.WorkWaitsBehindACallback*",
    "Streams.AnythingMayBe*",
    "Transfers.AWrappedStreamKeepsItsOrder*",
]
TOO_LARGE = ["*FourGibibytes*", "*MoreTilesThanBlocks*"]
ONLY_WITH_ALL = [
    "LargeChannels.MergeUndoesSplit*",
    "Reductions.CountAndExtremaWithSpecialValues*",
    "ReductionResults.OfManyAtOnce*",
    "StencilRules.TallAndWideShapes*",
]
# Each parameter is another operation.
NEVER_SAMPLED = ["Elementwise.AllPairsOfExtremeValues*"]

# NVIDIA's libraries compute the last two. The planner and the runtime resolve the others.
IN_NO_KERNEL = {
    "by_device",
    "first_pixel",
    "through_memory",
    "later_result",
    "more_operands",
    "weights",
    "fold_items",
    "regroup",
    "dft",
    "gemm",
}


def matches(test: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatchcase(test, pattern) for pattern in patterns)


def gpu_tests(program: Path) -> list[str]:
    listing = subprocess.check_output([program, "--gtest_list_tests", "--gtest_filter=*/cuda*"], text=True)
    tests, suite = [], ""
    for line in filter(None, listing.splitlines()):
        if line.startswith(" "):
            tests.append(suite + line.split()[0])
        else:
            suite = line.split()[0]
    return [test for test in tests if not matches(test, NEED_NVIDIA_LIBRARIES + HOLD_A_STREAM + TOO_LARGE)]


def sample_of(tests: list[str], seed: int) -> list[str]:
    """One parameter of each test body. Adding a body does not change the choice for the others."""
    by_body = defaultdict(list)
    for test in tests:
        if not matches(test, ONLY_WITH_ALL):
            by_body[test if matches(test, NEVER_SAMPLED) else test.rpartition("/")[0]].append(test)
    return [random.Random(f"{seed} {body}").choice(choices) for body, choices in by_body.items()]


def run_test(build: Path, cache: str, test: str) -> bool:
    environment = os.environ | {
        "PIXFUSE_DEVICE": "cuda",
        "PIXFUSE_CACHE_DIR": cache,
        "PIXFUSE_CUDA_LIBRARY_PATH": str(build / "tests/emulator/lib"),
        # LeakSanitizer crashes on the thread-local storage of so many libraries.
        "ASAN_OPTIONS": "detect_stack_use_after_return=0:detect_leaks=0",
    }
    command = [str(build / "bin/pixfuse_tests"), "--gtest_brief=1", f"--gtest_filter={test}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    if result.returncode != 0:
        print(f"FAILED {test}\n{(result.stdout + result.stderr)[:3000]}", flush=True)
    return result.returncode == 0


# These share a kernel template, whose first argument is a HistogramResult.
ENDINGS_OF_HISTOGRAMS = {("histogram", "2"): "otsu", ("histogram", "3"): "equalizing_table"}


def nodes_that_ran(cache: str) -> set[str]:
    nodes = set()
    for entry in Path(cache).iterdir():
        text = entry.read_text(encoding="latin-1")
        if listed := re.search(r"// Nodes:(.*)", text):
            nodes.update(listed[1].split())
        if primitive := re.search(r"^(\w+)<(\w+).*>\(arguments(?:\);|\.own)", text, re.M):
            nodes.add(ENDINGS_OF_HISTOGRAMS.get(primitive.groups(), primitive[1]))
    return nodes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the asan preset")
    parser.add_argument("--all", action="store_true", help="every parameter of every test")
    parser.add_argument("--seed", type=int, default=1, help="chooses the sample")
    parser.add_argument("--only", metavar="PATTERN", help="just the tests with such names, as 'Stencil*'")
    arguments = parser.parse_args()

    tests = gpu_tests(arguments.build / "bin/pixfuse_tests")
    tests = tests if arguments.all else sample_of(tests, arguments.seed)
    tests = fnmatch.filter(tests, arguments.only or "*")
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(lambda test: run_test(arguments.build, cache, test), tests))
        ran = nodes_that_ran(cache)
    print(f"emulated: {passed} of {len(tests)} tests passed, in {time.monotonic() - start:.0f} s")
    declared = set(re.findall(r"^ +X\((\w+),", OP_TABLE.read_text(encoding="utf-8"), re.M))
    missing = set() if arguments.only else declared - IN_NO_KERNEL - ran
    if missing:
        print("no kernel had:", *sorted(missing))
    return 0 if tests and passed == len(tests) and not missing else 1


if __name__ == "__main__":
    sys.exit(main())
