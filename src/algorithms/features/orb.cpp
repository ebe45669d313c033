#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/warping.hpp>

#include <algorithm>

#include "algorithms/features/fast.hpp"

// Rublee, Rabaud, Konolige and Bradski, "ORB: an efficient alternative to SIFT or SURF", 2011.
namespace pixfuse {
namespace {

using namespace ops;

static_assert(max_orb_levels == ir::max_pyramid_levels);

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
            levels_.push_back(resized(source, {side(x.size().width), side(x.size().height)}));
        }
        check_searchable(name, levels_[0]);
    }

    /// Those of all levels, one list after another.
    Found keypoints(const Expr& mask) const {
        const int capacity = options_.capacity;
        check_within(name_, "capacity", capacity, 1, 4'000'000);
        check_within(name_, "threshold", options_.threshold, 0, 255);
        constexpr Type entry(Depth::f32, keypoint_channels);
        if (levels_.empty()) return nothing_found(for_each_item(name_, image_, {mask}), capacity, entry);
        const ir::KeypointChoice choice{
            {options_.shrink, options_.levels, capacity}, options_.patch / 2, options_.harris ? 1 : 0};
        std::vector<Expr> operands = corners(choice, mask);
        operands.insert(operands.end(), levels_.begin(), levels_.end());
        const std::array<ir::ResultShape, 2> shapes{{{{1, capacity}, entry}, {{1, 1}, Depth::s32}}};
        const std::vector<Expr> chosen =
            ir::primitive(Op::choose_keypoints, operands, shapes, {}, ir::Payload::of(choice));
        return {through_memory(in_image(chosen[0])), as_scalar(chosen[1])};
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

    std::vector<Expr> corners(const ir::KeypointChoice& choice, const Expr& mask) const {
        std::vector<Expr> operands = levels_;
        if (mask.defined()) {
            for (const Expr& level : levels_) operands.push_back(resized(mask != 0, level.size()) == 255);
        }
        return listed_corners(operands, {choice.shares, choice.times(), options_.threshold,
                                         std::max(options_.margin, ir::FastCircle::radius), 1});
    }

    /// From a list of ir::Keypoint.
    Expr in_image(const Expr& chosen) const {
        const Expr level = channel(chosen, 3);
        Expr scales = fill(chosen.size(), {Depth::f32, 3}, 0);
        for (int index = 0; index < options_.levels; ++index) {
            const double scale = scale_of(index);
            scales = select(level == index, Scalar{scale, scale, options_.patch * scale}, scales);
        }
        const Expr angle = phase(channel(chosen, 4), channel(chosen, 5), Angle::degrees);
        return where_listed(chosen, merge({channel(chosen, 0, 2) * channel(scales, 0, 2), channel(chosen, 2),
                                           angle, level, channel(scales, 2)}));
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
