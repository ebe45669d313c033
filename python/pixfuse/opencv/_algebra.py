"""Matrix products, spectra and convolution."""

from ._arguments import size_of
from ._streams import AnyStream
from ._types import Image, Size, rules, write

__all__ = [
    "Convolution",
    "DFT",
    "createConvolution",
    "createDFT",
    "dft",
    "gemm",
    "mulAndScaleSpectrums",
    "mulSpectrums",
]


def gemm(
    src1: Image,
    src2: Image,
    alpha: float,
    src3: Image,
    beta: float,
    dst: Image = None,
    flags: int = 0,
    stream: AnyStream = None,
) -> Image:
    """alpha * src1 @ src2 + beta * src3, where src3 may be None."""
    return write(rules.gemm(src1, src2, alpha, src3, beta, flags), dst, stream)


def mulSpectrums(
    src1: Image, src2: Image, flags: int, dst: Image = None, conjB: bool = False, stream: AnyStream = None
) -> Image:
    """The complex product of two-channel images. The flags have no effect."""
    return write(rules.mulSpectrums(src1, src2, 1, conjB), dst, stream)


def mulAndScaleSpectrums(
    src1: Image,
    src2: Image,
    flags: int,
    scale: float,
    dst: Image = None,
    conjB: bool = False,
    stream: AnyStream = None,
) -> Image:
    """mulSpectrums() times scale."""
    return write(rules.mulSpectrums(src1, src2, scale, conjB), dst, stream)


def dft(src: Image, dft_size: Size, dst: Image = None, flags: int = 0, stream: AnyStream = None) -> Image:
    """dft_size is the signal's (cols, rows). A real source gives the half spectrum by default."""
    return write(rules.dft(src, size_of("dft", dft_size), flags, False), dst, stream)


class DFT:
    """As dft(), which is as fast. The flags must have DFT_COMPLEX_INPUT for a complex source."""

    def __init__(self, dft_size: Size, flags: int) -> None:
        self._size, self._flags = size_of("createDFT", dft_size), flags

    def compute(self, image: Image, result: Image = None, stream: AnyStream = None) -> Image:
        """The transform of the image."""
        return write(rules.dft(image, self._size, self._flags, True), result, stream)


class Convolution:
    """There are no tiles, so the block size has no effect."""

    def __init__(self, user_block_size: Size = (0, 0)) -> None:
        pass

    def convolve(
        self, image: Image, templ: Image, result: Image = None, ccorr: bool = False, stream: AnyStream = None
    ) -> Image:
        """The valid part of the correlation, or without `ccorr` the full convolution's top left."""
        return write(rules.convolve(image, templ, ccorr), result, stream)


createDFT = DFT
createConvolution = Convolution
