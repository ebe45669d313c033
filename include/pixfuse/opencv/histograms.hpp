#pragma once

#include <pixfuse/histograms.hpp>
#include <pixfuse/opencv/detail/entry.hpp>

#if __has_include(<opencv2/imgproc.hpp>)
#include <opencv2/imgproc.hpp>
#endif

// Histograms, with the results of OpenCV's CPU functions. Counts are one row of 32S.
namespace pixfuse::opencv {
namespace detail {

#if __has_include(<opencv2/imgproc.hpp>)
using ClaheBase = cv::CLAHE;
#else
using ClaheBase = cv::Algorithm;
#endif

/// Writes what `rule` gives for each of four channels.
template <class Rule>
void count_channels(const Stream& stream, GpuMat* hist, Rule rule) {
    if (hist == nullptr) refuse("the histograms are null");
    guarded([&] {
        write_all(Access::queue(stream), std::array<cv::_OutputArray, 4>{hist[0], hist[1], hist[2], hist[3]},
                  std::array<rules::Result, 4>{rule(0), rule(1), rule(2), rule(3)});
    });
}

}  // namespace detail

/// The count of each value of an 8-bit image.
inline void calcHist(cv::InputArray src, cv::OutputArray hist, const Stream& stream = Stream::Null()) {
    detail::apply(stream, hist, rules::count_bytes, src, rules::no_mask);
}
/// Likewise, under a mask.
inline void calcHist(cv::InputArray src, cv::InputArray mask, cv::OutputArray hist,
                     const Stream& stream = Stream::Null()) {
    detail::apply(stream, hist, rules::count_bytes, src, mask);
}

/// For 8UC1 and 16UC1.
inline void equalizeHist(cv::InputArray src, cv::OutputArray dst, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, pixfuse::equalize, src);
}

/// The levels with which histRange counts integers as histEven does.
/// @bound_by_hand
inline void evenLevels(cv::OutputArray levels, int nLevels, int lowerLevel, int upperLevel,
                       const Stream& stream = Stream::Null()) {
    detail::apply(stream, levels, rules::even_levels, nLevels, lowerLevel, upperLevel);
}

/// Equal bins, from the lower level up to but without the upper.
inline void histEven(cv::InputArray src, cv::OutputArray hist, int histSize, int lowerLevel, int upperLevel,
                     const Stream& stream = Stream::Null()) {
    detail::apply(stream, hist, rules::count_even, src, -1, histSize, lowerLevel, upperLevel);
}
inline void histEven(cv::InputArray src, GpuMat hist[4], const int histSize[4], const int lowerLevel[4],
                     const int upperLevel[4], const Stream& stream = Stream::Null()) {
    if (histSize == nullptr || lowerLevel == nullptr || upperLevel == nullptr)
        detail::refuse("histEven: an argument is null");
    detail::count_channels(stream, hist, [&](int c) {
        return rules::count_even(detail::image(src), c, histSize[c], lowerLevel[c], upperLevel[c]);
    });
}

/// Bin i is from levels[i] up to but without levels[i + 1].
inline void histRange(cv::InputArray src, cv::OutputArray hist, cv::InputArray levels,
                      const Stream& stream = Stream::Null()) {
    detail::apply(stream, hist, rules::count_between, src, -1, levels);
}
inline void histRange(cv::InputArray src, GpuMat hist[4], const GpuMat levels[4],
                      const Stream& stream = Stream::Null()) {
    if (levels == nullptr) detail::refuse("histRange: the levels are null");
    detail::count_channels(stream, hist, [&](int c) {
        return rules::count_between(detail::image(src), c, detail::image(levels[c]));
    });
}

// OpenCV's versions differ in which of these methods cv::CLAHE has.
// NOLINTBEGIN(modernize-use-override)

/// For 8UC1 and 16UC1. The bit shift has no effect.
class CLAHE : public detail::Stateful<rules::Clahe, detail::ClaheBase> {
public:
    using Stateful::Stateful;

    /// Evens out the contrast.
    virtual void apply(cv::InputArray src, cv::OutputArray dst, Stream& stream) {
        detail::apply(stream, dst, rules::apply_clahe, state(), src);
    }
    void apply(cv::InputArray src, cv::OutputArray dst) { apply(src, dst, Stream::Null()); }
    /// It keeps no memory, so this does nothing.
    virtual void collectGarbage() { detail::ask(rules::get<&rules::Clahe::bit_shift>, state()); }

    virtual void setClipLimit(double clipLimit) {
        detail::ask(rules::set<&rules::Clahe::clip_limit>, state(), clipLimit);
    }
    virtual double getClipLimit() const {
        return detail::ask(rules::get<&rules::Clahe::clip_limit>, state());
    }
    virtual void setTilesGridSize(cv::Size tilesGridSize) {
        detail::ask(rules::set<&rules::Clahe::tiles>, state(), tilesGridSize);
    }
    virtual cv::Size getTilesGridSize() const {
        return detail::ask(rules::get<&rules::Clahe::tiles>, state());
    }
    virtual void setBitShift(int bitShift) {
        detail::ask(rules::set<&rules::Clahe::bit_shift>, state(), bitShift);
    }
    virtual int getBitShift() const { return detail::ask(rules::get<&rules::Clahe::bit_shift>, state()); }
};

// NOLINTEND(modernize-use-override)

/// As OpenCV's createCLAHE.
inline cv::Ptr<CLAHE> createCLAHE(double clipLimit = 40, cv::Size tileGridSize = {8, 8}) {
    return detail::create<CLAHE>(rules::make_clahe, clipLimit, tileGridSize);
}

}  // namespace pixfuse::opencv
