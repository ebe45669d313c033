#include "buffer.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "library.hpp"

namespace pixfuse::python {
namespace {

struct Held {
    Event event;
    std::shared_ptr<void> resource;
};

/// By stream, oldest first.
std::map<std::pair<int, StreamHandle>, std::deque<Held>>& held() {
    static auto& queues = *new std::map<std::pair<int, StreamHandle>, std::deque<Held>>;
    return queues;
}

bool is_over(const Event& event) {
    try {
        return event.done();
    } catch (const DeviceError&) {
        return true;  // The work went with its context, or stayed in the parent of a fork.
    }
}

/// A copy, since waiting releases the GIL.
std::vector<LaneRef> users_of(const Buffer& buffer) {
    std::vector<LaneRef> users = buffer.readers;
    users.insert(users.end(), buffer.guests.begin(), buffer.guests.end());
    if (buffer.writer) users.push_back(buffer.writer);
    if (buffer.library != nullptr) {
        const Device device = buffer.pixels.device();
        users.push_back(borrow_lane(buffer.library->current_stream(device), device));
    }
    return users;
}

}  // namespace

// The library frees memory behind its own work only.
Buffer::~Buffer() {
    if (owner) return;
    for (const LaneRef& guest : guests) {
        if (writer && writer->is(guest->device(), guest->handle())) continue;
        try {
            hold_until_done(*guest, std::make_shared<Mat>(pixels));
        } catch (const Error&) {
            return;  // The guest's work went with its context.
        }
    }
}

void Buffer::hand_to(const Lane& lane) const {
    for (const LaneRef& user : users_of(*this)) lane.follow(*user);
}

void Buffer::hand_to_host() const {
    for (const LaneRef& user : users_of(*this))
        without_gil([stream = user->stream] { stream.synchronize(); });
}

void Buffer::add_guest(const LaneRef& lane) {
    constexpr std::size_t most_guests = 16;
    const auto is_it = [&](const LaneRef& guest) { return guest->is(lane->device(), lane->handle()); };
    if (std::ranges::any_of(guests, is_it)) return;
    if (guests.size() == most_guests) guests.erase(guests.begin());  // The newcomer has waited for it.
    guests.push_back(lane);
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

void hold_until_done(const Lane& lane, std::shared_ptr<void> resource) {
    Event event = without_gil([&] { return lane.stream.record(); });
    held()[{lane.device().index(), lane.handle()}].push_back({std::move(event), std::move(resource)});
}

void release_finished() {
    std::vector<Held> released;  // They die last: their destructors may come back here.
    for (auto entry = held().begin(); entry != held().end();) {
        auto& queue = entry->second;
        for (; !queue.empty() && is_over(queue.front().event); queue.pop_front())
            released.push_back(std::move(queue.front()));
        entry = queue.empty() ? held().erase(entry) : std::next(entry);
    }
}

}  // namespace pixfuse::python
