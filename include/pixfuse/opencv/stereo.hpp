#pragma once

#include <pixfuse/opencv/detail/entry.hpp>
#include <pixfuse/opencv/detail/stereo_rules.hpp>

#if __has_include(<opencv2/calib3d.hpp>)
#include <opencv2/calib3d.hpp>
#endif

// Depth from two rectified views, with cv::cuda's costs and formats. No call waits, and one matcher may serve
// several streams and threads at once.
//
// The methods override OpenCV's only where that has its module.
// NOLINTBEGIN(modernize-use-override)
namespace pixfuse::opencv {
namespace detail {

/// What both matchers have. As in cv::cuda, the properties of the CPU's classes that a matcher does not
/// define have no effect, and are 0.
template <class Base>
class Stereo : public Base {
public:
    virtual void compute(cv::InputArray left, cv::InputArray right, cv::OutputArray disparity,
                         Stream& stream) = 0;
    void compute(cv::InputArray left, cv::InputArray right, cv::OutputArray disparity) {
        compute(left, right, disparity, Stream::Null());
    }

    virtual void setMinDisparity(int /*value*/) {}
    virtual int getMinDisparity() const { return {}; }
    virtual void setBlockSize(int /*value*/) {}
    virtual int getBlockSize() const { return {}; }
    virtual void setPreFilterCap(int /*value*/) {}
    virtual int getPreFilterCap() const { return {}; }
    virtual void setSpeckleWindowSize(int /*value*/) {}
    virtual int getSpeckleWindowSize() const { return {}; }
    virtual void setSpeckleRange(int /*value*/) {}
    virtual int getSpeckleRange() const { return {}; }
    virtual void setDisp12MaxDiff(int /*value*/) {}
    virtual int getDisp12MaxDiff() const { return {}; }
    virtual void setSmallerBlockSize(int /*value*/) {}
    virtual int getSmallerBlockSize() const { return {}; }
    virtual void setROI1(cv::Rect /*value*/) {}
    virtual cv::Rect getROI1() const { return {}; }
    virtual void setROI2(cv::Rect /*value*/) {}
    virtual cv::Rect getROI2() const { return {}; }
};

#if __has_include(<opencv2/calib3d.hpp>)
using BlockMatcherBase = Stereo<cv::StereoBM>;
using SemiGlobalBase = Stereo<cv::StereoSGBM>;
#else
using BlockMatcherBase = Stereo<cv::Algorithm>;
using SemiGlobalBase = BlockMatcherBase;
#endif

}  // namespace detail

/// Block matching, by sums of squared differences.
/// @bound_by_hand
class StereoBM : public detail::Stateful<rules::BlockMatcher, detail::BlockMatcherBase> {
public:
    using Stateful::compute;
    using Stateful::Stateful;

    /// 8UC1: whole disparities, and 0 where there is none.
    virtual void compute(cv::InputArray left, cv::InputArray right, cv::OutputArray disparity,
                         Stream& stream) {
        detail::apply(stream, disparity, rules::disparity_by_blocks, state(), left, right);
    }

    virtual void setNumDisparities(int numDisparities) {
        detail::ask(rules::set<&rules::BlockMatcher::disparities>, state(), numDisparities);
    }
    virtual int getNumDisparities() const {
        return detail::ask(rules::get<&rules::BlockMatcher::disparities>, state());
    }
    virtual void setBlockSize(int blockSize) {
        detail::ask(rules::set<&rules::BlockMatcher::block>, state(), blockSize);
    }
    virtual int getBlockSize() const { return detail::ask(rules::get<&rules::BlockMatcher::block>, state()); }
    virtual void setPreFilterType(int preFilterType) {
        detail::ask(rules::set<&rules::BlockMatcher::prefilter>, state(), preFilterType);
    }
    virtual int getPreFilterType() const {
        return detail::ask(rules::get<&rules::BlockMatcher::prefilter>, state());
    }
    virtual void setPreFilterSize(int preFilterSize) {
        detail::ask(rules::set<&rules::BlockMatcher::prefilter_side>, state(), preFilterSize);
    }
    virtual int getPreFilterSize() const {
        return detail::ask(rules::get<&rules::BlockMatcher::prefilter_side>, state());
    }
    virtual void setPreFilterCap(int preFilterCap) {
        detail::ask(rules::set<&rules::BlockMatcher::prefilter_limit>, state(), preFilterCap);
    }
    virtual int getPreFilterCap() const {
        return detail::ask(rules::get<&rules::BlockMatcher::prefilter_limit>, state());
    }
    virtual void setTextureThreshold(int textureThreshold) {
        detail::ask(rules::set<&rules::BlockMatcher::least_texture>, state(), textureThreshold);
    }
    virtual int getTextureThreshold() const {
        return detail::ask(rules::get<&rules::BlockMatcher::least_texture>, state());
    }
    virtual void setUniquenessRatio(int uniquenessRatio) {
        detail::ask(rules::set<&rules::BlockMatcher::uniqueness>, state(), uniquenessRatio);
    }
    virtual int getUniquenessRatio() const {
        return detail::ask(rules::get<&rules::BlockMatcher::uniqueness>, state());
    }
};

/// numDisparities is a multiple of 8, up to 256.
inline cv::Ptr<StereoBM> createStereoBM(int numDisparities = 64, int blockSize = 19) {
    return detail::create<StereoBM>(rules::make_block_matcher, numDisparities, blockSize);
}

/// Semi-global matching of census codes.
/// @bound_by_hand
class StereoSGM : public detail::Stateful<rules::SemiGlobalMatcher, detail::SemiGlobalBase> {
public:
    using Stateful::compute;
    using Stateful::Stateful;

