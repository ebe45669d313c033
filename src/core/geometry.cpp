#include "core/geometry.hpp"

#include "core/fail.hpp"

namespace pixfuse::detail {

void check_depth(std::string_view operation, Depth depth) {
    check_enum(operation, "depth", depth, Depth::f16);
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

void check_inside(std::string_view operation, Rect rect, Size size) {
    if (rect.x < 0 || rect.y < 0 || rect.width < 0 || rect.height < 0 || rect.width > size.width - rect.x ||
        rect.height > size.height - rect.y) {
        fail(operation, "the rectangle ", rect, " is not inside ", size);
    }
}

}  // namespace pixfuse::detail
