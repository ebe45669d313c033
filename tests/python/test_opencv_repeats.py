"""A stream knows a call of pixfuse.opencv again by its numbers and the shapes of its images."""

import cv2
import numpy as np
import pytest

from pixfuse import opencv as cuda

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize("has_stream", [False, True])
def test_calls_that_are_alike_in_all_but_something(has_stream):
    random = np.random.default_rng(5)
    stream = cuda.Stream() if has_stream else None
    clahe, canny = cuda.createCLAHE(2, (2, 2)), cuda.createCannyEdgeDetector(50, 150)
    outputs = [cuda.GpuMat() for _ in range(3)]

    def draw():
        whole = random.integers(0, 256, (12, 24), np.uint8)
        left = int(random.choice([0, 4]))
        return whole[:, left : left + 16], cuda.GpuMat(whole).colRange(left, left + 16)

    def equalized(a, on_device, dst, number):
        clahe.setClipLimit(20 * number)
        return clahe.apply(on_device, stream, dst), cv2.createCLAHE(20 * number, (2, 2)).apply(a), 1

    def edges(a, on_device, dst, number):
        canny.setHighThreshold(300 * number)
        return canny.detect(on_device, dst, stream=stream), cv2.Canny(a.copy(), 50, 300 * number), 0

    def decoded(a, on_device, dst, number):
        code = cv2.COLOR_YUV2BGR_NV12 if number == 1 else cv2.COLOR_YUV2BGR_NV21
        return cuda.cvtColor(on_device, code, dst, stream=stream), cv2.cvtColor(a, code), 1

    def difference(a, on_device, dst, number):
        b, other = (a, on_device) if number == 1 else draw()
        return cuda.subtract(on_device, other, dst, stream=stream), cv2.subtract(a, b), 0

    def shifted(a, on_device, dst, number):
        matrix = np.float64([[1, 0, number], [0, 1, 0]])
        moved = cuda.warpAffine(on_device, matrix, (16, 12), dst, stream=stream)
        return moved, cv2.warpAffine(a, matrix, (16, 12)), 0

    calls = [equalized, edges, decoded, difference, shifted]
    for turn in range(400):
        a, on_device = draw()
        dst = [*outputs, None, on_device][random.integers(5)]
        result, expected, tolerance = calls[random.integers(5)](a, on_device, dst, int(random.integers(1, 3)))
        assert dst is None or result is dst
        np.testing.assert_allclose(result.download().astype(int), expected, atol=tolerance, err_msg=str(turn))
