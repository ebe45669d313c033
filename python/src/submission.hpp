#pragma once

#include "buffer.hpp"

namespace pixfuse::python {

/// The entered stream; or else the default stream of the first GPU that holds any of the memory, or of the
/// default device.
LaneRef lane_for(const Uses& uses);

/// Orders one piece of work with every other use of its memory, by any stream or library.
class Submission {
public:
    /// Runs `work`, which queues on the lane's stream, without the GIL.
    template <class Work>
    static void run(const LaneRef& lane, const Uses& uses, const Work& work) {
        Submission submission(lane, uses);
        without_gil(work);
        submission.finish();
    }

    /// Takes note of an image that work on `lane` has just made.
    static BufferRef adopt(const LaneRef& lane, const Mat& fresh);

private:
    Submission(const LaneRef& lane, const Uses& uses);

    void find_guests(const Buffer& buffer);
    void add_guest(const LaneRef& guest);
    void order_read(Buffer& buffer) const;
    void order_write(Buffer& buffer) const;
    void finish() const;

    const LaneRef& lane_;
    const Uses& uses_;
    std::vector<LaneRef> guests_;  ///< Other than the lane itself.
    bool shared_ = false;          ///< Others use the memory without telling us.
    bool must_hold_ = false;       ///< An owner could free its memory ahead of the work.
    bool must_block_ = false;
};

}  // namespace pixfuse::python
