#include <pixfuse/channels.hpp>

#include <algorithm>

#include "core/geometry.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

Expr fold(std::string_view name, Op op, const Expr& x) {
    check_operands(name, {x});
    if (x.channels() == 1) return x;
    const Depth lanes = arithmetic_depth(x.depth());
    return ir::convert(ir::pixelwise(op, lanes, {ir::convert(x, lanes)}, 1), x.depth());
}

}  // namespace

Expr channel(const Expr& x, int first, int count) {
    check_operands("channel", {x});
    if (first < 0 || count < 1 || count > x.channels() - first) {
        fail("channel", x.type(), " does not have ", count, " channel(s) from ", first, " on");
    }
    return ir::pick(x, first, count);
}

std::vector<Expr> split(const Expr& x) {
    check_operands("split", {x});
    std::vector<Expr> planes;
    planes.reserve(x.channels());
    for (int c = 0; c < x.channels(); ++c) planes.push_back(ir::pick(x, c, 1));
    return planes;
}

Expr merge(Span<const Expr> parts) {
    constexpr std::string_view name = "merge";
    if (parts.empty()) fail(name, "there are no parts");
    const Expr* image = nullptr;
    std::int64_t channels = 0;
    for (const Expr& part : parts) {
        check_operands(name, {part});
        channels += part.channels();
        if (part.is_scalar()) continue;
        if (image == nullptr) image = &part;
        if (part.size() != image->size())
            fail(name, "sizes differ (", image->size(), " and ", part.size(), ")");
        if (part.depth() != image->depth())
            fail(name, "depths differ (", image->depth(), " and ", part.depth(), ")");
    }
    if (channels > max_channels) fail(name, "an image has 1 to ", max_channels, " channels, not ", channels);

    const auto all_have = [&](Depth depth) {
        return std::all_of(parts.begin(), parts.end(),
                           [&](const Expr& part) { return part.depth() == depth; });
    };
    const Expr& model = image != nullptr ? *image : parts[0];
    detail::check_shape(name, model.size(), {model.depth(), static_cast<int>(channels)});
    if (all_have(model.depth())) return ir::join(parts);
    std::vector<Expr> converted;
    converted.reserve(parts.size());
    for (const Expr& part : parts)
        converted.push_back(ir::convert(part, image != nullptr ? image->depth() : Depth::f64));
    return ir::join(converted);
}

Expr reorder_channels(const Expr& x, const std::vector<int>& order) {
    constexpr std::string_view name = "reorder_channels";
    check_operands(name, {x});
    if (order.empty() || order.size() > max_channels)
        fail(name, "an image has 1 to ", max_channels, " channels, not ", order.size());
    std::vector<Expr> planes;
    for (const int c : order) {
        if (c < 0 || c >= x.channels()) fail(name, x.type(), " has no channel ", c);
        planes.push_back(ir::pick(x, c, 1));
    }
    return merge(planes);
}

Expr channel_min(const Expr& x) {
    return fold("channel_min", Op::fold_min, x);
}
Expr channel_max(const Expr& x) {
    return fold("channel_max", Op::fold_max, x);
}

}  // namespace pixfuse
