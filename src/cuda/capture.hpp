#pragma once

#include "cuda/gpu.hpp"

namespace pixfuse::cuda {

/// One stream's share in a CUDA graph that is being captured, by us or by anyone. The graph may run at any
/// later time, so whatever its kernels use is held until the driver says that it, and all its launches, are
/// gone.
class Capture final : public detail::Timeline {
public:
    /// The capture that the stream is in: `known` if it is still that one, and null if there is none.
    static std::shared_ptr<Capture> of(Gpu& gpu, api::Handle stream, const std::shared_ptr<Capture>& known);

    explicit Capture(std::uint64_t sequence) noexcept : sequence_(sequence) {}

    void keep_until_done(detail::Held held) noexcept override;
    bool ended() noexcept override;

private:
    void release() noexcept;

    const std::uint64_t sequence_;
    std::mutex mutex_;
    std::vector<std::shared_ptr<void>> held_;
    bool ended_ = false;
};

/// Ends the stream's capture, and makes its graph ready to launch. The context must be current.
std::shared_ptr<detail::Replayer> instantiate_capture(Gpu& gpu, api::Handle stream);

}  // namespace pixfuse::cuda
