#pragma once

#include <pixfuse/opencv/stream.hpp>

namespace pixfuse::opencv {

/// While it lives, the calls on the stream are checked and recorded, and their outputs are allocated. They
/// run as few kernels as possible when it ends, with the same bits as without it. A GpuMat that is gone by
/// then is never written, so declare temporaries after the scope. One from an Allocator of your own runs the
/// recorded calls as it goes, if they read its earlier pixels.
///
/// Whatever could observe a recorded result runs the recorded calls first, such as taking a pointer or the
/// stream's handle. Reading the field `data` can't be seen, and needs a flush(). Borrowed memory must outlive
/// the scope.
///
/// On the null stream it takes in the calling thread's calls without a stream, and its end blocks.
class FusedScope {
public:
    explicit FusedScope(const Stream& stream = Stream::Null())
        : scope_(detail::guarded([&] { return rules::Scope(detail::Access::queue(stream)); })) {}
    FusedScope(const FusedScope&) = delete;
    FusedScope& operator=(const FusedScope&) = delete;
    /// An error here is thrown by the next use of the stream, or of an output that was not written.
    ~FusedScope() = default;

    /// Queues the recorded calls, and throws what goes wrong with that.
    void flush() const {
        detail::guarded([&] { scope_.flush(); });
    }

private:
    rules::Scope scope_;
};

/// Calls that are recorded once and then queued as a whole, as pixfuse::Graph describes. The outputs that
/// they allocate are the ones that each replay writes.
class Graph {
public:
    /// The stream is not Null(). Calls without a stream, or that block or use pageable memory, can't be
    /// recorded, and throw.
    [[nodiscard]] static Graph capture(const Stream& stream, const std::function<void()>& calls) {
        return Graph(detail::guarded([&] { return detail::Access::queue(stream).capture(calls); }));
    }

    void replay(const Stream& stream = Stream::Null()) const {
        detail::guarded([&] { detail::Access::queue(stream).replay(graph_); });
    }

private:
    explicit Graph(const pixfuse::Graph& graph) noexcept : graph_(graph) {}

    pixfuse::Graph graph_;
};

}  // namespace pixfuse::opencv
