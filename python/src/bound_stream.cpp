#include "bound_stream.hpp"

#include <map>

#include "library.hpp"

namespace pixfuse::python {
namespace {

// These are never destroyed: CUDA and Python may both be gone when destructors run at exit.
std::map<int, StreamRef>& default_gpu_streams() {
    static auto& streams = *new std::map<int, StreamRef>;
    return streams;
}

thread_local std::vector<StreamRef>* entered = nullptr;  // Null outside any `with`.
thread_local StreamRef default_cpu_stream;
const ArrayLibrary* followed_library = nullptr;
int this_process = 0;  // How many forks lie behind it.

Stream native_stream(StreamHandle handle, Device device) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return without_gil([&] { return Stream::wrap(reinterpret_cast<void*>(handle), device); });
}

}  // namespace

BoundStream::BoundStream(const Stream& queue, nb::object keeper)
    : owner(std::move(keeper)),
      stream(queue),
      handle(reinterpret_cast<StreamHandle>(stream.native_handle())),
      process(this_process) {}

const StreamRef& default_stream(Device device) {
    if (!device.is_cuda()) {
        if (!default_cpu_stream) {
            default_cpu_stream = std::make_shared<BoundStream>(Stream(device));
            default_cpu_stream->blocking = true;
        }
        return default_cpu_stream;
    }
    auto& streams = default_gpu_streams();
    if (const auto known = streams.find(device.index()); known != streams.end()) return known->second;
    return streams.try_emplace(device.index(), std::make_shared<BoundStream>(native_stream(0, device)))
        .first->second;
}

void follow_current_stream_of(const ArrayLibrary& library) {
    followed_library = &library;
}

StreamRef ambient_stream(Device device) {
    const StreamHandle handle =
        followed_library != nullptr && device.is_cuda() ? followed_library->current_stream(device) : 0;
    if (handle == 0) return default_stream(device);
    // PyTorch takes its streams from a pool of about so many, and never destroys them.
    constexpr std::size_t most_kept = 128;
    static auto& kept = *new std::map<std::pair<int, StreamHandle>, StreamRef>;
    const std::pair key(device.index(), handle);
    if (const auto known = kept.find(key); known != kept.end()) return known->second;
    const StreamRef bound = wrap_stream(handle, device, followed_library->stream_getter(device.index()));
    if (kept.size() == most_kept) std::exchange(kept, {});
    return kept.try_emplace(key, bound).first->second;
}

const StreamRef& entered_stream() {
    static const StreamRef none;
    return entered != nullptr ? entered->back() : none;
}

void enter_stream(const StreamRef& bound) {
    if (entered == nullptr) entered = new std::vector<StreamRef>;
    entered->push_back(bound);
}

void leave_stream(const StreamRef& bound) {
    if (entered == nullptr || (entered_stream() != bound && bound->process == this_process))
        refuse_value("Stream", "it is not the stream that this thread entered last");
    entered->pop_back();
    if (entered->empty()) delete std::exchange(entered, nullptr);
}

nb::object call_outside_streams(nb::handle function) {
    auto* const outer = std::exchange(entered, nullptr);
    nb::object result = nb::steal(PyObject_CallNoArgs(function.ptr()));
    delete std::exchange(entered, outer);
    if (!result.is_valid()) throw nb::python_error();
    return result;
}

StreamRef threads_stream(Device device) {
    return entered != nullptr && entered->back()->device() == device ? entered->back()
                                                                     : ambient_stream(device);
}

StreamRef wrap_stream(StreamHandle handle, Device device, nb::handle owner) {
    if (handle == 0 && device.is_cuda()) return default_stream(device);
    return std::make_shared<BoundStream>(native_stream(handle, device), nb::borrow(owner));
}

StreamRef borrow_stream(StreamHandle handle, Device device) {
    // Making one costs more than a launch.
    constexpr std::size_t most_kept = 256;
    static auto& kept = *new std::map<std::pair<int, StreamHandle>, StreamRef>;
    const std::pair key(device.index(), handle);
    if (const auto known = kept.find(key); known != kept.end()) return known->second;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto visit = [&] { return detail::visit_stream(reinterpret_cast<void*>(handle), device); };
    StreamRef bound = std::make_shared<BoundStream>(without_gil(visit));
    if (kept.size() == most_kept) kept.clear();
    kept.emplace(key, bound);
    return bound;
}

void forget_streams() {
    ++this_process;
    default_cpu_stream = nullptr;
    followed_library = nullptr;
    if (entered == nullptr) return;
    // The child is still inside the parent's `with` blocks, and may leave them.
    for (StreamRef& bound : *entered) bound = default_stream(Device::cpu());
}

}  // namespace pixfuse::python
