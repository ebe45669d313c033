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


def test_every_pixel_is_tracked(device):
    flow = cuda.DensePyrLKOpticalFlow.create().calc(I0=EARLIER, I1=LATER, flow=None, stream=None)
    assert np.abs(flow - [-2, 1])[12:-12, 12:-12].max() < 0.05
    assert_same(pf.lucas_kanade_flow(EARLIER, LATER, window=(13, 13)), flow)


def test_tv_l1_finds_the_shift(device):
    flow = cuda.OpticalFlowDual_TVL1.create(lambda_=0.2, warps=3).calc(EARLIER, LATER, None)
    assert np.abs(flow - [-2, 1]).mean() < 0.0148  # What cv2.optflow's class reaches with these settings.
    assert_same(pf.tv_l1_flow(EARLIER, LATER, data_weight=0.2, warps=3), flow)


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
