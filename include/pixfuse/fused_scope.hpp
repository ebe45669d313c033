#pragma once

#include <pixfuse/stream.hpp>

namespace pixfuse {

/// While it lives, eval() on the stream checks its arguments and allocates its outputs, but only records the
/// work. That runs as few kernels as possible when the scope ends, with the same bits as without a scope. An
/// output whose last Mat is gone by then is never written.
///
/// Recorded work runs sooner if something could observe it: any other use of the stream, such as a wait or an
/// event, or a call that can't be fused and shares memory with it. Those are transfers, the operations that
/// are kernels of their own, float sums whose order could matter, and views that overlap an output in part.
///
/// So do Mat::data() and Stream::native_handle(). A pointer or handle from earlier needs a flush(), and
/// wrapped memory without an owner must outlive the scope. Scopes may nest, and take in every thread's calls
/// on the stream.
class PIXFUSE_API FusedScope {
public:
    explicit FusedScope(const Stream& stream);
    FusedScope(const FusedScope&) = delete;
    FusedScope& operator=(const FusedScope&) = delete;
    /// Flushes, unless an outer scope is open. An error is kept, and thrown by the next use of the stream
    /// or of an output that was not written.
    ~FusedScope();

    /// Queues the recorded work, and throws what goes wrong with that. It does not block.
    void flush() const;

private:
    Stream stream_;
};

}  // namespace pixfuse
