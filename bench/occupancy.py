"""Reports what the kernels of a recording need on GPUs that are not here. ./dev occupancy runs it."""

import argparse
import ctypes
import os
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"
CHECKSUM_BYTES = 32  # They open an entry of the kernel cache.
REGISTERS = 65536
# As Gpu::prepare and ir/tiling.hpp have them.
LEAST_KIB_FOR_LARGE_TILES, SMALL_TILE_BYTES = 123, 32 << 10


@dataclass(frozen=True)
class Multiprocessor:
    threads: int
    shared_kib: int
    reserved_bytes: int = 1024  # Of shared memory, for each block.


# By the names of NVIDIA's architectures: a T4, an RTX 30, an Orin, an RTX 40, an H100 and an RTX 50.
MULTIPROCESSORS = {
    75: Multiprocessor(1024, 64, 0),
    86: Multiprocessor(1536, 100),
    87: Multiprocessor(1536, 164),
    89: Multiprocessor(1536, 100),
    90: Multiprocessor(2048, 228),
    120: Multiprocessor(1536, 100),
}


@dataclass(frozen=True)
class Needs:
    name: str
    warps: int  # That a multiprocessor runs at once.
    spilled_bytes: int


def compilers_report(nvrtc: ctypes.CDLL, source: bytes, architecture: int) -> str:
    header = (SOURCES / "cuda/jit/compiler.hpp").read_text(encoding="utf-8")
    options = re.findall(r'"(-[^"]+)"', header.partition(" code_options{")[2].partition("}")[0])
    options += [f"-arch=sm_{architecture}", f"-I{SOURCES}", "--ptxas-options=-v", "--no-cache", "--minimal"]
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"kernel.cu", 0, None, None)
    words = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    status = nvrtc.nvrtcCompileProgram(program, len(options), words)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if status != 0:
        raise RuntimeError(log.value.decode())
    return log.value.decode()


def kernels_for(room: Multiprocessor, recording: Path) -> list[tuple[bytes, bytes]]:
    """The recording GPU had room for large tiles, and has only noted the sources of the small ones."""
    entries = [path.read_bytes()[CHECKSUM_BYTES:].split(b"\0", 2) for path in sorted(recording.iterdir())]

    def suits(source: bytes, code: bytes) -> bool:
        if room.shared_kib >= LEAST_KIB_FOR_LARGE_TILES:
            return bool(code)
        return all(int(size) <= SMALL_TILE_BYTES for size in re.findall(rb"shared_bytes = (\d+)", source))

    return [(name, source) for name, source, code in entries if suits(source, code)]


def needs_of(nvrtc: ctypes.CDLL, architecture: int, name: bytes, source: bytes) -> Needs:
    report = compilers_report(nvrtc, source, architecture)

    def total(unit: str) -> int:
        return sum(map(int, re.findall(rf"(\d+) {unit}", report)))

    threads = int(re.findall(rb"(?:int threads = |__launch_bounds__\()(\d+)", source)[0])
    room = MULTIPROCESSORS[architecture]
    blocks = min(
        room.threads // threads,
        REGISTERS // (threads * 8 * -(-total("registers") // 8)),
        1024 * room.shared_kib // max(total("bytes smem") + room.reserved_bytes, 1),
    )
    return Needs(name.decode().removeprefix("pixfuse_"), blocks * threads // 32, total("bytes spill stores"))


def report_on(nvrtc: ctypes.CDLL, architecture: int, recording: Path) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sources = kernels_for(MULTIPROCESSORS[architecture], recording)
        kernels = list(pool.map(lambda kernel: needs_of(nvrtc, architecture, *kernel), sources))
    median = statistics.median(kernel.warps for kernel in kernels)
    print(
        f"sm_{architecture}: {len(kernels)} kernels, with a median of {median:.0f} warps at once", flush=True
    )
    for kernel in kernels:
        if kernel.warps < 16 or kernel.spilled_bytes > 0:
            print(f"  {kernel.name}: {kernel.warps} warps, {kernel.spilled_bytes} bytes spilled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nvrtc", type=Path, help="the folder of libnvrtc.so.13")
    parser.add_argument("recording", type=Path)
    parser.add_argument("architectures", type=int, nargs="*", default=list(MULTIPROCESSORS))
    arguments = parser.parse_args()
    if unknown := set(arguments.architectures) - set(MULTIPROCESSORS):
        parser.error(f"{sorted(unknown)} are not among {list(MULTIPROCESSORS)}")
    ctypes.CDLL(str(next(arguments.nvrtc.glob("libnvrtc-builtins.so*"))), ctypes.RTLD_GLOBAL)
    nvrtc = ctypes.CDLL(str(arguments.nvrtc / "libnvrtc.so.13"))
    for architecture in arguments.architectures:
        report_on(nvrtc, architecture, arguments.recording)


if __name__ == "__main__":
    main()
