#include <pixfuse/opencv/detail/feature_rules.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>

#include "opencv/arguments.hpp"
#include "opencv/lists.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr int orb_rows = 6;

OrbOptions options_of(const Orb& settings) {
    const auto [capacity, shrink, levels, margin, first_level, tuple, score_type, patch, threshold, blur] =
        settings;
    if (score_type != 0 && score_type != 1)
        fail("ORB", "the score must be HARRIS_SCORE or FAST_SCORE, not ", score_type);
    return {capacity, shrink, levels, margin, first_level, tuple, score_type == 0, patch, threshold, blur};
}

}  // namespace

Fast make_fast(int threshold, bool peaks_only, int type, int capacity) {
    constexpr int nine_of_sixteen = 2;
    if (type != nine_of_sixteen) fail("FastFeatureDetector", "the type must be TYPE_9_16, not ", type);
    return {threshold, peaks_only, capacity};
}

Settling detect_fast(const Fast* settings, const Mat& x, const Mat& mask, bool describes) {
    constexpr std::string_view name = "FastFeatureDetector";
    if (describes) fail(name, "it has no descriptors");
    if (std::max(x.width(), x.height()) > INT16_MAX)
        fail(name, "its keypoints are 16S, so the sides are up to 32767, not ", x.size());
    // Programs ask for all corners by a huge capacity, and each entry takes memory.
    const int capacity = std::min(settings->capacity, std::max(x.width() * x.height(), 1));
    const Found found =
        fast_corners(x, settings->threshold, capacity, settings->peaks_only, mask_for(name, mask, x));
    return {[=, has_scores = settings->peaks_only](const CvStream& queue) -> std::vector<Result> {
        const Size column{1, capacity};
        const Result places(convert(channel(found.entries, 0, 2), Depth::s16), column, Depth::f32);
        const Result scores(convert(channel(found.entries, 2), Depth::f32, has_scores ? 1 : 0));
        const Mat rows = queue.allocate({capacity, 2}, Depth::f32, true);
        const auto as_column = [&](int row) { return rows.view({0, row, capacity, 1}).reshape(column, 1); };
        const int count = written_length(
            queue, {{&places, as_column(0), true}, {&scores, as_column(1), true}}, found.count);
        return {count == 0 ? pixfuse::fill({}, Depth::f32, 0) : rows.view({0, 0, count, 2})};
    }};
}

Orb make_orb(int capacity, float shrink, int levels, int margin, int first_level, int tuple, int score_type,
             int patch, int threshold, bool blur) {
    return {capacity, shrink, levels, margin, first_level, tuple, score_type, patch, threshold, blur};
}

Settling detect_orb(const Orb* settings, const Mat& x, const Mat& mask, bool describes) {
    const Features features = orb_features(x, mask_for("ORB", mask, x), options_of(*settings));
    return {[features, describes](const CvStream& queue) {
        const Result keypoints(features.keypoints);
        const Result descriptors(features.descriptors);
        std::vector<Output> columns{{&keypoints, queue.allocate(keypoints.size, keypoints.type, true), true}};
        if (describes)
            columns.push_back({&descriptors, queue.allocate(descriptors.size, descriptors.type, true), true});
        const int count = written_length(queue, columns, features.count);
        const auto used = [&](const Output& column) {
            return column.target.view({0, 0, column.target.width(), count});
        };
        std::vector<Result> results{count == 0 ? pixfuse::fill({}, Depth::f32, 0)
                                               : transpose(used(columns[0]).reshape({orb_rows, count}, 1))};
        if (describes) results.emplace_back(count == 0 ? pixfuse::fill({}, Depth::u8, 0) : used(columns[1]));
        return results;
    }};
}

Settling describe_orb(const Orb* settings, const Mat& x, const Mat& keypoints) {
    if (!keypoints.empty() && (keypoints.height() != orb_rows || keypoints.type() != Type(Depth::f32)))
        fail("ORB", "keypoints are 6 rows of 32FC1, not ", keypoints.size(), " of ", keypoints.type());
    return {[x, keypoints, given = options_of(*settings)](const CvStream& queue) -> std::vector<Result> {
        if (keypoints.empty()) return {pixfuse::fill({}, Depth::u8, 0)};
        const auto row = [&](int index) { return keypoints.view({0, index, keypoints.width(), 1}); };
        // As on the CPU, the pyramid is as high as the keypoints need.
        const Extrema levels = pixfuse::min_max(row(4));
        const Scalar range = queue.fetch(merge({levels.min, levels.max}));
        if (range[0] < 0 || range[1] >= max_orb_levels)
            fail("ORB", "the keypoints' octaves must be 0 to ", max_orb_levels - 1, ", not ", range[0],
                 " to ", range[1]);
        OrbOptions options = given;
        options.levels = static_cast<int>(range[1]) + 1;
        return {
            orb_descriptors(x, transpose(merge({row(0), row(1), row(2), row(3), row(4), row(5)})), options)};
    }};
}

}  // namespace pixfuse::opencv::rules
