#pragma once

#include <pixfuse/stream.hpp>

#include <optional>

#include "runtime/job.hpp"

namespace pixfuse::detail {

/// Moves pixels between a queue's device and the images that its kernels can't reach.
class Transporter {
public:
    explicit Transporter(Queue& queue) : queue_(queue) {}

    void copy_in(const Mat& source, const View& target);
    void copy_out(const View& source, const Mat& target);

    /// Runs a job of one kernel from host memory to host memory, a band of rows at a time, so that the
    /// transfers overlap. False, with nothing done, if the kernel or the images do not suit that.
    bool run_in_bands(const Job& job, bool in_place);

private:
    const Stream& bridge_to(const Mat& mat);

    Queue& queue_;
    std::optional<Stream> bridge_;
};

}  // namespace pixfuse::detail
