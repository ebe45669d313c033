#include "submission.hpp"

#include <algorithm>

#include "library.hpp"

namespace pixfuse::python {
namespace {

bool leaves_work_behind(const Lane& lane, const Buffer& buffer) {
    return buffer.pixels.memory() != Memory::host && (!lane.blocking || lane.fused_scopes > 0);
}

}  // namespace

LaneRef lane_for(const Uses& uses) {
    if (LaneRef entered = entered_lane()) return entered;
    for (const Buffers* buffers : {&uses.writes, &uses.reads}) {
        for (const BufferRef& buffer : *buffers) {
            if (buffer->on_gpu()) return default_lane(buffer->pixels.device());
        }
    }
    // The first call starts CUDA.
    static std::optional<Device> device;
    if (!device) device = without_gil(default_device);
    return default_lane(*device);
}

Submission::Submission(const LaneRef& lane, const Uses& uses) : lane_(lane), uses_(uses) {
    if (lane->captured != nullptr) return;  // A replay is ordered as a whole.
    release_finished();
    for (const BufferRef& buffer : uses.reads) {
        if (buffer->original.is_valid()) support("copy")(buffer->staging, buffer->original);
    }
    for (const BufferRef& buffer : uses.reads) {
        find_guests(*buffer);
        order_read(*buffer);
    }
    for (const BufferRef& buffer : uses.writes) {
        find_guests(*buffer);
        order_write(*buffer);
        // Its owner has named no stream that could wait for the result.
        must_block_ |=
            buffer->owner && buffer->on_gpu() && buffer->library == nullptr && buffer->guests.empty();
    }
    for (const LaneRef& guest : guests_) lane->follow(*guest);
}

void Submission::find_guests(const Buffer& buffer) {
    must_block_ |= buffer.visible_to_host;
    if (!buffer.on_gpu()) return;
    const Device device = buffer.pixels.device();
    shared_ |= buffer.owner || !buffer.guests.empty();
    for (const LaneRef& guest : buffer.guests) add_guest(guest);
    if (buffer.library != nullptr) {
        const StreamHandle current = buffer.library->current_stream(device);
        if (!lane_->is(device, current)) add_guest(borrow_lane(current, device));
    }
    // On the library's own stream, its allocator orders a free behind our work as behind its own.
    must_hold_ |= buffer.owner && !(buffer.home && lane_->is(device, *buffer.home));
}

void Submission::add_guest(const LaneRef& guest) {
    const auto is_it = [&](const LaneRef& lane) { return lane->is(guest->device(), guest->handle()); };
    if (!is_it(lane_) && std::ranges::none_of(guests_, is_it)) guests_.push_back(guest);
}

void Submission::order_read(Buffer& buffer) const {
    constexpr std::size_t most_readers = 16;
    if (buffer.writer == lane_ || std::ranges::find(buffer.readers, lane_) != buffer.readers.end()) return;
    if (const LaneRef writer = buffer.writer) lane_->follow(*writer);
    if (!leaves_work_behind(*lane_, buffer)) return;
    buffer.readers.push_back(lane_);
    if (buffer.readers.size() <= most_readers) return;
    const LaneRef oldest = buffer.readers.front();
    lane_->follow(*oldest);
    std::erase(buffer.readers, oldest);
}

void Submission::order_write(Buffer& buffer) const {
    if (buffer.writer == lane_ && buffer.readers.empty()) return;
    if (const LaneRef writer = buffer.writer) lane_->follow(*writer);
    for (const LaneRef& reader : std::vector(buffer.readers)) lane_->follow(*reader);
    buffer.readers.clear();
    buffer.writer = leaves_work_behind(*lane_, buffer) ? lane_ : nullptr;
}

void Submission::finish() const {
    if (lane_->captured != nullptr) {
        add_once(lane_->captured->reads, uses_.reads);
        add_once(lane_->captured->writes, uses_.writes);
        return;
    }
    if (must_block_ || (lane_->blocking && lane_->fused_scopes == 0)) {
        without_gil([&] { lane_->stream.synchronize(); });
    } else {
        // Recording an event also launches what a fused scope has put off.
        if (shared_ && lane_->fused_scopes > 0) without_gil([&] { return lane_->stream.record(); });
        for (const LaneRef& guest : guests_) guest->follow(*lane_);
        if (must_hold_) hold_until_done(*lane_, std::make_shared<Uses>(uses_));
    }
    for (const BufferRef& buffer : uses_.writes) {
        if (buffer->original.is_valid()) support("copy")(buffer->original, buffer->staging);
    }
}

BufferRef Submission::adopt(const LaneRef& lane, const Mat& fresh) {
    auto buffer = std::make_shared<Buffer>(fresh);
    if (lane->captured != nullptr) {
        lane->captured->writes.push_back(buffer);
    } else if (leaves_work_behind(*lane, *buffer)) {
        buffer->writer = lane;
    }
    return buffer;
}

}  // namespace pixfuse::python
