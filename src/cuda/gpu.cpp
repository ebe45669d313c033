#include "cuda/gpu.hpp"

#include <array>

#include "core/fail.hpp"
#include "cuda/cuda_queue.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {
namespace {

using detail::text;

std::string version_text(int version) {
    return text(version / 1000, ".", version % 1000 / 10);
}

}  // namespace

std::string hardware_obstacle(int index) {
    if (!driver().problem.empty()) return driver().problem;
    if (driver().forked()) return "CUDA was started before this process forked";
    if (index < 0 || index >= driver().devices)
        return text("the driver reports ", driver().devices, " GPU(s)");
    const GpuProperties properties(index);
    if (properties.architecture < oldest_architecture) {
        return text(properties.name, " is sm_", properties.architecture, ", and pixfuse needs sm_",
                    oldest_architecture, " or later");
    }
    return properties.has_pools ? "" : properties.name + " has no stream-ordered memory pools";
}

GpuProperties::GpuProperties(int index) {
    constexpr std::string_view doing = "query a GPU";
    check(driver().cuDeviceGet(&ordinal, index), doing);
    const auto attribute = [&](int which) {
        int value = 0;
        check(driver().cuDeviceGetAttribute(&value, which, ordinal), doing);
        return value;
    };
    std::array<char, 256> characters{};
    check(driver().cuDeviceGetName(characters.data(), characters.size() - 1, ordinal), doing);
    check(driver().cuDeviceTotalMem(&memory_bytes, ordinal), doing);
    name = characters.data();
    architecture = 10 * attribute(api::attribute_major) + attribute(api::attribute_minor);
    multiprocessors = attribute(api::attribute_multiprocessors);
    has_pools = attribute(api::attribute_pools_supported) != 0;
}

Gpu::Gpu(int index, api::Handle primary_context)
    : device(Device::cuda(index)),
      properties(index),
      context(primary_context),
      janitor(context),
      memory(device, properties.ordinal, properties.memory_bytes, context, janitor),
      kernels(properties.architecture) {}

std::string Gpu::description() const {
    return text(properties.name, ", sm_", properties.architecture, ", ", properties.multiprocessors,
                " multiprocessors, ", properties.memory_bytes >> 20, " MiB");
}

std::shared_ptr<detail::Queue> Gpu::make_queue() {
    return std::make_shared<CudaQueue>(*this, CudaQueue::Kind::independent);
}
std::shared_ptr<detail::Queue> Gpu::wrap_queue(void* native_handle) {
    return std::make_shared<CudaQueue>(*this, CudaQueue::Kind::borrowed, native_handle);
}

std::shared_ptr<detail::Block> Gpu::allocate(Memory kind, std::size_t bytes) {
    const ContextScope scope(context);
    return kind == Memory::pinned ? memory.allocate_pinned(bytes) : memory.allocate_device(bytes);
}

void Gpu::trim() {
    const ContextScope scope(context);
    memory.trim();
}

detail::Backend& backend(int index) {
    static std::mutex& mutex = *new std::mutex;
    static auto& gpus = *new std::map<int, Gpu>;
    const auto refuse = [index](const std::string& why) {
        detail::fail<DeviceError>(to_string(Device::cuda(index)), "not available, because ", why);
    };
    if (driver().forked())
        refuse(hardware_obstacle(index));  // The lock may be held by a thread that is gone.
    const std::lock_guard lock(mutex);
    if (const auto known = gpus.find(index); known != gpus.end()) return known->second;
    if (const std::string why = hardware_obstacle(index); !why.empty()) refuse(why);
    api::Handle context = nullptr;  // Never released: that would reset it under its other users.
    check(driver().cuDevicePrimaryCtxRetain(&context, GpuProperties(index).ordinal),
          to_string(Device::cuda(index)));
    const ContextScope scope(context);
    return gpus.try_emplace(index, index, context).first->second;
}

int device_count() {
    return driver().devices;
}

std::string obstacle(int index) {
    if (std::string why = hardware_obstacle(index); !why.empty()) return why;
    if (compiler().problem.empty() || disk_cache().has_kernels_for(GpuProperties(index).architecture))
        return "";
    return "NVRTC is missing, and the cache has no kernels for this GPU: " + compiler().problem;
}

std::string describe_installation() {
    const auto line = [](const char* name, const FoundLibrary& found, const std::string& version) {
        return text(name, ": ", found.problem.empty() ? found.location + version : found.problem, "\n");
    };
    return line("driver", driver(), ", for CUDA " + version_text(driver().version)) +
           line("NVRTC", compiler(), ", version " + version_text(compiler().version)) +
           line("cuBLAS", cublas(), "") + line("cuFFT", cufft(), "") +
           text("kernel cache: ", disk_cache().describe(), "\n");
}

}  // namespace pixfuse::cuda
