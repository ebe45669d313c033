import math
import os
import subprocess
import sys
import zlib
from pathlib import Path
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker
from hypothesis import given
from hypothesis import strategies as st
from images import DTYPES, INTEGERS, assert_same, noise

import pixfuse as pf
import pixfuse.dask as pfd
from pixfuse.dask._workers import choose_device, rank_on_machine

STACK = noise((5, 23, 31, 3), np.uint8)
KERNEL = noise((5, 4), np.int8, limit=3)
CLUSTER = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50)
tilings = st.tuples(st.integers(8, 23), st.integers(10, 31))


@pytest.fixture(autouse=True)
def local_scheduler():
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(array, *chunks):
    return da.from_array(array, chunks=(*chunks, -1)[: array.ndim])


def test_an_expression_over_a_stack():
    gain = noise(STACK.shape[1:3], np.uint8, 1, 3)
    a, b = pfd.stack(chunked(STACK, 2, 10, 31)), pfd.stack(chunked(STACK[::-1], 3, 23, 7))
    result = pf.threshold(pf.absdiff(a, b), 25, 50) * gain + (1, 2, 3)
    assert repr(result) == "Chunked(shape=(5, 23, 31, 3), dtype=uint8)"
    expected = (abs(STACK.astype(int) - STACK[::-1]) > 25) * 50 * gain[..., None] + (1, 2, 3)
    assert_same(result.compute(), expected.astype(np.uint8))
    blue, _, red = pf.split(a)
    assert_same((gain < pf.merge([red, blue])).compute() > 0, gain[..., None] < STACK[..., [2, 0]])
    assert_same(pf.lookup(red, np.arange(256, dtype=np.float32) / 2).compute(), STACK[..., 2] / np.float32(2))
    polar = pf.cart_to_polar(pf.convert(red, "float64"), pf.convert(blue, "float64"))
    np.testing.assert_allclose(polar.magnitude.compute(), np.hypot(STACK[..., 2], STACK[..., 0], dtype=float))


@given(tile=tilings | st.just((2, 31)), extent=st.sampled_from(["valid", "same", "full"]))
def test_convolutions_have_no_seams(tile, extent):
    def sharpened(x):
        return pf.correlate(pf.convolve(x, KERNEL, extent) + 1, KERNEL.T) * 2

    assert_same(sharpened(pfd.image(chunked(STACK[0], *tile))).compute(), sharpened(STACK[0]).numpy())


DISC = np.uint8([[0, 1, 0], [1, 1, 1], [0, 1, 0]])
LOCAL = {
    "gaussian": lambda x: pf.gaussian_blur(x, (9, 5), 2),
    "long box": lambda x: pf.box_blur(x / 7, (41, 3), border="reflect"),
    "wide blur": lambda x: pf.gaussian_blur(x, (67, 3), 11),
    "wide box": lambda x: pf.box_blur(x, (67, 3)),
    "chords": lambda x: pf.erode(x, np.tri(9, 40, 25, np.uint8)),
    "anchored": lambda x: pf.linear_filter(
        x, KERNEL, dtype=np.int16, anchor=(0, 4), border="constant", border_value=9
    ),
    "opening": lambda x: pf.morphology(x, "open", DISC, iterations=3),
    "median": lambda x: pf.median_blur(pf.sobel(x, 1, 0, dtype=np.int16), 7),
    "bilateral": lambda x: pf.bilateral_filter(x, 5, 40, 2),
    "neighbour": lambda x: pf.neighbour(x, 6, -2, "constant", 3) - pf.neighbour(x, -1, 1),
    "padded": lambda x: pf.box_blur(pf.pad(x, (5, 0, 2, 7), "reflect"), (3, 3)),
    "transforms": lambda x: pf.convert(pf.convolve(x, KERNEL, "same", "fft"), np.int32),
    "demosaic": lambda x: pf.demosaic(pf.erode(pf.channel(x, 1), DISC), "grbg", method="malvar"),
    "harris": lambda x: pf.harris_response(pf.convert_color(x, "bgr", "grey")),
    "threshold": lambda x: pf.adaptive_threshold(pf.channel(x, 0), 11, 2),
    "palette": lambda x: pf.overlay(x, pf.channel_argmax(x), [[0, 0, 0], [9, 99, 0], [200, 0, 1]]),
    "equalize": lambda x: pf.dilate(pf.equalize(pf.erode(pf.channel(x, 0), DISC)), DISC),
    "otsu": lambda x: pf.channel(x, 2) > pf.otsu_level(pf.channel(x, 2)),
    "normalize": lambda x: pf.normalize_range(pf.box_blur(x, (5, 5)), 0, 1, np.float32),
    "stretch": lambda x: (x - pf.percentile(x, 2)) / pf.percentile(x, 98.5),
}


