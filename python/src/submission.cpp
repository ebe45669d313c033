#include "submission.hpp"

#include <pixfuse/detail/placement.hpp>

#include <algorithm>
#include <cstdlib>

#include "laziness.hpp"
#include "library.hpp"

namespace pixfuse::python {
namespace {

bool blocks(const BoundStream& bound) {
    return bound.blocking && bound.fused_scopes == 0;
}

std::optional<Device> settled_device;
std::optional<bool> is_child_process;

bool is_device_named() {
    static const char* const name = std::getenv("PIXFUSE_DEVICE");  // NOLINT(concurrency-mt-unsafe)
    static const bool is_named = name != nullptr && *name != '\0';
    return is_named;
}

}  // namespace

Device known_default_device() {
    if (!is_child_process) is_child_process = nb::cast<bool>(support("is_child_process")());
    // A worker that was spawned runs some of the program before it knows that it is one.
    if (*is_child_process && settled_device != Device::cpu() && nb::cast<bool>(support("is_loader_worker")()))
        settled_device = Device::cpu();
    if (!settled_device) settled_device = without_gil(default_device);  // This starts CUDA.
    return *settled_device;
}

void forget_default_device() {
    if (settled_device) settled_device = Device::cpu();
    is_child_process = true;
}

StreamRef stream_for(const Uses& uses) {
    if (uses.home) return uses.home;
    if (const StreamRef& entered = entered_stream()) return entered;
    for (const Buffers* buffers : {&uses.writes, &uses.reads}) {
        for (const BufferRef& buffer : *buffers) {
            if (buffer->on_gpu()) return ambient_stream(buffer->pixels.device());
        }
    }
    return ambient_stream(known_default_device());
}

bool stays_on_host(const Uses& uses) {
    const auto is_on_host = [](const BufferRef& buffer) { return buffer->pixels.memory() == Memory::host; };
    return !uses.home && std::ranges::all_of(uses.reads, is_on_host) &&
           std::ranges::all_of(uses.writes, is_on_host) && !entered_stream();
}

bool is_gpu_named() {
    return is_device_named() && known_default_device().is_cuda();
}

StreamRef stream_for_host_work(std::span<const Expr> values) {
    static bool has_no_gpu = false;
    if (is_device_named() || has_no_gpu) return ambient_stream(known_default_device());
    if (!detail::is_worth_transfers(values)) return default_stream(Device::cpu());
    has_no_gpu = !known_default_device().is_cuda();
    return ambient_stream(known_default_device());
}

Submission::Submission(const StreamRef& bound, const Uses& uses)
    : bound_(bound), uses_(uses), is_captured_(bound->captured != nullptr), must_block_(blocks(*bound)) {
    Tracing::check_not_tracing();
    for (const Buffers* buffers : {&uses.reads, &uses.writes}) {
        for (const BufferRef& buffer : *buffers) buffer->check_real();
    }
    for (const BufferRef& buffer : uses.writes)
        is_captured_ ? protect_recorded_readers(buffer, uses.spared) : protect_readers(buffer, uses.spared);
    if (is_captured_) return;
    must_flush_ = uses.home && bound->fused_scopes > 0;
    for (const BufferRef& buffer : uses.reads) {
        if (buffer->is_staged()) support("copy")(buffer->staging, buffer->original);
        ++buffer->reads;
        look_at(*buffer);
    }
    for (const BufferRef& buffer : uses.writes) look_at(*buffer);
}

void Submission::look_at(Buffer& buffer) {
    // The host may touch it as soon as the call returns.
    if (!buffer.on_gpu()) {
        must_block_ |= buffer.loans > 0 && !buffer.is_stream_ordered;
        return;
    }
    must_flush_ |= bound_->fused_scopes > 0 && (buffer.owner || buffer.has_guests || buffer.loans > 0);
    const Device device = buffer.pixels.device();
    if (buffer.library == nullptr) {
        // Its owner has named no stream that could wait for this work.
        must_block_ |= buffer.owner && !buffer.has_guests;
        if (buffer.has_mat && buffer.producer.is_valid()) {
            const StreamRef ready = bound_->device() == device ? bound_ : threads_stream(device);
            support("order_with")(buffer.producer, to_protocol(ready->handle));
            detail::note_write(buffer.pixels, ready->stream);
        }
        return;
    }
    const StreamHandle current = buffer.library->current_stream(device);
    if (!bound_->is(device, current))
        ordering_.add_guest(guests_.emplace_back(borrow_stream(current, device))->stream);
}

void Submission::order() {
    for (const BufferRef& buffer : uses_.reads)
        ordering_.claim(buffer->pixels, detail::Role::reader, bound_->stream);
    for (const BufferRef& buffer : uses_.writes)
        ordering_.claim(buffer->pixels, detail::Role::writer, bound_->stream);
    ordering_.precede(bound_->stream);
}

void Submission::finish() const {
    if (!must_block_) {
        if (must_flush_) detail::flush(bound_->stream);
        return ordering_.resume_guests(bound_->stream);
    }
    bound_->stream.synchronize();
    for (const Buffers* buffers : {&uses_.reads, &uses_.writes}) {
        for (const BufferRef& buffer : *buffers) detail::note_done(buffer->pixels, bound_->stream);
    }
}

void Submission::copy_back() const {
    if (!uses_.written_at_home.empty()) Tensor::count_writes(tuple_of(uses_.written_at_home));
    for (const BufferRef& buffer : uses_.writes) {
        if (buffer->tensor) buffer->tensor.count_write();
    }
    if (is_captured_) {
        add_once(bound_->captured->reads, uses_.reads);
        add_once(bound_->captured->writes, uses_.writes);
        return;
    }
    for (const BufferRef& buffer : uses_.writes) {
        if (buffer->is_staged()) support("copy")(buffer->original, buffer->staging);
    }
}

BufferRef Submission::adopt(const StreamRef& bound, const Mat& fresh) {
    auto buffer = std::make_shared<Buffer>(fresh);
    if (bound->captured != nullptr) {
        bound->captured->writes.push_back(buffer);
    } else if (blocks(*bound)) {
        detail::note_done(fresh, bound->stream);
    }
    return buffer;
}

}  // namespace pixfuse::python
