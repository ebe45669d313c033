"""Makes cv2 look like a CUDA build, with a codec and a cascade that refuse all but its own types."""

import ctypes
import sys
from types import ModuleType

import cv2
import numpy as np

import pixfuse
from pixfuse import opencv as ours
from pixfuse.opencv import _their_modules

_their_modules._is_on_gpu = lambda: True  # These mocks work in whatever memory pixfuse does.
streams_seen = []


def of_module(name):
    def place(item):
        item.__module__ = name
        setattr(sys.modules[name], item.__name__, item)
        if isinstance(item, type):
            setattr(cv2, f"{name.removeprefix('cv2.')}_{item.__name__}", item)
        return item

    return place


cv2.cudacodec = sys.modules["cv2.cudacodec"] = ModuleType("cv2.cudacodec")
cv2.cudacodec.H264 = 4
cv2.getBuildInformation = lambda: "  NVIDIA CUDA:                   YES (ver 12.4, CUFFT CUBLAS NVCUVID)"


@of_module("cv2.cuda")
class GpuMat:
    def __init__(self, pixels=None):
        self.pixels = pixels or ours.GpuMat()

    def __getattr__(self, name):
        return getattr(self.pixels, name)


class SpoiledWhenFreed(GpuMat):
    """So that a copy that is put off shows, where the host can write the pixels."""

    def __init__(self, pixels):
        super().__init__(pixels)
        self.address = pixels.cudaPtr() if pixfuse.default_device() == "cpu" else None

    def __del__(self):
        if self.address:
            ctypes.memset(self.address, 255, 8)


@of_module("cv2.cuda")
class Stream:
    handle = 0

    @staticmethod
    def Null():
        return Stream()


@of_module("cv2.cuda")
def wrapStream(handle):
    stream = Stream()
    stream.handle = handle
    return stream


@of_module("cv2.cuda")
def createGpuMatFromCudaMemory(rows, cols, type, address, step):
    return GpuMat(ours.createGpuMatFromCudaMemory(rows, cols, type, address, step))


def check(image, stream):
    if not isinstance(image, GpuMat) or not isinstance(stream, Stream):
        raise cv2.error("Overload resolution failed")
    streams_seen.append(stream.handle)


@of_module("cv2.cuda")
class CascadeClassifier:
    @staticmethod
    def create(filename):
        return CascadeClassifier()

    def detectMultiScale(self, image, objects=None, stream=Stream.Null()):  # noqa: B008
        check(image, stream)
        return SpoiledWhenFreed(ours.GpuMat(np.argwhere(image.download() > 0).astype(np.int32)))

    def convert(self, objects):
        check(objects, Stream.Null())
        return objects.download().tolist()


@of_module("cv2.cudacodec")
class VideoReaderInitParams:
    first = 0


@of_module("cv2.cudacodec")
class VideoReader:
    def nextFrame(self, frame=None, stream=Stream.Null()):  # noqa: B008
        frame = frame or GpuMat()
        check(frame, stream)
        if not self.values:
            return False, GpuMat()
        if frame.size() != (5, 3):
            frame = GpuMat(ours.GpuMat(3, 5, cv2.CV_8UC1))
        frame.setTo(self.values.pop(0))
        return True, frame


@of_module("cv2.cudacodec")
def createVideoReader(filename, params):
    assert type(params) is VideoReaderInitParams
    reader = VideoReader()
    reader.values = list(range(params.first, params.first + 3))
    return reader