@pytest.mark.parametrize("name", LOCAL)
@pytest.mark.parametrize("tile", [(13, 27), (3, 101)])
def test_local_operations_have_no_seams(name, tile):
    whole = noise((45, 101, 3), np.uint8)
    assert_same(LOCAL[name](pfd.image(chunked(whole, *tile))).compute(), LOCAL[name](pf.Expr(whole)).numpy())


@pytest.mark.parametrize("dtype", DTYPES)
def test_percentiles_and_histograms_cover_a_stack(dtype):
    x, mask = noise((3, 12, 14, 2), dtype, limit=30000), noise((12, 14), np.uint8) > 60
    if dtype.kind == "f":
        x[1, 3:5] = np.nan
    value, kept = pfd.stack(chunked(x, 2, 6, 9)), x[:, mask].astype(float)
    for percent in 0, 37.7:
        assert pf.percentile(value, percent, mask).compute() == pytest.approx(
            np.nanpercentile(kept, percent), 1e-14
        )
    assert pf.percentile(value, 50, mask & False).compute() == 0
    counts = [np.histogram(kept[..., c], 8, (-40000.5, 39999.5))[0] for c in range(2)]
    assert_same(pf.histogram_even(value, 8, -40000.5, 39999.5, mask).compute(), np.int32(counts).T[None])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_percentiles_order_zeros_and_infinities(dtype):
    x = np.array([[-np.inf, -3.5, -1e-4, -0.0, np.nan], [0, 1e-4, 2, np.inf, -np.nan]], dtype)
    for percent in 0, 10, 200 / 7, 50, 80, 100:
        found = pf.percentile(pfd.image(chunked(x, 1, 2)), percent).compute()
        assert_same(found, pf.percentile(x, percent).numpy())


def test_a_stack_may_have_more_pixels_than_an_image():
    huge = pfd.stack(da.zeros((2**12, 2**10, 2**10), dtype=np.uint16, chunks=(512, -1, -1)))
    assert (pf.percentile(huge, 5).shape, pf.histogram(huge).shape) == ((), (1, 65536))


def test_a_reduction_counts_overlap_once():
    blurred = pf.convolve(pfd.stack(chunked(STACK, 2, 9, 11)), KERNEL)
    expected = sum(pf.convolve(image, KERNEL).numpy().sum(axis=(0, 1), dtype=float) for image in STACK)
    assert_same(pf.sum(blurred).compute(), expected)


@given(tile=tilings, dtype=st.sampled_from(INTEGERS))
def test_integer_sums_are_exact(tile, dtype):
    x, mask = noise((2, 23, 31), dtype), noise((23, 31), np.uint8) > 60
    numbers = x[:, mask].ravel().tolist()
    value = pfd.stack(chunked(x, 1, *tile))
    assert pf.sum(value, mask).compute() == float(sum(numbers))
    assert pf.abs_sum(value, mask).compute() == float(sum(map(abs, numbers)))
    assert pf.sqr_sum(value, mask).compute() == float(sum(n * n for n in numbers))
    assert pf.mean(value, mask).compute() == sum(numbers) / len(numbers)


@pytest.mark.parametrize("dtype", DTYPES)
def test_statistics(dtype):
    x, other = noise((3, 12, 14, 2), dtype, limit=20), noise((12, 14, 2), dtype, 1, 20)
    value, wide = pfd.stack(chunked(x, 2, 6, 9)), x.astype(float)
    statistics = [*pf.mean_stddev(value), pf.count_non_zero(value), pf.norm_diff(value, other)]
    statistics += [pf.norm(value, kind) for kind in ("l1", "l2_sqr", "inf")]
    expected = [wide.mean((0, 1, 2)), wide.std((0, 1, 2)), np.count_nonzero(x), np.linalg.norm(wide - other)]
    expected += [abs(wide).sum(), (wide * wide).sum(), abs(wide).max()]
    for result, answer in zip(dask.compute(*(s.to_dask() for s in statistics)), expected):
        np.testing.assert_allclose(result, answer, rtol=1e-12)


def test_a_large_mean_does_not_cost_the_deviation_its_accuracy():
    x = noise((40, 40), np.float64, limit=1) + 1e9
    assert pf.mean_stddev(pfd.image(chunked(x, 15, 15))).stddev.compute() == pytest.approx(x.std(), rel=1e-7)


