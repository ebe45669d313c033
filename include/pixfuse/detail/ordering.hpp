#pragma once

#include <pixfuse/detail/role.hpp>
#include <pixfuse/mat.hpp>
#include <pixfuse/stream.hpp>

#include <cstdint>
#include <optional>
#include <vector>

// Not for users: it may change in any release. How the cv::cuda adapter and Python order streams for them.
namespace pixfuse::detail {

class Queue;

/// The streams that one piece of work must come after. Collect them, and then make a stream or the host wait.
///
/// A *guest* is a stream on which another library uses the same memory without telling us. So the work comes
/// after the guest, and the guest then comes after the work.
class PIXFUSE_API Ordering {
public:
    void add(const Stream& earlier);
    void add(std::shared_ptr<Queue> earlier);
    void add_guest(const Stream& guest);
    /// Adds the guests of the Mat's memory, and the streams whose use of it would race with this role.
    void add_users(const Mat& mat, Role role);
    /// As add_users(), for work that `stream` is about to get. The memory remembers that `stream` has waited,
    /// so that its next use adds nobody.
    void claim(const Mat& mat, Role role, const Stream& stream);

    /// Makes the stream's later work wait for them all.
    void precede(const Stream& stream) const;
    /// Makes the guests wait for the stream's work so far.
    void resume_guests(const Stream& stream) const;
    /// Blocks until their work so far is done.
    void await() const;
    /// As await(), but not for the streams that CUDA itself puts ahead of work on `null_stream`.
    void await_beside(const Stream& null_stream) const;
    /// Whether await() has nothing to wait for.
    bool done() const;

private:
    std::vector<std::shared_ptr<Queue>> earlier_;
    std::vector<std::shared_ptr<Queue>> guests_;
};

/// The stream becomes a guest of the Mat's memory for as long as both live.
PIXFUSE_API void invite(const Mat& mat, const Stream& guest);
/// The stream's work so far counts as a write to the Mat.
PIXFUSE_API void note_write(const Mat& mat, const Stream& writer);
/// The stream's work so far is done, so others need not wait for the stream to use the Mat.
PIXFUSE_API void note_done(const Mat& mat, const Stream& user);
/// Runs what a FusedScope has put off on the stream.
PIXFUSE_API void flush(const Stream& stream);

/// Another library's stream, only to be ordered with. The handle need be valid only during the ordering.
PIXFUSE_API Stream visit_stream(void* cuda_stream, Device device);

/// Gives wrapped memory an owner, as Mat::wrap does. The owner frees it behind the work on the `home` stream,
/// so it is not held for that work.
PIXFUSE_API Mat with_owner(const Mat& wrapped, std::shared_ptr<void> owner, std::optional<void*> home);

}  // namespace pixfuse::detail
