"""The stereo matchers beside cv2's, on a rendered scene whose disparities are known.

The cost of cv::cuda's StereoBM reaches a few pixels farther across the outline of an object than the CPU's
does. So there surfaces are judged by themselves, and the whole view with an allowance.
"""

import cv2
import numpy as np
import pytest

import pixfuse as pf
from pixfuse import opencv as cuda

WIDTH, HEIGHT, DISPARITIES = 240, 120, 32
# From far to near: the disparity at (0, 0), its slopes, and the left, top, right and bottom in the left view.
PLANES = [
    (4, 0.02, 0.01, (0, 0, 999, 999)),
    (12, 0.03, 0, (70, 15, 140, 75)),
    (26, -0.02, 0.04, (160, 50, 220, 105)),
]


class Scene:
    """Slanted planes with textures. Both views have noise, and the right one has another gain."""

    def __init__(self, noise, gain):
        random = np.random.default_rng(1)
        y, x = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
        views, disparities = np.zeros((2, 2, HEIGHT, WIDTH), np.float32)
        for offset, across, down, (left, top, right, bottom) in PLANES:
            grains = random.normal(size=(3, HEIGHT, WIDTH + DISPARITIES)).astype(np.float32)
            texture = 128 + 60 * sum(s * cv2.GaussianBlur(g, (0, 0), s) for g, s in zip(grains, (1, 2, 5)))
            for side, column in enumerate((x, (x + offset + down * y) / (1 - across))):
                inside = (column >= left) & (column < right) & (y >= top) & (y < bottom)
                views[side][inside] = cv2.remap(texture, column, y, cv2.INTER_CUBIC)[inside]
                disparities[side][inside] = (offset + across * column + down * y)[inside]
        views[1] *= gain
        self.views = list(np.clip(views + random.normal(0, noise, views.shape), 1, 255).astype(np.uint8))
        self.truth = disparities[0]
        self.visible = abs(cv2.remap(disparities[1], x - self.truth, y, cv2.INTER_NEAREST) - self.truth) < 1
        self.outlines = ~self.visible | (
            cv2.morphologyEx(self.truth, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 1
        )
        self.inner = (x >= DISPARITIES + 10) & (x < WIDTH - 10) & (y >= 10) & (y < HEIGHT - 10)
        self.visible &= self.inner

    def surfaces(self, side):
        """Where a square of that side sees one plane."""
        return self.visible & (cv2.dilate(self.outlines.astype(np.uint8), np.ones((side, side))) == 0)

    def missed(self, found, where):
        """The share with no match, or with one that is over a pixel off."""
        return (abs(found - self.truth)[where] > 1).mean()

    def wrong(self, found):
        """The share with a match that is over a pixel off, hidden pixels included."""
        return ((found >= 0) & (abs(found - self.truth) > 1))[self.inner].mean()

    def error(self, found, where):
        return abs(found - self.truth)[where].clip(0, 1).mean()


@pytest.fixture(scope="module", params=[(2, 1), (5, 0.8)], ids=["alike", "darker"])
def scene(request):
    return Scene(*request.param)


@pytest.mark.parametrize("block", [9, 19])
def test_blocks_are_as_accurate_as_cv2s_on_surfaces(device, scene, block):
    ours, theirs = cuda.createStereoBM(DISPARITIES, block), cv2.StereoBM.create(DISPARITIES, block)
    ours.setPreFilterType(cv2.StereoBM_PREFILTER_XSOBEL)
    theirs.setUniquenessRatio(0)
    found = ours.compute(*scene.views, cuda.Stream.Null())
    # cv::cuda's format has whole pixels.
    expected = np.rint(theirs.compute(*scene.views) / 16)
    surfaces = scene.surfaces(block)
    assert scene.missed(found, surfaces) <= scene.missed(expected, surfaces)
    assert scene.error(found, surfaces) <= scene.error(expected, surfaces)
    assert scene.missed(found, scene.visible) <= scene.missed(expected, scene.visible) + 0.01


def by_tuned_cv2(scene, mode):
    """With the penalties that its manual advises for its own cost."""
    theirs = cv2.StereoSGBM.create(0, DISPARITIES, 5, 8 * 25, 32 * 25, 1, uniquenessRatio=5, mode=mode)
    return theirs.compute(*scene.views) / 16


@pytest.mark.parametrize("mode", [cv2.STEREO_SGBM_MODE_HH4, cv2.STEREO_SGBM_MODE_HH])
def test_paths_are_as_accurate_as_cv2s(device, scene, mode):
    found = pf.semi_global_disparity(*scene.views, DISPARITIES, diagonals=mode == cv2.STEREO_SGBM_MODE_HH)
    found, expected = np.nan_to_num(found.numpy(), nan=-1), by_tuned_cv2(scene, mode)
    for where in (scene.surfaces(9), scene.visible):
        assert scene.missed(found, where) <= scene.missed(expected, where)
        assert scene.error(found, where) <= scene.error(expected, where)


@pytest.mark.parametrize("mode", [cv2.STEREO_SGBM_MODE_HH4, cv2.STEREO_SGBM_MODE_HH])
def test_cv_cudas_paths_are_as_accurate_with_its_usual_penalties(device, scene, mode):
    found = cuda.createStereoSGM(0, DISPARITIES, mode=mode).compute(*scene.views) / 16
    expected = by_tuned_cv2(scene, mode)
    assert scene.wrong(found) <= scene.wrong(expected)
    for where in (scene.surfaces(9), scene.visible):
        assert scene.error(found, where) <= scene.error(expected, where)
    # A P2 of 120 smooths too much over eight paths, and the two views then disagree at outlines.
    allowance = 0.013 if mode == cv2.STEREO_SGBM_MODE_HH else 0.0005
    assert scene.missed(found, scene.visible) <= scene.missed(expected, scene.visible) + allowance
