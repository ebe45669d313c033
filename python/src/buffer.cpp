#include "buffer.hpp"

#include <algorithm>

#include "library.hpp"

namespace pixfuse::python {

detail::Ordering Buffer::users() const {
    detail::Ordering ordering;
    ordering.add_users(pixels, detail::Role::writer);
    if (library != nullptr)
        ordering.add(borrow_lane(library->current_stream(pixels.device()), pixels.device())->stream);
    return ordering;
}

void Buffer::hand_to(const Lane* lane) const {
    const detail::Ordering ordering = users();
    const WithoutGil released;
    static_cast<void>(pixels.data());
    if (lane != nullptr) ordering.precede(lane->stream);
}

void Buffer::hand_to_host() const {
    if (const LaneRef lane = entered_lane();
        lane && lane->captured != nullptr && pixels.memory() != Memory::host)
        refuse_value(
            "numpy",
            "the stream is being captured, so its calls have not run, and a graph can't return a value");
    const detail::Ordering ordering = users();
    const WithoutGil released;
    static_cast<void>(pixels.data());
    ordering.await();
}

void Buffer::add_guest(const LaneRef& lane) {
    detail::invite(pixels, lane->stream);
    has_guests = true;
}

void Buffer::keep_guest(const LaneRef& lane) {
    constexpr std::size_t most_kept = 16;
    const auto is_it = [&](const LaneRef& guest) { return guest->is(lane->device(), lane->handle); };
    if (std::ranges::any_of(kept_guests_, is_it)) return;
    if (kept_guests_.size() == most_kept)
        kept_guests_.erase(kept_guests_.begin());  // The newcomer has waited for it.
    kept_guests_.push_back(lane);
    add_guest(lane);
}

void add_once(Buffers& buffers, const BufferRef& buffer) {
    if (std::ranges::find(buffers, buffer) != buffers.end()) return;
    if (buffers.empty()) buffers.reserve(4);
    buffers.push_back(buffer);
}

void add_once(Buffers& buffers, const Buffers& more) {
    if (more.size() > buffers.size() + 1) {
        for (const BufferRef& buffer : std::exchange(buffers, more)) add_once(buffers, buffer);
    } else {
        for (const BufferRef& buffer : more) add_once(buffers, buffer);
    }
}

}  // namespace pixfuse::python
