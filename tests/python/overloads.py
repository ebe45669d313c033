"""Each of cv2's overloads, with arguments and the answer that it must give."""

import re

import cv2
import numpy as np
import pytest
from images import noise

import pixfuse as pf
from pixfuse import opencv as cuda

A, B = (noise((6, 8), np.uint8, seed, limit=100) + 1 for seed in range(2))
X, Y = (noise((6, 8), np.float32, seed, limit=10) for seed in range(2))
BGR, TABLE, TAPS = noise((6, 8, 3), np.uint8), noise((1, 256), np.uint8), np.float32([1, 2, 4])
MASK = (B > 50).astype(np.uint8)
WIDE, XY, YX = A.astype(float), np.dstack([X, Y]), np.dstack([Y, X])
LENGTH, ANGLE = np.hypot(X, Y), np.degrees(np.arctan2(Y, X)) % 360
POLAR, SEVENS = np.dstack([LENGTH, ANGLE]), np.full_like(A, 7)
PACKED = cuda.GpuMat(A).copyTo(cuda.createContinuous(6, 8, cv2.CV_8U))
LOW, HIGH, LOW_AT, HIGH_AT = cv2.minMaxLoc(A, MASK)
SUMS, SQUARES = cv2.integral2(A)
SPECTRUM, PRODUCT = cv2.dft(XY, flags=cv2.DFT_SCALE), cv2.mulSpectrums(XY, YX, 0, conjB=True)
REPLICATE = cv2.BORDER_REPLICATE
FIVES = dict(borderMode=cv2.BORDER_CONSTANT, borderVal=5)
SHIFT = np.float32([[1, 0, 2], [0, 1, -1], [0, 0, 1]])
SLOPES = [cv2.Sobel(A, cv2.CV_16S, *orders) for orders in ((1, 0), (0, 1))]
LABELS = cv2.connectedComponents(MASK, connectivity=4)[1]
SPATIAL = np.float64([[cv2.moments(A)[f"m{order - q}{q}"] for order in range(4) for q in range(order + 1)]])


def counts(image, levels):
    return np.int32([np.histogram(image, levels)[0]])


def properties(names):
    return lambda result, **_: tuple(getattr(result, f"get{name}")() for name in names.split())


def recorded():
    event = cuda.Event()
    event.record()
    event.waitForCompletion()
    return event


# The value of a parameter where its row gives none. A function makes a new one for each call.
USUAL = {
    **dict.fromkeys("src src1 mtx arr image".split(), A),
    **dict.fromkeys("dst vec sum sqsum result minMaxVals loc hist edges labels".split(), cuda.GpuMat),
    **dict(
        src2=B, mask=MASK, stream=cuda.Stream, dtype=cv2.CV_32F, rtype=cv2.CV_32F, alpha=2, beta=3, scale=2
    ),
    **dict(x=X, y=Y, xy=XY, magnitude=cuda.GpuMat, angle=cuda.GpuMat, angleInDegrees=True),
    **dict(rows=6, cols=8, size=(8, 6), type=cv2.CV_8U, s=7, alloc_type=cv2.cuda.HostMem_SHARED),
    **dict(srcType=cv2.CV_32F, dstType=cv2.CV_32F, rowBorderMode=REPLICATE, columnBorderMode=REPLICATE),
    **dict(m=lambda: cuda.GpuMat(A), cudaMemoryAddress=PACKED.cudaPtr(), step=8, normType=cv2.NORM_L1),
    **dict(event=recorded, start=recorded, end=recorded, device=0),
    **dict(lowerLevel=10, upperLevel=90, rho=2, theta=0.5, threshold=3, maxLines=9),
    **dict(connectivity=4, ltype=cv2.CV_32S, binaryImage=False, order=3, momentsType=cv2.CV_64F),
}
OUTPUTS = {"dst", "vec", "sum", "sqsum", "result", "minMaxVals", "loc", "hist", "edges", "labels"}
OWNERS = {
    "GpuMat": lambda: cuda.GpuMat(A),
    "HostMem": lambda: cuda.HostMem(A),
    "Stream": cuda.Stream,
    "Event": cuda.Event,
    "BufferPool": lambda: cuda.BufferPool(cuda.Stream()),
    "LookUpTable": lambda: cuda.createLookUpTable(TABLE),
    "DFT": lambda: cuda.createDFT((8, 6), cv2.DFT_SCALE | cv2.DFT_COMPLEX_INPUT),
    "Convolution": cuda.createConvolution,
    "CLAHE": lambda: cuda.createCLAHE(0, (1, 1)),
    "CannyEdgeDetector": lambda: cuda.createCannyEdgeDetector(50, 150),
    "Filter": lambda: cuda.createSobelFilter(cv2.CV_32F, -1, 1, 0),
}


