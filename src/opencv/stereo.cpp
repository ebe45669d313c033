#include <pixfuse/opencv/detail/stereo_rules.hpp>
#include <pixfuse/pixfuse.hpp>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {

BlockMatcher make_block_matcher(int disparities, int block) {
    constexpr BlockMatchOptions usual;
    return {disparities,
            block,
            -1,
            usual.prefilter_side,
            usual.prefilter_limit,
            static_cast<int>(usual.least_texture),
            usual.uniqueness};
}

Result disparity_by_blocks(const BlockMatcher* settings, const Mat& left, const Mat& right) {
    constexpr std::string_view name = "StereoBM";
    const auto [disparities, block, prefilter, side, limit, least_texture, uniqueness] = *settings;
    if (disparities > 256) fail(name, "its result is 8U, which holds 256 disparities, not ", disparities);
    if (prefilter < -1 || prefilter > 1) fail(name, "unknown prefilter ", prefilter);
    constexpr std::array by_code{Prefilter::none, Prefilter::contrast, Prefilter::sobel};
    return pixfuse::convert(block_disparity(left, right,
                                            {disparities, block, by_code[prefilter + 1], side, limit,
                                             static_cast<double>(least_texture), uniqueness}),
                            Depth::u8);
}

SemiGlobalMatcher make_semi_global_matcher(int first_disparity, int disparities, int step_penalty,
                                           int jump_penalty, int uniqueness, int mode) {
    return {first_disparity, disparities, step_penalty, jump_penalty, uniqueness, mode};
}

Result disparity_by_paths(const SemiGlobalMatcher* settings, const Mat& left, const Mat& right) {
    constexpr std::string_view name = "StereoSGM";
    constexpr int eight_paths = 1;
    constexpr int four_paths = 3;
    const auto [first, disparities, step_penalty, jump_penalty, uniqueness, mode] = *settings;
    if (mode != eight_paths && mode != four_paths)
        fail(name, "the mode must be MODE_HH or MODE_HH4, not ", mode);
    const Expr found = semi_global_disparity(
        left, right, {disparities, first, step_penalty, jump_penalty, uniqueness, mode == eight_paths});
    if (first <= INT16_MIN / 16 || first + disparities > -INT16_MIN / 16)
        fail(name, "its result is 16S, which holds disparities from -2047 to 2047, not ", disparities,
             " from ", first, " on");
    // A rectified image is 0 where the camera saw nothing.
    return pixfuse::convert(select((found >= first) & (left != 0), found, first - 1), Depth::s16, 16);
}

Result reproject(const Mat& disparity, const Matrix& matrix, int channels) {
    if (channels != 3 && channels != 4) fail("reprojectImageTo3D", "dst_cn must be 3 or 4, not ", channels);
    const Expr points = points_of_disparity(disparity, matrix);
    return channels == 3 ? points : merge({points, 1});
}

Result draw_color_disparity(const Mat& disparity, int greatest) {
    return merge({draw_disparity(disparity, greatest), 255});
}

}  // namespace pixfuse::opencv::rules
