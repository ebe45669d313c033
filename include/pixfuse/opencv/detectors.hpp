#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Edges, corners and shapes. A detector that gives a list waits for it; the strongest come first, and an
// empty list is an empty output. One detector may serve several streams and threads at once.
namespace pixfuse::opencv {

/// Its edges are those of OpenCV's Canny.
/// @bound_by_hand
class CannyEdgeDetector : public detail::Stateful<rules::Canny> {
public:
    using Stateful::Stateful;

    /// 255 on the edges.
    virtual void detect(cv::InputArray image, cv::OutputArray edges, Stream& stream = Stream::Null()) {
        detail::apply(stream, edges, rules::detect_edges, state(), image);
    }
    /// Likewise, from derivatives of any depth.
    virtual void detect(cv::InputArray dx, cv::InputArray dy, cv::OutputArray edges,
                        Stream& stream = Stream::Null()) {
        detail::apply(stream, edges, rules::edges_of_gradient, state(), dx, dy);
    }

    virtual void setLowThreshold(double lowThreshold) {
        detail::ask(rules::set<&rules::Canny::low>, state(), lowThreshold);
    }
    virtual double getLowThreshold() const { return detail::ask(rules::get<&rules::Canny::low>, state()); }
    virtual void setHighThreshold(double highThreshold) {
        detail::ask(rules::set<&rules::Canny::high>, state(), highThreshold);
    }
    virtual double getHighThreshold() const { return detail::ask(rules::get<&rules::Canny::high>, state()); }
    virtual void setAppertureSize(int appertureSize) {
        detail::ask(rules::set<&rules::Canny::taps>, state(), appertureSize);
    }
    virtual int getAppertureSize() const { return detail::ask(rules::get<&rules::Canny::taps>, state()); }
    virtual void setL2Gradient(bool l2Gradient) {
        detail::ask(rules::set<&rules::Canny::euclidean>, state(), l2Gradient);
    }
    virtual bool getL2Gradient() const { return detail::ask(rules::get<&rules::Canny::euclidean>, state()); }
};

/// The thresholds may come in either order.
inline cv::Ptr<CannyEdgeDetector> createCannyEdgeDetector(double low_thresh, double high_thresh,
                                                          int apperture_size = 3, bool L2gradient = false) {
    return detail::create<CannyEdgeDetector>(rules::make_canny, low_thresh, high_thresh, apperture_size,
                                             L2gradient);
}

/// A measure of how much each pixel is a corner.
class CornernessCriteria : public detail::Stateful<rules::Cornerness> {
public:
    using Stateful::Stateful;

    /// 32FC1.
    virtual void compute(cv::InputArray src, cv::OutputArray dst, Stream& stream = Stream::Null()) {
        detail::apply(stream, dst, rules::cornerness_of, state(), src);
    }
};

/// As OpenCV's cornerHarris.
inline cv::Ptr<CornernessCriteria> createHarrisCorner(int srcType, int blockSize, int ksize, double k,
                                                      int borderType = cv::BORDER_REFLECT101) {
    return detail::create<CornernessCriteria>(rules::make_cornerness, srcType, blockSize, ksize, borderType,
                                              true, k);
}

/// As OpenCV's cornerMinEigenVal.
inline cv::Ptr<CornernessCriteria> createMinEigenValCorner(int srcType, int blockSize, int ksize,
                                                           int borderType = cv::BORDER_REFLECT101) {
    return detail::create<CornernessCriteria>(rules::make_cornerness, srcType, blockSize, ksize, borderType,
                                              false, 0.0);
}

/// Its corners are those of OpenCV's goodFeaturesToTrack.
class CornersDetector : public detail::Stateful<rules::Corners> {
public:
    using Stateful::Stateful;

    /// One row of 32FC2: x and y.
    virtual void detect(cv::InputArray image, cv::OutputArray corners, cv::InputArray mask = cv::noArray(),
                        Stream& stream = Stream::Null()) {
        detail::apply(stream, corners, rules::detect_corners, state(), image, mask);
    }

