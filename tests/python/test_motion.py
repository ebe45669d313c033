"""Backgrounds and flow, in both spellings, against cv2."""

import cv2
import numpy as np
import pytest
from images import assert_same, noise

import pixfuse as pf
from pixfuse import opencv as cuda

SCENE = cv2.resize(noise((16, 20, 3), np.uint8), (120, 96), interpolation=cv2.INTER_CUBIC)
EARLIER = SCENE[..., 0].copy()
LATER = np.roll(EARLIER, (1, -2), (0, 1))
POINTS = np.float32([[[40, 30], [70.5, 55.25], [-5, 3]]])


def moved_by(dx, dy):
    matrix = np.float32([[1, 0, dx], [0, 1, dy]])
    return cv2.warpAffine(EARLIER, matrix, None, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def street(time):
    frame = cv2.add(SCENE, noise(SCENE.shape, np.uint8, time, limit=10))
    frame[20:50, 4 * time : 4 * time + 20] //= 1 + time % 3
    return frame


def test_mog2_is_cv2s(device):
    learn = pf.fuse(pf.mog2)
    theirs, ours, stream = (
        cv2.createBackgroundSubtractorMOG2(),
        cuda.createBackgroundSubtractorMOG2(),
        cuda.Stream(),
    )
    model = None
    for time in range(20):
        expected = theirs.apply(street(time))
        mask = ours.apply(cuda.GpuMat(street(time)), -1, stream).download()
        assert np.mean(mask != expected) < 0.001
        native_mask, model = learn(street(time), 1 / (2 * time + 2), model)
        assert_same(native_mask, mask)
    assert set(np.unique(expected)) == {0, 127, 255}
    background = ours.getBackgroundImage(stream).download()
    assert np.mean(cv2.absdiff(background, theirs.getBackgroundImage()) > 1) < 0.001
    assert_same(pf.background_image(model, SCENE), background)


def test_a_model_in_an_array_is_updated_in_place(device):
    mask, model = (part.numpy().copy() for part in pf.mog(street(0), 0.5))
    expected = [part.numpy() for part in pf.mog(street(1), 0.5, model)]
    pf.mog(street(1), 0.5, model, out=(mask, model))
    assert_same(mask, expected[0])
    assert_same(model, expected[1])


def test_farneback_is_cv2s(device):
    expected = cv2.calcOpticalFlowFarneback(EARLIER, LATER, None, 0.5, 5, 13, 3, 5, 1.1, 0)
    flow = cuda.FarnebackOpticalFlow.create(numIters=3).calc(cuda.GpuMat(EARLIER), cuda.GpuMat(LATER), None)
    assert np.abs(flow.download() - expected).max() < 1e-3
    assert_same(pf.farneback_flow(EARLIER, LATER, iterations=3), flow.download())


def test_points_are_tracked(device):
    tracker = cuda.SparsePyrLKOpticalFlow.create(winSize=(15, 15), maxLevel=2)
    moved, status, error = tracker.calc(EARLIER, LATER, POINTS, None)
    assert np.abs(moved - POINTS - [-2, 1])[0, :2].max() < 0.01
    assert status.tolist() == [[1, 1, 0]] and error.max() < 0.1
    assert_same(pf.track_points(EARLIER, LATER, POINTS, window=(15, 15), levels=2).points, moved)

    corners, count = pf.strongest_corners(pf.min_eigenvalue(EARLIER), 5000, min_distance=9)
    found = pf.track_points(EARLIER, EARLIER, corners).found
    assert 0 < int(count) == int(pf.count_non_zero(found)) < 5000


@pytest.mark.parametrize("window", [(21, 21), (10, 15)])
@pytest.mark.parametrize("shift", [(2.3, -1.6), (-0.4, 4.7)])
def test_points_are_cv2s_up_to_the_edges(device, window, shift):
    earlier, later = EARLIER[8:-8, 8:-8].copy(), moved_by(*shift)[8:-8, 8:-8].copy()
    across, down = np.meshgrid(np.linspace(0, 103, 24), np.linspace(0, 79, 19))
    points = np.float32([np.c_[across.ravel(), down.ravel()]])
    expected, is_found, _ = cv2.calcOpticalFlowPyrLK(earlier, later, points, None, winSize=window)
    moved, status, _ = cuda.SparsePyrLKOpticalFlow.create(window).calc(earlier, later, points, None)
    # cv2 keeps a point that has left the frame, and cv::cuda does not.
    is_found = (is_found.ravel() == 1) & ((expected[0] > -1) & (expected[0] < (104, 80))).all(axis=1)
    assert is_found.mean() > 0.8 and status[0, is_found].all()
    assert np.abs(moved - expected)[0, is_found].max() < 0.01


def test_every_pixel_is_tracked(device):
    flow = cuda.DensePyrLKOpticalFlow.create().calc(I0=EARLIER, I1=LATER, flow=None, stream=None)
    assert np.abs(flow - [-2, 1])[12:-12, 12:-12].max() < 0.05
    assert_same(pf.lucas_kanade_flow(EARLIER, LATER, window=(13, 13)), flow)


def test_tv_l1_finds_the_shift(device):
    flow = cuda.OpticalFlowDual_TVL1.create(lambda_=0.2, warps=3).calc(EARLIER, LATER, None)
    assert np.abs(flow - [-2, 1]).mean() < 0.0148  # What cv2.optflow's class reaches with these settings.
    assert_same(pf.tv_l1_flow(EARLIER, LATER, data_weight=0.2, warps=3), flow)


def modelled_warp(earlier, later, flow, duals, iterations):
    """The steps of cv2.optflow's TV-L1, with its usual weights. The wheel of the tests lacks that class."""
    slopes = [
        cv2.Sobel(later, -1, *axis, ksize=1, borderType=cv2.BORDER_REPLICATE) / 2
        for axis in np.eye(2, dtype=int)
    ]
    places = np.float32(np.dstack(np.meshgrid(*map(range, later.shape[::-1]))) + flow)
    there = cv2.remap(np.dstack([*slopes, later]), places, None, cv2.INTER_CUBIC)
    slope = there[..., :2]
    offset = there[..., 2] - (slope * flow).sum(-1) - earlier
    for _ in range(iterations):
        step = (offset + (slope * flow).sum(-1)) / np.maximum((slope**2).sum(-1), 1e-20)
        divergence = sum(np.diff(duals[axis], axis=axis, prepend=0) for axis in (0, 1))
        flow = flow + 0.3 * divergence - slope * step.clip(-0.045, 0.045)[..., None]
        rise = np.array([np.diff(flow, axis=axis, append=flow.take([-1], axis)) for axis in (0, 1)]) / 1.2
        duals = (duals + rise) / (1 + np.hypot(*rise))
    return flow, duals


def test_tv_l1_takes_cv2s_steps_through_levels_and_warps(device):
    levels = [np.float32([EARLIER, moved_by(1.3, -0.8)])]
    for _ in range(2):
        levels.append([cv2.resize(frame, None, fx=0.8, fy=0.8) for frame in levels[-1]])
    expected = np.zeros((1, 1, 2))
    for earlier, later in reversed(levels):
        expected = cv2.resize(expected, earlier.shape[::-1]) / 0.8
        duals = np.zeros((2, *expected.shape))
        for _ in range(2):
            expected, duals = modelled_warp(earlier, later, expected, duals, 20)
    ours = cuda.OpticalFlowDual_TVL1.create(nscales=3, warps=2, epsilon=0, iterations=20)
    assert np.abs(ours.calc(*np.uint8(levels[0]), None) - expected).max() < 0.01


LUCAS_KANADE = dict(MaxLevel=3, NumIters=30, UseInitialFlow=False)
DEFAULTS = {
    cuda.createBackgroundSubtractorMOG2: {
        name[3:]: getattr(cv2.createBackgroundSubtractorMOG2(), f"get{name[3:]}")()
        for name in dir(cv2.BackgroundSubtractorMOG2)
        if name.startswith("set")
    },
    cuda.createBackgroundSubtractorMOG: dict(History=200, NMixtures=5, BackgroundRatio=0.7, NoiseSigma=15),
    cuda.FarnebackOpticalFlow.create: dict(
        NumLevels=5,
        PyrScale=0.5,
        FastPyramids=False,
        WinSize=13,
        NumIters=10,
        PolyN=5,
        PolySigma=1.1,
        Flags=0,
    ),
    cuda.OpticalFlowDual_TVL1.create: dict(
        Tau=0.25,
        Lambda=0.15,
        Theta=0.3,
        NumScales=5,
        NumWarps=5,
        Epsilon=0.01,
        NumIterations=300,
        ScaleStep=0.8,
        Gamma=0,
        UseInitialFlow=False,
    ),
    cuda.createStereoBM: dict(
        NumDisparities=64,
        BlockSize=19,
        PreFilterType=-1,
        PreFilterSize=9,
        PreFilterCap=31,
        TextureThreshold=3,
        UniquenessRatio=0,
    ),
    cuda.createStereoSGM: dict(MinDisparity=0, NumDisparities=128, P1=10, P2=120, UniquenessRatio=5, Mode=3),
    cuda.FastFeatureDetector.create: dict(Threshold=10, NonmaxSuppression=True, MaxNumPoints=5000),
    cuda.ORB.create: dict(
        MaxFeatures=500,
        ScaleFactor=1.2,
        NLevels=8,
        EdgeThreshold=31,
        FirstLevel=0,
        WTA_K=2,
        ScoreType=0,
        PatchSize=31,
        FastThreshold=20,
        BlurForDescriptor=False,
    ),
    cuda.SparsePyrLKOpticalFlow.create: dict(WinSize=(21, 21), **LUCAS_KANADE),
    cuda.DensePyrLKOpticalFlow.create: dict(WinSize=(13, 13), **LUCAS_KANADE),
}


@pytest.mark.parametrize("create", DEFAULTS)
def test_each_property_is_its_own(create):
    for changed, usual in DEFAULTS[create].items():
        made = create()
        value = (7, 9) if type(usual) is tuple else not usual if type(usual) is bool else usual + 1
        getattr(made, f"set{changed}")(value)
        for name, expected in (DEFAULTS[create] | {changed: value}).items():
            assert getattr(made, f"get{name}")() == pytest.approx(expected)
