"""Times the imaging cases on the CPU, beside the installed opencv-python and on the same arrays.

It prints a row of CSV for each case. Both libraries use all cores; for one, run it under `taskset -c 0`.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

import pixfuse as pf

WIDTH, HEIGHT = SIZE = 1920, 1080
DEGREE = np.pi / 180
# More than a last-level cache holds, as a video's frames are.
FRAMES = 12

Call = Callable[..., Any]


@dataclass
class Case:
    name: str
    images: tuple[Any, ...]
    ours: Call
    theirs: Call  # It takes the images, and then an output to reuse.


def scene() -> Any:
    """Shaded discs and boxes, with a little noise."""
    random = np.random.default_rng(1)
    image = np.full((HEIGHT, WIDTH, 3), 110, np.uint8)
    for shape in range(WIDTH * HEIGHT // 4000):
        x, y, across, down = random.integers(
            (0, 0, 5, 3), (WIDTH, HEIGHT, 125 if shape % 2 else 55, 23)
        ).tolist()
        shade = random.integers(0, 220, 3).tolist()
        if shape % 2:
            cv2.rectangle(image, (x - across, y - down), (x + across, y + down), shade, -1)
        else:
            cv2.circle(image, (x, y), across, shade, -1)
    return cv2.GaussianBlur(image, (3, 3), 0.8) + random.integers(0, 8, image.shape, np.uint8)


def filter_cases(colour: Any, grey: Any) -> Iterator[Case]:
    def gaussian(name: str, image: Any, taps: int, sigma: float) -> Case:
        return Case(
            name,
            (image,),
            lambda x: pf.gaussian_blur(x, (taps, taps), sigma),
            lambda x, out: cv2.GaussianBlur(x, (taps, taps), sigma, out),
        )

    def median(side: int) -> Case:
        return Case(
            f"median_{side}_u8c1",
            (grey,),
            lambda x: pf.median_blur(x, side),
            lambda x, out: cv2.medianBlur(x, side, out),
        )

    def bilateral(side: int) -> Case:
        return Case(
            f"bilateral_{side}_u8c3",
            (colour,),
            lambda x: pf.bilateral_filter(x, side, 30, 3),
            lambda x, out: cv2.bilateralFilter(x, side, 30, 3, out),
        )

    def morphology(name: str, operation: Any, shape: Any) -> Case:
        code = getattr(cv2, f"MORPH_{operation.upper()}")
        return Case(
            name,
            (grey,),
            lambda x: pf.morphology(x, operation, shape),
            lambda x, out: cv2.morphologyEx(x, code, shape, out),
        )

    uneven = np.arange(25, dtype=np.float32).reshape(5, 5) % 7 / 70
    yield gaussian("gaussian_f32c1", grey.astype(np.float32), 11, 1.5)
    yield gaussian("gaussian_u8c3", colour, 5, 1)
    yield gaussian("gaussian_31_u8c3", colour, 31, 6.2)
    yield gaussian("gaussian_3_u8c1", grey, 3, 0.6)
    yield Case(
        "sobel_u8c1_f32",
        (grey,),
        lambda x: pf.sobel(x, 1, 0, dtype=np.float32),
        lambda x, out: cv2.Sobel(x, cv2.CV_32F, 1, 0, out),
    )
    yield Case(
        "box_21_u8c1", (grey,), lambda x: pf.box_blur(x, (21, 21)), lambda x, out: cv2.blur(x, (21, 21), out)
    )
    yield Case(
        "laplacian_3_u8c1", (grey,), lambda x: pf.laplacian(x, 3), lambda x, out: cv2.Laplacian(x, -1, out, 3)
    )
    yield Case(
        "linear_5_u8c1",
        (grey,),
        lambda x: pf.linear_filter(x, uneven),
        lambda x, out: cv2.filter2D(x, -1, uneven, out),
    )
    yield morphology("erode_3_u8c1", "erode", np.ones((3, 3), np.uint8))
    yield morphology("dilate_15_u8c1", "dilate", np.ones((15, 15), np.uint8))
    yield morphology("open_disc_5_u8c1", "open", cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5)))
    yield from map(median, (3, 5, 11))
    yield from map(bilateral, (5, 9))


def geometry_cases(colour: Any, grey: Any) -> Iterator[Case]:
    def resize(name: str, image: Any, size: tuple[int, int], how: Any = "linear") -> Case:
        code = getattr(cv2, f"INTER_{how.upper()}")
        return Case(
            name,
            (image,),
            lambda x: pf.resize(x, size, how),
            lambda x, out: cv2.resize(x, size, out, 0, 0, code),
        )

    turn = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 17, 1.1)
    tilt = np.array([[1.05, 0.08, -60], [-0.03, 1.1, 20], [1e-5, 2e-5, 1]])
    lens = np.array([[0.65 * WIDTH, 0, WIDTH / 2], [0, 0.65 * WIDTH, HEIGHT / 2], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(lens, np.array([-0.2, 0.05, 0, 0]), np.eye(3), lens, SIZE, cv2.CV_32F)
    yield resize("resize_u8c3", colour, (1104, 621))
    yield resize("resize_u8c1", grey, (1104, 621))
    yield resize("resize_two_thirds_u8c3", colour, (1280, 720))
    yield resize("resize_double_u8c3", colour, (3840, 2160))
    yield resize("resize_cubic_u8c3", colour, (1280, 720), "cubic")
    yield resize("resize_area_224_u8c3", colour, (224, 224), "area")
    yield resize("resize_area_u8c3", colour, (666, 374), "area")
    for kind, image in ("u8c3", colour), ("u8c1", grey):
        yield Case(
            f"warp_affine_{kind}",
            (image,),
            lambda x: pf.warp_affine(x, turn, SIZE),
            lambda x, out: cv2.warpAffine(x, turn, SIZE, out),
        )
        yield Case(f"pyr_down_{kind}", (image,), pf.pyramid_down, cv2.pyrDown)
    yield Case(
        "warp_perspective_u8c3",
        (colour,),
        lambda x: pf.warp_perspective(x, tilt, SIZE),
        lambda x, out: cv2.warpPerspective(x, tilt, SIZE, out),
    )
    yield Case(
        "remap_u8c3",
        (colour, *maps),
        pf.sample,
        lambda x, u, v, out: cv2.remap(x, u, v, cv2.INTER_LINEAR, out),
    )


def analysis_cases(colour: Any, grey: Any) -> Iterator[Case]:
    def converted(name: str, image: Any, ours: Call, code: int) -> Case:
        return Case(name, (image,), ours, lambda x, out: cv2.cvtColor(x, code, out))

    edges = cv2.Canny(grey, 60, 180)
    clahe = cv2.createCLAHE(2)
    yield converted("grey_u8c3", colour, lambda x: pf.convert_color(x, "bgr", "grey"), cv2.COLOR_BGR2GRAY)
    yield converted("hsv_u8c3", colour, lambda x: pf.convert_color(x, "bgr", "hsv"), cv2.COLOR_BGR2HSV)
    yield converted("lab_u8c3", colour, lambda x: pf.convert_color(x, "bgr", "lab"), cv2.COLOR_BGR2Lab)
    yield converted("bayer_u8c1", grey, lambda x: pf.demosaic(x, "rggb"), cv2.COLOR_BayerBG2BGR)
    frame = np.vstack([grey, grey[: HEIGHT // 2]])
    yield converted("nv12", frame, lambda x: pf.from_nv12(x, "bt601", "limited"), cv2.COLOR_YUV2BGR_NV12)
    yield Case(
        "histogram_u8c1", (grey,), pf.histogram, lambda x, _: cv2.calcHist([x], [0], None, [256], [0, 256])
    )
    yield Case("equalize_u8c1", (grey,), pf.equalize, cv2.equalizeHist)
    yield Case("clahe_u8c1", (grey,), lambda x: pf.clahe(x, 2), clahe.apply)
    yield Case(
        "adaptive_15_u8c1",
        (grey,),
        lambda x: pf.adaptive_threshold(x, 15, 3),
        lambda x, out: cv2.adaptiveThreshold(
            x, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 15, 3, out
        ),
    )
    yield Case(
        "canny_u8c1", (grey,), lambda x: pf.canny(x, 60, 180), lambda x, out: cv2.Canny(x, 60, 180, out)
    )
    yield Case(
        "harris_u8c1",
        (grey,),
        lambda x: pf.harris_response(x, 5),
        lambda x, out: cv2.cornerHarris(x, 5, 3, 0.04, out),
    )
    yield Case(
        "good_features_u8c1",
        (grey,),
        lambda x: tuple(pf.strongest_corners(pf.min_eigenvalue(x), 1000, 0.01, 10)),
        lambda x, _: cv2.goodFeaturesToTrack(x, 1000, 0.01, 10),
    )
    yield Case(
        "hough_lines",
        (edges,),
        lambda x: tuple(pf.hough_lines(x, 1, DEGREE, 250)),
        lambda x, _: cv2.HoughLines(x, 1, DEGREE, 250),
    )
    yield Case(
        "hough_segments",
        (edges,),
        lambda x: tuple(pf.hough_segments(x, 1, DEGREE, 100, 5)),
        lambda x, _: cv2.HoughLinesP(x, 1, DEGREE, 100, None, 100, 5),
    )
    yield Case(
        "hough_circles",
        (grey,),
        lambda x: tuple(pf.hough_circles(x, 10, 60, 40, 30, 150)),
        lambda x, _: cv2.HoughCircles(x, cv2.HOUGH_GRADIENT, 1, 30, None, 150, 40, 10, 60),
    )
    yield Case(
        "template_32_u8c1",
        (grey, grey[40:72, 40:72].copy()),
        pf.match_template,
        lambda x, part, out: cv2.matchTemplate(x, part, cv2.TM_CCOEFF_NORMED, out),
    )
    yield Case(
        "components_u8c1",
        (cv2.threshold(grey, 128, 255, cv2.THRESH_BINARY)[1],),
        lambda x: pf.connected_components(x).labels,
        lambda x, out: cv2.connectedComponents(x, out)[1],
    )


def motion_cases(grey: Any) -> Iterator[Case]:
    later = cv2.warpAffine(
        grey,
        np.array([[1, 0.002, 2.5], [-0.002, 1, -1.25]]),
        SIZE,
        None,
        cv2.INTER_LINEAR,
        cv2.BORDER_REPLICATE,
    )
    points = cv2.goodFeaturesToTrack(grey, 2000, 0.001, 7)
    descriptors = tuple(np.random.default_rng(2).integers(0, 256, (2, 5000, 32), np.uint8))
    fast, orb = cv2.FastFeatureDetector.create(), cv2.ORB.create(2000)
    blocks = cv2.StereoBM.create(64, 19)
    yield Case(
        "flow_farneback",
        (grey, later),
        pf.farneback_flow,
        lambda a, b, out: cv2.calcOpticalFlowFarneback(a, b, out, 0.5, 5, 13, 10, 5, 1.1, 0),
    )
    yield Case(
        "flow_2000_points",
        (grey, later, points),
        lambda a, b, at: tuple(pf.track_points(a, b, at)),
        lambda a, b, at, out: cv2.calcOpticalFlowPyrLK(a, b, at, out)[0],
    )
    yield Case("stereo_blocks_64", (grey, later), pf.block_disparity, blocks.compute)
    yield Case("features_fast", (grey,), lambda x: tuple(pf.fast_corners(x)), lambda x, _: fast.detect(x))
    yield Case(
        "features_orb_2000",
        (grey,),
        lambda x: tuple(pf.orb_features(x, capacity=2000)),
        lambda x, _: orb.detectAndCompute(x, None),
    )
    yield Case(
        "features_5000_by_5000",
        descriptors,
        lambda a, b: tuple(pf.nearest_rows(a, b, "hamming", 2)),
        lambda a, b, _: cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(a, b, 2),
    )


def chain_cases(colour: Any) -> Iterator[Case]:
    def strong_edges(x: Any) -> Any:
        smooth = pf.gaussian_blur(pf.convert_color(x, "bgr", "grey"), (5, 5), 1.2)
        return (
            pf.magnitude(pf.sobel(smooth, 1, 0, dtype=np.float32), pf.sobel(smooth, 0, 1, dtype=np.float32))
            > 60
        )

    # OpenCV reuses its temporaries.
    bytes3, bytes1 = np.empty_like(colour), np.empty((2, HEIGHT, WIDTH), np.uint8)
    floats = np.empty((2, HEIGHT, WIDTH), np.float32)

    def their_strong_edges(x: Any, out: Any) -> Any:
        smooth = cv2.GaussianBlur(cv2.cvtColor(x, cv2.COLOR_BGR2GRAY, bytes1[0]), (5, 5), 1.2, bytes1[1])
        dx, dy = (
            cv2.Sobel(smooth, cv2.CV_32F, 1, 0, floats[0]),
            cv2.Sobel(smooth, cv2.CV_32F, 0, 1, floats[1]),
        )
        return cv2.compare(cv2.magnitude(dx, dy, dx), np.array([60.0]), cv2.CMP_GT, out)

    low, high = (20, 60, 60), (90, 255, 255)
    yield Case("chain_blur_sobel_threshold", (colour,), strong_edges, their_strong_edges)
    yield Case(
        "chain_unsharp_u8c3",
        (colour,),
        lambda x: pf.add_weighted(x, 1.5, pf.gaussian_blur(x, (7, 7), 1.5), -0.5),
        lambda x, out: cv2.addWeighted(x, 1.5, cv2.GaussianBlur(x, (7, 7), 1.5, bytes3), -0.5, 0, out),
    )
    yield Case(
        "chain_hsv_in_range",
        (colour,),
        lambda x: pf.in_range(pf.convert_color(x, "bgr", "hsv"), low, high),
        lambda x, out: cv2.inRange(
            cv2.cvtColor(x, cv2.COLOR_BGR2HSV, bytes3), np.array(low), np.array(high), out
        ),
    )
    yield Case(
        "chain_blur_then_halve_u8c3",
        (colour,),
        lambda x: pf.resize(pf.gaussian_blur(x, (5, 5), 1), (960, 540), "nearest"),
        lambda x, out: cv2.resize(
            cv2.GaussianBlur(x, (5, 5), 1, bytes3), (960, 540), out, 0, 0, cv2.INTER_NEAREST
        ),
    )


def microseconds(case: Case, seconds: float) -> tuple[float, float]:
    """The two take turns, so that a busy machine slows both alike, and each keeps its best run."""
    fused = pf.fuse(case.ours)
    inputs = [tuple(image.copy() for image in case.images) for _ in range(FRAMES)]
    first, their_first = fused(*case.images), case.theirs(*case.images, None)
    # The same kind of memory for both: NumPy's.
    ours = [
        tuple(each.numpy(copy=True) for each in first) if isinstance(first, tuple) else first.numpy(copy=True)
        for _ in inputs
    ]
    theirs = [their_first.copy() if isinstance(their_first, np.ndarray) else None for _ in inputs]
    calls: list[Call] = [
        lambda i: fused(*inputs[i], out=ours[i]),
        lambda i: case.theirs(*inputs[i], theirs[i]),
    ]
    best = [float("inf")] * 2
    turn, end = 0, time.perf_counter() + seconds
    while turn < 3 or time.perf_counter() < end:
        for side, call in enumerate(calls):
            start, count = time.perf_counter(), 0
            while count < FRAMES and time.perf_counter() < start + 0.05:
                call(count)
                count += 1
            best[side] = min(best[side], (time.perf_counter() - start) / count * 1e6)
        turn += 1
    return best[0], best[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", default="", help="a regular expression")
    parser.add_argument("--seconds", type=float, default=1, help="for each case")
    arguments = parser.parse_args()
    colour = scene()
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    cases = [
        *filter_cases(colour, grey),
        *geometry_cases(colour, grey),
        *analysis_cases(colour, grey),
        *motion_cases(grey),
        *chain_cases(colour),
    ]
    print("case,pixfuse_us,opencv_us,speed_up")
    ratios = []
    with pf.Stream("cpu"):
        for case in cases:
            if re.search(arguments.cases, case.name):
                ours, theirs = microseconds(case, arguments.seconds)
                print(f"{case.name},{ours:.0f},{theirs:.0f},{theirs / ours:.2f}", flush=True)
                ratios += [] if case.name.startswith("chain_") else [theirs / ours]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"Beside OpenCV {cv2.__version__}, the mean without the chains is {mean:.2f}", file=sys.stderr)


if __name__ == "__main__":
    main()
