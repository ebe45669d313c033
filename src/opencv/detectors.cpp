#include <pixfuse/opencv/detail/analysis_rules.hpp>
#include <pixfuse/opencv/detail/queue.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>

#include "opencv/arguments.hpp"
#include "opencv/lists.hpp"

namespace pixfuse::opencv::rules {
namespace {

void check_made_for(std::string_view name, Type source, const Mat& x) {
    if (x.type() != source) fail(name, "it was made for ", source, ", not ", x.type());
}

/// Two rows of 32FC2. The second has the votes as 32S, and then as many zeros.
Result settle_lines(const Found& found, const CvStream& queue) {
    const Size column = found.entries.size();
    const Type pair(Depth::f32, 2);
    const Mat rows = queue.allocate({column.height, 2}, pair, true);
    const Mat halves = rows.reshape({column.height, 4}, 1);
    const auto as_column = [&](int first, int count) {
        return halves.view({0, first, column.height, count}).reshape(column, count);
    };
    const Result lines(channel(found.entries, 0, 2));
    const Result votes(pixfuse::convert(max(channel(found.entries, 2), 0), Depth::s32), column, Depth::f32);
    const Result zeros(pixfuse::fill(column, Depth::f32, 0));
    const int length = written_length(
        queue,
        {{&lines, as_column(0, 2), true}, {&votes, as_column(2, 1), true}, {&zeros, as_column(3, 1), true}},
        found.count);
    return length == 0 ? pixfuse::fill({}, pair, 0) : rows.view({0, 0, length, 2});
}

}  // namespace

Result settle(const Listed& list, const CvStream& queue) {
    if (list.are_lines) return settle_lines(list.found, queue);
    const Result entries(list.found.entries);
    const Mat column = queue.allocate(entries.size, entries.type, true);
    const int length = written_length(queue, {{&entries, column, true}}, list.found.count);
    if (length == 0) return pixfuse::fill({}, entries.type, 0);
    return Expr(column.view({0, 0, 1, length}).reshape({length, 1}, column.channels()));
}

Canny make_canny(double low, double high, int taps, bool euclidean) {
    return {low, high, taps, euclidean};
}

Result detect_edges(const Canny* settings, const Mat& x) {
    return canny(x, settings->low, settings->high, settings->taps, settings->euclidean);
}

Result edges_of_gradient(const Canny* settings, const Mat& dx, const Mat& dy) {
    return canny_of_gradient(dx, dy, settings->low, settings->high, settings->euclidean);
}

Cornerness make_cornerness(Type source, int block, int taps, int border, bool harris, double k) {
    const Cornerness settings{source, block, std::max(taps, -1), border, harris, k};
    static_cast<void>(cornerness_of(&settings, Mat({1, 1}, source)));
    return settings;
}

Result cornerness_of(const Cornerness* settings, const Mat& x) {
    constexpr std::string_view name = "CornernessCriteria";
    const auto [source, block, taps, border, harris, k] = *settings;
    check_made_for(name, source, x);
    return harris ? harris_response(x, block, taps, k, border_of(name, border))
                  : min_eigenvalue(x, block, taps, border_of(name, border));
}

Corners make_corners(Type source, int capacity, double quality, double min_distance, int block, bool harris,
                     double k) {
    return {make_cornerness(source, block, 3, static_cast<int>(Border::reflect_101), harris, k), capacity,
            quality, min_distance};
}

Listed detect_corners(const Corners* settings, const Mat& x, const Mat& mask) {
    check_made_for("CornersDetector", settings->measure.source, x);
    const auto all = static_cast<int>(std::clamp<std::int64_t>(x.size().area(), 1, max_extent));
    const int capacity = settings->capacity <= 0 ? all : std::min(settings->capacity, all);
    const auto [entries, count] =
        strongest_corners(cornerness_of(&settings->measure, x).value, capacity, settings->quality,
                          settings->min_distance, mask_for("CornersDetector", mask, x));
    return {{pixfuse::convert(entries, Depth::f32), count}};
}

Lines make_lines(float rho, float theta, int threshold, bool sorts, int capacity) {
    return {rho, theta, threshold, sorts, capacity};
}

Listed detect_lines(const Lines* settings, const Mat& edges) {
    return {hough_lines(edges, settings->rho, settings->theta, settings->threshold, settings->capacity),
            true};
}

std::array<Result, 2> unpack_lines(const Mat& packed) {
    if (packed.empty()) return {pixfuse::fill({}, {Depth::f32, 2}, 0), pixfuse::fill({}, Depth::s32, 0)};
    if (packed.height() != 2 || packed.type() != Type(Depth::f32, 2))
        fail("downloadResults", "lines are 2 rows of 32FC2, not ", packed.size(), " of ", packed.type());
    const int count = packed.width();
    const Mat votes = packed.reshape({2 * count, 2}, 1).view({0, 1, count, 1});
    return {Expr(packed.view({0, 0, count, 1})), Result(votes, votes.size(), Depth::s32)};
}

Segments make_segments(float rho, float theta, int min_length, int max_gap, int capacity, int threshold) {
    return {rho, theta, min_length, max_gap, capacity, threshold};
}

Listed detect_segments(const Segments* settings, const Mat& edges) {
    const auto [rho, theta, min_length, max_gap, capacity, threshold] = *settings;
    return {hough_segments(edges, rho, theta, min_length, max_gap, std::max(threshold, 0), capacity)};
}

Circles make_circles(float cell, float min_distance, int edge_level, int threshold, int min_radius,
                     int max_radius, int capacity) {
    return {cell, min_distance, edge_level, threshold, min_radius, max_radius, capacity};
}

Listed detect_circles(const Circles* settings, const Mat& x) {
    const auto [cell, min_distance, edge_level, threshold, min_radius, max_radius, capacity] = *settings;
    return {hough_circles(x, min_radius, max_radius, threshold, min_distance, edge_level, cell, capacity)};
}

Matching make_matching(Type source, int method, Size /*block*/) {
    if (method < 0 || method > static_cast<int>(Match::ccoeff_normed))
        fail("TemplateMatching", "unknown method ", method);
    return {source, method};
}

Result match(const Matching* settings, const Mat& image, const Mat& patch) {
    check_made_for("TemplateMatching", settings->source, image);
    return match_template(image, patch, static_cast<Match>(settings->method));
}

Result components(const Mat& x, int connectivity, int label_type) {
    if (label_type != static_cast<int>(Depth::s32))
        fail("connectedComponents", "labels must be CV_32S, not type ", label_type);
    return connected_components(x, connectivity).labels;
}

Reduced spatial_moments(const Mat& x, bool binary, int order, int depth) {
    if (depth != static_cast<int>(Depth::f32) && depth != static_cast<int>(Depth::f64))
        fail("spatialMoments", "moments must be CV_32F or CV_64F, not type ", depth);
    const Expr sums =
        pixfuse::convert(moments(binary ? (x != 0) & 1 : Expr(x), order), static_cast<Depth>(depth));
    return {sums, {sums, {sums.channels(), 1}, sums.depth()}};
}

}  // namespace pixfuse::opencv::rules
