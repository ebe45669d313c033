#include <pixfuse/opencv/detail/feature_rules.hpp>
#include <pixfuse/pixfuse.hpp>

#include <algorithm>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {
namespace {

constexpr std::string_view matcher_name = "DescriptorMatcher";

Distance distance_of(int norm) {
    switch (norm) {
        case 2: return Distance::l1;
        case 4: return Distance::l2;
        case 5: return Distance::l2_sqr;
        case 6: return Distance::hamming;
        case 7: return Distance::hamming_pairs;
        default: fail(matcher_name, "the norm must be L1, L2, L2SQR, HAMMING or HAMMING2, not ", norm);
    }
}

/// The descriptors of several images as one table, and their masks as one. They are joined for each search,
/// as a program may write to an image that it has added.
class Collection {
public:
    Collection(const CvStream& queue, const Mat& queries, Distance distance, const std::vector<Mat>& images,
               const std::vector<Mat>& masks)
        : queries_(queries), distance_(distance) {
        if (!masks.empty() && masks.size() != images.size())
            fail(matcher_name, "there are ", masks.size(), " masks for ", images.size(), " images");
        const auto mask_of = [&](std::size_t image) { return masks.empty() ? Mat() : masks[image]; };
        std::vector<std::size_t> used;
        std::int64_t total = 0;
        for (std::size_t i = 0; i < images.size(); ++i) {
            if (images[i].empty()) continue;
            used.push_back(i);
            // Joining would hide a part that does not fit.
            if (images.size() > 1) static_cast<void>(nearest(images[i], mask_of(i), 1, 0));
            total += images[i].height();
        }
        if (total > 1 << 24) fail(matcher_name, "it takes up to 2^24 descriptors, not ", total);
        if (used.empty()) return;
        if (images.size() == 1) {
            rows_ = images[0];
            mask_ = mask_of(0);
            return;
        }

        const int count = static_cast<int>(total);
        rows_ = queue.allocate({images[used[0]].width(), count}, images[used[0]].type(), true);
        if (!masks.empty()) mask_ = queue.allocate({count, queries.height()}, Depth::u8, true);
        origins_ = queue.allocate({1, count}, {Depth::s32, 2}, true);
        int top = 0;
        for (const std::size_t i : used) {
            const auto [width, height] = images[i].size();
            const Result rows{Expr(images[i])};
            const Result origins(merge({coordinates({1, height}, Depth::s32).y, static_cast<int>(i)}));
            const Result mask(mask_of(i).empty() ? pixfuse::fill({height, queries.height()}, Depth::u8, 255)
                                                 : mask_of(i));
            std::vector<Output> parts{{&rows, rows_.view({0, top, width, height}), true},
                                      {&origins, origins_.view({0, top, 1, height}), true}};
            if (!mask_.empty())
                parts.push_back({&mask, mask_.view({top, 0, height, queries.height()}), true});
            queue.write(parts);
            top += height;
        }
    }

    int count() const { return rows_.height(); }

    /// The three planes of the matches.
    std::array<Expr, 3> search(int count, double farthest) const {
        const auto [index, length] = nearest(rows_, mask_, count, farthest);
        const Expr zeros = pixfuse::fill(index.size(), Depth::s32, 0);
        if (origins_.empty()) return {index, zeros, length};
        const Expr origin =
            sample(origins_, zeros, index, {.interpolation = Interpolation::nearest, .border_value = -1});
        return {channel(origin, 0), channel(origin, 1), length};
    }

private:
    Nearest nearest(const Mat& rows, const Mat& mask, int count, double farthest) const {
        return nearest_rows(queries_, rows, distance_, count, {farthest, mask.empty() ? Expr() : mask});
    }

    Mat queries_;
    Distance distance_;
    Mat rows_;
    Mat mask_;
    Mat origins_;  ///< Each row's index in its own image, and that image. Empty if there is but one.
};

/// One below another, as the bits of `depth`.
Mat stacked(const CvStream& queue, const std::vector<Expr>& planes, Depth depth) {
    const Size size = planes[0].size();
    const int count = static_cast<int>(planes.size());
    Mat whole = queue.allocate({size.width, size.height * count}, depth, true);
    std::vector<Result> results;
    std::vector<Output> outputs;
    results.reserve(count);
    outputs.reserve(count);
    for (int i = 0; i < count; ++i)
        outputs.push_back({&results.emplace_back(planes[i], size, depth),
                           whole.view({0, i * size.height, size.width, size.height}), true});
    queue.write(outputs);
    return whole;
}

}  // namespace

Matcher make_matcher(int norm) {
    distance_of(norm);
    return {norm};
}

Settling match_nearest(const Matcher* settings, const Mat& queries, const std::vector<Mat>& images,
                       const std::vector<Mat>& masks, bool is_of_collection, int count) {
    if (count < 1) fail(matcher_name, "k must be 1 or more, not ", count);
    return {[=, distance = distance_of(settings->norm)](const CvStream& queue) -> std::vector<Result> {
        if (queries.empty()) return {pixfuse::fill({}, Depth::s32, 0)};
        const Collection candidates(queue, queries, distance, images, masks);
        const auto [index, image, length] = candidates.search(
            count <= 2 ? count : std::clamp(candidates.count(), 1, count), NearestOptions().farthest);
        if (count > 2) return {Expr(stacked(queue, {index, image, length}, Depth::f32))};
        const std::vector planes =
            is_of_collection ? std::vector{index, image, length} : std::vector{index, length};
        return {Expr(stacked(queue, planes, Depth::s32)
                         .reshape({queries.height(), static_cast<int>(planes.size())}, count))};
    }};
}

Settling match_within(const Matcher* settings, const Mat& queries, const std::vector<Mat>& images,
                      const std::vector<Mat>& masks, double farthest) {
    return {[=, distance = distance_of(settings->norm)](const CvStream& queue) -> std::vector<Result> {
        if (queries.empty()) return {pixfuse::fill({}, Depth::f32, 0)};
        const Collection candidates(queue, queries, distance, images, masks);
        const int all = std::max(candidates.count(), 1);
        for (int count = std::min(32, all);; count = std::min(4 * count, all)) {
            const auto [index, image, length] = candidates.search(count, farthest);
            const Mat found = stacked(queue, {index, image, length}, Depth::f32);
            // A query whose last distance is finite may have more.
            const Mat last = found.view({count - 1, 2 * queries.height(), 1, queries.height()});
            if (count == all ||
                queue.fetch(pixfuse::count_non_zero(last < NearestOptions().farthest))[0] == 0)
                return {Expr(found)};
        }
    }};
}

}  // namespace pixfuse::opencv::rules
