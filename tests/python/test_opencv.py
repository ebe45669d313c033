"""pixfuse.opencv's functions, against cv2's on the CPU. They run on the default device."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from images import BYTES, INTEGERS, REALS, assert_same, images, noise

from pixfuse import opencv as cuda

SMALL = (1, 3, 4)
NARROW = [*INTEGERS[:4], REALS[0]]
A, B = (noise((9, 13, 3), np.uint8, seed) for seed in range(2))
GREY, MASK = A[..., 0].copy(), (B[..., 0] > 100).astype(np.uint8)
X, Y = (noise((9, 13), np.float32, seed) for seed in range(2))
XY = np.dstack([X, Y])


def on_both(function, *arguments, **keywords):
    """A function's result on GpuMats, which must be a GpuMat, and equal to its result on arrays."""
    on_host = function(*arguments, **keywords)
    uploaded = [cuda.GpuMat(item) if isinstance(item, np.ndarray) else item for item in arguments]
    on_device = function(*uploaded, **keywords)
    for array, mat in zip(on_host, on_device) if isinstance(on_host, tuple) else [(on_host, on_device)]:
        assert type(array) is np.ndarray and type(mat) is cuda.GpuMat
        np.testing.assert_allclose(mat.download(), array, rtol=1e-5, atol=1e-3 * (array.dtype.kind == "f"))
    return on_host


def assert_near(result, expected, tolerance=1e-4):
    np.testing.assert_allclose(result, expected, rtol=1e-5, atol=tolerance)


def test_constants_are_cv2s():
    names = [name for name in dir(cuda) if name.isupper() and not callable(getattr(cuda, name))]
    assert len(names) > 70
    # Only a CUDA build has these.
    own = {"ALPHA_PREMUL": 12, "ALPHA_XOR_PREMUL": 10, "CCL_BKE": 0, "THIRD_ORDER_MOMENTS": 3}
    assert {name: getattr(cuda, name) for name in own} == own
    names = [
        name for name in names if not name.startswith("ALPHA_") and "_ORDER_" not in name and name not in own
    ]
    assert {name: getattr(cuda, name) for name in names} == {name: getattr(cv2, name) for name in names}


@pytest.mark.parametrize("name", "add subtract absdiff min max bitwise_and bitwise_or bitwise_xor".split())
@given(case=images(2, NARROW, SMALL, least=5))
def test_two_images(name, case):
    arrays, operands = case
    result = getattr(cuda, name)(*operands, cuda.GpuMat())
    assert result.download().tobytes() == getattr(cv2, name)(*arrays).tobytes()


@given(case=images(2, NARROW, SMALL, least=5, limit=100), cmpop=st.integers(0, 5))
def test_products_and_comparisons(case, cmpop):
    (a, b), _ = case
    b[b == 0] = 1
    assert_near(on_both(cuda.multiply, a, b, scale=0.5), cv2.multiply(a, b, scale=0.5))
    assert_near(on_both(cuda.divide, a, b, dtype=cv2.CV_32F), a / b.astype(float))
    assert_near(on_both(cuda.addWeighted, a, 0.5, b, 0.25, 3), cv2.addWeighted(a, 0.5, b, 0.25, 3))
    assert_same(on_both(cuda.compare, a, b, cmpop), cv2.compare(a, b, cmpop))


def test_numbers_as_operands():
    assert_same(on_both(cuda.divide, A, 2), np.rint(A / 2).astype(np.uint8))
    assert_same(on_both(cuda.subtract, 255, A), ~A)
    assert_same(on_both(cuda.add, A, (1, 2)), cv2.add(A, (1, 2, 0, 0)))
    assert_same(cuda.divide(X, 0), 0 * abs(X))
    lower, upper = np.array([0, 50, 50]), np.array([200, 255, 255])
    assert_same(cuda.inRange(cuda.GpuMat(A), lower, upper).download(), cv2.inRange(A, lower, upper))
    assert_same(cuda.compareWithScalar(GREY, 20.7, cv2.CMP_GT), cv2.compare(GREY, 20.7, cv2.CMP_GT))


@pytest.mark.parametrize(
    "name", "add subtract multiply absdiff min max bitwise_and bitwise_or bitwise_xor".split()
)
def test_the_scalar_spellings(name):
    function = getattr(cuda, name + ("_with_scalar" if "_" in name else "WithScalar"))
    for given_as, numbers in (3, (3, 0, 0)), ((3, 2, 1), (3, 2, 1)):
        assert_same(on_both(function, A, given_as), getattr(cv2, name)(A, np.full_like(A, numbers)))
    assert_same(cuda.divideWithScalar(A, (1, 1)), A * np.uint8([1, 1, 0]))


