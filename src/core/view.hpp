#pragma once

#include <pixfuse/mat.hpp>

#include "core/geometry.hpp"

namespace pixfuse::detail {

/// Pixels without an owner: what the back ends work on.
struct View {
    std::byte* data = nullptr;
    std::size_t step = 0;
    Size size;
    Type type;

    static View of(const Mat& mat) noexcept { return {address_of(mat), mat.step(), mat.size(), mat.type()}; }
    static View continuous_at(std::byte* data, Size size, Type type) noexcept {
        return {data, detail::row_bytes(size, type), size, type};
    }

    std::size_t row_bytes() const noexcept { return detail::row_bytes(size, type); }
    std::size_t bytes() const noexcept { return image_bytes(size, type); }
    int row_elements() const noexcept { return size.width * type.channels; }
    bool continuous() const noexcept { return size.height <= 1 || step == row_bytes(); }

    template <class T = std::byte>
    T* row(std::int64_t y) const noexcept {
        return reinterpret_cast<T*>(data + static_cast<std::size_t>(y) * step);
    }
    /// The addresses of the first byte, and after the last.
    std::uintptr_t begin() const noexcept { return reinterpret_cast<std::uintptr_t>(data); }
    std::uintptr_t end() const noexcept { return begin() + (size.height - 1) * step + row_bytes(); }
    View part(Rect rect) const noexcept {
        return {row(rect.y) + rect.x * size_of(type), step, {rect.width, rect.height}, type};
    }

    friend bool operator==(const View&, const View&) noexcept = default;
};

/// Refuses what can't be an image in memory. A step of 0 means no gap.
View checked_view(void* data, Size size, Type type, std::size_t step);

/// For views whose ranges of addresses meet.
bool share_a_byte(const View& a, const View& b) noexcept;

/// Whether two views share a byte. It is exact: views side by side in one image do not overlap.
inline bool overlap(const View& a, const View& b) noexcept {
    return (a.begin() < b.begin() ? b.begin() < a.end() : a.begin() < b.end()) && share_a_byte(a, b);
}

/// Whether pixel (x, y) of one view has the same bytes as pixel (x, y) of the other.
inline bool coincide(const View& a, const View& b) noexcept {
    return a.data == b.data && a.size == b.size && size_of(a.type) == size_of(b.type) &&
           (a.step == b.step || a.size.height == 1);
}

/// Copies bytes `first` to `last` of the images' pixels, counted in row order, on the calling thread.
void copy_bytes(const View& source, const View& target, std::size_t first, std::size_t last) noexcept;

}  // namespace pixfuse::detail
