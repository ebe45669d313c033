"""Functions of images as pipelines."""

import collections
import configparser
import dataclasses
import gc
import os
import pickle
import subprocess
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from images import assert_same, images, noise

import pixfuse as pf
from pixfuse import opencv as cuda

A, B = (noise((30, 40), np.uint8, seed, 60) for seed in range(2))
ZONE = A > 10
OFFSET = 1


@pf.fuse
def motion(previous, frame, zone, level=25):
    """Where two frames differ."""
    moving = (pf.absdiff(previous, frame) > level) & zone
    return moving, pf.count_non_zero(moving)


def moving_in(a, b, level=25):
    return ((abs(a.astype(int) - b) > level) & ZONE) * np.uint8(255)


def check_motion(make, as_numpy):
    a, b, zone, mask, count = map(make, (A, B, ZONE, 0 * A, np.zeros(())))
    motion(a, b, zone)
    before = pf.counters()
    assert motion(b, a, zone, out=(mask, count))[0] is mask
    assert pf.counters() - before == (1, 0, 0, 0, 0)
    assert_same(as_numpy(mask), moving_in(A, B))
    assert as_numpy(count) == np.count_nonzero(moving_in(A, B))


def test_one_launch_and_no_copy_on_mats(device):
    check_motion(pf.eval, np.asarray)


def test_one_launch_and_no_copy_on_arrays():
    with pf.Stream("cpu"):
        check_motion(np.copy, np.asarray)


def test_one_launch_and_no_copy_on_tensors(device, tensor_of):
    check_motion(tensor_of, lambda tensor: tensor.cpu().numpy())


def test_one_launch_and_no_copy_on_cupy_arrays(gpu, cupy):
    check_motion(cupy.asarray, cupy.asnumpy)


def smoothed_edges(x, y):
    part = pf.convert(x, np.float32)[1:, :-1]
    blurred = pf.convolve(part - pf.mean(y), [[1, 2], [3, 4]])
    return pf.transpose(blurred) * 0.5, pf.pad(x, 1, "wrap")[::-1], y


fused_edges = pf.fuse(smoothed_edges)


@given(case=images(2, least=3))
def test_it_equals_the_plain_function(device, case):
    _, operands = case
    plain = smoothed_edges(*map(pf.Expr, operands))
    for ours, expected in zip(fused_edges(*operands), plain, strict=True):
        assert isinstance(ours, pf.Mat)
        assert_same(ours, expected.numpy())


def test_views_of_an_argument_follow_its_rows(device):
    def decode(frame):
        return pf.from_nv12(frame, "bt709", "limited")

    fused = pf.fuse(decode)
    for frame in pf.eval(A[:12, :8]), pf.eval(B)[3:15, 5:13]:
        assert_same(fused(frame), decode(frame).numpy())


def test_a_repeated_call_minds_which_images_overlap(device):
    fused = pf.fuse(lambda a, b: (a[::-1] ^ b, a + b))
    pixels = noise((12, 8), np.uint8, limit=100)
    random = np.random.default_rng(0)
    for _ in range(150):
        a, b, first, second = (np.s_[top : top + 3] for top in random.choice([0, 1, 3, 6, 9], 4))
        mat, expected = pf.eval(pixels), pixels.copy()
        if abs(first.start - second.start) < 3:
            with pytest.raises(ValueError, match="overlap"):
                fused(mat[a], mat[b], out=(mat[first], mat[second]))
        else:
            fused(mat[a], mat[b], out=(mat[first], mat[second]))
            expected[first], expected[second] = pixels[a][::-1] ^ pixels[b], pixels[a] + pixels[b]
        assert_same(mat, expected)


def test_outputs_of_any_dtype_and_layout(device):
    a, b, zone = map(pf.eval, (A, B, ZONE))
    for mask in pf.empty(A.shape, np.float32), pf.empty(A.shape, bool), np.empty(A.shape[::-1], np.uint8).T:
        _, count = motion(a, b, zone, out=[mask, None])
        assert_same(mask, moving_in(A, B).astype(mask.dtype))
        motion(a, b, zone, 30, out=[mask, count])
        assert_same(mask, moving_in(A, B, 30).astype(mask.dtype))


