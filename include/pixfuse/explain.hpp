#pragma once

#include <pixfuse/expr.hpp>

#include <iosfwd>
#include <optional>
#include <span>
#include <string>

namespace pixfuse {

struct ExplainOptions {
    /// The default device, if none is named. One that is named need not be there.
    std::optional<Device> device;
    /// Adds each kernel's source: CUDA C++ for a GPU, and a list of instructions for the CPU.
    bool source = false;
    Channels channels = Channels::interleaved;  ///< Of the outputs.
};

/// What eval() would do, if all images were on the device and no output overlapped an input.
struct Explanation {
    int kernels = 0;
    int primitives = 0;               ///< Steps that fuse with nothing, such as a transpose or a DFT.
    std::size_t temporary_bytes = 0;  ///< The most that the temporaries between steps take at one time.
    std::size_t bytes_moved = 0;      ///< Each image that a step reads or writes counts once, whole.
    std::string text;                 ///< All that, step by step. The wording is for people, and may change.
};

PIXFUSE_API std::ostream& operator<<(std::ostream& out, const Explanation& explanation);

/// Plans the values as the outputs of one eval(). It computes and compiles nothing.
PIXFUSE_API Explanation explain(std::span<const Expr> values, const ExplainOptions& options = {});
inline Explanation explain(std::initializer_list<Expr> values, const ExplainOptions& options = {}) {
    return explain(std::span(values.begin(), values.size()), options);
}
inline Explanation explain(const Expr& value, const ExplainOptions& options = {}) {
    return explain(std::span(&value, 1), options);
}

}  // namespace pixfuse
