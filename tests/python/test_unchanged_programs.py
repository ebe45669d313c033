"""`python -m pixfuse.opencv` and install(). Each changes cv2 for good, so each has its own process."""

import subprocess
import sys
from pathlib import Path

import pytest

SPELLINGS = """
import sys
import cv2
import cv2.cuda
import numpy as np
from cv2 import cuda
from cv2.cuda import GpuMat
from helper import FACTOR

assert cuda is cv2.cuda and GpuMat is cv2.cuda_GpuMat is cv2.cuda.GpuMat
stream = cv2.cuda_Stream()
start, end = cv2.cuda_Event(cv2.cuda.Event_BLOCKING_SYNC), cv2.cuda.Event(cv2.cuda.EVENT_DEFAULT)
pinned = cv2.cuda_HostMem(np.full((4, 6), 7, np.uint8), cv2.cuda.HostMem_PAGE_LOCKED)
image = cv2.cuda_GpuMat()
start.record(stream)
image.upload(pinned, stream)
image = cv2.cuda.resize(image, (3, 2), interpolation=cv2.INTER_NEAREST, stream=stream)
image = cv2.cuda.multiplyWithScalar(image, FACTOR, stream=cv2.cuda.Stream_Null())
end.record(cv2.cuda_Stream.Null())
assert cv2.cuda.Event_elapsedTime(start, end) >= 0 and cv2.cuda.Event_DISABLE_TIMING == 2
print(__name__, sys.argv[1:], cv2.add(image.download(), 1).sum(), cv2.cuda.getCudaEnabledDeviceCount() >= 0)
sys.exit(3)
"""

WORKERS = """
import multiprocessing
import cv2
import numpy as np

def total(value):
    return cv2.cuda.sum(cv2.cuda_GpuMat(np.full((2, 2), value, np.uint8)))[0]

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map_async(total, [1, 2]).get(60))
"""

HIDES_ERRORS = """
import cv2
for _ in range(3):
    for attempt in (lambda: cv2.cuda.fastNlMeansDenoising, lambda: cv2.cuda_GpuMatND, lambda: cv2.nothing):
        try:
            attempt()
        except Exception as error:
            print(type(error).__name__)
"""

BESIDE_A_CUDA_BUILD = """
import cv2, cuda_build, pixfuse.opencv as ours
ours.install()
from cv2 import cudacodec

params = cv2.cudacodec_VideoReaderInitParams()
params.first = 7
reader, stream = cudacodec.createVideoReader("film", params=params), cv2.cuda_Stream()
assert isinstance(reader, cudacodec.VideoReader) and cudacodec.H264 == 4 and cv2.cuda.add is ours.add
_, first = reader.nextFrame()
_, second = reader.nextFrame(cv2.cuda_GpuMat(), stream)
_, third = reader.nextFrame(frame=second, stream=stream)
more, last = reader.nextFrame(third)
assert third is second and not more and last.empty() and type(first) is type(last) is ours.GpuMat
assert cuda_build.streams_seen == [0, stream.cudaPtr(), stream.cudaPtr(), 0]
print(cv2.cuda.sum(first)[0], cv2.cuda.sum(third)[0])

cascade, view = cv2.cuda_CascadeClassifier.create("faces.xml"), first[1:, 2:]
with cv2.cuda.FusedScope():
    first.setTo(0)
    first[2:, 3:4] = 1
    print(cascade.convert(cascade.detectMultiScale(view)))
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=100)


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments):
        (tmp_path / "my program.py").write_text(source)
        return python("-m", "pixfuse.opencv", tmp_path / "my program.py", *arguments)

    return run


def test_a_program_runs_with_every_spelling_and_its_own_arguments(run, tmp_path):
    (tmp_path / "helper.py").write_text("FACTOR = 3")
    done = run(SPELLINGS, "--help", "--", "a b")
    assert done.stdout == f"__main__ ['--help', '--', 'a b'] {6 * 22} True\n", done.stderr
    assert done.returncode == 3


def test_spawned_workers_get_pixfuse_too(run):
    done = run(WORKERS)
    assert done.stdout == "[4.0, 8.0]\n", done.stderr


def test_a_name_that_is_lacking_warns_once(run):
    done = run(HIDES_ERRORS)
    assert done.stdout.split() == ["AttributeError"] * 9
    warnings = [line.split("my program.py:")[1] for line in done.stderr.splitlines() if "Warning" in line]
    assert warnings == [
        "4: RuntimeWarning: pixfuse has no cv2.cuda.fastNlMeansDenoising",
        "4: RuntimeWarning: pixfuse has no cv2.cuda_GpuMatND",
    ]


def test_only_install_changes_cv2():
    done = python(
        "-c",
        "import cv2; before = dict(vars(cv2)), dict(vars(cv2.cuda))\n"
        "import pixfuse.opencv as ours; assert before == (vars(cv2), vars(cv2.cuda))\n"
        "ours.install(); cuda = cv2.cuda; ours.install()\n"
        "assert cv2.cuda is cuda and cuda.add is ours.add and cv2.add is before[0]['add']",
    )
    assert done.returncode == 0, done.stderr


def test_a_cuda_builds_other_modules_take_and_give_our_images_and_streams():
    path = f"import sys; sys.path.append({str(Path(__file__).parent)!r})"
    done = python("-c", path + BESIDE_A_CUDA_BUILD)
    assert done.stdout == f"{7.0 * 15} {9.0 * 15}\n[[1, 1]]\n", done.stderr


def test_a_missing_script_is_named():
    done = python("-m", "pixfuse.opencv", "no such.py")
    assert done.returncode == 2 and "can't read no such.py: No such file" in done.stderr