def test_the_body_runs_again_only_for_more_than_new_pixels(device):
    runs = []

    @pf.fuse
    def scaled(x, gain, mode="multiply"):
        runs.append(gain)
        return x * gain if mode == "multiply" else x + gain

    for x in A, B, pf.eval(A), cuda.GpuMat(B), A[::-1], pf.Expr(A) + 0:
        scaled(x, 2)
    assert len(runs) == 1
    before = pf.counters()
    assert_same(scaled(A, 3), A * 3)
    assert (pf.counters() - before).compiles == 0
    assert_same(scaled(A, 2.0), A * np.float32(2))
    assert_same(scaled(A, 2, mode="add"), A + 2)
    assert_same(scaled(A[1:], 2), A[1:] * 2)
    assert_same(scaled(A.astype(np.int16), 2), A * np.int16(2))
    assert_same(scaled(A, np.uint8(4)), A * 4)
    assert len(runs) == 7
    assert_same(scaled(B, 2), B * 2)
    assert_same(scaled(A, pf.eval(A).min() + 2), A * 2)
    assert len(runs) == 8


def test_a_table_may_be_an_argument(device):
    look_up, table = pf.fuse(pf.lookup), np.arange(256, dtype=np.uint8)
    assert_same(look_up(A, table), A)
    table += 1
    assert_same(look_up(A, table), A + 1)
    assert_same(look_up(A, np.arange(256, dtype=np.uint8)), A)


@dataclasses.dataclass
class Corrector:
    gain: int
    dark: np.ndarray

    @property
    def double_gain(self):
        return 2 * self.gain

    @pf.fuse
    def apply(self, x):
        return (x - self.dark) * self.double_gain


def shifted(x):
    return x + OFFSET


def test_captured_values_are_current(device, monkeypatch):
    gain, settings, weights, dark = 1, {"bias": [0]}, np.array([1]), B // 2

    @pf.fuse
    def correct(x):
        return shifted(pf.max(x, dark) * gain * weights) + settings["bias"][0]

    def check():
        assert_same(
            correct(A), np.maximum(A, dark) * np.uint8(gain * weights[0]) + OFFSET + settings["bias"][0]
        )

    check()
    gain = 2
    check()
    settings["bias"][0] = 3
    check()
    monkeypatch.setitem(globals(), "OFFSET", 5)
    check()
    dark += 7
    check()
    dark = 0 * B
    check()
    weights[0] = 0
    check()