    virtual void setMaxCorners(int maxCorners) {
        detail::ask(rules::set<&rules::Corners::capacity>, state(), maxCorners);
    }
    virtual int getMaxCorners() const { return detail::ask(rules::get<&rules::Corners::capacity>, state()); }
    virtual void setMinDistance(double minDistance) {
        detail::ask(rules::set<&rules::Corners::min_distance>, state(), minDistance);
    }
    virtual double getMinDistance() const {
        return detail::ask(rules::get<&rules::Corners::min_distance>, state());
    }
};

/// With a maxCorners of 0 it finds all.
inline cv::Ptr<CornersDetector> createGoodFeaturesToTrackDetector(int srcType, int maxCorners = 1000,
                                                                  double qualityLevel = 0.01,
                                                                  double minDistance = 0.0, int blockSize = 3,
                                                                  bool useHarrisDetector = false,
                                                                  double harrisK = 0.04) {
    return detail::create<CornersDetector>(rules::make_corners, srcType, maxCorners, qualityLevel,
                                           minDistance, blockSize, useHarrisDetector, harrisK);
}

/// Lines are sorted, whatever DoSort says.
/// @bound_by_hand
class HoughLinesDetector : public detail::Stateful<rules::Lines> {
public:
    using Stateful::Stateful;

    /// Two rows of 32FC2. The first has rho and theta, and the second starts with the votes, as 32S.
    virtual void detect(cv::InputArray src, cv::OutputArray lines, Stream& stream = Stream::Null()) {
        detail::apply(stream, lines, rules::detect_lines, state(), src);
    }
    virtual void downloadResults(cv::InputArray d_lines, cv::OutputArray h_lines,
                                 cv::OutputArray h_votes = cv::noArray(), Stream& stream = Stream::Null()) {
        const auto unpack = [&] { return rules::unpack_lines(detail::image(d_lines)); };
        if (h_votes.needed()) return detail::run(stream, h_lines, h_votes, unpack);
        detail::run(stream, h_lines, [&] { return unpack()[0]; });
    }

    virtual void setRho(float rho) { detail::ask(rules::set<&rules::Lines::rho>, state(), rho); }
    virtual float getRho() const { return detail::ask(rules::get<&rules::Lines::rho>, state()); }
    virtual void setTheta(float theta) { detail::ask(rules::set<&rules::Lines::theta>, state(), theta); }
    virtual float getTheta() const { return detail::ask(rules::get<&rules::Lines::theta>, state()); }
    virtual void setThreshold(int threshold) {
        detail::ask(rules::set<&rules::Lines::threshold>, state(), threshold);
    }
    virtual int getThreshold() const { return detail::ask(rules::get<&rules::Lines::threshold>, state()); }
    virtual void setDoSort(bool doSort) { detail::ask(rules::set<&rules::Lines::sorts>, state(), doSort); }
    virtual bool getDoSort() const { return detail::ask(rules::get<&rules::Lines::sorts>, state()); }
    virtual void setMaxLines(int maxLines) {
        detail::ask(rules::set<&rules::Lines::capacity>, state(), maxLines);
    }
    virtual int getMaxLines() const { return detail::ask(rules::get<&rules::Lines::capacity>, state()); }
};

/// As OpenCV's HoughLines.
inline cv::Ptr<HoughLinesDetector> createHoughLinesDetector(float rho, float theta, int threshold,
                                                            bool doSort = false, int maxLines = 4096) {
    return detail::create<HoughLinesDetector>(rules::make_lines, rho, theta, threshold, doSort, maxLines);
}

/// It walks each line that has enough votes. OpenCV's HoughLinesP is another method.
class HoughSegmentDetector : public detail::Stateful<rules::Segments> {
public:
    using Stateful::Stateful;

    /// One row of 32SC4: x and y of both ends.
    virtual void detect(cv::InputArray src, cv::OutputArray lines, Stream& stream = Stream::Null()) {
        detail::apply(stream, lines, rules::detect_segments, state(), src);
    }

