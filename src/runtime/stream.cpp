#include "core/fail.hpp"
#include "core/os.hpp"
#include "runtime/stream_state.hpp"

namespace pixfuse {

using detail::fail;
using detail::StreamState;

Stream::Stream() : Stream(default_device()) {}

Stream::Stream(Device device) : Stream(StreamState::open(detail::backend_of(device).make_queue())) {}

Stream::Stream(std::shared_ptr<StreamState> state) noexcept : state_(std::move(state)) {}

Stream Stream::wrap(void* cuda_stream, Device device) {
    return StreamState::open(detail::backend_of(device).wrap_queue(cuda_stream));
}

Device Stream::device() const noexcept {
    return state_->queue->device;
}
void* Stream::native_handle() const noexcept {
    if (!detail::CallbackScope::active()) state_->flush_quietly();
    return state_->queue->native_handle();
}
bool Stream::done() const {
    return state_->live_queue_for("done").done();
}
void Stream::synchronize() const {
    state_->live_queue_for("synchronize").synchronize();
}

Event Stream::record() const {
    Event event;
    event.marker_ = state_->event_queue_for("record").record();
    return event;
}

void Stream::wait(const Event& event) const {
    detail::Queue& queue = state_->event_queue_for("wait");
    if (event.marker_) queue.wait(event.marker_);
}

void Stream::call(std::function<void()> callback) const {
    if (!callback) fail("call", "the callback is empty");
    call([callback = std::move(callback)](int /*status*/) { callback(); });
}

void Stream::call(std::function<void(int status)> callback) const {
    if (!callback) fail("call", "the callback is empty");
    state_->live_queue_for("call").call(std::move(callback));
}

namespace {

detail::Marker& usable(detail::Marker& marker, std::string_view operation) {
    if (marker.fork_generation != os::fork_generation()) {
        fail<DeviceError>(operation, "the event was recorded before this process forked");
    }
    if (detail::CallbackScope::active()) fail(operation, "an event can't be used inside a stream's callback");
    return marker;
}

}  // namespace

bool Event::done() const {
    return !marker_ || usable(*marker_, "done").done();
}

void Event::synchronize() const {
    if (!marker_) return;
    usable(*marker_, "synchronize").synchronize();
    detail::backend_of(marker_->device).reclaimer().collect();
}

double Event::milliseconds_since(const Event& start) const {
    constexpr std::string_view operation = "milliseconds_since";
    if (!marker_ || !start.marker_) fail(operation, "an event was never recorded");
    if (marker_->device != start.marker_->device) {
        fail(operation, "the events are on different devices (", start.marker_->device, " and ",
             marker_->device, ")");
    }
    start.synchronize();
    synchronize();
    return marker_->milliseconds_since(*start.marker_);
}

}  // namespace pixfuse
