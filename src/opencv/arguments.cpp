#include "opencv/arguments.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/logic.hpp>

#include <algorithm>
#include <bit>

#include "ir/node.hpp"

namespace pixfuse::opencv::rules {
namespace {

/// As CPU OpenCV reads one: a number for every channel, or for each, or the four of a cv::Scalar.
bool stands_for_numbers(const Mat& tiny, const Mat& image) {
    if ((tiny.size() == image.size() && tiny.channels() == image.channels()) || tiny.empty()) return false;
    const std::int64_t count = tiny.size().area() * tiny.channels();
    const bool is_vector =
        tiny.size().area() == 1 || (tiny.channels() == 1 && std::min(tiny.width(), tiny.height()) == 1);
    return is_vector && (count == 1 || count == image.channels() ||
                         (count == 4 && tiny.depth() == Depth::f64 && image.channels() < 4));
}

Expr as_numbers(const Mat& tiny, int channels) {
    if (tiny.size().area() == 1) return channel(as_scalar(tiny), 0, std::min(tiny.channels(), channels));
    std::vector<Expr> elements;
    elements.reserve(channels);
    for (int c = 0; c < channels; ++c)
        elements.push_back(as_scalar(tiny.view(tiny.width() == 1 ? Rect{0, c, 1, 1} : Rect{c, 0, 1, 1})));
    return merge(elements);
}

}  // namespace

Expr for_channels(const Scalar& numbers, int channels) {
    const auto given = numbers.values();
    if (given.size() == 1 || channels == 1) return given[0];
    std::array<double, max_channels> values;  // NOLINT(*-member-init): only the first few are used
    for (int c = 0; c < channels; ++c) values[c] = c < std::ssize(given) ? given[c] : 0;
    // One number lets the kernel treat all channels alike.
    const auto is_first = [&](double value) {
        return std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(values[0]);
    };
    const bool uniform = std::all_of(values.begin(), values.begin() + channels, is_first);
    return Scalar(std::span<const double>(values.data(), uniform ? 1 : channels));
}

Expr as_compared(const Expr& operand, Depth image_depth) {
    return operand.is_scalar() && is_float(image_depth) ? ir::convert(operand, image_depth) : operand;
}

Expr mask_for(std::string_view operation, const Mat& mask, const Mat& image, bool per_channel) {
    if (mask.empty()) return {};
    if (size_of(mask.depth()) != 1 ||
        (mask.channels() != 1 && !(per_channel && mask.channels() == image.channels())))
        fail(operation, "the mask must be 8UC1", per_channel ? " or have the image's channels" : "", ", not ",
             mask.type());
    if (mask.size() != image.size())
        fail(operation, "sizes differ (the image is ", image.size(), " and the mask ", mask.size(), ")");
    return mask.depth() == Depth::u8 ? Expr(mask) : pixfuse::compare(mask, 0, Comparison::not_equal);
}

Result masked(Expr value, Expr mask) {
    Result result(std::move(value));
    result.mask = std::move(mask);
    return result;
}

void check_alike(std::string_view operation, const Mat& a, const Mat& b) {
    if (a.size() != b.size()) fail(operation, "sizes differ (", a.size(), " and ", b.size(), ")");
    if (a.channels() != b.channels())
        fail(operation, "channel counts differ (", a.channels(), " and ", b.channels(), ")");
}

Expr beside(std::string_view operation, const Operand& operand, const Mat& image) {
    if (operand.numbers) return for_channels(*operand.numbers, image.channels());
    if (stands_for_numbers(operand.image, image)) return as_numbers(operand.image, image.channels());
    check_alike(operation, image, operand.image);
    return operand.image;
}

std::pair<Expr, Expr> operand_pair(std::string_view operation, Operand&& a, Operand&& b) {
    if (a.numbers && b.numbers) fail(operation, "both operands are scalars");
    if (!a.numbers && !b.numbers && a.image.size() == b.image.size() &&
        a.image.channels() == b.image.channels())
        return {ir::load(std::move(a.image)), ir::load(std::move(b.image))};
    const bool first_is_numbers = a.numbers || (!b.numbers && stands_for_numbers(a.image, b.image) &&
                                                !stands_for_numbers(b.image, a.image));
    if (first_is_numbers) return {beside(operation, a, b.image), b.image};
    return {a.image, beside(operation, b, a.image)};
}

}  // namespace pixfuse::opencv::rules
