#pragma once

#include <pixfuse/detail/ordering.hpp>

#include <cstdint>
#include <memory>
#include <vector>

#include "support.hpp"

namespace pixfuse::python {

/// A `cudaStream_t`, with 0 for the legacy default stream.
using StreamHandle = std::uintptr_t;

/// DLPack and the CUDA Array Interface call the legacy default stream 1.
constexpr StreamHandle from_protocol(StreamHandle number) {
    return number == 1 ? 0 : number;
}
constexpr StreamHandle to_protocol(StreamHandle handle) {
    return handle == 0 ? 1 : handle;
}

struct Uses;

/// A stream, with what the binding knows about it.
struct BoundStream {
    explicit BoundStream(const Stream& queue, nb::object keeper = {});

    Device device() const { return device_; }
    bool is(Device other, StreamHandle native) const {
        return other.is_cuda() && device() == other && handle == native;
    }

    nb::object owner;  ///< Keeps a wrapped handle valid.
    const Stream stream;
    const StreamHandle handle;
    const int process;         ///< It differs in a forked child.
    bool blocking = false;     ///< A call returns when its work is done.
    int fused_scopes = 0;      ///< How many are open.
    Uses* captured = nullptr;  ///< While a graph is captured, collects the memory that it uses.

private:
    const Device device_ = stream.device();
};

using StreamRef = std::shared_ptr<BoundStream>;

/// Python's Stream.
struct StreamObject {
    StreamRef bound;
};

/// On a GPU, CUDA's legacy default stream. On the CPU, a blocking stream of this thread.
const StreamRef& default_stream(Device device);

struct ArrayLibrary;

/// From now on, ambient_stream() is the library's current one.
void follow_current_stream_of(const ArrayLibrary& library);
/// Where calls go outside any `with`: default_stream(), or on a GPU, PyTorch's current stream once a call has
/// had one of its tensors there.
StreamRef ambient_stream(Device device);

/// The stream of this thread's innermost `with`, or null.
const StreamRef& entered_stream();
void enter_stream(const StreamRef& bound);
void leave_stream(const StreamRef& bound);
/// Calls a Python function as if the thread had entered no stream.
nb::object call_outside_streams(nb::handle function);

/// The entered stream if it is on `device`, and otherwise that device's ambient_stream().
StreamRef threads_stream(Device device);

/// Another library's stream, which `owner` keeps valid.
StreamRef wrap_stream(StreamHandle handle, Device device, nb::handle owner);

/// Another library's stream that is known to be valid only while it is used. It is only for ordering.
StreamRef borrow_stream(StreamHandle handle, Device device);

/// Drops the streams that a forked child can't use.
void forget_streams();

}  // namespace pixfuse::python
