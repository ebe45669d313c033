#include "cuda/launcher.hpp"

#include <bit>

#include "core/counters.hpp"

namespace pixfuse::cuda {

void Launcher::launch(const FunctionRef& function, std::array<unsigned, 2> blocks, const void* packed,
                      unsigned items) {
    // From sm_90 on, a kernel is set up while its predecessor ends, which hides most of a launch. That is
    // safe beside anyone's kernels: ours wait before they touch memory, and never release a successor early.
    constexpr int first_driver_to_capture_that = 12030;
    const bool overlaps =
        gpu.properties.architecture >= 90 && (!capture_ || driver().version >= first_driver_to_capture_that);
    api::LaunchAttribute overlap{api::launch_programmatic_serialization, 1, {}};
    const api::LaunchConfig config{{blocks[0], blocks[1], items},
                                   {static_cast<unsigned>(function->threads), 1, 1},
                                   0,
                                   stream,
                                   &overlap,
                                   overlaps ? 1U : 0U};
    void* parameter = const_cast<void*>(packed);
    check(driver().cuLaunchKernelEx(&config, function->handle, &parameter, nullptr), "launch");
    if (capture_) keep_until_done({std::const_pointer_cast<Function>(function)});
    ++detail::tally().launches;
}

const std::shared_ptr<std::byte>& Launcher::zeroed_scratch(std::size_t bytes) {
    if (bytes > scratch_bytes_) {
        bytes = detail::round_up<std::size_t>(bytes, 128 << 10);
        scratch_ = nullptr;  // So that the old and the new need not fit at once.
        scratch_bytes_ = 0;
        auto larger = temporary(bytes);
        if (capture_) {
            gpu.memory.clear_now(larger.get(), bytes);  // Once, and not in every replay.
        } else {
            check(driver().cuMemsetD8Async(api::pointer(larger.get()), 0, bytes, stream),
                  "clear scratch memory");
        }
        scratch_ = std::move(larger);
        scratch_bytes_ = bytes;
    }
    return scratch_;
}

std::shared_ptr<std::byte> Launcher::workspace(std::size_t bytes) {
    if (bytes > kept_workspace_bytes) return temporary(bytes);
    if (!workspace_ || bytes > workspace_bytes_) {
        const std::size_t larger = std::bit_ceil(std::max<std::size_t>(bytes, 64 << 10));
        workspace_ = temporary(larger);
        workspace_bytes_ = larger;
    }
    return workspace_;
}

std::shared_ptr<std::byte> Launcher::upload(std::span<const std::byte> bytes) {
    auto copy = temporary(bytes.size());
    const auto pinned = gpu.memory.allocate_pinned(bytes.size());
    std::copy(bytes.begin(), bytes.end(), pinned->data);
    check(driver().cuMemcpyAsync(api::pointer(copy.get()), api::pointer(pinned->data), bytes.size(), stream),
          "copy");
    keep_until_done(detail::Held::block(pinned));
    return copy;
}

std::shared_ptr<std::byte> Launcher::temporary(std::size_t bytes) {
    auto block = queue_.allocate(bytes);
    ++detail::tally().allocations;
    std::byte* data = block->data;
    if (capture_) {
        keep_until_done({block});
        return {std::shared_ptr<void>(), data};
    }
    return {data, [&timeline = queue_, block = std::move(block)](std::byte* /*data*/) {
                if (!block->keep_for(timeline)) timeline.keep_until_done(detail::Held::block(block));
            }};
}

}  // namespace pixfuse::cuda
