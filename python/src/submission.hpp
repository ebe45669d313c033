#pragma once

#include <pixfuse/expr.hpp>

#include <span>

#include "buffer.hpp"

namespace pixfuse::python {

/// The library's default device, but the CPU in a DataLoader's worker, and in a forked child that has lost
/// it.
Device known_default_device();
/// For a forked child.
void forget_default_device();

/// The entered stream; or else the ambient stream of the first GPU that holds any of the memory, or of the
/// default device.
StreamRef stream_for(const Uses& uses);

/// Whether all the memory is the host's, and no stream has been entered.
bool stays_on_host(const Uses& uses);
/// Whether PIXFUSE_DEVICE names a GPU.
bool is_gpu_named();
/// For work from host memory to host memory: the device that PIXFUSE_DEVICE names, or else the quicker.
StreamRef stream_for_host_work(std::span<const Expr> values);

/// One piece of work: it finds out which streams of other libraries use its memory, has the library order it
/// with every use, and copies the arrays that are no Mat as they lie.
class Submission {
public:
    /// Runs `work`, which queues on the stream, without the GIL.
    template <class Work>
    static void run(const StreamRef& bound, const Uses& uses, const Work& work) {
        Submission submission(bound, uses);
        without_gil([&] { submission.queue(work); });
        submission.copy_back();
    }

    /// Takes note of an image that work on `bound` has just made.
    static BufferRef adopt(const StreamRef& bound, const Mat& fresh);

    // The steps of run().
    Submission(const StreamRef& bound, const Uses& uses);
    /// It needs no GIL.
    template <class Work>
    void queue(const Work& work) {
        if (!is_captured_) order();
        work();
        if (!is_captured_) finish();
    }
    void copy_back() const;

private:
    void look_at(Buffer& buffer);
    void order();
    void finish() const;

    const StreamRef& bound_;
    const Uses& uses_;
    const bool is_captured_;  ///< Then its replays are ordered instead, each as a whole.
    bool must_block_;
    bool must_flush_ = false;  ///< Others use the memory without telling us, so a scope may not put it off.
    detail::Ordering ordering_;
    std::vector<StreamRef> guests_;  ///< Keeps them open.
};

}  // namespace pixfuse::python
