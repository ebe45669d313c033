#pragma once

#include <pixfuse/detail/ordering.hpp>

#include <optional>

#include "backend/cuda_interop.hpp"
#include "runtime/stream_state.hpp"

// The calls of cv::cuda that name no stream. On a GPU they run on CUDA's own null stream, and so after every
// stream that is ordered with the null stream, anyone's. They also come after the adapter's other streams.
namespace pixfuse::detail::null_stream {

/// The stream that runs this thread's calls. Each thread has its own, so that a scope is the thread's.
const Stream& of_this_thread(Device device);

/// From now on, calls without a stream come after this one's work.
void enlist(const Stream& stream);

/// Runs what this thread's scope on the null stream has recorded, and waits for it.
void finish_scope();

/// The enlisted streams of a device.
Ordering earlier_streams(Device device);

/// Encloses one call. `stream` is CUDA's null stream, or on the CPU the thread's own.
class BlockingCall {
public:
    /// Blocks until the call may start, as far as the enlisted streams go.
    explicit BlockingCall(const Stream& stream);

    /// Blocks for other streams that use these outputs, or what these expressions read. Returns whether any
    /// of their memory is host or pinned memory.
    bool await_users(std::span<const Mat* const> targets, std::span<const ir::Node* const> roots) const;
    void await_users(const CallName& call) const;
    void await_users(const Graph& graph) const;

    /// Blocks until the call is done. Where cv::cuda runs a kernel, it then also waits for the whole device,
    /// and programs lean on that wait.
    void finish(bool with_whole_device) const;

private:
    const Stream& stream_;
    std::optional<cuda::DeviceTurn> turn_;
};

}  // namespace pixfuse::detail::null_stream