    virtual void setRho(float rho) { detail::ask(rules::set<&rules::Segments::rho>, state(), rho); }
    virtual float getRho() const { return detail::ask(rules::get<&rules::Segments::rho>, state()); }
    virtual void setTheta(float theta) { detail::ask(rules::set<&rules::Segments::theta>, state(), theta); }
    virtual float getTheta() const { return detail::ask(rules::get<&rules::Segments::theta>, state()); }
    virtual void setMinLineLength(int minLineLength) {
        detail::ask(rules::set<&rules::Segments::min_length>, state(), minLineLength);
    }
    virtual int getMinLineLength() const {
        return detail::ask(rules::get<&rules::Segments::min_length>, state());
    }
    virtual void setMaxLineGap(int maxLineGap) {
        detail::ask(rules::set<&rules::Segments::max_gap>, state(), maxLineGap);
    }
    virtual int getMaxLineGap() const { return detail::ask(rules::get<&rules::Segments::max_gap>, state()); }
    virtual void setMaxLines(int maxLines) {
        detail::ask(rules::set<&rules::Segments::capacity>, state(), maxLines);
    }
    virtual int getMaxLines() const { return detail::ask(rules::get<&rules::Segments::capacity>, state()); }
    virtual void setThreshold(int threshold) {
        detail::ask(rules::set<&rules::Segments::threshold>, state(), threshold);
    }
    virtual int getThreshold() const { return detail::ask(rules::get<&rules::Segments::threshold>, state()); }
};

/// A threshold of 0 or less is minLineLength.
inline cv::Ptr<HoughSegmentDetector> createHoughSegmentDetector(float rho, float theta, int minLineLength,
                                                                int maxLineGap, int maxLines = 4096,
                                                                int threshold = -1) {
    return detail::create<HoughSegmentDetector>(rules::make_segments, rho, theta, minLineLength, maxLineGap,
                                                maxLines, threshold);
}

/// Every radius that has enough edges around a centre is a circle.
class HoughCirclesDetector : public detail::Stateful<rules::Circles> {
public:
    using Stateful::Stateful;

    /// One row of 32FC3: x, y and the radius.
    virtual void detect(cv::InputArray src, cv::OutputArray circles, Stream& stream = Stream::Null()) {
        detail::apply(stream, circles, rules::detect_circles, state(), src);
    }

    virtual void setDp(float dp) { detail::ask(rules::set<&rules::Circles::cell>, state(), dp); }
    virtual float getDp() const { return detail::ask(rules::get<&rules::Circles::cell>, state()); }
    virtual void setMinDist(float minDist) {
        detail::ask(rules::set<&rules::Circles::min_distance>, state(), minDist);
    }
    virtual float getMinDist() const {
        return detail::ask(rules::get<&rules::Circles::min_distance>, state());
    }
    virtual void setCannyThreshold(int cannyThreshold) {
        detail::ask(rules::set<&rules::Circles::edge_level>, state(), cannyThreshold);
    }
    virtual int getCannyThreshold() const {
        return detail::ask(rules::get<&rules::Circles::edge_level>, state());
    }
    virtual void setVotesThreshold(int votesThreshold) {
        detail::ask(rules::set<&rules::Circles::threshold>, state(), votesThreshold);
    }
    virtual int getVotesThreshold() const {
        return detail::ask(rules::get<&rules::Circles::threshold>, state());
    }
    virtual void setMinRadius(int minRadius) {
        detail::ask(rules::set<&rules::Circles::min_radius>, state(), minRadius);
    }
    virtual int getMinRadius() const { return detail::ask(rules::get<&rules::Circles::min_radius>, state()); }
    virtual void setMaxRadius(int maxRadius) {
        detail::ask(rules::set<&rules::Circles::max_radius>, state(), maxRadius);
    }
    virtual int getMaxRadius() const { return detail::ask(rules::get<&rules::Circles::max_radius>, state()); }
    virtual void setMaxCircles(int maxCircles) {
        detail::ask(rules::set<&rules::Circles::capacity>, state(), maxCircles);
    }
    virtual int getMaxCircles() const { return detail::ask(rules::get<&rules::Circles::capacity>, state()); }
};

/// minDist is in pixels, whatever dp is.
inline cv::Ptr<HoughCirclesDetector> createHoughCirclesDetector(float dp, float minDist, int cannyThreshold,
                                                                int votesThreshold, int minRadius,
                                                                int maxRadius, int maxCircles = 4096) {
    return detail::create<HoughCirclesDetector>(rules::make_circles, dp, minDist, cannyThreshold,
                                                votesThreshold, minRadius, maxRadius, maxCircles);
}

}  // namespace pixfuse::opencv
