"""Devices by number. With no GPU in use, the CPU is device 0."""

from .. import _core
from ._types import rules

__all__ = [
    "DeviceInfo",
    "getCudaEnabledDeviceCount",
    "getDevice",
    "printCudaDeviceInfo",
    "printShortCudaDeviceInfo",
    "resetDevice",
    "setDevice",
]

# CUdevice_attribute's values.
_MAX_THREADS_PER_BLOCK, _WARP_SIZE, _MULTIPROCESSORS, _MAJOR, _MINOR = 1, 10, 16, 75, 76


def getCudaEnabledDeviceCount() -> int:
    """0 if calls run on the CPU, and -1 if that is because the driver is too old."""
    return int(rules.gpu_count())


def getDevice() -> int:
    """The calling thread's."""
    return int(rules.current_device())


def setDevice(device: int) -> None:
    """For the calling thread."""
    rules.set_device(device)


def resetDevice() -> None:
    """Gives idle memory back. Other libraries share the context, so images and streams stay valid."""
    _core.trim_memory(rules.device_at(getDevice()))


class DeviceInfo:
    """Facts about a device, by default the current one. The CPU's numbers are 0."""

    def __init__(self, device_id: int | None = None) -> None:
        self._id = getDevice() if device_id is None else device_id
        self._device = rules.device_at(self._id)

    def deviceID(self) -> int:
        return self._id

    def name(self) -> str:
        return str(rules.device_name(self._id))

    def majorVersion(self) -> int:
        return int(rules.attribute(self._id, _MAJOR))

    def minorVersion(self) -> int:
        return int(rules.attribute(self._id, _MINOR))

    def multiProcessorCount(self) -> int:
        return int(rules.attribute(self._id, _MULTIPROCESSORS))

    def warpSize(self) -> int:
        return int(rules.attribute(self._id, _WARP_SIZE))

    def maxThreadsPerBlock(self) -> int:
        return int(rules.attribute(self._id, _MAX_THREADS_PER_BLOCK))

    def totalMemory(self) -> int:
        return int(rules.total_bytes(self._id))

    def freeMemory(self) -> int:
        return int(rules.free_bytes(self._id))

    def isCompatible(self) -> bool:
        return self._device in _core.devices()

    totalGlobalMem = totalMemory


def printShortCudaDeviceInfo(device: int) -> None:
    """Prints the device's name, architecture and memory."""
    info = DeviceInfo(device)
    architecture = f"sm_{info.majorVersion()}{info.minorVersion()}"
    details = f", {architecture}, {info.totalMemory() >> 20} MiB" if info.totalMemory() else ""
    print(f"Device {device}: {info.name()}{details}")


def printCudaDeviceInfo(device: int) -> None:
    """Prints that, and the libraries in use."""
    printShortCudaDeviceInfo(device)
    print(_core.describe_system(), end="")
