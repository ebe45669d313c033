#pragma once

#include <pixfuse/types.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/shared/features.hpp"

// The payloads of the primitives that search the levels of a pyramid. One image is a pyramid of one level.
namespace pixfuse::ir {

/// The rows of a list that belong to one level.
struct Quota {
    int first;
    int count;
};

/// How the levels share a list: in proportion to their sides, and the last takes the rest.
struct Shares {
    double shrink;
    int levels;
    int capacity;

    /// Of a list with so many rows for each of the capacity.
    std::array<Quota, max_pyramid_levels> quotas(int times = 1) const {
        std::array<Quota, max_pyramid_levels> all{};
        const double ratio = 1 / shrink;
        double share = capacity * (1 - ratio) / (1 - std::pow(ratio, levels));
        for (int level = 0, left = capacity; level < levels; ++level, share *= ratio) {
            const int own = level + 1 == levels ? left : std::min(static_cast<int>(std::lrint(share)), left);
            all[level] = {(capacity - left) * times, own * times};
            left -= own;
        }
        return all;
    }
};

/// list_corners takes the 8UC1 levels, and then a mask for each or for none. It gives a list, in which each
/// level has its strongest FastCorners and then -1; and a column of the levels' full counts.
struct CornerSearch {
    Shares shares;
    int times;  ///< As for quotas().
    int threshold;
    int margin;  ///< No less than the circle's radius.
    int peaks_only;

    /// The pixels that may be corners.
    Rect searched(Size size) const {
        if (std::min(size.width, size.height) - margin <= margin) return {};
        return {margin, margin, size.width - 2 * margin, size.height - 2 * margin};
    }
};

/// choose_keypoints takes the two results of list_corners, and then the levels. It gives a list of Keypoints
/// without gaps, by level and then by response; and their count.
struct KeypointChoice {
    Shares shares;
    int radius;  ///< Of the disc that has the moments.
    int by_harris;

    /// The corners that it takes for each keypoint.
    int times() const { return by_harris != 0 ? 2 : 1; }
};

}  // namespace pixfuse::ir