@given(tile=tilings)
def test_the_first_extremum_wins_across_chunks(tile):
    x = noise((2, 23, 31), np.int16, tile[0], 150)
    found = [part.compute().tolist() for part in pf.min_max(pfd.stack(chunked(x, 1, *tile)))]
    places = [list(np.unravel_index(find(x), x.shape)[::-1]) for find in (np.argmin, np.argmax)]
    assert found == [x.min(), x.max(), *places]


def test_nothing_counts_or_nothing_is_finite():
    x = pfd.image(chunked(STACK[0, ..., 0], 10, 10))
    assert [part.compute().tolist() for part in pf.min_max(x, x > 255)] == [0, 0, [-1, -1], [-1, -1]]
    assert pf.mean(x, x > 255).compute() == 0
    assert pf.sum((pf.convert(x, np.float32) + 1) / 0).compute() == math.inf


def test_reductions_feed_later_expressions():
    x = pfd.stack(chunked(STACK, 2, 12, 31))
    assert_same(pf.subtract(x, pf.mean(x), np.float64).compute(), STACK - STACK.mean((0, 1, 2)))
    assert (pf.sqrt(pf.norm(x, "l1")) / 2).compute() == math.sqrt(STACK.sum()) / 2
    counts = np.stack([np.bincount(STACK[..., c].ravel(), minlength=256) for c in range(3)], axis=1)
    assert_same(pf.histogram(x).compute(), counts[None].astype(float))


