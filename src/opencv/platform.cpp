#include <pixfuse/diagnostics.hpp>
#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/opencv/detail/queue.hpp>

#include "backend/cuda_interop.hpp"
#include "core/fail.hpp"
#include "memory/access.hpp"
#include "opencv/pitched.hpp"

namespace pixfuse::opencv::rules {

using pixfuse::detail::fail;

void add_library_folder(const std::string& folder) {
    cuda::add_library_folder(folder);
}

int gpu_count() {
    if (default_device().is_cuda()) return cuda::device_count();
    return cuda::driver_is_too_old() ? -1 : 0;
}

Device device_at(int number) {
    const int count = std::max(gpu_count(), 1);
    if (number < 0 || number >= count)
        fail("device", "there is no device ", number, ", as there are ", count);
    return default_device().is_cuda() ? Device::cuda(number) : Device::cpu();
}

Device current_device() {
    const Device usual = default_device();
    if (!usual.is_cuda() || pixfuse::detail::CallbackScope::active()) return usual;
    if (const int current = cuda::current_gpu(); current >= 0) return Device::cuda(current);
    cuda::make_current(usual.index());  // As the CUDA runtime does. It saves each later call a switch.
    return usual;
}

void set_device(int number) {
    if (device_at(number).is_cuda()) cuda::make_current(number);
}

DeviceFacts device_facts(int number) {
    if (!device_at(number).is_cuda()) return {"CPU (" + describe(Device::cpu()) + ")", 0};
    cuda::GpuSummary gpu = cuda::summary(number);
    return {std::move(gpu.name), gpu.total_bytes};
}

std::size_t free_bytes(int number) {
    return device_at(number).is_cuda() ? cuda::free_bytes(number) : 0;
}

int attribute(int number, int which) {
    return device_at(number).is_cuda() ? cuda::attribute(number, which) : 0;
}

Mat allocate(Size size, Type type, Memory memory, bool continuous) {
    return allocate_pitched(size, type, continuous, [&](Size padded, Type element) {
        return Mat(padded, element, memory, current_device());
    });
}

Mat alias(const Mat& whole, void* data, Size size, Type type, std::size_t step, Memory memory) {
    // A GpuMat's fields are public, so they get the checks of foreign memory.
    return pixfuse::detail::Access::alias(whole, pixfuse::detail::checked_view(data, size, type, step),
                                          memory);
}

Mat wrap_host(void* data, Size size, Type type, std::size_t step, std::shared_ptr<void> owner) {
    const Device device = current_device();
    const bool pinned = device.is_cuda() && data != nullptr && cuda::is_pinned(device.index(), data);
    return Mat::wrap(data, size, type, step, pinned ? Memory::pinned : Memory::host, device,
                     std::move(owner));
}

void pin(void* data, std::size_t bytes) {
    if (const Device device = current_device(); device.is_cuda()) cuda::pin(device.index(), data, bytes);
}

void unpin(void* data) {
    CvStream().synchronize();
    if (const Device device = current_device(); device.is_cuda()) cuda::unpin(device.index(), data);
}

}  // namespace pixfuse::opencv::rules
