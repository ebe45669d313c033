#include "backend/cuda_interop.hpp"
#include "cuda/cuda_queue.hpp"

namespace pixfuse::cuda {

std::shared_ptr<detail::Queue> make_blocking_queue(int index) {
    return std::make_shared<CudaQueue>(gpu_at(index), CudaQueue::Kind::blocking);
}

std::shared_ptr<detail::Queue> visit_queue(int index, void* handle) {
    return std::make_shared<CudaQueue>(gpu_at(index), CudaQueue::Kind::visited, handle);
}

CaptureTurn::CaptureTurn(int index) : whole_(*gpu_at(index).whole) {
    whole_.begin_capture();
}

CaptureTurn::~CaptureTurn() {
    whole_.end_capture();
}

DeviceTurn::DeviceTurn(detail::Queue& queue) : whole_(*static_cast<CudaQueue&>(queue).gpu().whole) {
    whole_.begin_turn();
}

DeviceTurn::~DeviceTurn() {
    whole_.end_turn();
}

bool DeviceTurn::await_all_streams() const {
    return whole_.synchronize();
}

std::shared_ptr<detail::Marker> make_marker(int index, unsigned flags, void* borrowed) {
    Gpu& gpu = gpu_at(index);
    const ContextScope scope(gpu.context.handle);
    return std::make_shared<CudaMarker>(gpu.device, gpu.context, flags, borrowed);
}

void record_again(detail::Marker& marker, detail::Queue& queue) {
    static_cast<CudaQueue&>(queue).record(event_handle(marker));
}

void* event_handle(detail::Marker& marker) noexcept {
    return static_cast<CudaMarker&>(marker).event;
}

int current_gpu() {
    int index = -1;
    return driver().problem.empty() && driver().cuCtxGetDevice(&index) == api::success ? index : -1;
}

void make_current(int index) {
    const Gpu& gpu = gpu_at(index);
    check(driver().cuCtxSetCurrent(gpu.context.handle), "setDevice");
}

int attribute(int index, int which) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, which, index), "query a GPU");
    return value;
}

GpuSummary summary(int index) {
    const GpuProperties properties(index);
    return {properties.name, properties.memory_bytes};
}

std::size_t free_bytes(int index) {
    Gpu& gpu = gpu_at(index);
    const ContextScope scope(gpu.context.handle);
    gpu.memory.trim();  // Or what the pool keeps would count as used.
    std::size_t available = 0;
    std::size_t total = 0;
    check(driver().cuMemGetInfo(&available, &total), "query a GPU");
    return available;
}

bool driver_is_too_old() {
    return driver().version > 0 && driver().version < oldest_driver_version;
}

void pin(int index, void* data, std::size_t bytes) {
    const ContextScope scope(gpu_at(index).context.handle);
    check(driver().cuMemHostRegister(data, bytes, api::host_alloc_portable), "registerPageLocked");
}

void unpin(int index, void* data) {
    const ContextScope scope(gpu_at(index).context.handle);
    check(driver().cuMemHostUnregister(data), "unregisterPageLocked");
}

bool is_pinned(int index, const void* data) {
    const ContextScope scope(gpu_at(index).context.handle);
    return kind_of_address(data) == AddressKind::page_locked;
}

}  // namespace pixfuse::cuda
