"""Each of cv2's overloads, with every split of its arguments into positional ones and keywords."""

import inspect
import re

import cv2
import numpy as np
import pytest
from images import assert_same, noise
from overloads import ANGLE, LENGTH, MASK, OVERLOADS, POLAR, REAL, XY, A, assert_equal

from pixfuse import opencv as cuda

each_overload = pytest.mark.parametrize("overload", OVERLOADS, ids=lambda overload: overload.signature)


def positional_counts(overload):
    """There are no allocators, so that parameter is a keyword for None."""
    return range(len(overload.parameters) + ("allocator" not in overload.parameters))


@each_overload
def test_by_position_and_by_keyword(overload):
    for positional in positional_counts(overload):
        overload.check(overload.arguments(), positional)


@each_overload
@pytest.mark.parametrize("kind", [np.array, lambda numbers: [np.int16(number) for number in numbers]])
def test_with_numpys_integers(overload, kind):
    def convert(value):
        return kind(value) if type(value) is tuple else np.int64(value) if type(value) is int else value

    for positional in positional_counts(overload):
        overload.check({name: convert(value) for name, value in overload.arguments().items()}, positional)


# These take anything, as they have no effect or are read later.
UNREAD = re.compile(
    r"(mul\w*Spectrums|Event)\.flags|setBufferPool.*|BufferPool\.stream|createDFT\.flags"
    r"|.*\.(alloc_type|user_block_size|wholeSize|ofs|ccltype)"
)


@each_overload
def test_a_bad_argument_is_a_cv2_error(overload):
    with pytest.raises(cv2.error, match="unknown"):
        overload.call(overload.arguments() | {"unknown": 1}, positional_counts(overload)[-1])
    for name in overload.parameters:
        if UNREAD.fullmatch(f"{overload.name}.{name}"):
            continue
        for positional in positional_counts(overload):
            with pytest.raises(cv2.error):
                overload.call(overload.arguments() | {name: "text"}, positional)


def test_the_table_has_every_function():
    names = {name for name, item in vars(cuda).items() if inspect.isfunction(item) and name[0] != "_"}
    with_parameters = {name for name in names if inspect.signature(getattr(cuda, name)).parameters}
    assert with_parameters - {overload.name for overload in OVERLOADS} == {"CV_MAKETYPE"}


def test_the_table_has_what_the_installed_cv2_documents():
    documented = set()
    for kind in "", "GpuMat", "HostMem", "Stream", "Event", "BufferPool", "DeviceInfo":
        theirs, ours = (getattr(module, kind) if kind else module for module in (cv2.cuda, cuda))
        for name in set(dir(theirs)) & set(dir(ours)):
            for parameters in re.findall(rf"^{name}\((.+)\) ->", getattr(theirs, name).__doc__ or "", re.M):
                documented.add((f"{kind}.{name}".lstrip("."), *re.findall(r"\w+", parameters)))
    assert len(documented) > 40
    assert documented <= {(overload.name, *overload.parameters) for overload in OVERLOADS}


def test_none_holds_an_arguments_place():
    mat, mask, array = cuda.GpuMat(A), cuda.GpuMat(MASK), 0 * A
    assert mat.download(None, array) is array
    assert_equal(mat.convertTo(cv2.CV_32F, None, 2, 3), 2 * REAL + 3)
    assert_equal(mat.convertTo(cv2.CV_32F, None, None, 3), REAL + 3)
    assert_equal(mat.convertTo(cv2.CV_32F, 2, 3, None, cuda.GpuMat()), 2 * REAL + 3)
    for copy in mat.copyTo(mask, None), mat.copyTo(mask, stream=None), mat.copyTo(mask, dst=None):
        assert_equal((copy, mask), (A * MASK, MASK))
    assert_equal(cuda.cartToPolar(XY, None, True), POLAR)
    assert_equal(cuda.polarToCart(LENGTH, ANGLE, xy=None, angleInDegrees=True), XY)


def test_an_argument_given_twice_is_refused():
    mat = cuda.GpuMat(A)
    for call in (
        lambda: mat.download(0 * A, dst=0 * A),
        lambda: mat.convertTo(cv2.CV_32F, 2, alpha=2),
        lambda: mat.rowRange(1, 2, r=(1, 2)),
        lambda: cuda.GpuMat((8, 6), cv2.CV_8U, rows=6),
    ):
        with pytest.raises(TypeError, match="more than once|not both|multiple values"):
            call()


def test_an_empty_range_is_the_whole_axis():
    assert_equal(cuda.GpuMat(cuda.GpuMat(A), (), (1, 3)), cv2.UMat(cv2.UMat(A), (), (1, 3)).get())


def test_small_integers_do_not_overflow():
    wide = noise((2, 300), np.uint8)
    assert_equal(cuda.GpuMat(cuda.GpuMat(wide), np.uint8([200, 0, 100, 2])), wide[:, 200:])
    assert_equal(cuda.GpuMat(wide).col(np.uint8(255)), wide[:, 255:256])


def test_only_m_is_shared():
    mat = cuda.GpuMat(A)
    assert cuda.GpuMat(m=mat).cudaPtr() == mat.cudaPtr() != cuda.GpuMat(arr=mat).cudaPtr()


def test_arrays_as_buffers():
    array = A.copy()
    for result, expected in (
        (cuda.createContinuous(8, 6, cv2.CV_8U, array), A.reshape(8, 6)),
        (cuda.ensureSizeIsEnough(2, 3, cv2.CV_8U, array), A[:2, :3]),
    ):
        assert np.shares_memory(result, array)
        assert_same(result, expected)
    for function in cuda.createContinuous, cuda.ensureSizeIsEnough:
        result = function(7, 8, cv2.CV_16SC3, array)
        assert (result.shape, result.dtype) == ((7, 8, 3), np.int16)
