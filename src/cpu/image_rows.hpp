#pragma once

#include <span>

#include "core/view.hpp"
#include "cpu/loops/loops.hpp"

namespace pixfuse::cpu {

/// Whether only the latest rows of the view exist, and each thread has its own.
inline bool is_ring(const detail::View& view) noexcept {
    return view.data == nullptr;
}

/// One thread's rows of the results of a kernel's tiers.
class Rings {
public:
    virtual ~Rings() = default;
    /// Makes the row unless it is there. It stays for as long as the rows near it are asked for.
    virtual std::byte* row(int view, int y) = 0;
};

/// The rows of a kernel's view, wherever they are.
class ImageRows {
public:
    ImageRows(std::span<const detail::View> views, int index, Rings* rings)
        : view(views[index]), index_(index), rings_(is_ring(view) ? rings : nullptr) {}

    template <class T = std::byte>
    T* row(int y) const {
        return rings_ != nullptr ? reinterpret_cast<T*>(rings_->row(index_, y)) : view.row<T>(y);
    }

    /// What to prefetch during row y, so that it comes in time; or null.
    const std::byte* upcoming_row(int y) const {
        const int later = y + (view.row_bytes() < 2 * usual_prefetch_bytes ? 2 : 1);
        return rings_ == nullptr && later < view.size.height ? view.row(later) : nullptr;
    }

    const detail::View& view;

private:
    int index_;
    Rings* rings_;
};

}  // namespace pixfuse::cpu
