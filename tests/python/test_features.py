"""Keypoints, matching and stereo, in both spellings. The C++ tests check their arithmetic."""

import cv2
import numpy as np
import pytest
from images import assert_same

import pixfuse as pf
from pixfuse import opencv as cuda

RANDOM = np.random.default_rng(5)
SCENE = cv2.blur(cv2.resize(RANDOM.integers(1, 256, (20, 28), np.uint8), (196, 140), interpolation=0), (3, 3))
SCENE = cv2.add(SCENE, RANDOM.integers(0, 20, SCENE.shape, np.uint8))
LEFT, RIGHT = SCENE[:, :-9], SCENE[:, 9:]


def numbers(matches):
    return [(m.queryIdx, m.trainIdx, m.imgIdx, m.distance) for m in matches]


def test_fast_is_cv2s(device):
    def described(keypoints):
        return sorted((k.pt, k.response, k.size, k.angle) for k in keypoints)

    detector = cuda.FastFeatureDetector.create(threshold=20)
    expected = described(cv2.FastFeatureDetector.create(20).detect(SCENE))
    assert described(detector.detect(cuda.GpuMat(SCENE))) == expected
    assert described(detector.convert(detector.detectAsync(SCENE, stream=cuda.Stream()))) == expected
    assert int(pf.fast_corners(SCENE, 20).count) == len(expected) > 50
    assert detector.detect(SCENE * 0) == ()
    with pytest.raises(cv2.error, match="no descriptors"):
        detector.detectAndCompute(SCENE, None)


def test_orb_and_the_matcher_find_a_shift(device):
    orb = cuda.ORB.create(nfeatures=80, nlevels=2, blurForDescriptor=True)
    stream = cuda.Stream()
    packed, described = orb.detectAndComputeAsync(cuda.GpuMat(LEFT), None, stream=stream)
    others, candidates = orb.detectAndCompute(cuda.GpuMat(RIGHT), None)
    matcher = cuda.DescriptorMatcher.createBFMatcher(orb.defaultNorm())
    queued = matcher.knnMatchAsync(described, candidates, k=2, stream=stream)
    stream.waitForCompletion()
    points = orb.convert(packed)
    pairs = matcher.knnMatchConvert(queued)
    shifts = [
        np.subtract(points[m.queryIdx].pt, others[m.trainIdx].pt)
        for m, n in pairs
        if m.distance < 0.6 * n.distance
    ]
    assert len(shifts) > 30 and np.abs(np.array(shifts) - [9, 0]).max() < 3
    assert_same(orb.compute(LEFT, points)[1], described.download())
    assert_same(orb.computeAsync(cuda.GpuMat(LEFT), packed)[1].download(), described.download())
    assert orb.detectAndCompute(LEFT * 0, None) == ((), None)

    native = [pf.orb_features(view, capacity=80, shrink=np.float32(1.2), levels=2) for view in (LEFT, RIGHT)]
    again = pf.orb_descriptors(LEFT, native[0].keypoints, shrink=np.float32(1.2), levels=2)
    assert_same(again, native[0].descriptors.numpy())
    nearest = pf.nearest_rows(
        native[0].descriptors, native[1].descriptors, "hamming", candidate_count=native[1].count
    )
    assert nearest.index.numpy()[: len(pairs), 0].tolist() == [m.trainIdx for m, _ in pairs]


def test_each_search_is_cv2s(device):
    queries, first, second = (RANDOM.integers(0, 99, (rows, 5)).astype(np.float32) for rows in (6, 40, 50))
    masks = [RANDOM.integers(0, 3, (6, rows), np.uint8) for rows in (40, 50)]
    ours, theirs = cuda.DescriptorMatcher.createBFMatcher(), cv2.BFMatcher()
    for matcher in (ours, theirs):
        matcher.add([first, second])
        matcher.train()
    for train, mask in (([first], dict(mask=masks[0])), ([], dict(masks=masks))):
        expected = numbers(theirs.match(queries, *train, **mask))
        assert numbers(ours.match(cuda.GpuMat(queries), *train, **mask)) == expected
        assert numbers(ours.matchConvert(ours.matchAsync(queries, *train, **mask))) == expected
        for name, limit in (("knnMatch", 2), ("knnMatch", 4), ("radiusMatch", 55.0)):
            expected = list(map(numbers, getattr(theirs, name)(queries, *train, limit, **mask)))
            assert list(map(numbers, getattr(ours, name)(queries, *train, limit, **mask))) == expected
            packed = getattr(ours, f"{name}Async")(queries, *train, limit, **mask)
            assert list(map(numbers, getattr(ours, f"{name}Convert")(packed))) == expected
    assert len(ours.getTrainDescriptors()) == 2 and ours.isMaskSupported()
    ours.clear()
    reused = cuda.GpuMat(first)
    ours.add([reused])
    reused.upload(second)
    assert numbers(ours.match(first[3:4])) == [(0, 3, 0, 0)]
    ours.clear()
    assert ours.empty() and ours.match(queries) == ()


def test_stereo_finds_the_shift(device):
    left, right = LEFT[:30], RIGHT[:30]
    stream = cuda.Stream()
    blocks = cuda.createStereoBM(numDisparities=16, blockSize=9)
    blocks.setSpeckleWindowSize(100)
    whole = blocks.compute(cuda.GpuMat(left), cuda.GpuMat(right), stream)
    assert (whole.download()[4:-4, 20:-4] == 9).all()
    assert_same(
        np.nan_to_num(pf.block_disparity(left, right, 16, 9).numpy()).astype(np.uint8), whole.download()
    )
    paths = cuda.createStereoSGM(numDisparities=32)
    sixteenths = paths.compute(left, right)
    assert np.abs(sixteenths[4:-4, 20:-8] - 9 * 16).max() <= 8
    assert_same(paths.compute_with_stream(cuda.GpuMat(left), right, stream).download(), sixteenths)

    rectified = np.float32([[1, 0, 0, -90], [0, 1, 0, -15], [0, 0, 0, 500], [0, 0, 0.1, 0.01]])
    points = cuda.reprojectImageTo3D(whole, rectified, dst_cn=3).download()
    assert np.allclose(points, cv2.reprojectImageTo3D(whole.download(), rectified), rtol=1e-5)
    assert_same(pf.points_of_disparity(whole.download(), rectified), points)
    native = pf.semi_global_disparity(left, right, 32, 0, 10, 120)
    assert (native.numpy()[:, 20:] * 16 == sixteenths[:, 20:]).mean() > 0.99
    assert_same(pf.draw_disparity(whole.download(), 16), cuda.drawColorDisp(whole, 16).download()[..., :3])
