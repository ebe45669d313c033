#pragma once

#include <pixfuse/opencv/detail/queue.hpp>

#include <functional>

// Not for users: it may change in any release. As rules.hpp, for cudafeatures2d.
namespace pixfuse::opencv::rules {

/// Results that take work on the call's stream to find, and maybe a wait for it.
struct Settling {
    std::function<std::vector<Result>(const CvStream&)> results;
};

// A detector's rule gives the keypoints, and if it `describes`, their descriptors. Keypoints have a column
// each. FAST's 2 rows are x and y as a pair of 16S, and the response. ORB's 6 are x, y, response, angle,
// level and size. Where there are none, the results are empty.

struct Fast {
    int threshold;
    bool peaks_only;
    int capacity;
};
PIXFUSE_API Fast make_fast(int threshold, bool peaks_only, int type, int capacity);
PIXFUSE_API Settling detect_fast(const Fast* settings, const Mat& x, const Mat& mask, bool describes);

struct Orb {
    int capacity;
    double shrink;
    int levels;
    int margin;
    int first_level;
    int tuple;
    int score_type;
    int patch;
    int threshold;
    bool blur;
};
PIXFUSE_API Orb make_orb(int capacity, float shrink, int levels, int margin, int first_level, int tuple,
                         int score_type, int patch, int threshold, bool blur);
PIXFUSE_API Settling detect_orb(const Orb* settings, const Mat& x, const Mat& mask, bool describes);
/// Only the descriptors, of these keypoints.
PIXFUSE_API Settling describe_orb(const Orb* settings, const Mat& x, const Mat& keypoints);

struct Matcher {
    int norm;
};
PIXFUSE_API Matcher make_matcher(int norm);

// Matches are planes, one below another: the indices, with -1 after a query's last; the images that they are
// in, if the search `is_of_collection`; and the bits of the 32F distances. For a count of 1 or 2 a plane is a
// row of 32S, with a channel for each. Otherwise all three are there, as 32FC1 with a row for each query.
PIXFUSE_API Settling match_nearest(const Matcher* settings, const Mat& queries,
                                   const std::vector<Mat>& images, const std::vector<Mat>& masks,
                                   bool is_of_collection, int count);
/// It waits, to learn how many a query can have.
PIXFUSE_API Settling match_within(const Matcher* settings, const Mat& queries, const std::vector<Mat>& images,
                                  const std::vector<Mat>& masks, double farthest);

}  // namespace pixfuse::opencv::rules
