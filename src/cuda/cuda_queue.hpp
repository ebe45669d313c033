#pragma once

#include <optional>

#include "cuda/primitives/primitives.hpp"
#include "cuda/staging.hpp"
#include "cuda/thread_relay.hpp"

namespace pixfuse::cuda {

/// A CUDA stream, with everything that calls on it need: none of it is shared with another stream.
class CudaQueue final : public detail::Queue {
public:
    enum class Kind : std::uint8_t {
        independent,
        blocking,  ///< Ordered with CUDA's null stream.
        borrowed,  ///< Its handle is valid until the queue is closed.
        visited,   ///< Only for events, and its handle may be gone between uses.
    };

    CudaQueue(Gpu& gpu, Kind kind, api::Handle borrowed = nullptr);

    void keep_until_done(detail::Held held) noexcept override;
    bool ended() noexcept override;
    std::shared_ptr<detail::Marker> mark() noexcept override;
    bool idle() noexcept override;

    Gpu& gpu() const noexcept { return gpu_; }
    api::Handle stream() const noexcept { return launcher_.stream; }
    /// CUDA's null stream and its per-thread one, whose meaning depends on the context and the thread.
    bool is_default_stream() const noexcept { return api::pointer(stream()) <= api::stream_per_thread; }
    void* native_handle() noexcept override;
    bool done() override;
    void synchronize() override;
    std::shared_ptr<detail::Marker> record() override;
    void record(api::Handle event);
    void wait(const std::shared_ptr<detail::Marker>& marker) override;
    void call(std::function<void(int)> callback) override;
    bool capturing() noexcept override;
    bool precedes(const Queue& later) const noexcept override;

    void begin_call() override { relay_->lock(); }
    void end_call() noexcept override { relay_->unlock(); }
    void close() noexcept override;
    std::shared_ptr<detail::Block> allocate(std::size_t bytes) override;
    bool reaches(const Mat& mat) const noexcept override {
        return mat.memory() == Memory::device && mat.device() == device;
    }
    detail::Transfers* transfers() noexcept override { return staging_.get(); }

    void expect(const detail::Forecast& forecast) override;
    void launch(const detail::KernelRef& kernel, const detail::Arguments& arguments, bool on_host) override;
    void run(const detail::PrimitiveCall& call, bool on_host) override;

    bool launches_batches() const noexcept override { return true; }
    void launch_batch(const detail::KernelRef& kernel, std::span<const detail::Arguments> items) override;

    std::shared_ptr<detail::Timeline> follow_capture() override;
    void begin_capture() override;
    std::shared_ptr<detail::Replayer> end_capture() override;

private:
    bool is_null_stream() const noexcept { return api::pointer(stream()) < api::stream_per_thread; }
    /// Hold it while using the handle outside a call.
    std::unique_lock<ThreadRelay> take_over() {
        return relay_ ? std::unique_lock(*relay_) : std::unique_lock<ThreadRelay>();
    }
    /// Calls `use` if the stream may be asked or marked just now. It needs state_mutex_.
    template <class Use>
    void unless_captured(const Use& use) noexcept;
    std::shared_ptr<detail::Marker> mark_open_stream() noexcept;
    std::shared_ptr<Capture> last_capture() noexcept;
    /// For a closed queue that has no marker of its own.
    void pass_on_held() noexcept;

    Gpu& gpu_;
    const Kind kind_;
    /// Others have the handle, or it has waited for an event. Only then can their capture take it in, and
    /// only then must each call ask the driver.
    std::atomic<bool> shared_;
    std::atomic<bool> captured_by_us_ = false;
    Launcher launcher_;
    std::optional<ThreadRelay> relay_;
    std::shared_ptr<Staging> staging_;
    std::shared_ptr<Primitives> primitives_;
    /// Of a callback, which may outlive the queue.
    const std::shared_ptr<detail::PendingError> callback_error_ = std::make_shared<detail::PendingError>();

    std::mutex
        state_mutex_;  ///< Any thread may want a marker, also while a capture begins or the queue closes.
    std::atomic<bool> closed_ = false;
    // Set before closed_. One of them tells when the last work is done, unless it is done already.
    std::shared_ptr<detail::Marker> end_;
    std::shared_ptr<detail::Timeline> successor_;
};

}  // namespace pixfuse::cuda
