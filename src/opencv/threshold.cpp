#include <pixfuse/opencv/detail/queue.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>
#include <cmath>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {
namespace {

enum : int { kind_bits = 7, by_otsu = 8, by_triangle = 16 };

Mat on_host(const Expr& value, const CvStream& queue) {
    const Result result(value);
    Mat host(result.size, result.type);
    queue.write(std::array{Output{&result, host, true}});
    return host;
}

/// Zack's method: where the histogram lies farthest below the line from its peak to the end of its longer
/// tail.
double triangle_level(const Mat& histogram) {
    constexpr int top = 255;
    std::vector<double> counts(histogram.row<double>(0), histogram.row<double>(0) + top + 1);
    const auto occurs = [](double count) { return count > 0; };
    const auto lowest = static_cast<int>(std::find_if(counts.begin(), counts.end(), occurs) - counts.begin());
    if (lowest > top) return 0;
    const auto highest =
        static_cast<int>(counts.rend() - std::find_if(counts.rbegin(), counts.rend(), occurs)) - 1;
    int peak = static_cast<int>(std::max_element(counts.begin(), counts.end()) - counts.begin());
    int foot = std::max(lowest - 1, 0);
    const int other_foot = std::min(highest + 1, top);
    const bool mirrored = peak - foot < other_foot - peak;
    if (mirrored) {
        std::reverse(counts.begin(), counts.end());
        foot = top - other_foot;
        peak = top - peak;
    }
    int farthest = foot;
    double distance = 0;
    for (int level = foot + 1; level <= peak; ++level) {
        const double below_line = counts[peak] * level - (peak - foot) * counts[level];
        if (below_line > distance) std::tie(distance, farthest) = std::pair(below_line, level);
    }
    return mirrored ? top - (farthest - 1) : farthest - 1;
}

}  // namespace

bool finds_level(int type) noexcept {
    return (type & ~kind_bits) != 0;
}

double used_level(double level, Depth depth) noexcept {
    return is_float(depth) ? level : std::floor(level);
}

Thresholded threshold(const Mat& x, double level, double value, int type, const CvStream& queue) {
    constexpr std::string_view name = "threshold";
    const int method = type & ~kind_bits;
    const auto kind = static_cast<Threshold>(type & kind_bits);
    if (kind > Threshold::to_zero_inverse || (method != 0 && method != by_otsu && method != by_triangle))
        fail(name, "unknown type ", type);
    if (method == by_otsu) {
        if (x.type() != Type(Depth::u8) && x.type() != Type(Depth::u16))
            fail(name, "Otsu's method needs 8UC1 or 16UC1, not ", x.type());
        Expr found = otsu_level(x);
        return {pixfuse::threshold(x, found, value, kind), found, 0};
    }
    if (method == by_triangle) {
        if (x.type() != Type(Depth::u8)) fail(name, "the triangle method needs 8UC1, not ", x.type());
        level = triangle_level(on_host(histogram(x), queue));
    }
    level = used_level(level, x.depth());
    const Expr compared = as_compared(level, x.depth());
    // Truncating turns NaN into the level.
    if (kind == Threshold::truncate && is_float(x.depth())) return {min(x, compared), {}, level};
    return {pixfuse::threshold(x, compared, value, kind), {}, level};
}

}  // namespace pixfuse::opencv::rules
