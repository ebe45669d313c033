"""pixfuse before and after a PyTorch network."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from conftest import optional_library
from images import noise

import pixfuse as pf

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def vision(any_torch):
    return optional_library("torchvision")


@pytest.fixture
def compiled(any_torch, device):
    """torch.compile, with no graph break. On the CPU it stops short of generating code."""
    any_torch.compiler.reset()
    options = {"backend": "aot_eager"} if device == "cpu" else {"mode": "reduce-overhead"}
    return lambda function: any_torch.compile(function, fullgraph=True, **options)


def test_bfloat16_has_pytorchs_bits(any_torch, tensor_of):
    every = tensor_of(np.arange(-(2**15), 2**15, dtype=np.int16).reshape(256, 256)).view(any_torch.bfloat16)
    same = {"rtol": 0, "atol": 0, "equal_nan": True}
    any_torch.testing.assert_close(any_torch.from_dlpack(pf.convert(every, "float32")), every.float(), **same)
    reals = tensor_of(noise((64, 999), np.int32).view(np.float32))
    rounded = any_torch.from_dlpack(pf.convert(reals, any_torch.bfloat16))
    any_torch.testing.assert_close(rounded, reals.bfloat16(), **same)
    any_torch.testing.assert_close(pf.add(every, every.T, out=every.clone()), every + every.T, **same)


def test_tensors_of_every_layout_come_in_with_no_copy(any_torch, tensor_of):
    batch = tensor_of(noise((2, 3, 8, 10), np.float32))
    for tensor in batch, batch.contiguous(memory_format=any_torch.channels_last), batch[:, 1:, 2:5, 1:]:
        view = any_torch.from_dlpack(pf.asmat(tensor, layout="NCHW"))
        assert (view.data_ptr(), view.shape, view.stride()) == (
            tensor.data_ptr(),
            tensor.shape,
            tensor.stride(),
        )


@pytest.mark.parametrize("samples", [1, 2])
def test_crops_are_roi_aligns(any_torch, vision, tensor_of, samples):
    frame = tensor_of(noise((1, 3, 40, 60), np.float32, limit=1))
    corners = noise((20, 2), np.float32, limit=30) + 20
    boxes = tensor_of(np.hstack([corners, corners + np.abs(noise((20, 2), np.float32, 1, limit=30))]))
    ours = pf.crop_boxes(pf.Expr(frame, layout="NCHW"), boxes, (7, 9), samples)
    theirs = vision.ops.roi_align(frame, [boxes], (9, 7), sampling_ratio=samples, aligned=True)
    any_torch.testing.assert_close(any_torch.from_dlpack(ours), theirs, rtol=0, atol=5e-5)


def test_a_classifiers_input_is_within_a_level_of_torchvisions(any_torch, vision, tensor_of):
    mean, deviation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

    @pf.fuse(layout="NCHW", tensors=True)
    def prepare(photos):
        return (pf.resize(photos, (341, 256), antialias=True)[..., 16:240, 58:282] / 255 - mean) / deviation

    photos = tensor_of(noise((2, 3, 375, 500), np.uint8))
    before = pf.counters()
    ours = prepare(photos)
    assert (pf.counters() - before).launches == 1
    steps = vision.transforms.functional
    theirs = steps.normalize(
        steps.center_crop(steps.resize(photos, 256, antialias=True), 224) / 255, mean, deviation
    )
    any_torch.testing.assert_close(ours, theirs, rtol=0, atol=1.001 / 255 / min(deviation))


def test_a_fused_function_returns_tensors(any_torch, tensor_of):
    @pf.fuse(layout="NCHW", tensors=True)
    def finish(scores):
        return {"labels": scores.argmax(1), "both": (scores.astype("bfloat16"), (scores > 0).astype(bool))}

    scores = tensor_of(noise((2, 5, 6, 7), np.float32))
    for given in scores, scores.contiguous(memory_format=any_torch.channels_last):
        expected = {"labels": given.argmax(1), "both": (given.bfloat16(), given > 0)}
        any_torch.testing.assert_close(finish(given), expected, rtol=0, atol=0, check_stride=True)


def test_a_fused_function_is_one_operator_to_torch_compile(any_torch, tensor_of, compiled):
    @pf.fuse(layout="NHWC", tensors=True)
    def prepare(frames, size, gain=1.0):
        small = pf.resize(frames, size)
        return (small * gain).to_layout("NCHW"), {"colours": pf.mean_stddev(small)}

    def network(frames, gain):
        batch, more = prepare(frames.flip(0), (8, 6), gain=gain)
        return batch.sum((2, 3)) - more["colours"].stddev

    fast = compiled(network)
    for seed, (count, gain) in enumerate([(2, 0.5), (2, 0.5), (2, 0.5), (3, 0.5), (4, 2.0), (4, 4.0)]):
        frames = tensor_of(noise((count, 20, 30, 3), np.uint8, seed))
        any_torch.testing.assert_close(fast(frames, gain), network(frames, gain))


def test_each_module_compiles_with_its_own_fused_function(any_torch, tensor_of, compiled):
    class Model(any_torch.nn.Module):
        def __init__(self, gain):
            super().__init__()
            self.gain = gain
            self.prepare = pf.fuse(lambda image: image * self.gain, tensors=True)

        @pf.fuse(tensors=True)
        def method(self, image):
            return image * self.gain

        def forward(self, image):
            return self.prepare(image) + 1

    image = tensor_of(noise((4, 5), np.float32))
    for gain in 2, 4:
        assert any_torch.equal(compiled(Model(gain))(image), image * gain + 1)
    model = Model(2)
    assert any_torch.equal(model.method(image), image * 2)
    with pytest.raises(Exception, match="In place of a method"):
        compiled(lambda x: model.method(x))(image)


def test_a_tensor_that_needs_gradients_is_refused(any_torch, tensor_of, compiled):
    blur = pf.fuse(lambda x: pf.box_blur(x, (3, 3)), tensors=True)
    weights = tensor_of(noise((5, 5), np.float32)).requires_grad_()
    for call in (
        blur,
        pf.abs,
        pf.asmat,
        lambda x: pf.add(x.detach(), x[0, 0]),
        lambda x: pf.linear_filter(x.detach(), x),
    ):
        with pytest.raises(pf.ArgumentError, match="requires a gradient"):
            call(weights)
    with pytest.raises(Exception, match="requires a gradient"):
        compiled(lambda x: blur(x * 2))(weights)
    with any_torch.no_grad():
        assert any_torch.equal(blur(weights), blur(weights.detach()))


def test_work_on_tensors_is_captured_by_pytorchs_graph(torch):
    @pf.fuse(tensors=True)
    def brighter(frame):
        return frame + 1

    frame = torch.zeros(50, 60, dtype=torch.uint8, device="cuda")
    total = torch.zeros((), dtype=torch.float64, device="cuda")

    def step():
        pf.sum(pf.eval(pf.Expr(brighter(frame)) * 2), out=total)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    for level in 3, 7:
        frame.fill_(level)
        graph.replay()
        assert total.item() == 2 * (level + 1) * 3000


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_dataloaders_worker_runs_on_the_cpu(any_torch, tmp_path, start):
    program = f"""
        import torch
        from torch.utils.data import DataLoader, Dataset
        import pixfuse as pf

        @pf.fuse(tensors=True)
        def halve(image):
            return pf.resize(image, (4, 4))

        class Images(Dataset):
            def __len__(self):
                return 2

            def __getitem__(self, index):
                image = torch.full((8, 8), 5 + index, dtype=torch.uint8)
                return halve(image)[0, 0].item(), pf.eval(pf.sum(image)).device, pf.Stream().device

        if __name__ == "__main__":
            with pf.Stream():
                halve(torch.zeros(8, 8, dtype=torch.uint8, device=pf.default_device()))
                loader = DataLoader(Images(), None, num_workers=1, multiprocessing_context="{start}")
                print([tuple(each) for each in loader])
    """
    (tmp_path / "program.py").write_text(textwrap.dedent(program))
    done = subprocess.run(
        [sys.executable, "-W", "ignore", tmp_path / "program.py"], capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr) == ("[(5, 'cpu', 'cpu'), (6, 'cpu', 'cpu')]", "")


def test_the_detector_example(any_torch):
    example = Path(__file__).parents[2] / "examples/python/detector_loop.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True)
    lines = [line.split("; the first is marked ") for line in done.stdout.splitlines()]
    assert [line[0] for line in lines] == [
        "0 bytes downloaded; pictures of (2, 720, 1280, 3)",
        "frame 0: red, green",
        "frame 1: red, green, blue",
    ], done.stderr
    # Half red and half yellow. The video's limited range rounds the red.
    np.testing.assert_allclose([json.loads(line[1]) for line in lines[1:]], [[237.5, 142.5, 15]] * 2, atol=1)
