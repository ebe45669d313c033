"""GpuMats that share pixels: slices, against NumPy's, and arrays that come by DLPack."""

import gc
import pickle
import weakref

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import LAYOUTS, assert_same, laid_out, noise

import pixfuse as pf
from pixfuse import opencv as cuda

GREY, BGR = noise((6, 8), np.uint8), noise((6, 8, 3), np.uint8)
on_the_cpu = pytest.mark.skipif(pf.default_device() != "cpu", reason="the CPU is not the device")
bounds = st.none() | st.integers(-10, 10)
slices = st.builds(slice, bounds, bounds, st.sampled_from([None, 1]))


def test_a_slice_shares_the_pixels():
    image, expected = cuda.GpuMat(GREY), GREY.copy()
    view = image[1:3, 2:5]
    assert type(view) is cuda.GpuMat and view.size() == (3, 2) and view.locateROI() == ((8, 6), (2, 1))
    view.setTo(0)
    expected[1:3, 2:5] = 0
    assert_same(image.download(), expected)


@pytest.mark.parametrize("array", [GREY, BGR])
@given(rows=slices, columns=slices)
def test_slices_are_numpys(array, rows, columns):
    last = (..., columns) if array.ndim == 2 else (..., columns, slice(None))
    for key in (rows, columns), rows, (rows, ...), (rows, columns, ...), last, ..., (), np.s_[np.uint8(1) :]:
        image, expected = cuda.GpuMat(array), array.copy()
        assert image[key].size() == array[key].shape[1::-1]
        if array[key].size:
            assert_same(image[key].download(), array[key])
        image[key] = expected[key] = 7
        assert_same(image.download(), expected)


def test_assignment_to_a_slice():
    image, expected, patch = cuda.GpuMat(BGR), BGR.copy(), noise((2, 3, 3), np.uint8, 1)
    for value in (1, 2, 3), np.array([4, 5, 6]), np.float32(9), patch, patch[::-1].astype(float):
        image[1:3, -3:] = expected[1:3, -3:] = value
        assert_same(image.download(), expected)
    image[:2, :3], expected[:2, :3] = cuda.GpuMat(patch), patch
    image[1:, 1:], expected[1:, 1:] = image[:-1, :-1], expected[:-1, :-1].copy()
    image[:1], expected[:1] = np.full((1, 8, 3), 300.0), 255
    assert_same(image.download(), expected)


@pytest.mark.parametrize(
    "value, cause",
    [
        (BGR, r"the slice is \(2, 8, 3\), but the value is \(6, 8, 3\)"),
        (GREY[:2], r"the value is \(2, 8\)"),
        ((1, 2), "2 numbers don't suit 3 channels"),
        ("text", "not str"),
        (None, "the value is"),
    ],
)
def test_a_refused_assignment_writes_nothing(value, cause):
    image = cuda.GpuMat(BGR)
    with pytest.raises(cv2.error, match=cause):
        image[:2] = value
    assert_same(image.download(), BGR)


@pytest.mark.parametrize(
    "key, cause",
    [
        (np.s_[::2], "rows with a step of 1, not 2"),
        (np.s_[:, ::-1], "columns with a step of 1, not -1"),
        (np.s_[1], r"rows by a slice, not by int; for one of them, write i:i \+ 1"),
        (np.s_[:, 2], "columns by a slice"),
        (np.s_[..., 0], "all 3 channels"),
        (np.s_[:, :, :2], "all 3 channels"),
        (np.s_[..., ::-1], "channels with a step of 1"),
        (np.s_[[0, 1]], "not by list"),
        (GREY > 9, "not by ndarray$"),
        (None, "not by NoneType"),
        (np.s_[0.5:], "must be integers"),
        (np.s_[:, :, :, :], "4 indices are too many for 3 axes"),
        (np.s_[..., ...], "only one"),
    ],
)
def test_what_is_no_view(key, cause):
    image = cuda.GpuMat(BGR)
    with pytest.raises(IndexError, match=cause):
        image[key]
    with pytest.raises(IndexError, match=cause):
        image[key] = 0