class Overload:
    """`seen` turns the call's result, its object and its arguments into what is compared with `expected`."""

    def __init__(self, signature, expected, seen=lambda result, **_: result, **values):
        self.signature, self.expected, self.seen = signature, expected, seen
        self.name, *self.parameters = re.findall(r"[\w.]+", signature)
        self.values = USUAL | values

    def arguments(self):
        values = {name: self.values[name] for name in self.parameters}
        return {name: value() if callable(value) else value for name, value in values.items()}

    def call(self, arguments, positional):
        kind, _, name = self.name.rpartition(".")
        owner, items = OWNERS[kind]() if kind else cuda, list(arguments.items())
        result = getattr(owner, name)(*(value for _, value in items[:positional]), **dict(items[positional:]))
        return result, owner

    def check(self, arguments, positional):
        result, owner = self.call(arguments, positional)
        assert_equal(self.seen(**arguments | {"result": result, "owner": owner}), self.expected)
        for name in OUTPUTS & arguments.keys():
            if isinstance(arguments[name], cuda.GpuMat):
                assert any(
                    item is arguments[name] for item in (result if type(result) is tuple else [result])
                )


def assert_equal(result, expected):
    if isinstance(expected, tuple):
        for pair in zip(result, expected, strict=True):
            assert_equal(*pair)
    elif isinstance(expected, np.ndarray):
        pixels = pf.asmat(result).numpy()
        assert (pixels.shape, pixels.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(pixels, expected, rtol=1e-4, atol=1e-3)
    else:
        assert result == pytest.approx(expected)


def itself(owner, **_):
    return owner


def layout(result, owner, **_):
    image = owner if result is None else result
    return *image.size(), image.type()


def filtered(result, **_):
    return result.apply(X)


def finished(result, owner, **_):
    waited = owner if result is None else result
    waited.waitForCompletion()
    return waited.queryIfComplete()


def page_locked(array):
    cuda.registerPageLocked(array)
    return array


def two_channels():
    return cuda.GpuMat(6, 8, cv2.CV_32FC2)


def binary(name, rest, answer, **values):
    """The function of two images, and its twin for a scalar."""
    twin = name + ("_with_scalar" if "_" in name else "WithScalar")
    yield Overload(f"{name}(src1, src2, {rest}, stream)", answer(B), **values)
    yield Overload(f"{twin}(src1, src2, {rest}, stream)", answer(SEVENS), src2=7, **values)


def total(name, stored_name, terms):
    answer = (terms * MASK).sum()
    yield Overload(f"{name}(src, mask)", (answer, 0, 0, 0))
    yield Overload(f"{stored_name}(src, dst, mask, stream)", np.float64([[answer]]))


def by_shape(signature, expected, seen=layout, **values):
    for shape in "rows, cols", "size":
        yield Overload(signature.replace("SHAPE", shape), expected, seen, **values)


REAL, SHAPE = A.astype(np.float32), (8, 6, cv2.CV_8U)
PLANES = dict(magnitude=LENGTH, angle=ANGLE)
OVERLOADS = [
    *binary("add", "dst, mask, dtype", lambda b: (REAL + b) * MASK),
    *binary("subtract", "dst, mask, dtype", lambda b: (REAL - b) * MASK),
    *binary("multiply", "dst, scale, dtype", lambda b: 2 * REAL * b),
    *binary("divide", "dst, scale, dtype", lambda b: 2 * REAL / b),
    *binary("absdiff", "dst", lambda b: cv2.absdiff(A, b)),
    *binary("min", "dst", lambda b: np.minimum(A, b)),
    *binary("max", "dst", lambda b: np.maximum(A, b)),
    *binary("compare", "cmpop, dst", lambda b: cv2.compare(A, b, cv2.CMP_GT), cmpop=cv2.CMP_GT),
    *binary("bitwise_and", "dst, mask", lambda b: (A & b) * MASK),
    *binary("bitwise_or", "dst, mask", lambda b: (A | b) * MASK),
    *binary("bitwise_xor", "dst, mask", lambda b: (A ^ b) * MASK),
    Overload(
        "addWeighted(src1, alpha, src2, beta, gamma, dst, dtype, stream)",
        2 * REAL + 3.0 * np.float32(B) + 4,
        gamma=4,
    ),
    Overload("abs(src, dst, stream)", abs(X), src=X),
    Overload("sqr(src, dst, stream)", X * X, src=X),
    Overload("sqrt(src, dst, stream)", np.sqrt(REAL), src=REAL),
    Overload("exp(src, dst, stream)", np.exp(X), src=X),
    Overload("log(src, dst, stream)", np.log(REAL), src=REAL),
    Overload("pow(src, power, dst, stream)", X**3, src=X, power=3),
    Overload("convertFp16(src, dst, stream)", X.astype(np.float16).view(np.int16), src=X),
    Overload("bitwise_not(src, dst, mask, stream)", ~A * MASK),
    Overload("lshift(src, val, dst, stream)", A << 1, val=1),
    Overload("rshift(src, val, dst, stream)", A >> 1, val=1),
    Overload("inRange(src, lowerb, upperb, dst, stream)", cv2.inRange(A, 20, 60), lowerb=20, upperb=60),
    Overload(
        "threshold(src, thresh, maxval, type, dst, stream)",
        cv2.threshold(A, 50, 9, 1),
        thresh=50,
        maxval=9,
        type=1,
    ),
    Overload("magnitude(x, y, magnitude, stream)", LENGTH),
    Overload("magnitude(xy, magnitude, stream)", LENGTH),
    Overload("magnitudeSqr(x, y, magnitude, stream)", LENGTH**2),
    Overload("magnitudeSqr(xy, magnitude, stream)", LENGTH**2),
    Overload("phase(x, y, angle, angleInDegrees, stream)", ANGLE),
    Overload("phase(xy, angle, angleInDegrees, stream)", ANGLE),
    Overload("cartToPolar(x, y, magnitude, angle, angleInDegrees, stream)", (LENGTH, ANGLE)),
    Overload("cartToPolar(xy, magnitude, angle, angleInDegrees, stream)", (LENGTH, ANGLE)),
    Overload("cartToPolar(xy, magnitudeAngle, angleInDegrees, stream)", POLAR, magnitudeAngle=two_channels),
    Overload("polarToCart(magnitude, angle, x, y, angleInDegrees, stream)", (X, Y), x=None, y=None, **PLANES),
    Overload("polarToCart(magnitude, angle, xy, angleInDegrees, stream)", XY, xy=two_channels, **PLANES),
    Overload("polarToCart(magnitudeAngle, xy, angleInDegrees, stream)", XY, magnitudeAngle=POLAR, xy=None),
    Overload("merge(src, dst, stream)", XY, src=[X, Y]),
    Overload("split(src, dst, stream)", (X, Y), src=XY, dst=lambda: [cuda.GpuMat(), cuda.GpuMat()]),
    Overload("transpose(src1, dst, stream)", A.T),
    Overload("scaleAdd(src1, alpha, src2, dst, stream)", cv2.addWeighted(A, 2, B, 1, 0)),
    Overload(
        "swapChannels(image, dstOrder, stream)",
        np.dstack([B, A, MASK, B]),
        image=lambda: cuda.GpuMat(np.dstack([A, B, SEVENS, MASK])),
        dstOrder=(1, 0, 3, 1),
    ),
    Overload("flip(src, flipCode, dst, stream)", A[:, ::-1], flipCode=1),
    Overload(
        "copyMakeBorder(src, top, bottom, left, right, borderType, dst, value, stream)",
        np.pad(A, [(1, 2), (3, 4)], constant_values=9),
        **dict(top=1, bottom=2, left=3, right=4, borderType=cv2.BORDER_CONSTANT, value=9),
    ),
    Overload("createLookUpTable(lut)", TABLE[0][A], lambda result, **_: result.transform(A), lut=TABLE),
    Overload("LookUpTable.transform(src, dst, stream)", TABLE[0][A]),
    *total("sum", "calcSum", WIDE),
    *total("absSum", "calcAbsSum", WIDE),
    *total("sqrSum", "calcSqrSum", WIDE**2),
    Overload("norm(src1, normType, mask)", cv2.norm(A, cv2.NORM_L1, MASK)),
    Overload("norm(src1, src2, normType)", cv2.norm(A, B, cv2.NORM_L1)),
    Overload("calcNorm(src, normType, dst, mask, stream)", np.float64([[cv2.norm(A, cv2.NORM_L1, MASK)]])),
    Overload("calcNormDiff(src1, src2, dst, normType, stream)", np.int32([[cv2.norm(A, B, cv2.NORM_L1)]])),
    Overload("minMax(src, mask)", (LOW, HIGH)),
    Overload("findMinMax(src, dst, mask, stream)", np.int32([[LOW, HIGH]])),
    Overload("minMaxLoc(src, mask)", (LOW, HIGH, LOW_AT, HIGH_AT)),
    Overload(
        "findMinMaxLoc(src, minMaxVals, loc, mask, stream)",
        (np.int32([[LOW], [HIGH]]), np.int32([[8 * y + x] for x, y in (LOW_AT, HIGH_AT)])),
    ),
    Overload("countNonZero(src)", MASK.sum(), src=MASK),
    Overload("countNonZero(src, dst, stream)", np.int32([[MASK.sum()]]), src=MASK),
    Overload("meanStdDev(mtx)", np.hstack(cv2.meanStdDev(A))),
    Overload("meanStdDev(mtx, dst)", np.hstack(cv2.meanStdDev(A)), dst=lambda: np.zeros((1, 2))),
    Overload("meanStdDev(mtx, dst, stream)", np.hstack(cv2.meanStdDev(A))),
    Overload("meanStdDev(src, mask)", np.hstack(cv2.meanStdDev(A, mask=MASK))),
    Overload("meanStdDev(src, mask, dst, stream)", np.hstack(cv2.meanStdDev(A, mask=MASK))),
    Overload("reduce(mtx, dim, reduceOp, vec, dtype, stream)", REAL.sum(1, keepdims=True), dim=1, reduceOp=0),
    Overload(
        "normalize(src, alpha, beta, norm_type, dtype, dst, mask, stream)",
        (2 + (REAL - LOW) / (HIGH - LOW)) * MASK,
        norm_type=cv2.NORM_MINMAX,
    ),
    Overload("integral(src, sum, stream)", SUMS),
    Overload("sqrIntegral(src, sqsum, stream)", SQUARES),
    Overload(
        "rectStdDev(src, sqr, rect, dst, stream)",
        A[2:5, 1:5].std(),
        lambda result, **_: result.download()[2, 1],
        **dict(src=SUMS, sqr=SQUARES, rect=(0, 0, 4, 3)),
    ),
    Overload(
        "gemm(src1, src2, alpha, src3, beta, dst, flags, stream)",
        2 * X @ Y.T + 3 * X[:, :6],
        **dict(src1=X, src2=Y, src3=X[:, :6], flags=cv2.GEMM_2_T),
    ),
    Overload(
        "mulSpectrums(src1, src2, flags, dst, conjB, stream)", PRODUCT, src1=XY, src2=YX, flags=0, conjB=True
    ),
    Overload(
        "mulAndScaleSpectrums(src1, src2, flags, scale, dst, conjB, stream)",
        2 * PRODUCT,
        **dict(src1=XY, src2=YX, flags=0, conjB=True),
    ),
    Overload(
        "dft(src, dft_size, dst, flags, stream)", SPECTRUM, src=XY, dft_size=(8, 6), flags=cv2.DFT_SCALE
    ),
    Overload(
        "createDFT(dft_size, flags)",
        SPECTRUM,
        lambda result, **_: result.compute(XY),
        **dict(dft_size=(8, 6), flags=cv2.DFT_SCALE | cv2.DFT_COMPLEX_INPUT),
    ),
    Overload("DFT.compute(image, result, stream)", SPECTRUM, image=XY),
    Overload(
        "createConvolution(user_block_size)",
        X * Y[0, 0],
        lambda result, **_: result.convolve(X, Y[:1, :1]),
        user_block_size=(4, 4),
    ),
    Overload(
        "Convolution.convolve(image, templ, result, ccorr, stream)",
        cv2.matchTemplate(X, Y[:2, :3], cv2.TM_CCORR),
        **dict(image=X, templ=Y[:2, :3], ccorr=True),
    ),
    Overload("cvtColor(src, code, dst, dcn, stream)", BGR[..., ::-1], src=BGR, code=cv2.COLOR_BGR2RGB, dcn=3),
    Overload(
        "resize(src, dsize, dst, fx, fy, interpolation, stream)",
        A.repeat(3, 0).repeat(2, 1),
        **dict(dsize=(0, 0), fx=2, fy=3, interpolation=cv2.INTER_NEAREST),
    ),
    Overload(
        "createBoxFilter(srcType, dstType, ksize, anchor, borderMode, borderVal)",
        cv2.blur(X - 5, (3, 2), anchor=(0, 1), borderType=cv2.BORDER_CONSTANT) + 5,
        filtered,
        **dict(ksize=(3, 2), anchor=(0, 1), borderMode=cv2.BORDER_CONSTANT, borderVal=5),
    ),
    Overload(
        "createGaussianFilter(srcType, dstType, ksize, sigma1, sigma2, rowBorderMode, columnBorderMode)",
        cv2.GaussianBlur(X, (5, 3), 1.5, sigmaY=0.7, borderType=REPLICATE),
        filtered,
        **dict(ksize=(5, 3), sigma1=1.5, sigma2=0.7),
    ),
    Overload(
        "createScharrFilter(srcType, dstType, dx, dy, scale, rowBorderMode, columnBorderMode)",
        cv2.Scharr(X, -1, 0, 1, scale=2, borderType=REPLICATE),
        filtered,
        **dict(dx=0, dy=1),
    ),
    Overload(
        "createDerivFilter(srcType, dstType, dx, dy, ksize, normalize, scale, "
        "rowBorderMode, columnBorderMode)",
        cv2.Sobel(X, -1, 0, 1, scale=2 / 8, borderType=REPLICATE),
        filtered,
        **dict(dx=0, dy=1, ksize=3, normalize=True),
    ),
    Overload(
        "createSobelFilter(srcType, dstType, dx, dy, ksize, scale, rowBorderMode, columnBorderMode)",
        cv2.Sobel(X, -1, 0, 1, ksize=5, scale=2, borderType=REPLICATE),
        filtered,
        **dict(dx=0, dy=1, ksize=5),
    ),
    Overload(
        "createSeparableLinearFilter(srcType, dstType, rowKernel, columnKernel, anchor, rowBorderMode, "
        "columnBorderMode)",
        cv2.sepFilter2D(X, -1, TAPS, TAPS[:2], anchor=(0, 1), borderType=REPLICATE),
        filtered,
        **dict(rowKernel=TAPS, columnKernel=TAPS[:2], anchor=(0, 1)),
    ),
    Overload(
        "createLinearFilter(srcType, dstType, kernel, anchor, borderMode, borderVal)",
        cv2.filter2D(X - 5, -1, Y[:2, :3], anchor=(0, 1), borderType=cv2.BORDER_CONSTANT)
        + 5 * Y[:2, :3].sum(),
        filtered,
        **dict(kernel=Y[:2, :3], anchor=(0, 1), **FIVES),
    ),
    Overload(
        "createLaplacianFilter(srcType, dstType, ksize, scale, borderMode, borderVal)",
        cv2.Laplacian(X - 5, -1, ksize=3, scale=2, borderType=cv2.BORDER_CONSTANT),
        filtered,
        **dict(ksize=3, **FIVES),
    ),
    *(
        Overload(
            f"create{name}SumFilter(srcType, dstType, ksize, anchor, borderMode, borderVal)",
            3 * cv2.blur(X - 5, box, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT) + 15,
            filtered,
            **dict(ksize=3, anchor=0, **FIVES),
        )
        for name, box in (("Row", (3, 1)), ("Column", (1, 3)))
    ),
    *(
        Overload(
            f"createBox{name}Filter(srcType, ksize, anchor, borderMode, borderVal)",
            theirs(X, np.ones((2, 3)), anchor=(0, 1), borderType=cv2.BORDER_CONSTANT, borderValue=5),
            filtered,
            **dict(ksize=(3, 2), anchor=(0, 1), **FIVES),
        )
        for name, theirs in (("Max", cv2.dilate), ("Min", cv2.erode))
    ),
    Overload(
        "createMorphologyFilter(op, srcType, kernel, anchor, iterations)",
        cv2.morphologyEx(X, cv2.MORPH_GRADIENT, np.eye(2, dtype=np.uint8), anchor=(0, 0), iterations=2),
        filtered,
        **dict(op=cv2.MORPH_GRADIENT, kernel=np.eye(2, dtype=np.uint8), anchor=(0, 0), iterations=2),
    ),
    Overload(
        "createMedianFilter(srcType, windowSize, partition)",
        cv2.medianBlur(X, 5),
        filtered,
        windowSize=5,
        partition=8,
    ),
    Overload("demosaicing(src, code, dst, dcn, stream)", cv2.cvtColor(A, 48, dstCn=3), code=46, dcn=3),
    Overload("gammaCorrection(src, dst, forward, stream)", 0 * BGR + 7, src=0 * BGR + 32, forward=False),
    Overload(
        "alphaComp(img1, img2, alpha_op, dst, stream)",
        XY + YX,
        img1=XY,
        img2=YX,
        alpha_op=cuda.ALPHA_PLUS_PREMUL,
    ),
    Overload(
        "blendLinear(img1, img2, weights1, weights2, result, stream)",
        cv2.blendLinear(X, Y, LENGTH, ANGLE),
        **dict(img1=X, img2=Y, weights1=LENGTH, weights2=ANGLE),
    ),
    Overload("calcHist(src, hist, stream)", counts(A, range(257))),
    Overload("equalizeHist(src, dst, stream)", cv2.equalizeHist(A)),
    Overload(
        "evenLevels(nLevels, lowerLevel, upperLevel, levels, stream)",
        np.int32([[10, 50, 90]]),
        nLevels=3,
        levels=cuda.GpuMat,
    ),
    Overload(
        "histEven(src, histSize, lowerLevel, upperLevel, hist, stream)", counts(A, [10, 50, 89.5]), histSize=2
    ),
    Overload(
        "histRange(src, levels, hist, stream)", counts(A, [3, 20, 200]), levels=np.int32([[3, 20, 200]])
    ),
    Overload(
        "createCLAHE(clipLimit, tileGridSize)",
        (2, (3, 1)),
        properties("ClipLimit TilesGridSize"),
        clipLimit=2,
        tileGridSize=(3, 1),
    ),
    Overload("CLAHE.apply(src, stream, dst)", cv2.createCLAHE(0, (1, 1)).apply(A)),
    Overload(
        "createCannyEdgeDetector(low_thresh, high_thresh, apperture_size, L2gradient)",
        (1, 2, 5, True),
        properties("LowThreshold HighThreshold AppertureSize L2Gradient"),
        **dict(low_thresh=1, high_thresh=2, apperture_size=5, L2gradient=True),
    ),
    Overload("CannyEdgeDetector.detect(image, edges, stream)", cv2.Canny(A, 50, 150)),
    Overload(
        "CannyEdgeDetector.detect(dx, dy, edges, stream)",
        cv2.Canny(*SLOPES, 50, 150),
        dx=SLOPES[0],
        dy=SLOPES[1],
    ),
    Overload(
        "createHarrisCorner(srcType, blockSize, ksize, k, borderType)",
        cv2.cornerHarris(X, 3, 5, 0.1, borderType=REPLICATE),
        lambda result, **_: result.compute(X),
        **dict(blockSize=3, ksize=5, k=0.1, borderType=REPLICATE),
    ),
    Overload(
        "createMinEigenValCorner(srcType, blockSize, ksize, borderType)",
        cv2.cornerMinEigenVal(X, 2, ksize=5, borderType=REPLICATE),
        lambda result, **_: result.compute(X),
        **dict(blockSize=2, ksize=5, borderType=REPLICATE),
    ),
    Overload(
        "createGoodFeaturesToTrackDetector(srcType, maxCorners, qualityLevel, minDistance, blockSize, "
        "useHarrisDetector, harrisK)",
        cv2.goodFeaturesToTrack(X, 2, 0.1, 2, blockSize=2, useHarrisDetector=True, k=0.01).reshape(1, -1, 2),
        lambda result, **_: result.detect(X),
        **dict(
            maxCorners=2, qualityLevel=0.1, minDistance=2, blockSize=2, useHarrisDetector=True, harrisK=0.01
        ),
    ),
    Overload(
        "createStereoBM(numDisparities, blockSize)",
        (16, 5),
        properties("NumDisparities BlockSize"),
        **dict(numDisparities=16, blockSize=5),
    ),
    Overload(
        "createStereoSGM(minDisparity, numDisparities, P1, P2, uniquenessRatio, mode)",
        (2, 64, 7, 99, 9, 1),
        properties("MinDisparity NumDisparities P1 P2 UniquenessRatio Mode"),
        **dict(minDisparity=2, numDisparities=64, P1=7, P2=99, uniquenessRatio=9, mode=1),
    ),
    Overload(
        "reprojectImageTo3D(disp, Q, xyzw, dst_cn, stream)",
        cv2.reprojectImageTo3D(A, np.eye(4)),
        **dict(disp=A, Q=np.eye(4), xyzw=cuda.GpuMat, dst_cn=3),
    ),
    Overload(
        "drawColorDisp(src_disp, ndisp, dst_disp, stream)",
        np.full((6, 8, 4), (0, 255, 0, 255), np.uint8),
        **dict(src_disp=SEVENS, ndisp=14, dst_disp=cuda.GpuMat),
    ),
    Overload(
        "createBackgroundSubtractorMOG2(history, varThreshold, detectShadows)",
        (9, 2.5, False),
        properties("History VarThreshold DetectShadows"),
        **dict(history=9, varThreshold=2.5, detectShadows=False),
    ),
    Overload(
        "createBackgroundSubtractorMOG(history, nmixtures, backgroundRatio, noiseSigma)",
        (9, 2, 0.5, 3),
        properties("History NMixtures BackgroundRatio NoiseSigma"),
        **dict(history=9, nmixtures=2, backgroundRatio=0.5, noiseSigma=3),
    ),
    Overload(
        "createHoughLinesDetector(rho, theta, threshold, doSort, maxLines)",
        (2, 0.5, 3, True, 9),
        properties("Rho Theta Threshold DoSort MaxLines"),
        doSort=True,
    ),
    Overload(
        "createHoughSegmentDetector(rho, theta, minLineLength, maxLineGap, maxLines, threshold)",
        (2, 0.5, 7, 4, 9, 3),
        properties("Rho Theta MinLineLength MaxLineGap MaxLines Threshold"),
        **dict(minLineLength=7, maxLineGap=4),
    ),
    Overload(
        "createHoughCirclesDetector(dp, minDist, cannyThreshold, votesThreshold, minRadius, maxRadius, "
        "maxCircles)",
        (1, 2, 3, 4, 5, 6, 7),
        properties("Dp MinDist CannyThreshold VotesThreshold MinRadius MaxRadius MaxCircles"),
        **dict(dp=1, minDist=2, cannyThreshold=3, votesThreshold=4, minRadius=5, maxRadius=6, maxCircles=7),
    ),
    Overload(
        "createTemplateMatching(srcType, method, user_block_size)",
        cv2.matchTemplate(X, Y[:2, :3], cv2.TM_CCOEFF),
        lambda result, **_: result.match(X, Y[:2, :3]),
        **dict(method=cv2.TM_CCOEFF, user_block_size=(4, 4)),
    ),
    Overload("connectedComponents(image, labels, connectivity, ltype)", LABELS, image=MASK),
    Overload(
        "connectedComponentsWithAlgorithm(image, connectivity, ltype, ccltype, labels)",
        LABELS,
        image=MASK,
        ccltype=cuda.CCL_BKE,
    ),
    Overload("numMoments(order)", 10),
    Overload(
        "spatialMoments(src, moments, binaryImage, order, momentsType, stream)", SPATIAL, moments=cuda.GpuMat
    ),
    Overload(
        "convertSpatialMoments(spatialMoments, order, momentsType)", cv2.moments(A), spatialMoments=SPATIAL
    ),
    Overload(
        "moments(src, binaryImage, order, momentsType)",
        cv2.moments(MASK, True),
        src=9 * MASK,
        binaryImage=True,
    ),
    Overload(
        "bilateralFilter(src, kernel_size, sigma_color, sigma_spatial, dst, borderMode, stream)",
        cv2.bilateralFilter(X, 5, 300, 2, borderType=REPLICATE),
        **dict(src=X, kernel_size=5, sigma_color=300, sigma_spatial=2, borderMode=REPLICATE),
    ),
    Overload(
        "remap(src, xmap, ymap, interpolation, dst, borderMode, borderValue, stream)",
        cv2.remap(A, X, Y, cv2.INTER_NEAREST, borderValue=5),
        **dict(
            xmap=X, ymap=Y, interpolation=cv2.INTER_NEAREST, borderMode=cv2.BORDER_CONSTANT, borderValue=5
        ),
    ),
    *(
        overload
        for name, matrix in (("Affine", SHIFT[:2]), ("Perspective", SHIFT))
        for overload in (
            Overload(
                f"warp{name}(src, M, dsize, dst, flags, borderMode, borderValue, stream)",
                cv2.warpPerspective(A, SHIFT, (5, 4), flags=cv2.WARP_INVERSE_MAP, borderValue=5),
                **dict(M=matrix, dsize=(5, 4), flags=cv2.WARP_INVERSE_MAP),
                **dict(borderMode=cv2.BORDER_CONSTANT, borderValue=5),
            ),
            Overload(
                f"buildWarp{name}Maps(M, inverse, dsize, xmap, ymap, stream)",
                tuple(np.float32(np.meshgrid(range(2, 7), range(-1, 3)))),
                **dict(M=matrix, inverse=True, dsize=(5, 4), xmap=cuda.GpuMat, ymap=cuda.GpuMat),
            ),
        )
    ),
    Overload(
        "rotate(src, dsize, angle, dst, xShift, yShift, interpolation, stream)",
        A[::-1, ::-1],
        **dict(dsize=(8, 6), angle=180, xShift=7.2, yShift=5, interpolation=cv2.INTER_NEAREST),
    ),
    Overload("pyrDown(src, dst, stream)", cv2.pyrDown(A)),
    Overload("pyrUp(src, dst, stream)", cv2.pyrUp(A)),
    Overload("Filter.apply(src, dst, stream)", cv2.Sobel(X, -1, 1, 0), src=X),
    Overload("GpuMat(allocator)", (0, 0, 0), layout, allocator=None),
    *by_shape("GpuMat(SHAPE, type, allocator)", SHAPE, allocator=None),
    *by_shape("GpuMat(SHAPE, type, s, allocator)", SEVENS, lambda result, **_: result, allocator=None),
    Overload("GpuMat(m)", A),
    Overload("GpuMat(m, rowRange, colRange)", A[1:3, 2:5], rowRange=(1, 3), colRange=(2, 5)),
    Overload("GpuMat(m, roi)", A[1:3, 2:5], roi=(2, 1, 3, 2)),
    Overload("GpuMat(arr, allocator)", A, allocator=None),
    *by_shape("GpuMat.create(SHAPE, type)", (8, 6, cv2.CV_16SC2), type=cv2.CV_16SC2),
    Overload("GpuMat.upload(arr)", B, itself, arr=B),
    Overload("GpuMat.upload(arr, stream)", B, itself, arr=B),
    Overload("GpuMat.download(dst)", A, lambda dst, **_: dst, dst=lambda: 0 * A),
    Overload("GpuMat.download(stream, dst)", A, lambda dst, **_: dst, dst=lambda: 0 * A),
    Overload("GpuMat.copyTo(dst)", A),
    Overload("GpuMat.copyTo(stream, dst)", A),
    Overload("GpuMat.copyTo(mask, dst)", A * MASK),
    Overload("GpuMat.copyTo(mask, stream)", A * MASK),
    Overload("GpuMat.copyTo(mask, stream, dst)", A * MASK),
    Overload("GpuMat.setTo(s)", SEVENS),
    Overload("GpuMat.setTo(s, stream)", SEVENS),
    Overload("GpuMat.setTo(s, mask)", np.where(MASK, SEVENS, A)),
    Overload("GpuMat.setTo(s, mask, stream)", np.where(MASK, SEVENS, A)),
    Overload("GpuMat.convertTo(rtype, dst)", REAL),
    Overload("GpuMat.convertTo(rtype, stream, dst)", REAL),
    Overload("GpuMat.convertTo(rtype, dst, alpha, beta)", 2 * REAL + 3),
    Overload("GpuMat.convertTo(rtype, alpha, beta, stream, dst)", 2 * REAL + 3),
    Overload("GpuMat.assignTo(m, type)", REAL, lambda m, **_: m, type=cv2.CV_32F),
    Overload("GpuMat.swap(mat)", (B, A), lambda owner, mat, **_: (owner, mat), mat=lambda: cuda.GpuMat(B)),
    Overload("GpuMat.reshape(cn, rows)", A.reshape(6, 4, 2), cn=2),
    Overload("GpuMat.row(y)", A[2:3], y=2),
    Overload("GpuMat.col(x)", A[:, 2:3], x=2),
    Overload("GpuMat.rowRange(startrow, endrow)", A[:3], startrow=0, endrow=3),
    Overload("GpuMat.rowRange(r)", A[1:3], r=(1, 3)),
    Overload("GpuMat.colRange(startcol, endcol)", A[:, :3], startcol=0, endcol=3),
    Overload("GpuMat.colRange(r)", A[:, 1:3], r=(1, 3)),
    Overload("GpuMat.locateROI(wholeSize, ofs)", ((8, 6), (0, 0)), wholeSize=(0, 0), ofs=(0, 0)),
    Overload(
        "GpuMat.adjustROI(dtop, dbottom, dleft, dright)",
        A[1:4, 3:4],
        dtop=-1,
        dbottom=-2,
        dleft=-3,
        dright=-4,
    ),
    Overload("HostMem(alloc_type)", (0, 0, 0), layout),
    *by_shape("HostMem(SHAPE, type)", SHAPE),
    *by_shape("HostMem(SHAPE, type, alloc_type)", SHAPE),
    Overload("HostMem(arr, alloc_type)", A),
    Overload("HostMem.create(rows, cols, type)", (8, 6, cv2.CV_16SC2), layout, type=cv2.CV_16SC2),
    Overload("HostMem.swap(b)", (B, A), lambda owner, b, **_: (owner, b), b=lambda: cuda.HostMem(B)),
    Overload("HostMem.reshape(cn, rows)", A.reshape(6, 4, 2), cn=2),
    Overload("createContinuous(rows, cols, type, arr)", SHAPE, layout, arr=cuda.GpuMat),
    Overload(
        "ensureSizeIsEnough(rows, cols, type, arr)", A[:2, :3], rows=2, cols=3, arr=lambda: cuda.GpuMat(A)
    ),
    *by_shape(
        "createGpuMatFromCudaMemory(SHAPE, type, cudaMemoryAddress, step)", A, lambda result, **_: result
    ),
    Overload("BufferPool(stream)", (2, 1), lambda result, **_: result.getBuffer(1, 2, 0).size()),
    *by_shape("BufferPool.getBuffer(SHAPE, type)", SHAPE),
    Overload("setBufferPoolUsage(on)", None, on=True),
    Overload(
        "setBufferPoolConfig(deviceId, stackSize, stackCount)", None, deviceId=0, stackSize=64, stackCount=2
    ),
    Overload("registerPageLocked(m)", None, lambda m, **_: cuda.unregisterPageLocked(m), m=A.copy),
    Overload("unregisterPageLocked(m)", None, m=lambda: page_locked(A.copy())),
    Overload("Stream(cudaFlags)", True, finished, cudaFlags=1),
    Overload("Stream.waitEvent(event)", True, finished),
    Overload("wrapStream(cudaStreamMemoryAddress)", True, finished, cudaStreamMemoryAddress=0),
    Overload("Event(flags)", True, finished, flags=cv2.cuda.Event_BLOCKING_SYNC),
    Overload("Event.record(stream)", True, finished),
    Overload("Event.elapsedTime(start, end)", True, lambda result, **_: result > 0),
    Overload("Event_elapsedTime(start, end)", True, lambda result, **_: result > 0),
    Overload("DeviceInfo(device_id)", 0, lambda result, **_: result.deviceID(), device_id=0),
    Overload("setDevice(device)", 0, lambda **_: cuda.getDevice()),
    Overload("printCudaDeviceInfo(device)", None),
    Overload("printShortCudaDeviceInfo(device)", None),
]
