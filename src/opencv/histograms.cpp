#include <pixfuse/opencv/detail/analysis_rules.hpp>
#include <pixfuse/pixfuse.hpp>

#include "opencv/arguments.hpp"
#include "ops/analysis/histograms.hpp"

namespace pixfuse::opencv::rules {
namespace {

Expr counted_channel(std::string_view name, const Mat& x, int index) {
    const int channels = index < 0 ? 1 : 4;
    if (x.channels() != channels) fail(name, "this form takes ", channels, " channel(s), not ", x.channels());
    return channel(x, std::max(index, 0));
}

}  // namespace

Result count_bytes(const Mat& x, const Mat& mask) {
    if (x.type() != Type(Depth::u8)) fail("calcHist", "the image must be 8UC1, not ", x.type());
    return ops::value_counts("calcHist", x, mask_for("calcHist", mask, x));
}

Result even_levels(int count, int lower, int upper) {
    if (count < 2 || count > max_bins)
        fail("evenLevels", "there must be 2 to ", max_bins, " levels, not ", count);
    const Expr below =
        coordinates({count, 1}, Depth::f64).x * (static_cast<double>(lower) - upper) / (count - 1);
    return subtract(lower, floor(below), Depth::s32);
}

Result count_even(const Mat& x, int channel, int bins, int lower, int upper) {
    return histogram_even(counted_channel("histEven", x, channel), bins, lower, upper);
}

Result count_between(const Mat& x, int channel, const Mat& levels) {
    return histogram_between(counted_channel("histRange", x, channel), levels);
}

Clahe make_clahe(double clip_limit, Size tiles) {
    return {clip_limit, tiles, 0};
}

Result apply_clahe(const Clahe* settings, const Mat& x) {
    return clahe(x, settings->clip_limit, settings->tiles);
}

}  // namespace pixfuse::opencv::rules
