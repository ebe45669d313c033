"""A detector's whole loop, from a decoder's NV12 frames to pictures with their objects marked.

It needs PyTorch, and runs on its GPU if it has one. Nothing leaves the device until the last line. The frames
are rendered, and the two networks are stand-ins that know a strong colour when they see one.
"""

from typing import Any

import torch

import pixfuse as pf

FRAME, INPUT, CROP = (1280, 720), (320, 320), (32, 32)
COLOURS = {"red": (220, 30, 30), "green": (30, 220, 30), "blue": (30, 30, 220)}
PALETTE = [[0, 0, 0], [255, 255, 0], [0, 255, 255], [255, 0, 255]]


def decoded(number: int, device: str) -> torch.Tensor:
    """Boxes move to the right. The blue one comes in from the second frame on."""
    width, height = FRAME
    picture = torch.full((height, width, 3), 90, dtype=torch.uint8, device=device)
    for row, colour in enumerate(list(COLOURS.values())[: 2 + number]):
        left, top = 100 + 300 * row + 40 * number, 80 + 200 * row
        picture[top : top + 120, left : left + 160] = torch.tensor(colour)
    frame = torch.empty((height * 3 // 2, width), dtype=torch.uint8, device=device)
    planes = frame[:height], frame[height:].view(height // 2, width // 2, 2)
    pf.to_nv12(picture, "rgb", "bt709", "limited", out=planes)
    return frame


def rgb(frames: pf.Expr) -> Any:
    return pf.from_nv12(frames, "bt709", "limited", "rgb")


@pf.fuse(layout="NHW", tensors=True)
def network_input(frames: pf.Expr) -> pf.Expr:
    return pf.convert(pf.letterbox(rgb(frames), INPUT, 114), "float16", 1 / 255).to_layout("NCHW")


def detector(batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """For each image: scores for each class and pixel, a box for each colour, and how many are real."""
    strength = batch.float() - batch.float().mean(1, keepdim=True)
    scores = torch.cat([torch.full_like(strength[:, :1], 0.25), strength], 1)
    spans = [(strength > 0.25).any(axis).float() for axis in (2, 3)]
    starts = [span.argmax(2) for span in spans]
    ends = [start + span.sum(2) for start, span in zip(starts, spans)]
    return scores, torch.stack([*starts, *ends], 2), spans[0].any(2).sum(1)


@pf.fuse(tensors=True)
def crops_of(frame: pf.Expr, boxes: pf.Expr, count: pf.Expr) -> pf.Expr:
    """From the whole frame, by boxes in the network's input. Items past the count are 0."""
    left, top, width, _ = pf.letterbox_rect(FRAME, INPUT)
    is_y = pf.coordinates((4, boxes.shape[0])).x % 2
    in_frame = (boxes - left - is_y * (top - left)) * (FRAME[0] / width)
    return pf.crop_boxes(rgb(frame), in_frame, CROP, count=count, dtype="float16").to_layout("NCHW")


def classifier(crops: torch.Tensor) -> torch.Tensor:
    return crops.float().mean((2, 3))


@pf.fuse(layout=("NHW", "NCHW"), tensors=True)
def marked(frames: pf.Expr, scores: pf.Expr) -> pf.Expr:
    labels = pf.crop(pf.channel_argmax(scores), pf.letterbox_rect(FRAME, INPUT))
    return pf.overlay(rgb(frames), pf.resize(labels, FRAME, "nearest"), PALETTE).to_layout("NHWC")


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    frames = torch.stack([decoded(number, device) for number in range(2)])
    before = pf.counters()
    scores, boxes, counts = detector(network_input(frames))
    seen = [classifier(crops_of(*each)) for each in zip(frames, boxes, counts)]
    pictures = marked(frames, scores)
    print(
        f"{(pf.counters() - before).bytes_downloaded} bytes downloaded; pictures of {tuple(pictures.shape)}"
    )
    for number, (means, count) in enumerate(zip(seen, counts)):
        names = [list(COLOURS)[index] for index in means[:count].argmax(1).tolist()]
        print(
            f"frame {number}: {', '.join(names)}; the first is marked {pictures[number, 140, 200].tolist()}"
        )


if __name__ == "__main__":
    main()
