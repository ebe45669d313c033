#pragma once

#include "backend/backend.hpp"
#include "cuda/codegen/primitive_kernel.hpp"

namespace pixfuse::cuda {

/// The program of a PrimitiveCall::Source. It becomes part of the primitive's kernel.
class PreparedSource final : public detail::Kernel {
public:
    explicit PreparedSource(const ir::Program& program);

    /// Appends the Arguments that its code declares.
    void pack(const detail::PrimitiveCall::Source& source, std::vector<std::uint64_t>& words) const;

    const SourceCode& code() const noexcept { return code_; }

private:
    KernelShape shape_;
    SourceCode code_;
};

}  // namespace pixfuse::cuda
