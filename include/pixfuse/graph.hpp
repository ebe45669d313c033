#pragma once

#include <pixfuse/stream.hpp>

#include <functional>
#include <memory>

namespace pixfuse {

namespace detail {
struct Recording;
}

/// A sequence of calls, recorded once and then queued as a whole. On a GPU it is a CUDA graph, which takes
/// most of the launch cost out of work on small images.
///
/// Addresses, sizes and numbers are frozen; pixels are read anew by each replay. The graph keeps its images'
/// memory alive. Copies share it, and it may be destroyed while a replay is queued.
class PIXFUSE_API Graph {
public:
    /// Records what `calls` queues on the stream, and runs none of it. Host (pageable) memory, waits, events
    /// and callbacks can't be recorded, and throw ArgumentError. Whatever `calls` throws is passed on, and
    /// leaves the stream usable.
    [[nodiscard]] static Graph capture(const Stream& stream, const std::function<void()>& calls);

    // There is no moved-from state.
    Graph(const Graph&) noexcept = default;
    Graph& operator=(const Graph&) noexcept = default;
    ~Graph() = default;

    /// Queues the calls on any stream of the same device, without blocking.
    void replay(const Stream& stream) const;

private:
    friend struct detail::StreamAccess;

    explicit Graph(std::shared_ptr<detail::Recording> recording) noexcept;

    std::shared_ptr<detail::Recording> recording_;
};

}  // namespace pixfuse
