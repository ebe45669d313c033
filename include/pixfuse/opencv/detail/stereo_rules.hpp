#pragma once

#include <pixfuse/opencv/detail/rules.hpp>

// Not for users: it may change in any release. As rules.hpp, for cudastereo.
namespace pixfuse::opencv::rules {

struct BlockMatcher {
    int disparities;
    int block;
    int prefilter;
    int prefilter_side;
    int prefilter_limit;
    int least_texture;
    int uniqueness;
};
PIXFUSE_API BlockMatcher make_block_matcher(int disparities, int block);
PIXFUSE_API Result disparity_by_blocks(const BlockMatcher* settings, const Mat& left, const Mat& right);

struct SemiGlobalMatcher {
    int first_disparity;
    int disparities;
    int step_penalty;
    int jump_penalty;
    int uniqueness;
    int mode;
};
PIXFUSE_API SemiGlobalMatcher make_semi_global_matcher(int first_disparity, int disparities, int step_penalty,
                                                       int jump_penalty, int uniqueness, int mode);
PIXFUSE_API Result disparity_by_paths(const SemiGlobalMatcher* settings, const Mat& left, const Mat& right);

PIXFUSE_API Result reproject(const Mat& disparity, const Matrix& matrix, int channels);
PIXFUSE_API Result draw_color_disparity(const Mat& disparity, int greatest);

}  // namespace pixfuse::opencv::rules
