#include "cuda/gpu.hpp"

#include <future>

#include "backend/entry_points.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "cuda/cuda_queue.hpp"
#include "cuda/fused_kernel.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"
#include "cuda/primitives/source.hpp"

namespace pixfuse::cuda {
namespace {

using detail::text;

std::string version_text(int version) {
    return text(version / 1000, ".", version % 1000 / 10);
}

}  // namespace

Gpu::Gpu(int index, api::Handle primary_context)
    : device(Device::cuda(index)),
      properties(index),
      context(primary_context),
      whole(std::make_shared<WholeDevice>(device, context)),
      memory(properties, context, *whole),
      kernels(properties.architecture, *whole) {}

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

detail::KernelRef Gpu::prepare(const ir::Program& program, std::vector<ir::Program> elsewhere) {
    // A tile's registers seldom allow more than three blocks. The driver keeps 1 KiB for each.
    const bool has_room = properties.shared_bytes >= 3 * (ir::shared_bytes_of(ir::TileRoom::large) + 1024);
    return std::make_shared<FusedKernel>(
        program, Build::tuned, has_room ? ir::TileRoom::large : ir::TileRoom::small, std::move(elsewhere));
}

detail::KernelRef Gpu::prepare_source(const ir::Program& program) {
    return std::make_shared<PreparedSource>(program);
}

std::shared_ptr<detail::Block> Gpu::allocate(Memory kind, std::size_t bytes) {
    return kind == Memory::pinned ? memory.allocate_pinned(bytes) : memory.allocate_device(bytes, nullptr);
}

void Gpu::ask_to_load(Loads loads) {
    throw detail::Unloaded{[this, loads = std::move(loads)] { load(loads); }};
}

void Gpu::load(const Loads& loads) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        const ContextScope scope(context.handle);
        const BesideCapture beside_capture;
        for (std::size_t i = next++; i < loads.size(); i = next++) memory.with_room(loads[i]);
    };
    // Threads of their own, as a compile would hold up the work of a shared pool.
    std::vector<std::future<std::uint64_t>> helpers;
    while (helpers.size() + 1 < loads.size() && std::ssize(helpers) + 1 < detail::thread_count()) {
        helpers.push_back(std::async([&] {
            const std::uint64_t before = detail::tally().compiles;
            work();
            return detail::tally().compiles - before;
        }));
    }
    work();
    for (auto& helper : helpers) detail::tally().compiles += helper.get();
}

detail::Backend& backend(int index) {
    static std::mutex& mutex = *new std::mutex;
    static auto& gpus = *new std::map<int, Gpu>;
    const auto refuse = [index](const std::string& why) {
        detail::fail<DeviceError>(to_string(Device::cuda(index)), "not available, because ", why);
    };
    if (driver().forked())
        refuse(hardware_obstacle(index));  // The lock may be held by a thread that the fork left behind.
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

ir::Balance balance_of(int index) {
    return hardware_obstacle(index).empty() ? GpuProperties(index).balance : ir::Balance{};
}

std::string obstacle(int index) {
    if (std::string why = hardware_obstacle(index); !why.empty()) return why;
    if (compiler().problem.empty()) return "";
    // CUDA 12's serves every driver that we run on, and CUDA 13's only those from 580 on.
    return text("NVRTC is missing for this driver of CUDA ", version_text(driver().version), " (",
                compiler().problem,
                "). Install a CUDA toolkit of that version, or in Python pixfuse's cu12 extra");
}

bool is_present() {
    return driver().may_have_gpu;
}

Gpu& gpu_at(int index) {
    return static_cast<Gpu&>(backend(index));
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
