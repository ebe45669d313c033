"""Runs the demo, the examples and the pixfuse program as a user does."""

import math
import os
import random
import re
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

PROGRAMS = Path(os.environ["PIXFUSE_PROGRAMS"]).resolve()
os.environ.setdefault("PIXFUSE_KERNELS", "tuned")  # A stand-in may take more launches.
WIDTH, HEIGHT = 37, 11
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(pixels, kind, bits=8, width=WIDTH, extra=b""):
    samples = [
        b"".join(sample.to_bytes(bits // 8, "big") for pixel in pixels[at : at + width] for sample in pixel)
        for at in range(0, len(pixels), width)
    ]
    header = struct.pack(">IIBBBBB", width, len(samples), bits, kind, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row for row in samples))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def palette_png(pixels):
    colours = sorted(set(pixels))
    table = chunk(b"PLTE", bytes(sample for colour in colours for sample in colour))
    return png([(colours.index(pixel),) for pixel in pixels], PALETTE, extra=table)


def jpeg(pixels, *options):
    portable = f"P6 {WIDTH} {HEIGHT} 255\n".encode() + bytes(sample for pixel in pixels for sample in pixel)
    return subprocess.run(["cjpeg", *options], input=portable, capture_output=True, check=True).stdout


def decoded(data):
    samples = subprocess.run(["djpeg"], input=data, capture_output=True, check=True).stdout[
        -WIDTH * HEIGHT * 3 :
    ]
    return [tuple(samples[at : at + 3]) for at in range(0, len(samples), 3)]


def exif(orientation, order):
    """A TIFF header, and a directory of one entry."""
    mark = b"II" if order == "<" else b"MM"
    return mark + struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)


def shown(pixels, orientation):
    """The pixels and their width, with the first row and column at the sides that EXIF names."""
    row_side, column_side = "TL TR BR BL LT RT RB LB".split()[orientation - 1]
    rows = range(HEIGHT)[:: 1 if row_side in "TL" else -1]
    columns = range(WIDTH)[:: 1 if column_side in "TL" else -1]
    if row_side in "TB":
        return [pixels[y * WIDTH + x] for y in rows for x in columns], WIDTH
    return [pixels[y * WIDTH + x] for x in columns for y in rows], HEIGHT


def frame(seed, channels):
    choose = random.Random(seed).choice
    return [tuple(choose((100, 125, 126)) for _ in range(channels)) for _ in range(WIDTH * HEIGHT)]


def changes(first, second):
    return [any(abs(a - b) > 25 for a, b in zip(p, q)) for p, q in zip(first, second)]


def report(first, second):
    errors = [(a - b) ** 2 for p, q in zip(first, second) for a, b in zip(p, q)]
    psnr = 10 * math.log10(255**2 * len(errors) / sum(errors))
    return f"changed pixels: {sum(changes(first, second))}\npsnr: {psnr:.4f} dB\n"


