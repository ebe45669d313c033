"""pixfuse.opencv's errors are cv2.error too. test_opencv_keywords.py tries each parameter."""

import inspect
import os
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest

import pixfuse as pf
from pixfuse import opencv as cuda

A = np.ones((6, 8), np.uint8)
BAD_ARGUMENT = cv2.Error.StsBadArg


def run(program, **environment):
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=os.environ | environment
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "call, kinds, code, func, cause",
    [
        (lambda: cuda.add(A, A[1:]), [pf.ArgumentError, ValueError], BAD_ARGUMENT, "add", "sizes differ"),
        (lambda: cuda.abs("image"), [TypeError], BAD_ARGUMENT, "abs", "not str"),
        (lambda: cuda.flip(A), [TypeError], BAD_ARGUMENT, "flip", "flipCode"),
        (lambda: cuda.minWithScalar(A, "3"), [TypeError], BAD_ARGUMENT, "minWithScalar", "not of str"),
        (lambda: cuda.GpuMat(rows=2, cols=2), [TypeError], BAD_ARGUMENT, "GpuMat", "GpuMat() missing"),
        (lambda: cuda.GpuMat(A).row(6), [pf.ArgumentError], BAD_ARGUMENT, "row", "not inside 8x6"),
        (lambda: cuda.GpuMat(A)[::2], [IndexError], cv2.Error.StsOutOfRange, "__getitem__", "step"),
        (
            lambda: cuda.GpuMat(1 << 24, 1 << 24, cv2.CV_64FC4),
            [pf.OutOfMemoryError, MemoryError],
            cv2.Error.StsNoMem,
            "GpuMat",
            "bytes",
        ),
    ],
)
def test_an_error_is_cv2s_and_pixfuses(call, kinds, code, func, cause):
    with pytest.raises(cv2.error):
        cv2.add(A, "text")  # This leaves its own attributes on cv2.error.
    with pytest.raises(cv2.error) as caught:
        call()
    assert caught.value.__suppress_context__ and caught.value.__cause__ is None
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert all(isinstance(error, kind) for kind in [cv2.error, *kinds])
        assert (error.code, error.func, error.file, error.line) == (code, func, "", -1)
        assert error.msg == error.err == str(error) and cause in error.msg


def test_a_device_failure():
    program = """
import cv2, pixfuse
from pixfuse import opencv as cuda
try:
    cuda.Stream()
except cv2.error as error:
    print(isinstance(error, pixfuse.DeviceError), error.code == cv2.Error.GpuApiCallError)
"""
    assert run(program, PIXFUSE_DEVICE="cuda", CUDA_VISIBLE_DEVICES="") == "True True\n"


@pytest.mark.parametrize(
    "imports", ["cv2, pixfuse.opencv", "pixfuse.opencv, cv2", "pixfuse, cv2, pixfuse.opencv"]
)
def test_either_may_be_imported_first(imports):
    program = f"""
import {imports}
try:
    pixfuse.opencv.setDevice(99)
except cv2.error as error:
    print(error.func, pixfuse.opencv.error is cv2.error)
"""
    assert run(program) == "setDevice True\n"


def test_cv2_is_left_as_it_was():
    program = """
import cv2
def state():
    return dict(vars(cv2)), dict(vars(cv2.cuda)), dict(vars(cv2.error)), cv2.error.__mro__
before = state()
from pixfuse import opencv as cuda
try:
    cuda.setDevice(99)
except cv2.error:
    print(state() == before)
"""
    assert run(program) == "True\n"


def test_errors_without_cv2():
    with pytest.raises(cv2.error) as caught:
        cuda.abs("image")
    program = f"""
import pickle, sys
sys.modules["cv2"] = None
from pixfuse import opencv as cuda
try:
    cuda.setDevice(99)
except cuda.error as error:
    print(isinstance(error, ValueError), error.func, pickle.loads({pickle.dumps(caught.value)}).func)
"""
    assert run(program) == "True setDevice abs\n"


def test_other_errors_are_left_alone():
    own = ValueError("the program's")

    def fail():
        raise own

    with pytest.raises(ValueError) as from_capture:
        cuda.Graph.capture(fail)
    with pytest.raises(ValueError) as from_scope, cuda.FusedScope():
        fail()
    assert from_capture.value is own and from_scope.value is own
    with pytest.raises(cv2.error) as caught:
        cuda.Graph.capture(lambda: cuda.abs("image"))
    assert caught.value.func == "abs"
    with pytest.raises(pf.ArgumentError) as native:
        pf.add(A, A[1:])
    assert not isinstance(native.value, cv2.error)


def test_functions_keep_their_signatures_and_pickle():
    assert list(inspect.signature(cuda.flip).parameters) == ["src", "flipCode", "dst", "stream"]
    assert list(inspect.signature(cuda.GpuMat().upload).parameters) == ["arr", "stream"]
    assert cuda.subtract.__doc__ == "src1 - src2"
    for name in "flip", "addWithScalar", "phase", "Stream_Null":
        function = getattr(cuda, name)
        assert function.__name__ == name and pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("kind", [pf.ArgumentError, pf.DeviceError, pf.OutOfMemoryError])
def test_an_error_can_be_remade_as_dask_does(kind):
    assert type(kind.__new__(kind)) is kind
