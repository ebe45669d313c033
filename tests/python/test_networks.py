"""The chores around a network, against NumPy and Pillow. test_torch.py has torchvision's answers."""

import numpy as np
import pytest
from images import assert_same, noise
from PIL import Image

import pixfuse as pf

FRAME = noise((30, 50, 3), np.uint8)


def test_a_letterbox_is_a_resize_between_bars(device):
    assert pf.letterbox_rect((50, 30), (20, 21)) == (0, 4, 20, 12)
    expected = np.pad(pf.resize(FRAME, (20, 12)).numpy(), ((4, 5), (0, 0), (0, 0)), constant_values=114)
    assert_same(pf.letterbox(FRAME, (20, 21), 114), expected)


@pytest.mark.parametrize("convert", [list, np.float32, np.int64, pf.eval])
def test_whole_boxes_are_slices(device, convert):
    boxes = [[2, 3, 10, 9], [42, 24, 50, 30]]
    crops = pf.crop_boxes(FRAME, convert(np.int32(boxes) if convert is pf.eval else boxes), (8, 6))
    assert crops.layout == "NHWC"
    assert_same(crops, np.stack([FRAME[top:bottom, left:right] for left, top, right, bottom in boxes]))


@pytest.mark.parametrize("count", [0, 1])
def test_few_boxes_are_still_a_batch(device, count):
    planes = pf.Expr(FRAME).to_layout("CHW")
    crops = pf.crop_boxes(planes, [[0, 0, 4, 2]][:count], (4, 2), dtype=np.float16) / 2
    assert_same(crops, (FRAME[None, :2, :4].transpose(0, 3, 1, 2) / 2).astype(np.float16)[:count])


def test_each_item_has_its_matrix(device):
    shifts = np.float32([[[1, 0, -dx], [0, 1, -dy]] for dx, dy in ((3, 1), (0, 7))])
    assert_same(pf.warp_items(FRAME, shifts, (10, 5)), np.stack([FRAME[1:6, 3:13], FRAME[7:12, :10]]))


@pytest.mark.parametrize(("layout", "axis"), [("NCHW", 1), ("NHWC", -1)])
def test_argmax_is_numpys(device, layout, axis):
    scores = noise((2, 21, 6, 19), np.float32, limit=5).round()
    x = pf.Expr(scores, layout=layout)
    assert_same(pf.channel_argmax(x), scores.argmax(axis, keepdims=True).astype(np.int32))
    scores[0, 3:5, 2, 3:5] = np.nan
    assert_same(pf.Expr(scores, layout=layout).argmax(axis), scores.argmax(axis))
    assert x.argmax() == x.numpy().argmax()


def test_an_overlay_is_a_blend_through_the_palette(device):
    labels = noise(FRAME.shape[:2], np.int64, limit=4)
    palette = np.array([[0, 0, 0], [255, 0, 0], [0, 200, 40]])
    colours = palette[labels.clip(0, 2)]
    expected = np.where(np.isin(labels, (1, 2))[..., None], np.rint(FRAME * 0.75 + colours * 0.25), FRAME)
    for given in palette, palette.tolist():
        assert_same(pf.overlay(FRAME, labels, given, 0.25), expected.astype(np.uint8))


@pytest.mark.parametrize("shape", [(375, 500), (1080, 1440), (192, 256)])
def test_a_classifiers_input_is_one_launch_within_a_level_of_pillows(device, shape):
    mean, deviation = np.float32([123.7, 116.3, 103.5]), np.float32([58.4, 57.1, 57.4])

    @pf.fuse
    def prepare(photo):
        small = pf.resize(photo, (341, 256), antialias=True)
        return ((small[16:240, 58:282] - mean) / deviation).to_layout("CHW")

    photo = noise((*shape, 3), np.uint8)
    on_device = pf.eval(photo)
    before = pf.counters()
    result = prepare(on_device)
    assert (pf.counters() - before).launches == 1
    theirs = np.asarray(Image.fromarray(photo).resize((341, 256), Image.BILINEAR))[16:240, 58:282]
    levels = result.numpy().transpose(1, 2, 0) * deviation + mean
    assert np.abs(levels - theirs).max() < 1.001