def similarity(first, second):
    def mirrored(index, size):
        return size - 1 - abs(size - 1 - abs(index))

    bell = {(i, j): math.exp(-(i * i + j * j) / (2 * 1.5**2)) for i in range(-5, 6) for j in range(-5, 6)}
    weights = [weight / sum(bell.values()) for weight in bell.values()]
    total = 0
    for at in range(WIDTH * HEIGHT):
        near = [mirrored(at // WIDTH + j, HEIGHT) * WIDTH + mirrored(at % WIDTH + i, WIDTH) for i, j in bell]
        terms = [(w, first[k][0], second[k][0]) for w, k in zip(weights, near)]
        p, q = sum(w * a for w, a, _ in terms), sum(w * b for w, _, b in terms)
        covariance = sum(w * (a - p) * (b - q) for w, a, b in terms)
        variances = sum(w * ((a - p) ** 2 + (b - q) ** 2) for w, a, b in terms)
        total += (
            (2 * p * q + 6.5025)
            * (2 * covariance + 58.5225)
            / (p * p + q * q + 6.5025)
            / (variances + 58.5225)
        )
    return total / (WIDTH * HEIGHT)


class Programs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, name, *arguments, status=0, **environment):
        command = [PROGRAMS / name, *arguments]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def demo(self, first, second, *arguments, status=0):
        (self.folder / "a é.png").write_bytes(first)
        (self.folder / "b").write_bytes(second)
        return self.run_program("pixfuse_demo", "a é.png", "b", *arguments, status=status)

    def test_every_form_of_a_colour_frame_gives_one_result(self):
        a, b = frame(1, 3), frame(2, 3)
        forms = [
            lambda pixels: png(pixels, RGB),
            lambda pixels: png([(*pixel, 255) for pixel in pixels], RGBA),
            lambda pixels: png([tuple(257 * sample for sample in pixel) for pixel in pixels], RGB, 16),
            palette_png,
        ]
        for index, form in enumerate(forms):
            self.assertIn(report(a, b), self.demo(form(a), form(b)))
            self.assertIn(report(a, b), self.demo(form(a), forms[index - 1](b)))

    def test_grey_frames_and_the_mask(self):
        a, b = frame(3, 1), frame(4, 1)
        output = self.demo(png(a, GREY), png([pixel * 3 for pixel in b], RGB), "-o", "mask.png")
        self.assertIn(report(a, b), output)
        self.assertRegex(output, r"device: .*\n.*\nfused: [\d.]+ us in 1 launch\nunfused: [\d.]+ us")
        expected = png([(255 * changed,) for changed in changes(a, b)], GREY)
        self.assertIn(
            "changed pixels: 0\npsnr: inf dB", self.demo((self.folder / "mask.png").read_bytes(), expected)
        )

    def test_real_transparency_is_a_channel(self):
        for channels, kind in ((2, GREY_ALPHA), (4, RGBA)):
            a, b = frame(5, channels), frame(6, channels)
            self.assertIn(report(a, b), self.demo(png(a, kind), png(b, kind)))

    def test_jpeg(self):
        a, b = jpeg(frame(7, 3)), jpeg(frame(8, 3), "-progressive")
        self.assertIn(report(decoded(a), decoded(b)), self.demo(a, b))

    def test_frames_are_turned_upright(self):
        plain = jpeg(frame(7, 3))
        pixels = decoded(plain)
        for orientation in range(1, 9):
            data = exif(orientation, "<>"[orientation % 2])
            segment = b"\xff\xe1" + struct.pack(">H", len(data) + 8) + b"Exif\0\0" + data
            upright, width = shown(pixels, orientation)
            for tagged in plain[:2] + segment + plain[2:], png(pixels, RGB, extra=chunk(b"eXIf", data)):
                self.assertIn("psnr: inf dB", self.demo(tagged, png(upright, RGB, width=width)))

    def test_damaged_arithmetic_code_is_refused(self):
        sound = jpeg(frame(7, 3), "-arithmetic", "-quality", "95")
        self.assertIn("psnr: inf dB", self.demo(sound, png(decoded(sound), RGB)))
        scan = sound.index(b"\xff\xda") + 14
        noticed = 0
        for at in range(scan, len(sound) - 8, 13):
            damaged = sound[:at] + b"\x55\xaa\x55\xaa" + sound[at + 4 :]
            # The code has no checksum, so some damage makes a sound file of another picture.
            if subprocess.run(["djpeg"], input=damaged, capture_output=True, check=False).returncode != 0:
                noticed += 1
                self.assertIn("the JPEG is damaged", self.demo(sound, damaged, status=1))
        self.assertGreater(noticed, 3)

    def test_a_side_may_exceed_a_million_pixels(self):
        for width in 1_000_001, 1:
            dark, spotted = (png([(0,)] * 1_000_000 + [(last,)], GREY, width=width) for last in (0, 255))
            self.assertIn("changed pixels: 1\n", self.demo(dark, spotted))
            self.assertIn("psnr: inf dB", self.demo((self.folder / "changed.png").read_bytes(), spotted))

    def test_changes_are_marked_in_red(self):
        self.demo(png([(40,), (40,)], GREY, width=2), png([(50,), (200,)], GREY, width=2))
        marked = (self.folder / "changed-marked.png").read_bytes()
        self.assertIn("psnr: inf dB", self.demo(marked, png([(50, 50, 50), (228, 100, 100)], RGB, width=2)))
        self.assertIn(
            "would overwrite", self.run_program("pixfuse_demo", "b", "changed-marked.png", status=1)
        )

    def test_the_mask_is_written_through_links(self):
        good, mask = png(frame(1, 1), GREY), self.folder / "masks" / "mask.png"
        mask.parent.mkdir()
        (mask.parent / "latest").symlink_to("mask.png")
        (self.folder / "link").symlink_to("masks/latest")
        self.demo(good, good, "-o", "link")
        written = mask.read_bytes()
        mask.write_bytes(b"old")
        mask.chmod(0o600)
        self.demo(good, good, "-o", "link")
        self.assertEqual((mask.read_bytes(), mask.stat().st_mode & 0o777), (written, 0o600))
        self.assertTrue(written.startswith(b"\x89PNG") and (self.folder / "link").is_symlink())
        (self.folder / "loop").symlink_to("loop")
        self.assertIn("can't write loop", self.demo(good, good, "-o", "loop", status=1))

    def test_bad_files_are_named_with_the_cause(self):
        good = png(frame(1, 1), GREY)
        huge = (
            good[:8] + chunk(b"IHDR", struct.pack(">IIBBBBB", 900_000, 900_000, 8, GREY, 0, 0, 0)) + good[33:]
        )
        for bad, cause in (
            (b"", "can't read b: the file is empty"),
            (b"hello", "can't read b: it is neither a PNG nor a JPEG"),
            (good[:-40], "can't read b: the PNG is cut short"),
            (good[:20] + b"?" + good[21:], "can't read b: the PNG is damaged"),
            (jpeg(frame(1, 3))[:-30], "can't read b: the JPEG is damaged"),
            (huge, "past the limit"),
            (png(frame(1, 1), GREY, width=HEIGHT), "sizes differ (37x11 and 11x37)"),
        ):
            self.assertIn(cause, self.demo(good, bad, status=1))
            self.assertFalse((self.folder / "changed.png").exists())
        self.assertIn("can't read x: No such file", self.run_program("pixfuse_demo", "x", "b", status=1))
        self.assertIn("can't write no/mask.png", self.demo(good, good, "-o", "no/mask.png", status=1))
        self.assertIn("would overwrite b", self.demo(good, good, "-o", "b", status=1))

    def test_the_demo_renders_its_own_frames(self):
        # Two discs of radius 200, 100 apart, differ where only one of them is.
        lens = 2 * 200**2 * math.acos(0.25) - 50 * math.sqrt(400**2 - 100**2)
        changed = int(re.search(r"changed pixels: (\d+)", self.run_program("pixfuse_demo"))[1])
        self.assertAlmostEqual(changed, 2 * (math.pi * 200**2 - lens), delta=100)

    def test_a_missing_device_is_an_error(self):
        self.assertIn(
            "cuda:77: not available, because",
            self.run_program("pixfuse_demo", status=1, PIXFUSE_DEVICE="cuda:77"),
        )
        self.assertIn(
            "is not one of cpu, cuda and cuda:N",
            self.run_program("pixfuse_demo", status=1, PIXFUSE_DEVICE="gpu"),
        )

    def test_info(self):
        output = self.run_program("pixfuse", "info", PIXFUSE_DEVICE="cpu", PIXFUSE_CACHE_DIR="cache")
        for line in (
            "cuda:0: ",
            "default device: cpu, because PIXFUSE_DEVICE",
            "NVRTC: ",
            "cache (0 kernels",
        ):
            self.assertIn(line, output)

    def test_warm_names_what_is_wrong(self):
        output = self.run_program("pixfuse", "warm", "--arch", "90", "--from", ".", status=1)
        self.assertIn("warm: . has no kernels of this release", output)

    def test_examples(self):
        self.assertEqual(self.run_program("phase_correlation"), "shift: 37, -12\n")
        self.assertEqual(self.run_program("flat_field"), "corrected: 19999 to 20001; dead pixels: 1\n")
        self.assertEqual(self.run_program("ported_motion"), "changed pixels: 1200\n")
        self.assertEqual(
            self.run_program("network_input"),
            f"red of the frame: 2\nblue of the padding: {10 / 57:.6f}\nmean of the batch: {2 / 3:.6f}\n",
        )

    def test_count_objects(self):
        self.assertEqual(
            self.run_program("count_objects"),
            "3600 pixels in 60x60 at 10, 10\n8100 pixels in 90x90 at 500, 300\n"
            "10000 pixels in 100x100 at 900, 650\ncells: 3\n",
        )

    def test_moving_objects(self):
        self.assertEqual(
            self.run_program("moving_objects", "flow.png"),
            "40x40 at 47, 40 moves by 3, 0\n40x40 at 200, 162 moves by 0, -2\n",
        )

    def test_undistort(self):
        # A ramp, which the unsharp mask hardly changes, shows where each pixel was read.
        ramp = [(1800 * (at % WIDTH),) * 3 for at in range(WIDTH * HEIGHT)]
        middle_x, middle_y = (WIDTH - 1) / 2, (HEIGHT - 1) / 2

        def read_at(x, y):
            squared = ((x - middle_x) ** 2 + (y - middle_y) ** 2) / (middle_x**2 + middle_y**2)
            return x - 0.3 * squared * (x - middle_x)

        straight = [(round(1800 * read_at(at % WIDTH, at // WIDTH)),) * 3 for at in range(WIDTH * HEIGHT)]
        (self.folder / "in").write_bytes(png(ramp, RGB, 16))
        self.assertRegex(self.run_program("undistort", "in", "-0.3", "out.png"), "^launches: [12]\n$")
        self.assertIn(
            "changed pixels: 0\n", self.demo((self.folder / "out.png").read_bytes(), png(straight, RGB, 16))
        )

    def test_ssim(self):
        a, b = frame(1, 1), frame(2, 1)
        (self.folder / "a").write_bytes(png(a, GREY))
        (self.folder / "b").write_bytes(png(b, GREY))
        found = re.fullmatch(r"ssim: (.*)\nlaunches: 1\n", self.run_program("ssim", "a", "b"))
        self.assertAlmostEqual(float(found[1]), similarity(a, b), delta=1e-4)


if __name__ == "__main__":
    unittest.main()
