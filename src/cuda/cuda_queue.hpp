#pragma once

#include <optional>

#include "cuda/primitives/primitives.hpp"
#include "cuda/staging.hpp"

namespace pixfuse::cuda {

/// A CUDA stream, with everything that calls on it need: none of it is shared with another stream.
class CudaQueue final : public detail::Queue, public std::enable_shared_from_this<CudaQueue> {
public:
    enum class Kind : std::uint8_t {
        independent,
        blocking,  ///< Ordered with CUDA's null stream.
        borrowed,
    };

    CudaQueue(Gpu& gpu, Kind kind, api::Handle borrowed = nullptr);

    void keep_until_done(std::shared_ptr<void> resource) noexcept override;
    bool ended() noexcept override;
    /// Frees pooled memory behind the work queued so far. False if the stream can't be used just now.
    bool free_in_order(void* data) noexcept;

    api::Handle stream() const noexcept { return launcher_.stream; }
    void* native_handle() noexcept override;
    bool done() override;
    void synchronize() override;
    std::shared_ptr<detail::Marker> record() override;
    void record(api::Handle event);
    void wait(const std::shared_ptr<detail::Marker>& marker) override;
    void call(std::function<void()> callback) override;

    bool capturing() noexcept override;
    void await_end() override;
    void close() noexcept override;
    std::shared_ptr<detail::Block> allocate(std::size_t bytes) override;
    bool reaches(const Mat& mat) const noexcept override {
        return mat.memory() == Memory::device && mat.device() == device;
    }
    detail::Transfers* transfers() noexcept override { return staging_.get(); }

    std::shared_ptr<detail::Kernel> prepare(const ir::Program& program) override;
    void expect(const detail::Forecast& forecast) override;
    void launch(const std::shared_ptr<detail::Kernel>& kernel, const detail::Arguments& arguments,
                bool on_host) override;
    void run(const detail::PrimitiveCall& call, bool on_host) override;

    bool launches_batches() const noexcept override { return true; }
    void launch_batch(const std::shared_ptr<detail::Kernel>& kernel,
                      std::span<const detail::Arguments> items) override;

    std::shared_ptr<detail::Timeline> follow_capture() override;
    void begin_capture() override;
    std::shared_ptr<detail::Replayer> end_capture() override;

private:
    /// The first exception of a callback, which may outlive the queue.
    struct CallbackError {
        std::mutex mutex;
        std::exception_ptr first;
    };
    using Leftovers = std::vector<std::shared_ptr<void>>;

    void hold(std::shared_ptr<void> resource) noexcept;
    void resume_stalled() noexcept;
    std::shared_ptr<Capture> last_capture() noexcept;

    Gpu& gpu_;
    const Kind kind_;
    /// Others have the handle, or it has waited for an event. Only then can their capture take it in, and
    /// only then must each call ask the driver.
    std::atomic<bool> shared_;
    std::atomic<bool> captured_by_us_ = false;
    Launcher launcher_;
    std::shared_ptr<Staging> staging_;
    std::shared_ptr<Primitives> primitives_;
    const std::shared_ptr<CallbackError> callback_error_ = std::make_shared<CallbackError>();

    std::mutex closing_mutex_;  ///< Memory may die on any thread, also while the stream is being closed.
    bool closed_ = false;
    Leftovers stalled_;  ///< Let go of during a capture, when no event can be put behind the earlier work.
    std::atomic<bool> has_stalled_ = false;
    std::atomic<bool> held_by_graph_ = false;
    std::weak_ptr<Leftovers> leftovers_;  ///< After closing: held by the janitor until the last work is done.
};

}  // namespace pixfuse::cuda