def test_a_gpu_mat_is_no_sequence():
    image = cuda.GpuMat(GREY)
    for call in iter, list, len, reversed, cuda.merge, lambda image: 0 in image:
        with pytest.raises(TypeError):
            call(image)
    assert np.asarray(image).item() is image  # As with cv2's.
    assert np.array([image, image]).shape == (2,)


class Producer:
    """An array that has nothing but DLPack."""

    def __init__(self, array, device=None, **options):
        self.array, self.device, self.options = array, device, options

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | self.options)

    def __dlpack_device__(self):
        return self.device or self.array.__dlpack_device__()


@pytest.fixture
def xp(request):
    """The library whose arrays are on the device."""
    return np if pf.default_device() == "cpu" else request.getfixturevalue("cupy")


@pytest.mark.parametrize("wrap", [lambda array: array, Producer])
@pytest.mark.parametrize("layout", ["packed", "window"])
def test_from_dlpack_shares_both_ways(xp, wrap, layout):
    array, expected = laid_out(BGR, layout, xp), BGR.copy()
    image = cuda.GpuMat.from_dlpack(wrap(array))
    assert (type(image), image.size(), image.type()) == (cuda.GpuMat, (8, 6), cv2.CV_8UC3)
    image[1:3] = expected[1:3] = 5
    assert array.tolist() == expected.tolist()
    array[0] = expected[0] = 9
    assert_same(image.download(), expected)


@pytest.mark.parametrize("wrap", [lambda array: array, Producer])
@on_the_cpu
def test_from_dlpack_keeps_the_array_alive(wrap):
    array = BGR.copy()
    alive, view = weakref.ref(array), cuda.GpuMat.from_dlpack(wrap(array))[1:3]
    del array
    gc.collect()
    assert alive() is not None
    assert_same(view.download(), BGR[1:3])
    del view
    gc.collect()
    assert alive() is None


def test_from_dlpack_of_pixfuses_own():
    image = cuda.GpuMat(BGR)
    for producer in image, pf.asmat(image), Producer(image):
        assert cuda.GpuMat.from_dlpack(producer).cudaPtr() == image.cudaPtr()


def test_a_shared_array_is_pickled_as_device_memory(xp):
    copy = pf.asmat(pickle.loads(pickle.dumps(cuda.GpuMat.from_dlpack(xp.asarray(BGR)))))
    assert copy.memory == "device"
    assert_same(copy, BGR)


def test_a_shared_array_is_a_device_input(xp):
    assert type(cuda.bitwise_not(cuda.GpuMat.from_dlpack(xp.asarray(BGR)))) is cuda.GpuMat


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"packed", "window"}))
def test_from_dlpack_never_copies(xp, layout):
    with pytest.raises(pf.ArgumentError, match="from_dlpack: .*packed"):
        cuda.GpuMat.from_dlpack(laid_out(BGR, layout, xp))


def test_what_from_dlpack_refuses(xp):
    for array, cause in (
        ([[1]], "expected an array with __dlpack__, not list"),
        (xp.zeros(5), "2 or 3 axes, not 1"),
        (xp.zeros((2, 2, 2, 2)), "rank 4"),
        (xp.zeros((2, 2), np.int64), "int64 is not supported"),
        (Producer(GREY, (2, 99)), "is on cuda:99, but the current device is"),
        (Producer(GREY, (4, 0)), "is on DLPack device type 4"),
        (Producer(xp.zeros((2, 2)), copy=True), "only copies" if xp is np else "won't share it"),
        (Producer(xp.zeros((2, 2)), dl_device=(4, 0)), "won't share it"),
    ):
        with pytest.raises(cv2.error, match=f"^from_dlpack: .*{cause}"):
            cuda.GpuMat.from_dlpack(array)


@on_the_cpu
def test_a_read_only_array_is_not_written():
    image = cuda.GpuMat.from_dlpack(np.frombuffer(GREY.tobytes(), np.uint8).reshape(6, 8))
    with pytest.raises(cv2.error, match="read-only"):
        image[1:3] = 0
    assert_same(image.download(), GREY)
