#pragma once

#include <algorithm>
#include <cstring>

#include "cpu/stencil.hpp"

namespace pixfuse::cpu {

/// The rows that were used last.
class RowCache {
public:
    RowCache(int rows, std::size_t row_bytes) : slots_(rows), row_bytes_(row_bytes) {}

    /// Calls `fill(row)` unless row y is there.
    template <class Fill>
    std::byte* get(int y, Fill fill) {
        auto slot = std::find_if(slots_.begin(), slots_.end(), [y](const Slot& s) { return s.y == y; });
        if (slot == slots_.end()) {
            slot = std::min_element(slots_.begin(), slots_.end(),
                                    [](const Slot& a, const Slot& b) { return a.used < b.used; });
            if (!slot->memory) slot->memory = detail::allocate_host(row_bytes_);
            slot->y = y;
            fill(slot->memory->data);
        }
        slot->used = ++uses_;
        return slot->memory->data;
    }

private:
    struct Slot {
        int y = -2;  ///< -1 is a constant border's row.
        std::uint64_t used = 0;
        std::shared_ptr<detail::Block> memory;
    };

    std::vector<Slot> slots_;
    std::size_t row_bytes_;
    std::uint64_t uses_ = 0;
};

class CachedSource {
public:
    CachedSource(std::unique_ptr<SourceRows> source, int rows, std::size_t row_elements)
        : source_(std::move(source)),
          row_bytes_(row_elements * size_of(source_->depth())),
          cache_(rows, row_bytes_),
          has_bytes_(source_->depth() == Depth::u8),
          may_read_ahead_(source_->may_read_ahead()) {}

    bool has_bytes() const { return has_bytes_; }
    bool may_read_ahead() const { return may_read_ahead_; }

    /// Row -1 is zeros.
    template <class T>
    const T* row(int y) {
        const std::byte* pixels = y < 0 ? nullptr : source_->find(y);
        if (pixels == nullptr) {
            pixels = cache_.get(y, [&](std::byte* out) {
                y < 0 ? static_cast<void>(std::memset(out, 0, row_bytes_)) : source_->compute(y, out);
            });
        }
        return reinterpret_cast<const T*>(pixels);
    }

private:
    std::unique_ptr<SourceRows> source_;
    std::size_t row_bytes_;
    RowCache cache_;
    bool has_bytes_;
    bool may_read_ahead_;
};

}  // namespace pixfuse::cpu
