"""The adapter's objects hold memory flat. With PIXFUSE_TEST_LOOPS=50, each takes 10,000 frames."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from images import noise

from pixfuse import opencv as cuda

SCENE = cv2.resize(noise((20, 28), np.uint8), (112, 80), interpolation=cv2.INTER_NEAREST)
POINTS = np.float32([[[40, 30], [70.5, 55.25]]])


def segment(model, frame, _, stream):
    return model.apply(frame, -1, stream), model.getBackgroundImage(stream)


def flow(method, earlier, later, stream):
    return method.calc(earlier, later, None, stream)


OBJECTS = {
    "mog2": (cuda.createBackgroundSubtractorMOG2, segment),
    "mog": (cuda.createBackgroundSubtractorMOG, segment),
    "farneback": (lambda: cuda.FarnebackOpticalFlow.create(numIters=1), flow),
    "tv_l1": (lambda: cuda.OpticalFlowDual_TVL1.create(nscales=2, warps=2, iterations=6), flow),
    "dense_lk": (lambda: cuda.DensePyrLKOpticalFlow.create((3, 3), 1, 1), flow),
    "sparse_lk": (
        cuda.SparsePyrLKOpticalFlow.create,
        lambda own, a, b, stream: own.calc(a, b, cuda.GpuMat(POINTS), None, stream=stream),
    ),
    "blocks": (lambda: cuda.createStereoBM(16, 5), lambda own, a, b, stream: own.compute(a, b, stream)),
    "paths": (
        lambda: cuda.createStereoSGM(0, 64),
        lambda own, a, b, stream: own.compute_with_stream(a, b, stream),
    ),
    "fast": (cuda.FastFeatureDetector.create, lambda own, a, _, stream: own.detectAsync(a, stream=stream)),
    "orb": (cuda.ORB.create, lambda own, a, _, stream: own.detectAndComputeAsync(a, None, stream=stream)),
    "matcher": (
        lambda: cuda.DescriptorMatcher.createBFMatcher(cv2.NORM_HAMMING),
        lambda own, a, b, stream: own.knnMatchAsync(a, b, 2, stream=stream),
    ),
}


def used_bytes(device):
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    return resident - (0 if device == "cpu" else cuda.DeviceInfo().freeMemory())


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_holds_memory_flat(device, name):
    create, use = OBJECTS[name]
    own, stream = create(), cuda.Stream()
    frames = [cuda.GpuMat(np.roll(SCENE, shift, 1)) for shift in range(3)]

    def after(count):
        for time in range(count):
            use(own, frames[time % 3], frames[(time + 1) % 3], stream)
            if time % 10 == 9:
                stream.waitForCompletion()
        return used_bytes(device)

    warm = after(50)
    assert after(200 * int(os.environ.get("PIXFUSE_TEST_LOOPS", 1))) - warm < 4 << 20