def test_operators_follow_numpys_kinds():
    x, zone = pfd.stack(chunked(STACK, 2, 5, 7)), STACK[0, ..., 0] > 100
    assert_same(np.asarray(x / 255), STACK / np.float32(255))
    assert_same(np.asarray(x // np.int64(7) % 5), STACK // 7 % 5)
    assert_same(np.asarray(x & ~pfd.image(zone)), STACK * ~zone[..., None])
    assert_same(np.asarray((x / 2) & (x > 9)), np.where(STACK > 9, STACK / np.float32(2), 0))
    assert_same(np.asarray(~pfd.image(zone)), ~zone)
    assert pf.count_non_zero(pfd.image(zone)).compute() == pf.sum(pfd.image(zone)).compute() == zone.sum()


def test_map_images():
    tiles = chunked(STACK, 2, 10, 10)
    turned = pfd.map_images(lambda x, dark: pf.transpose(pf.max(x, dark)), tiles, pfd.image(STACK[0]))
    assert_same(turned.compute(), np.maximum(STACK, STACK[0]).swapaxes(1, 2))
    assert_same(pfd.map_images(pf.sum, tiles).compute(), STACK.sum((1, 2), dtype=float))
    assert_same(
        pfd.map_images(lambda x: pf.norm(x, "inf"), STACK).compute(), STACK.max((1, 2, 3)).astype(float)
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: pf.dft(pf.channel(x, 0) / 2), ValueError, "map_images"),
        (lambda x: pf.flip(x, "vertical"), ValueError, "map_images"),
        (lambda x: pf.crop(x, (0, 0, 31, 23)), ValueError, "map_images"),
        (lambda x: pf.resize(x, (31, 23)), ValueError, "map_images"),
        (lambda x: pf.rotate(x, 0), ValueError, "map_images"),
        (lambda x: pf.box_blur(x, (3, 3), border="wrap"), ValueError, "map_images"),
        (lambda x: pf.canny(pf.channel(x, 0), 10, 20), ValueError, "map_images"),
        (lambda x: pf.clahe(pf.channel(x, 0), 2, (1, 1)), ValueError, "map_images"),
        (lambda x: pf.reduce_to_row(x, "sum"), ValueError, "map_images"),
        (lambda x: pf.lookup(x, pf.histogram(x)), ValueError, "can't be chunked"),
        (
            lambda x: pf.equalize(pfd.stack(da.zeros((2**11, 2**10, 2**10), dtype="u1"))),
            ValueError,
            "fewer than 2.31",
        ),
        (lambda x: x + pfd.stack(STACK[1:]), ValueError, "differ in length"),
        (lambda x: x + STACK[0, 1:], ValueError, "sizes differ"),
        (lambda x: pf.abs(x.to_dask()), TypeError, "pixfuse.dask.stack"),
        (lambda x: pf.abs(x, out=STACK), TypeError, "out="),
        (lambda x: pfd.image(STACK), ValueError, "rank 4"),
        (lambda x: pfd.stack(STACK.astype(np.uint64)), TypeError, "uint64"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(call, error, message):
    with pytest.raises(error, match=message):
        call(pfd.stack(STACK))


def test_workers_take_gpus_in_turn():
    assert [choose_device(rank, ["cpu", "cuda:0", "cuda:2"]) for rank in range(3)] == [
        "cuda:0",
        "cuda:2",
        "cuda:0",
    ]
    assert choose_device(1, ["cpu"]) == "cpu"


@pytest.fixture(scope="module")
def client():
    with LocalCluster(**CLUSTER) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def pipeline(x):
    edges = pf.abs(pf.convolve(x, KERNEL))
    opened = pf.morphology(pf.gaussian_blur(x, (7, 7), 2), "open", DISC)
    low, high = pf.percentile(opened, 1), pf.percentile(opened, 99)
    return pf.convert(edges - pf.mean(edges), np.int16), pf.sqr_sum(x), (opened - low) / (high - low)


def assert_cluster_agrees(client, array, whole):
    results = dask.compute(*(value.to_dask() for value in pipeline(pfd.image(array))), scheduler=client)
    for result, expected in zip(results, pipeline(whole)):
        assert_same(expected, result)


def test_a_cluster_gives_the_single_machine_answer(client):
    whole = noise((200, 300, 3), np.uint8)
    assert_cluster_agrees(client, chunked(whole, 64, 100), whole)
    assert_same(client.submit(lambda mat: pf.eval(~mat), pf.eval(whole)).result(), ~whole)


def patchy(block, block_id=None):
    """Noise, whose range differs from chunk to chunk."""
    return np.random.default_rng(block_id).integers(0, 90 + 7 * sum(block_id), block.shape, np.uint8)


@pytest.mark.skipif("PIXFUSE_TEST_HUGE" not in os.environ, reason="PIXFUSE_TEST_HUGE is not set")
def test_an_image_may_outgrow_the_workers_memory(tmp_path):
    def stretched(x):
        opened = pf.morphology(pf.gaussian_blur(x, (7, 7), 2), "open", DISC)
        low, high = pf.percentile(opened, 1), pf.percentile(opened, 99)
        return pf.convert((opened - low) * 255 / (high - low), np.uint8)

    def checksum(block):
        return np.array([[zlib.crc32(np.ascontiguousarray(block))]])

    side, chunk, limit = 30_000, 2_500, 400_000_000
    assert side**2 > 2 * limit
    image = da.empty((side, side), dtype=np.uint8, chunks=chunk).map_blocks(patchy, dtype=np.uint8)
    options = {"memory_limit": limit, "local_directory": str(tmp_path), **CLUSTER}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        workers = client.run(os.getpid)
        result = stretched(pfd.image(image)).to_dask()
        found = result.map_blocks(checksum, chunks=(1, 1), dtype=int).compute(scheduler=client)
        assert client.run(os.getpid) == workers
    whole = stretched(pf.Expr(image.compute())).numpy()
    for row, column in np.ndindex(found.shape):
        assert found[row, column] == checksum(whole[row * chunk :, column * chunk :][:chunk, :chunk])


def test_operations_and_fused_functions_reach_worker_processes(client):
    floats = STACK[..., 0].astype(np.float32)
    spectra = client.compute(pfd.map_images(pf.dft, floats)).result()
    assert_same(spectra[1], pf.dft(floats[1]).numpy())
    halves = client.compute(pfd.map_images(pf.fuse(lambda x: x / 2), STACK)).result()
    assert_same(halves, STACK / np.float32(2))


def test_each_worker_has_a_rank_of_its_own(client):
    def ranks():
        worker = get_worker()
        return rank_on_machine(worker), rank_on_machine(SimpleNamespace(name="any", address=worker.address))

    found = [client.submit(ranks, workers=[address], pure=False).result() for address in client.nthreads()]
    assert np.sort(found, axis=0).tolist() == [[0, 0], [1, 1]]


def test_the_answer_survives_a_killed_worker(client, tmp_path):
    whole, grave = noise((200, 300, 3), np.uint8, 1), tmp_path / "killed"

    def die_once_midway(block, block_id=None):
        if block_id == (2, 1, 0) and not grave.exists():
            grave.write_text(str(os.getpid()))
            os.kill(os.getpid(), 9)
        return block

    before = client.run(os.getpid).values()
    array = chunked(whole, 50, 100).map_blocks(die_once_midway, meta=whole[:0, :0, :0])
    assert_cluster_agrees(client, array, whole)
    assert int(grave.read_text()) in before


def test_the_streaming_example():
    example = Path(__file__).parents[2] / "examples/python/stream_stack.py"
    result = subprocess.run([sys.executable, example, "--times", "0.2"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "as planted" in result.stdout
