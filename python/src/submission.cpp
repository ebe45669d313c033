#include "submission.hpp"

#include "library.hpp"

namespace pixfuse::python {
namespace {

bool blocks(const Lane& lane) {
    return lane.blocking && lane.fused_scopes == 0;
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

Submission::Submission(const LaneRef& lane, const Uses& uses)
    : lane_(lane), uses_(uses), is_captured_(lane->captured != nullptr), must_block_(blocks(*lane)) {
    if (is_captured_) return;
    for (const BufferRef& buffer : uses.reads) {
        if (buffer->original.is_valid()) support("copy")(buffer->staging, buffer->original);
        look_at(*buffer);
    }
    for (const BufferRef& buffer : uses.writes) {
        look_at(*buffer);
        // Its owner has named no stream that could wait for the result.
        must_block_ |= buffer->owner && buffer->on_gpu() && buffer->library == nullptr && !buffer->has_guests;
    }
}

void Submission::look_at(const Buffer& buffer) {
    must_block_ |= buffer.visible_to_host;
    if (!buffer.on_gpu()) return;
    must_flush_ |= lane_->fused_scopes > 0 && (buffer.owner || buffer.has_guests);
    if (buffer.library == nullptr) return;
    const Device device = buffer.pixels.device();
    const StreamHandle current = buffer.library->current_stream(device);
    if (!lane_->is(device, current))
        ordering_.add_guest(guests_.emplace_back(borrow_lane(current, device))->stream);
}

void Submission::order() {
    for (const BufferRef& buffer : uses_.reads)
        ordering_.claim(buffer->pixels, detail::Role::reader, lane_->stream);
    for (const BufferRef& buffer : uses_.writes)
        ordering_.claim(buffer->pixels, detail::Role::writer, lane_->stream);
    ordering_.precede(lane_->stream);
}

void Submission::finish() const {
    if (!must_block_) {
        if (must_flush_) detail::flush(lane_->stream);
        return ordering_.resume_guests(lane_->stream);
    }
    lane_->stream.synchronize();
    for (const Buffers* buffers : {&uses_.reads, &uses_.writes}) {
        for (const BufferRef& buffer : *buffers) detail::note_done(buffer->pixels, lane_->stream);
    }
}

void Submission::copy_back() const {
    if (is_captured_) {
        add_once(lane_->captured->reads, uses_.reads);
        add_once(lane_->captured->writes, uses_.writes);
        return;
    }
    for (const BufferRef& buffer : uses_.writes) {
        if (buffer->original.is_valid()) support("copy")(buffer->original, buffer->staging);
    }
}

BufferRef Submission::adopt(const LaneRef& lane, const Mat& fresh) {
    auto buffer = std::make_shared<Buffer>(fresh);
    if (lane->captured != nullptr) {
        lane->captured->writes.push_back(buffer);
    } else if (blocks(*lane)) {
        detail::note_done(fresh, lane->stream);
    }
    return buffer;
}

}  // namespace pixfuse::python
