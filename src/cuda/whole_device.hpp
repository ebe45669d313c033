#pragma once

#include <condition_variable>
#include <set>

#include "cuda/context.hpp"

namespace pixfuse::cuda {

/// All the work in a GPU's context, on anyone's streams. It tells when memory whose address the program has
/// may be used again, and makes no stream wait for another.
///
/// CUDA spoils every capture in a context that is asked about as a whole. So our own captures take turns with
/// such questions, and none is asked while any stream that we know of is being captured.
class WholeDevice final : public detail::MarkedTimeline {
public:
    WholeDevice(Device device, Context& context) noexcept : device_(device), context_(context) {}

    void keep_until_done(detail::Held held) noexcept override;
    bool ended() noexcept override { return false; }
    std::shared_ptr<detail::Marker> mark() noexcept override;
    bool idle() noexcept override { return false; }

    /// Blocks until the work so far is done. False, at once, if the program is capturing. Hold a DeviceTurn.
    bool synchronize();

    /// The queue is open, and its handle valid, until it is forgotten.
    void watch(detail::Queue& queue);
    void forget(detail::Queue& queue) noexcept;

    /// A queue has closed in the middle of the program's capture, whose end we then can't see.
    void lose_sight_of_capture() noexcept { is_capture_unseen_ = true; }
    /// The program has queued work that is not captured, so it has moved on.
    void note_live_work() noexcept {
        if (is_capture_unseen_.load(std::memory_order_relaxed)) is_capture_unseen_ = false;
    }

    /// Waits until no turn is being taken. Captures may overlap each other, and so may turns.
    void begin_capture();
    void end_capture() noexcept;
    /// A turn is for what a capture forbids: the above, and any use of CUDA's null stream.
    void begin_turn();
    bool try_begin_turn() noexcept;
    void end_turn() noexcept;

private:
    bool sees_a_capture() noexcept;
    std::shared_ptr<detail::Marker> mark_by_event();
    std::shared_ptr<detail::Marker> mark_by_thread();

    const Device device_;
    Context& context_;

    std::atomic<bool> is_capture_unseen_ = false;
    std::mutex queues_mutex_;
    std::set<detail::Queue*> queues_;

    std::mutex mutex_;
    std::condition_variable changed_;
    int captures_ = 0;
    int turns_ = 0;
    bool has_waiting_thread_ = false;
};

}  // namespace pixfuse::cuda
