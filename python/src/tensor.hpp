#pragma once

#include "support.hpp"

namespace pixfuse::python {

/// The PyTorch tensor that some memory came from. PyTorch counts the writes to it, and must hear of ours.
class Tensor {
public:
    Tensor() = default;
    explicit Tensor(nb::handle tensor) : object_(nb::borrow(tensor)) {}

    /// Refuses a tensor of floats whose memory does not hold its values, or that autograd is following.
    static void check_floats(std::string_view operation, nb::handle tensor, bool is_output);
    /// As count_write() for each. It needs a PyTorch that has DLPack's exchange table.
    static void count_writes(const nb::tuple& tensors);

    explicit operator bool() const { return object_.is_valid(); }

    /// For use beyond one call: holds the memory even if the tensor is given other memory.
    void watch(const void* first_element);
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
    std::uintptr_t address_ = 0;
    std::int64_t version_ = -1;
    bool is_shared_ = false;
};

}  // namespace pixfuse::python
