#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>

#include "ir/shared/features.hpp"
#include "ops/features/fast.hpp"

// Rublee, Rabaud, Konolige and Bradski, "ORB: an efficient alternative to SIFT or SURF", 2011.
namespace pixfuse {
namespace {

using namespace ops;

static_assert(max_orb_levels == ir::max_described_levels);

/// The channels of a keypoint.
enum KeypointChannel : std::uint8_t {
    place_channel = 0,
    angle_channel = 3,
    level_channel,
    keypoint_channels = 6
};

Expr resized(const Expr& x, Size size) {
    return size == x.size() ? x : resize(x, size);
}

class OrbPyramid {
public:
    OrbPyramid(std::string_view name, const Expr& x, const OrbOptions& options)
        : name_(name), options_(options), image_(x) {
        check_within(name, "levels", options.levels, 1, max_orb_levels);
        if (!(options.shrink > 1 && options.shrink <= 16))
            fail(name, "the levels must shrink by more than 1 and at most 16, not ", options.shrink);
        check_within(name, "first level", options.first_level, 0, max_orb_levels);
        if (scale_of(0) < 1.0 / 8)
            fail(name, "the first level may be 8 times the image, not ", 1 / scale_of(0));
        check_within(name, "margin", options.margin, 0, max_extent);
        check_within(name, "patch", options.patch, 2, 127);
        check_within(name, "tuple", options.tuple, 2, 4);
        if (x.size().empty()) return;
        for (int level = 0; level < options.levels; ++level) {
            const auto side = [&](int whole) {
                return std::max(static_cast<int>(std::lrint(whole / scale_of(level))), 1);
            };
            const Expr& source = level <= options.first_level ? x : levels_.back();
            levels_.push_back(through_memory(resized(source, {side(x.size().width), side(x.size().height)})));
        }
        check_searchable(name, levels_[0]);
    }

    /// Those of all levels, one list after another.
    Found keypoints(const Expr& mask) const {
        const int capacity = options_.capacity;
        // Rows are counted in 32F.
        check_within(name_, "capacity", capacity, 1, 4'000'000);
        auto [entries, count] = nothing_found(image_, capacity, {Depth::f32, keypoint_channels});
        const Cartesian place = coordinates(entries.size());
        const double ratio = 1 / options_.shrink;
        double share = capacity * (1 - ratio) / (1 - std::pow(ratio, options_.levels));
        int left = capacity;
        for (int level = 0; level < std::ssize(levels_); ++level, share *= ratio) {
            const int quota =
                level + 1 == options_.levels ? left : std::min(static_cast<int>(std::lrint(share)), left);
            if (quota == 0) continue;
            left -= quota;
            const Found own = keypoints_of(level, quota, mask);
            const Expr row = place.y - count;
            const SampleOptions nearest{.interpolation = Interpolation::nearest, .border_value = -1};
            entries = select(row >= 0, sample(own.entries, place.x, row, nearest), entries);
            count += min(own.count, quota);
        }
        return {through_memory(entries), count};
    }

    Expr descriptors(const Expr& keypoints) const {
        const Size size{ir::descriptor_bytes, keypoints.size().height};
        if (levels_.empty() || size.empty())
            return for_each_item(name_, fill(size, Depth::u8, 0), {image_, keypoints});
        const Expr given_level = channel(keypoints, level_channel);
        const Expr angle = channel(keypoints, angle_channel);
        Expr place = fill(keypoints.size(), {Depth::f32, 3}, -1);
        std::vector<Expr> operands(1);
        for (int level = 0; level < std::ssize(levels_); ++level) {
            const auto [width, height] = levels_[level].size();
            const Expr pixel = round(channel(keypoints, place_channel, 2) / scale_of(level));
            place = select(given_level == level,
                           merge({min(max(pixel, 0), Scalar{width - 1, height - 1}), level}), place);
            operands.push_back(options_.blur ? gaussian_blur(levels_[level], {7, 7}, 2) : levels_[level]);
        }
        const Cartesian turn = polar_to_cart(1, select(abs(angle) < 1e6, angle, 0), Angle::degrees);
        operands[0] = merge({place, turn.x, turn.y});
        const std::array<ir::ResultShape, 1> shape{{{size, Depth::u8}}};
        return ir::primitive(Op::describe_keypoints, operands, shape, {},
                             ir::Payload::of(ir::PatchTests::Form{options_.patch, options_.tuple}))[0];
    }

private:
    double scale_of(int level) const { return std::pow(options_.shrink, level - options_.first_level); }

    Found keypoints_of(int level, int quota, const Expr& mask) const {
        const Expr& image = levels_[level];
        const Expr allowed = mask.defined() ? resized(mask != 0, image.size()) == 255 : Expr();
        const auto [spots, scores] =
            listed_fast_corners(name_, image, options_.threshold, options_.harris ? 2 * quota : quota, true,
                                allowed, options_.margin);
        const std::array<ir::ResultShape, 1> shape{{{spots.entries.size(), {Depth::s32, 5}}}};
        const std::vector<Expr> sums =
            split(convert(ir::primitive(Op::measure_keypoints, std::array{image, spots.entries}, shape, {},
                                        ir::Payload::of(options_.patch / 2))[0],
                          Depth::f32));
        const Expr response =
            options_.harris ? harris_of(sums[2], sums[3], sums[4]) : convert(scores, Depth::f32);
        const double scale = scale_of(level);
        const Expr entries = merge({convert(spots.entries, Depth::f32) * scale, response,
                                    phase(sums[0], sums[1], Angle::degrees), level, options_.patch * scale});
        if (!options_.harris) return {where_listed(spots.entries, entries), spots.count};
        const Found best = ranked(name_, response, channel(spots.entries, 0) >= 0, quota, 0);
        return {where_listed(best.entries, values_at(entries, best.entries)), best.count};
    }

    /// As harris_response() gives it for a block of 7.
    static Expr harris_of(const Expr& xx, const Expr& xy, const Expr& yy) {
        constexpr double gain = 4 * (2 * ir::KeypointSums::harris_radius + 1) * 255;
        return (xx * yy - xy * xy - sqr(xx + yy) * 0.04) * (1 / (gain * gain * gain * gain));
    }

    std::string_view name_;
    OrbOptions options_;
    Expr image_;
    std::vector<Expr> levels_;
};

}  // namespace

Features orb_features(const Expr& x, const Expr& mask, const OrbOptions& options) {
    constexpr std::string_view name = "orb_features";
    check_grey_bytes(name, x, mask);
    const OrbPyramid pyramid(name, x, options);
    const Found found = pyramid.keypoints(mask);
    return {found.entries, pyramid.descriptors(found.entries), found.count};
}

Expr orb_descriptors(const Expr& x, const Expr& keypoints, const OrbOptions& options) {
    constexpr std::string_view name = "orb_descriptors";
    check_grey_bytes(name, x);
    check_image(name, keypoints);
    if (keypoints.channels() != keypoint_channels || keypoints.size().width > 1)
        fail(name, "keypoints are a column of 6 channels, as in an array of shape (n, 1, 6), not ",
             keypoints.size(), " of ", keypoints.type());
    return OrbPyramid(name, x, options).descriptors(convert(keypoints, Depth::f32));
}

}  // namespace pixfuse
