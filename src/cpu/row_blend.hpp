#pragma once

#include <vector>

#include "cpu/loops/taps.hpp"

namespace pixfuse::cpu {

/// An ir::Blend for each element of a row.
template <class T>
class RowBlend {
public:
    explicit RowBlend(bool guarded) : guarded_(guarded) {}

    /// The row is read by the next flush() or finish().
    void add(T weight, const T* row) {
        if (guarded_ && weight == 0) return;
        weights_.push_back(weight);
        rows_.push_back(row);
    }

    /// Not for a guarded sum, and not beside other rows until a flush().
    void add(T weight, const std::uint8_t* row) {
        weights_.push_back(weight);
        byte_rows_.push_back(row);
    }

    /// The next sum goes on from what its result holds. Not for a guarded one.
    void resume() { has_begun_ = true; }

    void flush(std::span<T> out, bool along = false) {
        if (weights_.empty()) return;
        byte_rows_.empty()
            ? (along ? loops_.weigh_along : loops_.weigh)(rows_, weights_.data(), has_begun_, out)
            : loops_.weigh_bytes(byte_rows_, weights_.data(), has_begun_, out);
        if (guarded_) {
            flat_.resize(out.size());
            loops_.find_flat(rows_, has_begun_, flat_);
        }
        has_begun_ = true;
        weights_.clear();
        rows_.clear();
        byte_rows_.clear();
    }

    /// Afterwards the next sum may begin. `along` says that TapLoops::weigh_along serves.
    void finish(std::span<T> out, T gain = 1, bool along = false) {
        flush(out, along);
        if (!has_begun_) std::fill(out.begin(), out.end(), T{0});
        if (has_begun_ && guarded_) loops_.prefer_flat(flat_.data(), gain, out);
        has_begun_ = false;
    }

private:
    TapLoops<T> loops_ = tap_loops(T{});
    bool guarded_;
    bool has_begun_ = false;
    std::vector<T> weights_;
    std::vector<const T*> rows_;
    std::vector<const std::uint8_t*> byte_rows_;
    std::vector<T> flat_;
};

}  // namespace pixfuse::cpu
