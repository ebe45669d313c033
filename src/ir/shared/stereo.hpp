#pragma once

// What the stereo matchers do at one pixel. The CPU back end includes this file and NVRTC compiles it. A
// disparity here counts from 0, and results are 16S, with -1 where there is none.
namespace pixfuse::ir {

inline constexpr int no_disparity = -1;

/// The payload of match_blocks, which takes two 8UC1 images and gives whole disparities.
struct BlockSearch {
    int disparities;
    int radius;
    int uniqueness;  ///< In per cent.

    /// The first column whose blocks all lie inside the right image, as OpenCV counts.
    int first_column() const { return disparities + radius; }

    /// `rival` is the least cost of the disparities that are more than 1 from the best.
    bool is_unique(int best, int rival) const {
        return uniqueness == 0 || 100LL * rival > (100LL + uniqueness) * best;
    }
};

/// A cost and its disparity in one number, so that the least has the lowest of equally good disparities.
inline constexpr int disparity_bits = 10;
inline int ranked_disparity(int cost, int disparity) {
    return cost << disparity_bits | disparity;
}
inline int disparity_of(int ranked) {
    return ranked & ((1 << disparity_bits) - 1);
}

/// The bits of a census code, and so the greatest cost of a pixel.
inline constexpr int census_bits = 30;

/// A line through the image, along which costs add up. A slanted one that leaves at a side comes back in at
/// the other, and starts over there; so the lines of one direction are equally long.
struct PathLine {
    int x;
    int y;
    int dx;
    int dy;
    int length;

    /// Directions 0 and 1 are level, 2 and 3 upright, and 4 to 7 slanted.
    static int count(int direction, int width, int height) { return direction < 2 ? height : width; }

    static PathLine of(int direction, int index, int width, int height) {
        const int way = direction % 2 == 0 ? 1 : -1;
        if (direction < 2) return {way > 0 ? 0 : width - 1, index, way, 0, width};
        return {index, way > 0 ? 0 : height - 1, direction < 4 ? 0 : direction < 6 ? 1 : -1, way, height};
    }

    /// Returns whether the path goes on, as against starting over.
    bool advance(int width) {
        x += dx;
        y += dy;
        if (x >= 0 && x < width) return true;
        x = x < 0 ? width - 1 : 0;
        return false;
    }
};

/// The payload of match_paths: Hirschmueller, "Stereo processing by semiglobal matching and mutual
/// information", 2008. It takes two 8UC4 images of census codes. It gives the left view's disparities in
/// sixteenths, and the right view's as a 32S ranked_disparity().
struct PathSearch {
    int first_disparity;
    int disparities;
    int step_penalty;
    int jump_penalty;
    int uniqueness;  ///< In per cent.
    int directions;

    /// `before` and `after` are the totals beside the best, and `rival` is the least of all others.
    int sixteenths(int disparity, int best, int before, int after, int rival) const {
        if (rival * (100 - uniqueness) < best * 100) return no_disparity;
        if (disparity == 0 || disparity == disparities - 1) return 16 * disparity;
        // A census cost rises as a V does, and a parabola would pull towards whole pixels. The lowest of
        // equals won, so there is a slope.
        const int slope = (before > after ? before : after) - best;
        return 16 * disparity - 8 + (16 * (before - after) + 17 * slope) / (2 * slope);
    }
};

}  // namespace pixfuse::ir
