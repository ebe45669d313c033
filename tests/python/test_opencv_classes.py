import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest
from images import assert_same, noise

import pixfuse as pf
from pixfuse import opencv as cuda

A = noise((9, 13, 3), np.uint8, limit=100)
MASK = (A[..., 0] > 50).astype(np.uint8)


def test_what_a_gpu_mat_knows():
    assert cuda.GpuMat().empty() and cuda.GpuMat().size() == (0, 0)
    for mat in cuda.GpuMat(9, 13, cv2.CV_16SC3), cuda.GpuMat((13, 9), cv2.CV_16SC3):
        assert (mat.size(), mat.type(), mat.depth(), mat.channels()) == ((13, 9), cv2.CV_16SC3, cv2.CV_16S, 3)
        assert (mat.elemSize(), mat.elemSize1(), mat.step, mat.step1(), mat.isContinuous()) == (
            6,
            2,
            96,
            48,
            False,
        )
    address = mat.cudaPtr()
    mat.create(9, 13, cv2.CV_16SC3)
    assert mat.cudaPtr() == address != 0
    assert repr(mat) == "GpuMat(shape=(9, 13, 3), dtype=int16)"
    other = cuda.GpuMat()
    mat.swap(other)
    assert mat.empty() and other.cudaPtr() == address
    other.release()
    assert other.empty()


def test_copies_in_each_of_cv2s_orders():
    mat, stream = cuda.GpuMat(), cuda.Stream()
    mat.upload(A, stream)
    for result in mat.download(), mat.download(stream), mat.download(stream, np.empty_like(A)):
        assert_same(result, A)
    for copy in (
        mat.clone(),
        mat.copyTo(),
        mat.copyTo(stream),
        mat.copyTo(cuda.GpuMat()),
        pickle.loads(pickle.dumps(mat)),
    ):
        assert copy.cudaPtr() != mat.cudaPtr()
        assert_same(copy.download(), A)
    for copy in mat.copyTo(MASK, cuda.GpuMat()), mat.copyTo(MASK, stream), mat.copyTo(mask=MASK):
        assert_same(copy.download(), A * MASK[..., None])
    for converted in (
        mat.convertTo(cv2.CV_32F, 0.5, 1, stream),
        mat.convertTo(cv2.CV_32FC3, cuda.GpuMat(), 0.5, 1),
        mat.convertTo(cv2.CV_32F, alpha=0.5, beta=1),
    ):
        assert_same(converted.download(), A / np.float32(2) + 1)
    shared = cuda.GpuMat()
    mat.assignTo(shared)
    assert mat.setTo((1, 2, 3), MASK, stream) is mat
    assert_same(shared.download(), np.where(MASK[..., None], np.uint8([1, 2, 3]), A))
    assert_same(cuda.GpuMat(1, 1, cv2.CV_8UC3, 9).download(), np.uint8([[[9, 0, 0]]]))


def test_views():
    mat = cuda.GpuMat(A)
    assert_same(mat.rowRange(2, 5).colRange((1, 4)).download(), A[2:5, 1:4])
    assert_same(mat.row(3).col(4).download(), A[3:4, 4:5])
    assert_same(mat.reshape(1).download(), A.reshape(9, 39))
    view = cuda.GpuMat(mat, (2, 5), (1, 4))
    assert view.locateROI() == ((13, 9), (1, 2))
    assert_same(view.adjustROI(1, 100, 5, 2).download(), A[1:, :6])
    with pytest.raises(ValueError, match="not inside 13x9"):
        mat.rowRange(5, 10)