def test_one_image():
    positive = abs(X) / 20 + 0.1
    for name in "sqrt", "exp", "log":
        assert_near(on_both(getattr(cuda, name), positive), getattr(cv2, name)(positive))
    assert_near(on_both(cuda.pow, X, 3), cv2.pow(X, 3))
    assert_same(on_both(cuda.abs, X), abs(X))
    assert_same(on_both(cuda.sqr, A), cv2.multiply(A, A))
    assert_same(on_both(cuda.bitwise_not, A, mask=MASK), cv2.bitwise_not(A, mask=MASK))
    assert_same(on_both(cuda.lshift, A, (1, 2, 3)), A << np.uint8([1, 2, 3]))
    assert_same(on_both(cuda.rshift, GREY, 2), GREY >> 2)
    assert_same(on_both(cuda.convertFp16, X), X.astype(np.float16).view(np.int16))


@given(case=images(1, BYTES, [1], least=10), kind=st.integers(0, 4), method=st.sampled_from([0, 8, 16]))
def test_threshold(case, kind, method):
    (x,), _ = case
    level, result = cuda.threshold(cuda.GpuMat(x), 100.5, 200, kind | method)
    expected_level, expected = cv2.threshold(x, 100.5, 200, kind | method)
    assert level == expected_level
    assert_same(result.download(), expected)


def test_bounds_and_levels_are_rounded_as_cv2_rounds_them():
    whole, real = np.uint8([[9, 10, 21, 22, 23]]), np.float32([[0, 0.1, 0.7, 1, 2]])
    assert_same(cuda.inRange(whole, 10.4, 20.6), cv2.inRange(whole, 10.4, 20.6))
    assert_same(cuda.inRange(real, 0.7, 0.7), cv2.inRange(real, 0.7, 0.7))
    assert_same(cuda.compare(real, 0.1, cv2.CMP_GT), cv2.compare(real, 0.1, cv2.CMP_GT))
    assert_same(cuda.threshold(real, 0.1, 9, cv2.THRESH_BINARY)[1], cv2.threshold(real, 0.1, 9, 0)[1])


def test_polar_forms():
    length, angle = np.hypot(X, Y), np.degrees(np.arctan2(Y, X)) % 360
    for planes in (X, Y), (XY,):
        assert_near(on_both(cuda.magnitude, *planes), length)
        assert_near(on_both(cuda.magnitudeSqr, *planes), length**2)
        assert_near(on_both(cuda.phase, *planes, angleInDegrees=True), angle)
        assert_near(on_both(cuda.cartToPolar, *planes, angleInDegrees=True), (length, angle))
    assert_near(on_both(cuda.polarToCart, length, angle, angleInDegrees=True), (X, Y))
    assert_near(cuda.polarToCart(None, angle, angleInDegrees=True), (X / length, Y / length))
    assert_near(cuda.polarToCart(length, np.radians(angle), xy=cuda.GpuMat()).download(), XY)
    assert_near(cuda.polarToCart(cuda.cartToPolar(xy=XY, magnitudeAngle=cuda.GpuMat())).download(), XY)


@given(case=images(1, NARROW, SMALL, least=5), code=st.integers(-1, 1), border=st.integers(0, 4))
def test_layout(case, code, border):
    (x,), _ = case
    assert_same(on_both(cuda.flip, x, code), cv2.flip(x, code))
    assert_same(on_both(cuda.transpose, x), cv2.transpose(x))
    bordered = on_both(cuda.copyMakeBorder, x, 1, 2, 3, 4, border, value=7)
    assert_same(bordered, cv2.copyMakeBorder(x, 1, 2, 3, 4, border, value=7))
    assert_same(np.array(on_both(cuda.split, x)), np.array(cv2.split(x)))
    assert_same(cuda.merge(cuda.split(cuda.GpuMat(x))).download(), x)


@pytest.mark.parametrize(
    "table", [noise(256, np.uint8), noise((1, 256, 3), np.uint8), noise((16, 16), np.uint8)]
)
def test_look_up_tables(table):
    expected = cv2.LUT(A, table.reshape(1, 256, -1))
    for entries in table, cuda.GpuMat(table):
        assert_same(on_both(cuda.createLookUpTable(entries).transform, A), expected)


@given(case=images(1, NARROW, SMALL, least=5))
def test_sums_and_norms(case):
    (x,), (operand,) = case
    wide = x.astype(float)
    for name, terms in ("sum", wide), ("absSum", abs(wide)), ("sqrSum", wide * wide):
        assert_near(getattr(cuda, name)(operand), cv2.sumElems(terms))
        stored = on_both(getattr(cuda, "calc" + name[0].upper() + name[1:]), x)
        assert_near(stored, terms.sum((0, 1), keepdims=True))
    for kind in cv2.NORM_INF, cv2.NORM_L1, cv2.NORM_L2:
        assert_near(cuda.norm(operand, kind), cv2.norm(x, kind))
        assert_near(on_both(cuda.calcNorm, x, kind), [[cv2.norm(x, kind)]])
        assert_near(cuda.norm(operand, x[::-1], kind), cv2.norm(wide, wide[::-1], kind))
    assert_near(on_both(cuda.calcNormDiff, x, x[::-1]), [[cv2.norm(wide, wide[::-1])]])


