#include <list>

#include "core/fail.hpp"
#include "core/number.hpp"
#include "runtime/planes.hpp"
#include "runtime/stream_state.hpp"

namespace pixfuse {
namespace {

using detail::Access;
using detail::fail;
using detail::StreamAccess;
using detail::View;

constexpr std::string_view operation = "eval";

bool is_reused(const Assignment& assignment) {
    const Mat& target = StreamAccess::target(assignment);
    const ir::Node& value = ir::node_of(StreamAccess::value(assignment));
    return target.size() == value.size && target.type() == value.type && target.items() == value.items;
}

template <class Image>
std::string shape_of(const Image& image) {
    return detail::text(image.items() == 1 ? "" : detail::text(image.items(), " items of "), image.size(),
                        " of ", image.type());
}

/// The usual assignment, which needs no check and no list.
bool is_plain(const Assignment& assignment) {
    return StreamAccess::value(assignment).defined() && !StreamAccess::mask(assignment).defined() &&
           is_reused(assignment) && !StreamAccess::target(assignment).empty() &&
           !StreamAccess::target(assignment).planar();
}

void check(const Assignment& assignment) {
    if (!StreamAccess::value(assignment).defined()) fail(operation, "the expression is undefined");
    const Mat& target = StreamAccess::target(assignment);
    const ir::Node& value = ir::node_of(StreamAccess::value(assignment));
    if (value.scalar && target.size().area() > 1) {
        fail(operation, "the value is a scalar, but the output is ", target.size(),
             "; assign fill() to set an image");
    }
    if (!is_reused(assignment) &&
        (StreamAccess::replaceable(assignment) == nullptr || Access::borrowed(target))) {
        fail(operation, "the value is ", shape_of(StreamAccess::value(assignment)), ", but the output is ",
             shape_of(target), " and can't be replaced (it is a view, wrapped memory or const)");
    }
    if (const ir::Node* mask = Access::node(StreamAccess::mask(assignment))) {
        if (!is_reused(assignment) && !target.empty()) {
            fail(operation, "under a mask the output must be empty or ",
                 shape_of(StreamAccess::value(assignment)), ", not ", shape_of(target));
        }
        if (mask->type.depth != Depth::u8 ||
            (mask->type.channels != 1 && mask->type.channels != value.type.channels)) {
            fail(operation, "the mask must be 8U with one channel or the value's ", value.type.channels,
                 ", not ", mask->type);
        }
        if (mask->items != 1 && mask->items != value.items)
            fail(operation, "counts of items differ (the value has ", value.items, " and the mask ",
                 mask->items, ")");
        if (!mask->scalar && (value.scalar || mask->size != value.size)) {
            fail(operation, "sizes differ (the value is ", value.size, " and the mask ", mask->size, ")");
        }
    }
}

bool share_pixels(const Mat& a, const Mat& b) {
    bool shares = false;
    detail::for_each_part(a, [&](const Mat& first) {
        detail::for_each_part(
            b, [&](const Mat& second) { shares |= overlap(View::of(first), View::of(second)); });
    });
    return shares;
}

void check_apart(std::span<const Assignment> assignments) {
    for (std::size_t i = 1; i < assignments.size(); ++i) {
        const Mat& later = StreamAccess::target(assignments[i]);
        const bool reused = is_reused(assignments[i]);
        for (std::size_t j = 0; j < i; ++j) {
            const Mat& earlier = StreamAccess::target(assignments[j]);
            if (&earlier == &later || (reused && share_pixels(earlier, later) && is_reused(assignments[j]))) {
                fail(operation, "outputs ", j, " and ", i, " overlap");
            }
        }
    }
}

Expr masked(const Assignment& assignment) {
    const Expr& value = StreamAccess::value(assignment);
    const Expr selected = ir::mask(StreamAccess::mask(assignment), value.depth());
    if (!is_reused(assignment)) return ir::apply(ir::Op::bit_and, {value, selected});
    return ir::apply(ir::Op::select, {selected, value, Expr(StreamAccess::target(assignment))});
}

Mat replacement(const Mat& old, const ir::Node& value, detail::StreamState& state) {
    const Channels channels = Access::channels(old);
    const bool on_device = old.memory() == Memory::device;
    if (on_device && !value.size.empty() && value.items > 0)
        return state.evaluator.uses.allocate(value.size, value.type, value.items, channels);
    return Mat::batch(value.items, value.size, value.type, channels, old.memory(),
                      on_device ? state.queue->device : old.device());
}

}  // namespace

void eval(std::span<const Assignment> assignments, const Stream& stream) {
    if (assignments.size() == 1 && is_plain(assignments[0])) {
        StreamAccess::state(stream).write(StreamAccess::target(assignments[0]),
                                          StreamAccess::value(assignments[0]));
        return;
    }
    if (assignments.size() > max_assignments) {
        fail(operation, assignments.size(), " outputs are past the limit of ", max_assignments);
    }
    for (const Assignment& assignment : assignments) check(assignment);
    check_apart(assignments);

    detail::StreamState& state = StreamAccess::state(stream);
    std::vector<Mat> fresh_targets;  // They serve again if the call has to start over.
    state.call(operation, [&] {
        struct Cleanup {
            detail::StreamState& state;
            ~Cleanup() {
                state.values.clear();
                state.roots.clear();
                state.targets.clear();
            }
        } const cleanup{state};
        state.evaluator.follow_capture();

        std::size_t fresh = 0;
        std::list<detail::Write> planes;
        for (const Assignment& assignment : assignments) {
            const ir::Node* value = Access::node(StreamAccess::value(assignment));
            const Mat* target = &StreamAccess::target(assignment);
            if (!is_reused(assignment)) {
                fresh_targets.reserve(assignments.size());  // `targets` points into it.
                if (fresh == fresh_targets.size())
                    fresh_targets.push_back(replacement(*target, *value, state));
                target = &fresh_targets[fresh++];
            }
            if (target->empty()) continue;
            if (StreamAccess::mask(assignment).defined())
                value = Access::node(state.values.emplace_back(masked(assignment)));
            if (target->planar()) {
                for (detail::Write& each :
                     detail::writes_for(ir::shared(*value), *target, assignments.size() == 1)) {
                    const detail::Write& kept = planes.emplace_back(std::move(each));
                    state.roots.push_back(Access::node(kept.value));
                    state.targets.push_back(&kept.target);
                }
                continue;
            }
            state.roots.push_back(value);
            state.targets.push_back(target);
        }
        if (!state.roots.empty()) state.submit(state.roots, state.targets);
    });

    // Only now, so that a failed call leaves the caller's Mats as they were.
    auto fresh = fresh_targets.begin();
    for (const Assignment& assignment : assignments) {
        if (!is_reused(assignment)) *StreamAccess::replaceable(assignment) = std::move(*fresh++);
    }
}

Mat eval(const Expr& value, const Stream& stream) {
    Mat result = Access::make_mat(nullptr, {}, {}, Memory::device, stream.device());
    eval({{result, value}}, stream);
    return result;
}

Mat download(const Expr& value, const Stream& stream) {
    Mat result({}, {}, Memory::host);
    eval({{result, value}}, stream);
    return result;
}

Scalar fetch(const Expr& value, const Stream& stream) {
    if (!value.defined()) fail("fetch", "the expression is undefined");
    if (value.size().area() != 1) fail("fetch", "the value must be a scalar or 1x1, not ", value.size());
    if (value.items() != 1)
        fail("fetch", "the value has ", value.items(), " items; download() them, or take one with item()");
    std::array<double, max_channels> elements;  // NOLINT(*-member-init): eval writes those that are read
    eval({{Mat::wrap(elements.data(), {1, 1}, value.type()), value}}, stream);
    // Widening in place, from the back, overwrites only what has been read.
    for (int c = value.channels() - 1; c >= 0; --c)
        elements[c] = detail::read_element(elements.data(), c, value.depth());
    return Scalar(std::span<const double>(elements.data(), value.channels()));
}

}  // namespace pixfuse
