"""Passing images and streams to and from what only a CUDA build of cv2 has, such as its video codecs."""

import re
from types import ModuleType
from typing import Any

from .. import _core
from ._buffers import createGpuMatFromCudaMemory
from ._mats import GpuMat
from ._streams import Stream
from ._types import rules


def has_cuda(cv2: Any) -> bool:
    """Unlike a count of the devices, this does not start CUDA, which a later fork could not use."""
    return re.search(r"NVIDIA CUDA:\s+YES", cv2.getBuildInformation()) is not None


def _is_on_gpu() -> bool:
    return bool(rules.device_at(rules.current_device()) != "cpu")


def _layout(image: Any) -> tuple[int, ...]:
    """Of either kind of GpuMat, as createGpuMatFromCudaMemory takes it."""
    cols, rows = image.size()
    return rows, cols, image.type(), image.cudaPtr(), image.step


class _Call:
    """The conversions for one call of their function."""

    def __init__(self, cuda: Any) -> None:
        self._cuda = cuda
        self._lent: dict[tuple[int, ...], GpuMat] = {}
        self._stream: Stream | None = None

    def to_theirs(self, value: Any) -> Any:
        if isinstance(value, Bridged):
            return vars(value)["_target"]
        if type(value) in (list, tuple):
            return type(value)(map(self.to_theirs, value))
        if not isinstance(value, GpuMat | Stream):
            return value
        self._check_sharing()
        if isinstance(value, Stream):
            handle = value.cudaPtr()
            self._stream = value
            return self._cuda.wrapStream(handle) if handle else self._cuda.Stream.Null()
        if value.empty():
            return self._cuda.GpuMat()
        layout = _layout(value)
        self._lent[layout] = value
        return self._cuda.createGpuMatFromCudaMemory(*layout)

    def to_ours(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self.to_ours, value))
        if isinstance(value, self._cuda.GpuMat):
            return self._image_of(value)
        return bridged(self._cuda, value)

    def _image_of(self, theirs: Any) -> GpuMat:
        if theirs.empty():
            return GpuMat()
        layout = _layout(theirs)
        if layout in self._lent:
            return self._lent[layout]
        self._check_sharing()
        stream = self._stream or Stream.Null()
        copy: GpuMat = createGpuMatFromCudaMemory(*layout).copyTo(stream)
        stream.waitForCompletion()  # Their memory is about to be freed.
        return copy

    def _check_sharing(self) -> None:
        if not hasattr(self._cuda, "createGpuMatFromCudaMemory"):
            raise _core.DeviceError("cv2 can share images and streams with pixfuse only from OpenCV 4.8 on")
        if not _is_on_gpu():
            raise _core.DeviceError("cv2's CUDA modules need images on a GPU, but pixfuse runs on the CPU")


class Bridged:
    """Their function, class or object, which takes and gives pixfuse's GpuMats and Streams."""

    def __init__(self, cuda: Any, target: Any) -> None:
        vars(self).update(_cuda=cuda, _target=target, __doc__=target.__doc__)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        call = _Call(self._cuda)
        named = {name: call.to_theirs(value) for name, value in keywords.items()}
        return call.to_ours(self._target(*call.to_theirs(arguments), **named))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return bridged(self._cuda, getattr(self._target, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._target, name, _Call(self._cuda).to_theirs(value))

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, Bridged) and isinstance(value._target, self._target)

    def __dir__(self) -> list[str]:
        return dir(self._target)

    def __repr__(self) -> str:
        return repr(self._target)


def bridged(cuda: Any, value: Any) -> Any:
    """`cuda` is their cv2.cuda. Numbers, arrays and the objects of cv2's other modules stay as they are."""
    is_theirs = callable(value) or type(value).__module__.startswith("cv2.cuda")
    return Bridged(cuda, value) if is_theirs else value


def bridged_names(cuda: Any, module: ModuleType) -> dict[str, Any]:
    return {name: bridged(cuda, item) for name, item in vars(module).items() if not name.startswith("_")}