def test_statistics_under_a_mask():
    low, high, low_at, high_at = expected = cv2.minMaxLoc(GREY, MASK)
    assert cuda.minMaxLoc(cuda.GpuMat(GREY), MASK) == expected
    assert cuda.minMax(GREY, MASK) == (low, high)
    assert_same(on_both(cuda.findMinMax, GREY, mask=MASK), np.int32([[low, high]]))
    values, places = on_both(cuda.findMinMaxLoc, GREY, mask=MASK)
    assert_same(values, np.int32([[low], [high]]))
    assert_same(places, np.int32([[13 * y + x] for x, y in (low_at, high_at)]))
    assert cuda.norm(GREY, normType=cv2.NORM_L1, mask=MASK) == cv2.norm(GREY, cv2.NORM_L1, MASK)
    assert_near(on_both(cuda.meanStdDev, GREY, MASK), np.hstack(cv2.meanStdDev(GREY, mask=MASK)))
    count = cuda.countNonZero(cuda.GpuMat(MASK))
    assert type(count) is int and count == cv2.countNonZero(MASK)
    assert_same(cuda.countNonZero(MASK, cuda.GpuMat()).download(), np.int32([[count]]))


def test_totals():
    for dim in 0, 1:
        assert_same(
            on_both(cuda.reduce, A, dim, 0, dtype=cv2.CV_32S), cv2.reduce(A, dim, 0, dtype=cv2.CV_32S)
        )
    expected = cv2.normalize(X, None, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
    assert_near(on_both(cuda.normalize, X, 0, 1, cv2.NORM_MINMAX, cv2.CV_32F), expected)
    sums, squares = cv2.integral2(GREY)
    assert_same(on_both(cuda.integral, GREY), sums)
    assert_same(on_both(cuda.sqrIntegral, GREY), squares)
    assert_near(on_both(cuda.rectStdDev, sums, squares, (0, 0, 4, 3))[2, 1], GREY[2:5, 1:5].std())


def test_algebra():
    assert_near(on_both(cuda.gemm, X, Y, 2, None, 0, flags=cv2.GEMM_2_T), 2 * X @ Y.T, 0.1)
    product = cv2.mulSpectrums(XY, XY[::-1], 0, conjB=True)
    assert_near(on_both(cuda.mulSpectrums, XY, XY[::-1], 0, conjB=True), product, 0.01)
    assert_near(on_both(cuda.mulAndScaleSpectrums, XY, XY[::-1], 0, 0.5, conjB=True), product / 2, 0.01)
    assert_near(on_both(cuda.dft, XY, (13, 9)), cv2.dft(XY), 0.01)
    half = cuda.dft(cuda.GpuMat(X), (13, 9))
    assert half.isContinuous() and half.size() == (7, 9)
    inverse = cuda.createDFT((13, 9), cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE | cv2.DFT_COMPLEX_INPUT)
    assert_near(inverse.compute(half).download(), X)
    matches = on_both(cuda.createConvolution().convolve, X, Y[:3, :4], ccorr=True)
    assert_near(matches, cv2.matchTemplate(X, Y[:3, :4], cv2.TM_CCORR), 0.1)


def test_destinations():
    whole = cuda.GpuMat(B)
    view = cuda.GpuMat(whole, (1, 2, 5, 4))
    assert cuda.add(A[:4, :5], 1, view, MASK[:4, :5]) is view
    expected = B.copy()
    expected[2:6, 1:6] = np.where(MASK[:4, :5, None], cv2.add(A[:4, :5], (1, 1, 1, 0)), B[2:6, 1:6])
    assert_same(whole.download(), expected)
    assert cuda.abs(X, view) is view and view.type() == cv2.CV_32FC1
    assert_same(whole.download(), expected)
    array = np.empty_like(A)
    assert cuda.bitwise_not(cuda.GpuMat(A), array) is array
    assert_same(array, ~A)
    assert_same(cuda.abs(X, array), abs(X))
    planes = [cuda.GpuMat() for _ in range(3)]
    cuda.split(A, planes)
    assert_same(planes[2].download(), A[..., 2])


def test_a_refused_call_leaves_its_destination():
    dst = cuda.GpuMat(A)
    with pytest.raises(ValueError, match=r"add: sizes differ \(13x9 and 13x8\)"):
        cuda.add(X, X[1:], dst)
    with pytest.raises(TypeError, match="expected a GpuMat or an array, not str"):
        cuda.abs("image", dst)
    with pytest.raises(TypeError, match="expected a Stream"):
        cuda.abs(X, dst, 0)
    with pytest.raises(ValueError, match="256 entries"):
        cuda.createLookUpTable(A)
    assert_same(dst.download(), A)
