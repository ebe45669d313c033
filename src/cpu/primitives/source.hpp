#pragma once

#include <vector>

#include "cpu/stencil.hpp"

namespace pixfuse::cpu {

/// One thread's rows of the first operand, of a primitive that ir::takes_source().
class OperandRows {
public:
    explicit OperandRows(const detail::PrimitiveCall& call)
        : rows_(rows_of(*call.source.kernel, {call.operand(0).size, call.source.views, call.source.payloads},
                        call.operand(0).size)),
          row_bytes_(call.operand(0).row_bytes()) {}

    /// It is valid until another row is asked for.
    template <class T>
    const T* row(int y) {
        if (const std::byte* found = rows_->find(y)) return reinterpret_cast<const T*>(found);
        computed_.resize(row_bytes_);
        rows_->compute(y, computed_.data());
        return reinterpret_cast<const T*>(computed_.data());
    }

private:
    std::unique_ptr<SourceRows> rows_;
    std::size_t row_bytes_;
    std::vector<std::byte> computed_;
};

}  // namespace pixfuse::cpu