def test_a_method_follows_its_object_and_lets_it_go(device):
    first, second = Corrector(1, 0 * A), Corrector(2, A // 2)
    assert_same(first.apply(A), 2 * A)
    assert_same(second.apply(A), 4 * (A - A // 2))
    first.gain = 0
    assert_same(first.apply(A), 0 * A)
    alive = weakref.ref(second.dark)
    del second
    gc.collect()
    assert alive() is None


class Scaled(Corrector):
    def plain_gain(self):
        return super().double_gain // 2


def parser():
    settings = configparser.ConfigParser()
    settings["main"] = {"gain": "1"}
    return settings


def local():
    settings = threading.local()
    settings.gain = 1
    return settings


def set_gain(settings):
    settings.gain = 2


@pytest.mark.parametrize(
    ("make", "gain_in", "change"),
    [
        (lambda: types.SimpleNamespace(), lambda s: getattr(s, "gain", 1), set_gain),
        (lambda: Corrector(1, A), lambda s: dataclasses.asdict(s)["gain"], set_gain),
        (lambda: Scaled(1, A), lambda s: s.plain_gain(), set_gain),
        (local, lambda s: s.gain, set_gain),
        (lambda: collections.UserDict(gain=1), lambda s: s["gain"], lambda s: s.update(gain=2)),
        (lambda: collections.deque([1], 1), lambda s: s[0], lambda s: s.append(2)),
        (lambda: {"a"}, lambda s: 1 + ("b" in s), lambda s: s.symmetric_difference_update("ab")),
        (parser, lambda s: s.getint("main", "gain"), lambda s: s.set("main", "gain", "2")),
    ],
)
def test_settings_are_followed_in_any_container(make, gain_in, change):
    settings, runs = make(), []
    scaled = pf.fuse(lambda x: runs.append(1) or x * gain_in(settings))
    for _ in range(2):
        assert_same(scaled(A), A)
    change(settings)
    assert_same(scaled(A), 2 * A)
    assert len(runs) == 2


def test_a_module_of_pytorchs_is_followed(any_torch):
    class Gain(any_torch.nn.Module):
        def forward(self, x):
            return x * (2 if self.training else 1)

    network = any_torch.nn.Sequential(Gain(), Gain())
    fused = pf.fuse(network)
    assert_same(fused(A), 4 * A)
    network[1].eval()
    assert_same(fused(A), 2 * A)


def test_a_body_that_uses_what_it_changes_runs_every_time():
    count = 0

    @pf.fuse
    def ramp(x):
        nonlocal count
        count += 1
        return x + count

    for step in range(1, 4):
        assert_same(ramp(A), A + step)


def test_a_body_cannot_keep_an_image():
    state = types.SimpleNamespace(background=A)

    @pf.fuse
    def update(x):
        state.background = state.background + x
        return state.background

    with pytest.raises(ValueError, match="stores an image in `background`"):
        update(B)


def test_a_captured_mat_is_read_anew_but_an_expression_is_a_value(device):
    mat, matrix = pf.eval(A), cuda.GpuMat(A)
    old = mat + 1
    combined = pf.fuse(lambda x: (x + mat, x + old, pf.add(x, matrix)))
    combined(B)
    mat[...] = 0
    matrix.release()
    matrix.upload(B)
    for ours, expected in zip(combined(B), [B, A + B + 1, 2 * B]):
        assert_same(ours, expected)


def test_arguments_and_results_may_be_nested(device):
    @pf.fuse
    def describe(parts, extra):
        total = parts[0] + parts[1] + extra["more"]
        return {"total": total, "extrema": pf.min_max(total), "count": [motion(*parts, ZONE)[1]]}

    result = describe([A, B], extra={"more": B})
    assert_same(result["total"], A + 2 * B)
    assert result["extrema"].max.item() == (A + 2 * B).max()
    assert result["count"][0].item() == np.count_nonzero(moving_in(A, B))
    total = 0 * A
    assert describe([A, A], extra={"more": B}, out={"total": total})["total"] is total
    assert_same(total, 2 * A + B)


def test_results_are_where_the_arguments_are(device):
    assert motion(A, B, ZONE)[0].device == device
    with ThreadPoolExecutor(1) as outside_any_stream:
        on_host = outside_any_stream.submit(motion, A, B, ZONE).result()[0]
    assert on_host.memory == "host"
    assert_same(on_host, moving_in(A, B))
    assert motion(A, B, ZONE, stream=pf.Stream("cpu"))[0].device == "cpu"


def test_it_is_captured_in_a_graph(device):
    a, b, zone, out = pf.eval(A), pf.eval(A), pf.eval(ZONE), (pf.eval(A), pf.empty((), np.float64))
    graph = pf.Graph.capture(lambda: motion(a, b, zone, 20, out=out))
    b[...] = B
    graph.replay()
    assert_same(out[0], moving_in(A, B, 20))


def test_threads_share_one():
    def run(level):
        assert_same(motion(A, B, ZONE, level % 80)[0], moving_in(A, B, level % 80))

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(run, range(400)))) == 400


@pytest.mark.parametrize(
    "body",
    [
        lambda x: x if x.max() > 3 else -x,
        lambda x: x.numpy(),
        lambda x: np.sqrt(x),
        lambda x: np.from_dlpack(x),
        lambda x: pf.eval(x),
        lambda x: x.__iadd__(1),
        lambda x: pf.add(A, 1, out=B),
    ],
)
def test_the_body_has_no_pixels(body):
    with pytest.raises(ValueError, match="runs without pixels"):
        pf.fuse(body)(A)
    assert_same(pf.add(A, 1), A + 1)


def test_what_escapes_the_body_is_an_error():
    escaped, array = [], A.copy()
    pf.fuse(lambda x: escaped.extend([x, x + 1, pf.add(array, 1)]) or x)(A)
    for value in escaped:
        with pytest.raises(ValueError, match="fused function"):
            value.numpy()


def test_other_mistakes():
    with pytest.raises(TypeError, match="returned None"):
        pf.fuse(lambda x: None)(A)
    with pytest.raises(TypeError, match="takes out= itself"):
        pf.fuse(lambda x, out: x)
    with pytest.raises(TypeError, match="missing 1 required"):
        motion(A, B)
    with pytest.raises(ValueError, match="2 values and 1 outputs"):
        motion(A, B, ZONE, out=[A.copy()])


def test_it_is_still_a_function():
    assert (motion.__name__, motion.__doc__) == ("motion", "Where two frames differ.")
    assert pickle.loads(pickle.dumps(motion)) is motion
    assert_same(pickle.loads(pickle.dumps(pf.fuse(shifted)))(A), A + 1)


def test_work_from_host_to_host_runs_where_it_costs_least(gpu):
    program = """
import numpy as np, pixfuse as pf
x = np.ones((2048, 2048), np.float32)
out = np.empty_like(x)
def uploads(call):
    before = pf.counters()
    call()
    return (pf.counters() - before).bytes_uploaded > 0
flat = pf.fuse(lambda raw, dark: (raw - dark) / dark)
assert not uploads(lambda: flat(x, x).numpy())
assert not uploads(lambda: pf.add(x, x, out=out))
assert not uploads(lambda: pf.eval((pf.Expr(x) - x) / x, out))
assert uploads(lambda: pf.convolve(x, x[:63, :63], method="direct", out=out))
assert uploads(lambda: flat(x, x, stream=pf.Stream()))
"""
    environment = {name: value for name, value in os.environ.items() if name != "PIXFUSE_DEVICE"}
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_repeated_call_of_several_steps_follows_its_arguments(device):
    @pf.fuse
    def levelled(a, b):
        return a[1:, 2:] - b[:-1, :-2].min(), pf.transpose(b)

    random = np.random.default_rng(3)
    for _ in range(200):
        pixels = random.integers(-99, 99, (8, 20)).astype(np.float32)
        whole = pf.eval(pixels) if random.integers(2) else pixels.copy()
        left, right, written = random.choice([0, 3, 10], 3)
        out = whole[:7, written : written + 6], pf.empty((8, 8), np.float32)
        levelled(whole[:, left : left + 8], whole[:, right : right + 8], out=out)
        a, b = pixels[:, left : left + 8], pixels[:, right : right + 8]
        assert_same(out[1], b.T)
        pixels[:7, written : written + 6] = a[1:, 2:] - b[:-1, :-2].min()
        assert_same(whole, pixels)


def test_a_repeated_call_updates_a_background_model(device):
    @pf.fuse
    def learn(frame, model):
        return pf.mog2(pf.convert_color(frame, "bgr", "grey"), 0.1, model)

    frames = [noise((9, 14, 3), np.uint8, seed % 2) for seed in range(5)]
    expected = pf.eval(pf.mog2(pf.convert_color(frames[0], "bgr", "grey"), 1))
    found = tuple(pf.eval(image) for image in expected)
    for frame in frames:
        expected = pf.eval(pf.mog2(pf.eval(pf.convert_color(frame, "bgr", "grey")), 0.1, expected[1]))
        learn(pf.eval(frame), found[1], out=found)
        assert_same(found[0], expected[0].numpy())