def test_other_ways_to_get_memory():
    packed = cuda.createContinuous(9, 13, cv2.CV_8UC3)
    packed.upload(A)
    assert packed.isContinuous()
    borrowed = cuda.createGpuMatFromCudaMemory((12, 9), cv2.CV_8UC3, packed.cudaPtr() + 3, packed.step)
    assert_same(borrowed.download(), A[:, 1:])
    assert_same(cuda.createContinuous(13, 9, cv2.CV_8UC3, packed).download(), A.reshape(13, 9, 3))

    cuda.setBufferPoolUsage(True)
    buffer = cuda.BufferPool(cuda.Stream()).getBuffer(9, 13, cv2.CV_8UC1)
    address = buffer.cudaPtr()
    for rows, cols in (4, 5), (9, 13):
        cuda.ensureSizeIsEnough(rows, cols, cv2.CV_8UC1, buffer)
        assert (buffer.size(), buffer.cudaPtr()) == ((cols, rows), address)
    assert cuda.ensureSizeIsEnough(10, 13, cv2.CV_8UC1, buffer).size() == (13, 10)


def test_page_locked_memory():
    stream, source, result = cuda.Stream(), cuda.HostMem(A), cuda.HostMem()
    mat = cuda.GpuMat()
    mat.upload(source, stream)
    assert cuda.add(mat, 1, stream=stream).download(stream, result) is result
    assert_same(result.createMatHeader(), A + 1)
    assert cuda.HostMem(2, 3, cv2.CV_32FC2).createMatHeader().shape == (2, 3, 2)
    array = A.copy()
    cuda.registerPageLocked(array)
    assert_same(cuda.GpuMat(array).download(), A)
    cuda.unregisterPageLocked(array)


def test_a_freed_array_is_no_longer_page_locked():
    memory = bytearray(1 << 16)
    for _ in range(2):  # The second array has the first one's address.
        array = np.frombuffer(memory, np.uint8)
        cuda.registerPageLocked(array)
        with pytest.raises(ValueError, match="already"):
            cuda.registerPageLocked(array)
        del array


def test_streams_and_events():
    stream, other, start, end = cuda.Stream(), cuda.Stream(1), cuda.Event(), cuda.Event()
    with pytest.raises(ValueError, match="never recorded"):
        cuda.Event.elapsedTime(start, end)
    start.record(stream)
    result = cuda.add(cuda.GpuMat(A), A, stream=stream)
    end.record(stream)
    other.waitEvent(end)
    other.waitForCompletion()
    assert end.queryIfComplete() and other.queryIfComplete() and cuda.Event_elapsedTime(start, end) > 0
    assert_same(result.download(cuda.wrapStream(other.cudaPtr())), 2 * A)
    assert_same(result.download(cuda.Stream_Null()), 2 * A)


def test_devices(capsys):
    on_gpu = pf.default_device() != "cpu"
    assert (cuda.getCudaEnabledDeviceCount() > 0) == on_gpu
    cuda.setDevice(cuda.getDevice())
    cuda.resetDevice()
    info = cuda.DeviceInfo()
    assert info.isCompatible() and info.warpSize() == 32 * on_gpu and info.freeMemory() <= info.totalMemory()
    cuda.printCudaDeviceInfo(0)
    assert info.name() in capsys.readouterr().out
    with pytest.raises(ValueError, match="no device 99"):
        cuda.setDevice(99)


def test_it_mixes_with_the_native_api():
    mat = cuda.GpuMat(A)
    pf.add(mat, pf.eval(A), out=mat)
    assert_same(cuda.add(pf.asmat(mat), 1).download(), 2 * A + 1)
    assert_same(np.from_dlpack(mat, device="cpu"), 2 * A)


def test_it_mixes_with_pytorch_and_cupy(torch, cupy):
    tensor = torch.from_numpy(A).cuda()
    result = cuda.add(tensor, cupy.asarray(A))
    assert torch.from_dlpack(result).data_ptr() == cupy.asarray(result).data.ptr == result.cudaPtr()
    assert cuda.add(result, 1, tensor, stream=cuda.wrapStream(torch.cuda.Stream())) is tensor
    assert_same(tensor.cpu().numpy(), 2 * A + 1)


def test_it_does_not_need_cv2():
    program = """
import sys
sys.modules["cv2"] = None
from pixfuse import opencv as cuda
print(cuda.CV_8UC3, cuda.sum(cuda.GpuMat(2, 2, cuda.CV_8UC3, (1, 2, 3))))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "16 (4.0, 8.0, 12.0, 0.0)\n", result.stderr
