#include <pixfuse/detail/ordering.hpp>

#include <algorithm>

#include "backend/cuda_interop.hpp"
#include "core/fail.hpp"
#include "runtime/stream_state.hpp"

namespace pixfuse::detail {
namespace {

using Queues = std::vector<std::shared_ptr<Queue>>;

const std::shared_ptr<Queue>& queue_of(const Stream& stream) noexcept {
    return StreamAccess::state(stream).queue;
}

void add_once(Queues& queues, std::shared_ptr<Queue> queue) {
    if (std::find(queues.begin(), queues.end(), queue) == queues.end()) queues.push_back(std::move(queue));
}

/// Whether it is a queue of the parent process, whose work is done. Throws if that will never be done.
bool is_from_before_fork(const Queue& queue) {
    if (queue.fork_generation == os::fork_generation()) return false;
    const auto state = queue.owner.lock();
    if (queue.was_idle_at_fork() && !(state && state->has_deferred_work())) return true;
    fail<DeviceError>("fork", "an image was in use by a stream of ", queue.device,
                      " from before this process forked; synchronize a CPU's stream before the fork");
}

void add_rivals(const std::vector<Storage::Rival>& rivals, Queues& earlier, Queues& guests) {
    for (const auto& [timeline, is_guest] : rivals) {
        // A graph's own timeline is no queue. Each replay is ordered as it is made.
        auto queue = std::dynamic_pointer_cast<Queue>(timeline);
        if (!queue || is_from_before_fork(*queue)) continue;
        if (is_guest) add_once(guests, queue);
        add_once(earlier, std::move(queue));
    }
}

/// The queue's stream, with its deferred work queued; null if it is closed.
std::shared_ptr<StreamState> flushed_stream_of(const Queue& queue) {
    auto state = queue.owner.lock();
    if (state && state->has_deferred_work()) state->flush_quietly();
    return state;
}

void follow(Queue& later, Queue& earlier) {
    if (&later == &earlier) return;
    const auto state = flushed_stream_of(earlier);
    if (earlier.precedes(later)) return;
    if (state && state->is_recording()) fail("wait", "an image is in use by a stream that is being captured");
    if (const auto end = state ? earlier.record() : earlier.mark()) later.wait(end);
}

void await_queue(Queue& queue) {
    const auto state = flushed_stream_of(queue);
    if (!state) {
        if (const auto end = queue.mark()) end->synchronize();
    } else if (!queue.capturing()) {
        queue.synchronize();
    }
}

void check_may_wait() {
    if (CallbackScope::active()) fail("wait", "a stream can't be used inside a stream's callback");
}

/// Its owner frees it behind the work on one stream.
class OwnedBlock final : public Block {
public:
    OwnedBlock(const View& pixels, std::shared_ptr<void> owner, std::optional<void*> home)
        : owner_(std::move(owner)), home_(home) {
        data = pixels.data;
        bytes = pixels.bytes();
        foreign = true;
    }

    bool needs_holding(Timeline& user) noexcept override {
        auto* queue = home_ ? dynamic_cast<Queue*>(&user) : nullptr;
        return queue == nullptr || !queue->device.is_cuda() || queue->native_handle() != *home_;
    }

private:
    std::shared_ptr<void> owner_;
    std::optional<void*> home_;
};

}  // namespace

void Ordering::add(const Stream& earlier) {
    add(queue_of(earlier));
}

void Ordering::add(std::shared_ptr<Queue> earlier) {
    add_once(earlier_, std::move(earlier));
}

void Ordering::add_guest(const Stream& guest) {
    add(guest);
    add_once(guests_, queue_of(guest));
}

void Ordering::add_users(const Mat& mat, Role role) {
    Storage* storage = Access::storage(mat);
    if (storage == nullptr) return;
    storage->throw_failure();
    add_rivals(storage->rivals(role), earlier_, guests_);
}

void Ordering::claim(const Mat& mat, Role role, const Stream& stream) {
    Storage* storage = Access::storage(mat);
    if (storage == nullptr || mat.memory() == Memory::host) return;
    // A claim is for good, so what a forked child refuses must be found without one.
    if (os::fork_generation() != 0) add_users(mat, role);
    add_rivals(storage->claim(queue_of(stream), role), earlier_, guests_);
}

void Ordering::precede(const Stream& stream) const {
    if (earlier_.empty()) return;
    StreamState& state = StreamAccess::state(stream);
    Queue& later = state.queue_for("wait");
    for (const auto& earlier : earlier_) follow(later, *earlier);
}

void Ordering::resume_guests(const Stream& stream) const {
    for (const auto& guest : guests_) {
        if (const auto is_open = guest->owner.lock()) follow(*guest, *queue_of(stream));
    }
}

void Ordering::await() const {
    check_may_wait();
    for (const auto& earlier : earlier_) await_queue(*earlier);
}

void Ordering::await_beside(const Stream& null_stream) const {
    const Queue& later = *queue_of(null_stream);
    for (const auto& earlier : earlier_) {
        if (earlier.get() == &later) continue;
        flushed_stream_of(*earlier);
        if (!earlier->precedes(later)) await_queue(*earlier);
    }
}

bool Ordering::done() const {
    check_may_wait();
    return std::all_of(earlier_.begin(), earlier_.end(), [](const auto& queue) {
        flushed_stream_of(*queue);
        return queue->idle() || queue->capturing();
    });
}

void invite(const Mat& mat, const Stream& guest) {
    if (Storage* storage = Access::storage(mat)) storage->add_guest(queue_of(guest));
}

void note_write(const Mat& mat, const Stream& writer) {
    if (Storage* storage = Access::storage(mat)) storage->used_by(queue_of(writer), Role::writer);
}

void note_done(const Mat& mat, const Stream& user) {
    if (Storage* storage = Access::storage(mat)) storage->note_done(*queue_of(user));
}

void flush(const Stream& stream) {
    StreamAccess::state(stream).flushed_queue_for("flush");
}

Stream visit_stream(void* cuda_stream, Device device) {
    backend_of(device);  // This refuses a GPU inside a callback.
    return StreamState::open(cuda::visit_queue(device.index(), cuda_stream));
}

Mat with_owner(const Mat& wrapped, std::shared_ptr<void> owner, std::optional<void*> home) {
    Mat owned = wrapped;
    Access::shared_storage(owned) =
        std::make_shared<Storage>(std::make_shared<OwnedBlock>(View::of(wrapped), std::move(owner), home));
    return owned;
}

}  // namespace pixfuse::detail
