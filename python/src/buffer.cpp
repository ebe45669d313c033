#include "buffer.hpp"

#include <algorithm>

#include "laziness.hpp"
#include "library.hpp"

namespace pixfuse::python {

bool Buffer::may_overlap(const Buffer& other) const {
    const auto reaches_past = [](const Mat& first, const Mat& second) {
        return reinterpret_cast<std::uintptr_t>(detail::address_of(first)) + first.step() * first.height() +
                   first.item_step() * (first.items() - 1) + first.plane_step() * (first.channels() - 1) >
               reinterpret_cast<std::uintptr_t>(detail::address_of(second));
    };
    return reaches_past(pixels, other.pixels) && reaches_past(other.pixels, pixels);
}

void Buffer::poll() {
    if (!tensor) return;
    if (tensor.was_written() || tensor.has_moved()) ++writes;
}

void Buffer::check_not_freed() const {
    if (tensor.has_moved())
        refuse_value("eval", "a tensor was resized, which freed the memory that is in use here");
}

void Buffer::check_real() const {
    if (is_stand_in)
        refuse_value("fuse", "an image from the body of a fused function has no pixels outside it");
    if (has_mat) check_not_freed();
}

std::vector<nb::object> Buffer::readers() const {
    std::vector<nb::object> found;
    for (const Source* source = first_reader_; source != nullptr; source = source->next_) {
        // A dying expression lets go of its sources one by one, and other threads may run in between.
        if (Py_REFCNT(source->reader_.ptr()) > 0) found.push_back(nb::borrow(source->reader_));
    }
    return found;
}

void Buffer::forget_readers() {
    while (first_reader_ != nullptr) first_reader_->leave();
}

detail::Ordering Buffer::users() const {
    Tracing::check_not_tracing();
    check_real();
    detail::Ordering ordering;
    ordering.add_users(pixels, detail::Role::writer);
    if (library != nullptr)
        ordering.add(borrow_stream(library->current_stream(pixels.device()), pixels.device())->stream);
    return ordering;
}

void Buffer::hand_to(const BoundStream* bound) const {
    const detail::Ordering ordering = users();
    const WithoutGil released;
    static_cast<void>(pixels.data());
    if (bound != nullptr) ordering.precede(bound->stream);
}

void Buffer::hand_to_host() const {
    if (const StreamRef& bound = entered_stream();
        bound && bound->captured != nullptr && pixels.memory() != Memory::host)
        refuse_value(
            "numpy",
            "the stream is being captured, so its calls have not run, and a graph can't return a value");
    const detail::Ordering ordering = users();
    const WithoutGil released;
    static_cast<void>(pixels.data());
    ordering.await();
}

void Buffer::add_guest(const StreamRef& bound) {
    detail::invite(pixels, bound->stream);
    has_guests = true;
}

void Buffer::keep_guest(const StreamRef& bound) {
    constexpr std::size_t most_kept = 16;
    const auto is_it = [&](const StreamRef& guest) { return guest->is(bound->device(), bound->handle); };
    if (std::ranges::any_of(kept_guests_, is_it)) return;
    if (kept_guests_.size() == most_kept)
        kept_guests_.erase(kept_guests_.begin());  // The newcomer has waited for it.
    kept_guests_.push_back(bound);
    add_guest(bound);
}

Source& Source::operator=(Source other) noexcept {
    leave();
    buffer = std::move(other.buffer);
    writes = other.writes;
    reads = other.reads;
    return *this;
}

void Source::enrol(nb::handle expression) {
    reader_ = expression;
    if (link_ != nullptr) return;
    link_ = &buffer->first_reader_;
    next_ = std::exchange(*link_, this);
    if (next_ != nullptr) next_->link_ = &next_;
}

void Source::leave() noexcept {
    if (link_ == nullptr) return;
    if (next_ != nullptr) next_->link_ = link_;
    *std::exchange(link_, nullptr) = next_;
}

void add_once(Buffers& buffers, const BufferRef& buffer) {
    constexpr std::ptrdiff_t most_searched = 64;
    if (std::find(buffers.end() - std::min(most_searched, std::ssize(buffers)), buffers.end(), buffer) !=
        buffers.end())
        return;
    if (buffers.empty()) buffers.reserve(4);
    buffers.push_back(buffer);
}

void add_once(Buffers& buffers, const Buffers& more) {
    for (const BufferRef& buffer : more) add_once(buffers, buffer);
}

}  // namespace pixfuse::python
