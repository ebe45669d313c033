#include "cuda/launcher.hpp"

#include <bit>

#include "core/counters.hpp"

namespace pixfuse::cuda {

void Launcher::launch(const Function& function, std::array<unsigned, 2> blocks, const void* arguments) {
    // From sm_90 on, a kernel is set up while its predecessor runs, which hides most of a launch.
    api::LaunchAttribute overlap{api::launch_programmatic_serialization, 1, {}};
    static const bool pdl = !os::environment("T_NOPDL");  // TUNE
    const api::LaunchConfig config{{blocks[0], blocks[1], 1}, {static_cast<unsigned>(function.threads), 1, 1}, 0, stream,
                                   &overlap, gpu.properties.architecture >= 90 && pdl ? 1U : 0U};
    void* parameter = const_cast<void*>(arguments);
    check(driver().cuLaunchKernelEx(&config, function.handle, &parameter, nullptr), "launch");
    ++detail::tally().launches;
}

void* Launcher::zeroed_scratch(std::size_t bytes) {
    if (bytes > scratch_bytes_) {
        bytes = std::bit_ceil(std::max<std::size_t>(bytes, 128 << 10));
        auto larger = temporary(bytes);
        check(driver().cuMemsetD8Async(api::pointer(larger.get()), 0, bytes, stream), "clear scratch memory");
        scratch_ = std::move(larger);
        scratch_bytes_ = bytes;
    }
    return scratch_.get();
}

std::shared_ptr<std::byte> Launcher::temporary(std::size_t bytes) {
    auto block = gpu.memory.allocate_device(bytes, stream);
    ++detail::tally().allocations;
    std::byte* data = block->data;
    return {data, [&timeline = timeline_, block = std::move(block)](std::byte* /*data*/) {
                if (!block->free_in_order(timeline)) timeline.keep_until_done(block);
            }};
}

}  // namespace pixfuse::cuda
