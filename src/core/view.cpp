#include "core/view.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"

namespace pixfuse::detail {
namespace {

bool touches(const View& view, std::uintptr_t begin, std::uintptr_t end) {
    if (end <= view.begin() || begin >= view.end()) return false;
    if (begin <= view.begin()) return true;
    const std::size_t column = (begin - view.begin()) % view.step;
    return column < view.row_bytes() || column + (end - begin) > view.step;
}

/// Whether one image shares a byte with any item of the batch, whose items follow each other.
bool meets_an_item(const View& batch, const View& image) {
    const auto item_at = [&](std::uintptr_t address) {
        const std::size_t offset = std::max(address, batch.begin()) - batch.begin();
        return static_cast<int>(std::min<std::size_t>(offset / batch.item_step, batch.items - 1));
    };
    for (int index = item_at(image.begin()); index <= item_at(image.end() - 1); ++index) {
        if (overlap(batch.item(index), image)) return true;
    }
    return false;
}

}  // namespace

View checked_view(void* data, Size size, Type type, std::size_t step) {
    constexpr std::string_view operation = "wrap";
    check_shape(operation, size, type);
    const std::size_t row = row_bytes(size, type);
    if (step == 0) step = row;
    if (data == nullptr && !size.empty()) fail(operation, "the pointer is null");
    if (step < row) fail(operation, "the step of ", step, " bytes is less than a row of ", row);
    if (size.height > 0 && step > 1U << 30 && step > static_cast<std::size_t>(PTRDIFF_MAX) / size.height) {
        fail(operation, size.height, " rows with a step of ", step, " bytes do not fit in memory");
    }
    if ((reinterpret_cast<std::uintptr_t>(data) | step) % size_of(type.depth) != 0) {
        fail(operation, "the pointer and step of ", type.depth, " pixels must be multiples of ",
             size_of(type.depth));
    }
    return {static_cast<std::byte*>(data), step, size, type};
}

bool share_a_byte(const View& a, const View& b) noexcept {
    if (a.size.empty() || b.size.empty() || a.items == 0 || b.items == 0) return false;
    if (b.begin() < a.begin()) return share_a_byte(b, a);
    if (a.items > 1) {
        // With equal steps every item of b lies among a's items as its first does.
        const int items = a.item_step == b.item_step ? 1 : b.items;
        for (int index = 0; index < items; ++index) {
            if (meets_an_item(a, b.item(index))) return true;
        }
        return false;
    }
    if (b.items > 1) return meets_an_item(b, a);
    // With equal steps every row of b lies in a's rows as its first does.
    const int rows = a.step == b.step ? 1 : b.size.height;
    for (int y = 0; y < rows; ++y) {
        const std::uintptr_t begin = b.begin() + y * b.step;
        if (touches(a, begin, begin + b.row_bytes())) return true;
    }
    return false;
}

std::optional<Offset> offset_in(const View& whole, const View& part) noexcept {
    if (part.begin() < whole.begin() || part.end() > whole.end()) return {};
    const Offset offset{(part.begin() - whole.begin()) / whole.step,
                        (part.begin() - whole.begin()) % whole.step};
    if (part.size.height > 1 && part.step != whole.step) return {};
    return offset.byte + part.row_bytes() <= whole.row_bytes() ? std::optional(offset) : std::nullopt;
}

std::vector<std::pair<View, View>> as_single_images(const View& a, const View& b) {
    const std::int64_t rows = std::int64_t{a.size.height} * a.items;
    const auto is_tall = [](const View& view) { return view.item_step == view.step * view.size.height; };
    if (rows <= max_extent && is_tall(a) && is_tall(b)) {
        const Size size{a.size.width, static_cast<int>(rows)};
        return {{{a.data, a.step, size, a.type}, {b.data, b.step, size, b.type}}};
    }
    if (a.continuous() && b.continuous() && a.size.area() * a.type.channels <= max_extent)
        return {{a.items_as_rows(), b.items_as_rows()}};
    std::vector<std::pair<View, View>> pairs;
    pairs.reserve(a.items);
    for (int index = 0; index < a.items; ++index) pairs.emplace_back(a.item(index), b.item(index));
    return pairs;
}

void copy_bytes(const View& source, const View& target, std::size_t first, std::size_t last) noexcept {
    if (source.continuous() && target.continuous()) {
        std::memcpy(target.data + first, source.data + first, last - first);
        return;
    }
    const std::size_t width = source.row_bytes();
    auto y = static_cast<std::int64_t>(first / width);
    for (std::size_t x = first % width; first < last; x = 0, ++y) {
        const std::size_t count = std::min(width - x, last - first);
        std::memcpy(target.row(y) + x, source.row(y) + x, count);
        first += count;
    }
}

}  // namespace pixfuse::detail
