#pragma once

#include <pixfuse/mat.hpp>

#include <optional>
#include <utility>
#include <vector>

#include "core/geometry.hpp"

namespace pixfuse::detail {

/// Pixels without an owner: what the back ends work on. Its channels are interleaved.
struct View {
    std::byte* data = nullptr;
    std::size_t step = 0;
    Size size;
    Type type;
    int items = 1;
    std::size_t item_step = 0;  ///< 0 for one item, which so serves every item of a batch.

    static View of(const Mat& mat) noexcept {
        return {address_of(mat), mat.step(), mat.size(), mat.type(), mat.items(), mat.item_step()};
    }
    static View continuous_at(std::byte* data, Size size, Type type, int items = 1) noexcept {
        return {data,  detail::row_bytes(size, type),          size, type,
                items, items > 1 ? image_bytes(size, type) : 0};
    }

    std::size_t row_bytes() const noexcept { return detail::row_bytes(size, type); }
    std::size_t bytes() const noexcept { return items * image_bytes(size, type); }
    int row_elements() const noexcept { return size.width * type.channels; }
    /// Within each item.
    bool continuous() const noexcept { return size.height <= 1 || step == row_bytes(); }

    template <class T = std::byte>
    T* row(std::int64_t y) const noexcept {
        return reinterpret_cast<T*>(data + static_cast<std::size_t>(y) * step);
    }
    /// The addresses of the first byte, and after the last.
    std::uintptr_t begin() const noexcept { return reinterpret_cast<std::uintptr_t>(data); }
    std::uintptr_t end() const noexcept {
        return begin() + (items - 1) * item_step + (size.height - 1) * step + row_bytes();
    }
    View item(std::int64_t index) const noexcept {
        return {data + static_cast<std::size_t>(index) * item_step, step, size, type};
    }
    /// One channel, with a row for each item. The items are continuous, and have at most max_extent elements.
    View items_as_rows() const noexcept {
        const Size rows{row_elements() * size.height, items};
        return {data, items > 1 ? item_step : bytes(), rows, type.depth};
    }
    View part(Rect rect) const noexcept {
        return {
            row(rect.y) + rect.x * size_of(type), step, {rect.width, rect.height}, type, items, item_step};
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
           (a.step == b.step || a.size.height == 1) && a.items == b.items && a.item_step == b.item_step;
}

/// From the first byte of an image to that of a rectangle in it.
struct Offset {
    std::size_t row = 0;
    std::size_t byte = 0;
};
/// Nothing unless the rows of `part` lie in as many rows of `whole`. Neither is a batch.
std::optional<Offset> offset_in(const View& whole, const View& part) noexcept;

/// Two batches of one shape as few pairs of single images, for what copies only those.
std::vector<std::pair<View, View>> as_single_images(const View& a, const View& b);

/// Copies bytes `first` to `last` of the images' pixels, counted in row order, on the calling thread.
void copy_bytes(const View& source, const View& target, std::size_t first, std::size_t last) noexcept;

}  // namespace pixfuse::detail
