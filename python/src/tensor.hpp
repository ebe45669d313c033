#pragma once

#include "support.hpp"

namespace pixfuse::python {

/// The PyTorch tensor that some memory came from. PyTorch counts the writes to it, and must hear of ours.
class Tensor {
public:
    Tensor() = default;
    /// Refuses a tensor whose memory does not hold its values, or that autograd forbids to write.
    Tensor(std::string_view operation, nb::handle tensor, bool is_float, bool is_output);

    explicit operator bool() const { return object_.is_valid(); }

    /// For use beyond one call: holds the memory even if the tensor is given other memory.
    void watch();
    /// Whether PyTorch sees the writes. It doesn't in inference mode, or if it shares the memory.
    bool counts_writes() const { return version_ >= 0 && !is_shared_; }
    /// Finds out whether it has begun to share since.
    void look_for_sharing();
    /// Whether PyTorch has counted a write since watch(), or since this was last asked.
    bool was_written();
    /// Whether a resize has freed the watched memory.
    bool has_moved() const;
    /// Tells autograd, and the expressions that read the tensor.
    void count_write() const;

private:
    nb::object object_;
    nb::object storage_;
    std::int64_t address_ = 0;
    std::int64_t version_ = -1;
    bool is_shared_ = false;
};

}  // namespace pixfuse::python
