"""What users of NumPy and PyTorch do without thinking: layouts, views, printing and pickling."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from images import LAYOUTS, assert_same, laid_out, noise

import pixfuse as pf

X = noise((6, 8, 3), np.uint8, limit=100)
PLANES = noise((3, 12, 16), np.uint8, limit=100)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: pf.resize(x, (4, 4)),
        lambda x: pf.gaussian_blur(x, (3, 3), 1),
        lambda x: pf.flip(pf.Expr(x) * 2.0, "horizontal"),
        lambda x: pf.transpose(pf.eval(x)[1:]),
        lambda x: pf.mean(pickle.loads(pickle.dumps(pf.asmat(x)))),
        lambda x: pf.add(x, x[..., 0]),
        lambda x: pf.eval(x, mask=x[..., 0]),
        lambda x: pf.fuse(lambda image: pf.box_blur(image, (3, 3)))(x),
    ],
)
def test_a_long_last_axis_is_not_taken_for_channels(call):
    with pytest.raises(ValueError, match=r"shape \(\d, 12, 16\).*layout='HWC'"):
        call(PLANES)


def test_a_layout_can_be_named_or_not_matter(device):
    for named in pf.Expr(PLANES, layout="HWC"), pf.asmat(PLANES, layout="HWC"):
        assert_same(pf.transpose(named + 1), PLANES.transpose(1, 0, 2) + 1)
    assert_same(pf.Expr(PLANES) + PLANES, 2 * PLANES)
    assert_same(pf.Expr(PLANES) - PLANES.min(axis=(0, 1)), PLANES - PLANES.min(axis=(0, 1)))
    assert pf.Expr(PLANES).sum().item() == PLANES.sum()
    with pytest.raises(ValueError, match="expected one of 'HWC'"):
        pf.Expr(PLANES, layout="HCW")


@pytest.mark.parametrize("width", [3, 512])
@pytest.mark.parametrize("spell", [np.asarray, list, tuple, pf.Expr, pf.eval])
def test_a_row_of_numbers_never_turns_into_channels(width, spell):
    image = noise((4, width), np.float32)
    for subtract in pf.subtract, lambda a, b: pf.Expr(a) - b:
        with pytest.raises(ValueError, match=f"a row of {width} numbers"):
            subtract(image, spell(image.mean(axis=0)))


def test_a_tuple_is_a_colour(device):
    assert_same(pf.Expr(X[..., 0]) * (1, 0, 2), X[..., :1] * np.uint8([1, 0, 2]))


@pytest.mark.parametrize("read", [np.asarray, lambda mat: mat.numpy()])
@pytest.mark.parametrize("memory", ["device", "pinned", "host"])
def test_whether_an_array_shares_follows_the_memory_and_not_the_device(device, memory, read):
    mat = pf.eval(X, pf.empty(X.shape, X.dtype, memory=memory))
    array, copied = read(mat), mat.numpy(copy=True)
    mat += 1
    assert_same(array, X if memory == "device" else X + 1)
    assert_same(copied, X)


def test_a_pixel_is_a_value_and_a_channel_no_view(device):
    mat = pf.eval(X)
    mat[0, 0], mat[0, 1] = mat[0, 1], mat[0, 0]
    mat[1, 1] += 1
    assert_same(mat[:1, :2], X[:1, 1::-1])
    assert mat[1, 1].item() == tuple(X[1, 1] + 1)
    for part in mat[..., 0], mat[:, ::-1]:
        with pytest.raises(TypeError, match="is no view"):
            part += 1


def test_masks_of_other_kinds_are_refused():
    with pytest.raises(TypeError, match="masked arrays"):
        pf.sum(np.ma.masked_less(X, 50))
    for mask in X > 50, pf.Expr(X) > 50:
        with pytest.raises(IndexError, match="use select"):
            pf.eval(X)[mask] = 0


def test_a_view_on_demand(device):
    mat = pf.eval(X)
    if device == "cpu":
        mat.numpy(copy=False)[...] = 0
        assert_same(mat, 0 * X)
    else:
        with pytest.raises(ValueError, match="needs no copy"):
            mat.numpy(copy=False)


def test_a_view_of_a_pinned_mat_is_current_after_long_work(device):
    matrix = pf.eval(pf.fill((1024, 1024), np.float32, 1))
    pinned = pf.eval(matrix, pf.empty(matrix.shape, np.float32, memory="pinned"))
    view = pinned.numpy()
    for scale in range(1, 4):
        pf.gemm(matrix, matrix, scale, out=pinned)
        assert view[-1, -1] == view[0, 0] == 1024 * scale


@pytest.mark.parametrize("layout", LAYOUTS)
def test_asmat_shares_or_says_that_it_cannot(device, layout):
    array = laid_out(X, layout)
    pf.asmat(array, copy=True)[...] = 0
    assert_same(pf.asmat(array, copy=None), X)
    if layout in ("packed", "window"):
        pf.asmat(array)[...] = 7
        assert (array == 7).all()
    else:
        with pytest.raises(ValueError, match="not packed.*copy=None"):
            pf.asmat(array)


def test_autograd_hears_of_a_write(device, any_torch, tensor_of):
    weight, saved = tensor_of(X).float().requires_grad_(), tensor_of(X).float()
    loss = (weight * saved).sum()
    pf.add(saved, 1, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="requires a gradient"):
        pf.add(saved, 1, out=weight)
    with any_torch.no_grad():
        pf.add(saved, 1, out=weight)
    assert_same(weight.detach().cpu().numpy(), X + np.float32(2))


def test_a_lazily_negated_tensor_is_refused(device, any_torch, tensor_of):
    real = tensor_of(X).float()
    negated = any_torch.complex(real, real).conj().imag
    with pytest.raises(ValueError, match="resolve_neg"):
        pf.add(negated, 0)
    assert_same(pf.add(negated.resolve_neg(), 0), -X.astype(np.float32))


def test_torch_does_not_take_a_mats_bytes_for_floats(any_torch):
    mat = pf.asmat(X)
    with pytest.raises((BufferError, RuntimeError)):
        any_torch.asarray(mat)
    assert_same(any_torch.from_dlpack(mat).numpy(), X)


def test_a_scalar_shows_its_number(device):
    grey = np.float32([[0.1, 0.1]])
    count, mean = pf.count_non_zero(X), pf.mean(X)
    assert (str(count), f"{count:d}") == (f"{np.count_nonzero(X)}.0", str(np.count_nonzero(X)))
    assert f"{mean:.1f}" == "({:.1f}, {:.1f}, {:.1f})".format(*X.mean(axis=(0, 1)))
    assert (f"{pf.Expr(grey).max()}", repr(pf.Expr(X).max())) == ("0.1", f"Expr({X.max()}, dtype=uint8)")
    assert str(pf.Expr(X)) == "Expr(shape=(6, 8, 3), dtype=uint8)"
    with pytest.raises(TypeError, match="no number"):
        format(pf.Expr(X), ".2f")


def test_a_notebook_shows_a_picture(device):
    cv2 = pytest.importorskip("cv2")

    def shown(values):
        png = pf.Expr(values)._repr_png_()
        return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)

    assert_same(shown(X)[..., ::-1], X)
    assert_same(shown(np.float32([[-1, 0, 3, np.nan, np.inf]])), np.uint8([[0, 64, 255, 0, 255]]))
    assert_same(shown(np.array([[True, False]])), np.uint8([[255, 0]]))
    assert_same(shown(np.full((10, 3000), 9, np.uint8)), np.full((4, 1000), 9, np.uint8))
    assert pf.sum(X)._repr_png_() is None and pf.Expr(X[..., :2])._repr_png_() is None


def check_geometry(spell):
    assert_same(pf.crop(X, spell([1, 2, 3, 4])), X[2:6, 1:4])
    assert_same(pf.resize(X, spell([16, 6]), "nearest"), X.repeat(2, axis=1))
    assert_same(pf.pad(X, spell([0, 1, 2, 0])), np.pad(X, [(0, 1), (2, 0), (0, 0)]))
    assert pf.empty(spell([2, 3]), np.uint8).shape == (2, 3)
    assert_same(pf.channel(X, spell([1])[0]), X[..., 1])
    with pytest.raises(TypeError, match="expected an integer"):
        pf.crop(X, spell([1.5, 2, 3, 4]))


@pytest.mark.parametrize("spell", [np.array, lambda numbers: tuple(np.array(numbers))])
def test_sizes_and_boxes_may_be_arrays(spell):
    check_geometry(spell)


def test_sizes_and_boxes_may_be_tensors(device, tensor_of):
    check_geometry(lambda numbers: tensor_of(np.array(numbers)))


def test_gray_is_grey(device):
    grey = pf.convert_color(X, "bgr", "grey").numpy()
    assert_same(pf.convert_color(X, "bgr", "gray"), grey)
    assert_same(pf.convert_color(grey, "gray", "rgb"), np.dstack([grey] * 3))


def test_operations_and_expressions_pickle(device):
    assert pickle.loads(pickle.dumps(pf.dft)) is pf.dft
    for value, expected in (pf.Expr(X) + 1, X + 1), (~pf.Expr(X > 9), X <= 9), (pf.Expr(X).max(), X.max()):
        assert_same(pickle.loads(pickle.dumps(value)), expected)


def test_the_stubs_know_what_eval_gives(tmp_path):
    pytest.importorskip("mypy")
    program = """
import numpy as np, pixfuse as pf
from typing import assert_type
x, mat = pf.Expr(np.ones((2, 2))), pf.empty((2, 2), np.uint8)
assert_type(pf.eval(x), pf.Mat)
assert_type(pf.eval((1, 2)), pf.Mat)
assert_type(pf.eval(x + 1, mat), pf.Mat)
assert_type(pf.eval([x, x]), tuple[pf.Mat, ...])
assert_type(pf.eval([x, x], [mat, None]), tuple[pf.Mat, ...])
"""
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--follow-imports=silent",
        "--cache-dir",
        tmp_path,
        "-c",
        program,
    ]
    environment = {**os.environ, "PYTHONPATH": str(Path(pf.__file__).parents[1])}
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment)
    assert result.returncode == 0, result.stdout
