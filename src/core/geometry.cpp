#include "core/geometry.hpp"

#include "core/fail.hpp"

namespace pixfuse::detail {

void check_depth(std::string_view operation, Depth depth) {
    check_enum(operation, "depth", depth, Depth::bf16);
}

void check_shape(std::string_view operation, std::int64_t width, std::int64_t height, Type type) {
    check_depth(operation, type.depth);
    if (type.channels < 1 || type.channels > max_channels) {
        fail(operation, "an image has 1 to ", max_channels, " channels, not ", type.channels);
    }
    if (width < 0 || height < 0) fail(operation, "the size is negative (", width, "x", height, ")");
    if (height > max_extent || width * type.channels > max_extent) {
        fail(operation, width, "x", height, " of ", type, " is past the limit of ", max_extent,
             " rows, and as many elements in a row");
    }
}

void check_items(std::string_view operation, std::int64_t items, Size size, Type type) {
    if (items < 0 || items > max_items)
        fail(operation, "a batch has 0 to ", max_items, " items, not ", items);
    if (items > 1 && image_bytes(size, type) > static_cast<std::size_t>(PTRDIFF_MAX / items))
        fail(operation, items, " items of ", size, " of ", type, " do not fit in memory");
}

void check_item_range(std::string_view operation, int first, int count, int items) {
    if (first < 0 || count < 0 || count > items - first)
        fail(operation, "a batch of ", items, " does not have ", count, " item(s) from ", first, " on");
}

void check_inside(std::string_view operation, Rect rect, Size size) {
    if (rect.x < 0 || rect.y < 0 || rect.width < 0 || rect.height < 0 || rect.width > size.width - rect.x ||
        rect.height > size.height - rect.y) {
        fail(operation, "the rectangle ", rect, " is not inside ", size);
    }
}

}  // namespace pixfuse::detail