    enum { MODE_HH = 1, MODE_HH4 = 3 };

    /// 16SC1, in sixteenths. Where there is none, or the left view is 0, it is that of minDisparity - 1.
    /// @bound_by_hand
    virtual void compute(cv::InputArray left, cv::InputArray right, cv::OutputArray disparity,
                         Stream& stream) {
        detail::apply(stream, disparity, rules::disparity_by_paths, state(), left, right);
    }

    virtual void setMinDisparity(int minDisparity) {
        detail::ask(rules::set<&rules::SemiGlobalMatcher::first_disparity>, state(), minDisparity);
    }
    virtual int getMinDisparity() const {
        return detail::ask(rules::get<&rules::SemiGlobalMatcher::first_disparity>, state());
    }
    virtual void setNumDisparities(int numDisparities) {
        detail::ask(rules::set<&rules::SemiGlobalMatcher::disparities>, state(), numDisparities);
    }
    virtual int getNumDisparities() const {
        return detail::ask(rules::get<&rules::SemiGlobalMatcher::disparities>, state());
    }
    virtual void setP1(int P1) {
        detail::ask(rules::set<&rules::SemiGlobalMatcher::step_penalty>, state(), P1);
    }
    virtual int getP1() const {
        return detail::ask(rules::get<&rules::SemiGlobalMatcher::step_penalty>, state());
    }
    virtual void setP2(int P2) {
        detail::ask(rules::set<&rules::SemiGlobalMatcher::jump_penalty>, state(), P2);
    }
    virtual int getP2() const {
        return detail::ask(rules::get<&rules::SemiGlobalMatcher::jump_penalty>, state());
    }
    virtual void setUniquenessRatio(int uniquenessRatio) {
        detail::ask(rules::set<&rules::SemiGlobalMatcher::uniqueness>, state(), uniquenessRatio);
    }
    virtual int getUniquenessRatio() const {
        return detail::ask(rules::get<&rules::SemiGlobalMatcher::uniqueness>, state());
    }
    virtual void setMode(int mode) {
        detail::ask(rules::set<&rules::SemiGlobalMatcher::mode>, state(), mode);
    }
    virtual int getMode() const { return detail::ask(rules::get<&rules::SemiGlobalMatcher::mode>, state()); }
};

/// numDisparities is a multiple of 32. Mode 3 is MODE_HH4, with four paths, and 1 is MODE_HH, with eight.
inline cv::Ptr<StereoSGM> createStereoSGM(int minDisparity = 0, int numDisparities = 128, int P1 = 10,
                                          int P2 = 120, int uniquenessRatio = 5, int mode = 3) {
    return detail::create<StereoSGM>(rules::make_semi_global_matcher, minDisparity, numDisparities, P1, P2,
                                     uniquenessRatio, mode);
}

/// 32FC3, or 32FC4 that ends in 1. The disparity is in pixels, not in sixteenths.
inline void reprojectImageTo3D(cv::InputArray disp, cv::OutputArray xyzw, cv::InputArray Q, int dst_cn = 4,
                               Stream& stream = Stream::Null()) {
    detail::apply(stream, xyzw, rules::reproject, disp, Q, dst_cn);
}

/// BGRA, from blue at 0 to red at `ndisp`.
inline void drawColorDisp(cv::InputArray src_disp, cv::OutputArray dst_disp, int ndisp,
                          Stream& stream = Stream::Null()) {
    detail::apply(stream, dst_disp, rules::draw_color_disparity, src_disp, ndisp);
}

}  // namespace pixfuse::opencv
// NOLINTEND(modernize-use-override)
