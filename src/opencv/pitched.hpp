#pragma once

#include <pixfuse/opencv/detail/platform.hpp>

#include "core/view.hpp"
#include "memory/access.hpp"

namespace pixfuse::opencv::rules {

/// An image with cv::cuda's padded rows, in the continuous one that `allocate(size, type)` gives.
template <class Allocate>
Mat allocate_pitched(Size size, Type type, bool continuous, Allocate allocate) {
    namespace core = pixfuse::detail;
    core::check_shape("create", size, type);
    const std::size_t step = pitch(size, type);
    if (continuous || step == core::row_bytes(size, type)) return allocate(size, type);
    const Mat padded = allocate({static_cast<int>(step / size_of(type.depth)), size.height}, type.depth);
    return core::Access::alias(padded, {core::address_of(padded), step, size, type}, padded.memory());
}

}  // namespace pixfuse::opencv::rules
