#include "core/fail.hpp"
#include "core/number.hpp"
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
    return target.size() == value.size && target.type() == value.type;
}

/// The usual assignment, which needs no check and no list.
bool is_plain(const Assignment& assignment) {
    return StreamAccess::value(assignment).defined() && !StreamAccess::mask(assignment).defined() &&
           is_reused(assignment) && !StreamAccess::target(assignment).empty();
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
        fail(operation, "the value is ", value.size, " of ", value.type, ", but the output is ",
             target.size(), " of ", target.type(),
             " and can't be replaced (it is a view, wrapped memory or const)");
    }
    if (const ir::Node* mask = Access::node(StreamAccess::mask(assignment))) {
        if (!is_reused(assignment) && !target.empty()) {
            fail(operation, "under a mask the output must be empty or ", value.size, " of ", value.type,
                 ", not ", target.size(), " of ", target.type());
        }
        if (mask->type.depth != Depth::u8 ||
            (mask->type.channels != 1 && mask->type.channels != value.type.channels)) {
            fail(operation, "the mask must be 8U with one channel or the value's ", value.type.channels,
                 ", not ", mask->type);
        }
        if (!mask->scalar && (value.scalar || mask->size != value.size)) {
            fail(operation, "sizes differ (the value is ", value.size, " and the mask ", mask->size, ")");
        }
    }
}

void check_apart(std::span<const Assignment> assignments) {
    for (std::size_t i = 1; i < assignments.size(); ++i) {
        const Mat& later = StreamAccess::target(assignments[i]);
        const bool reused = is_reused(assignments[i]);
        for (std::size_t j = 0; j < i; ++j) {
            const Mat& earlier = StreamAccess::target(assignments[j]);
            if (&earlier == &later ||
                (reused && overlap(View::of(earlier), View::of(later)) && is_reused(assignments[j]))) {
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
    if (old.memory() != Memory::device) return {value.size, value.type, old.memory(), old.device()};
    if (value.size.empty()) return {value.size, value.type, Memory::device, state.queue->device};
    return state.evaluator.uses.allocate(value.size, value.type);
}

}  // namespace

void eval(std::span<const Assignment> assignments, const Stream& stream) {
    if (assignments.size() == 1 && is_plain(assignments[0]))
        return StreamAccess::state(stream).write(StreamAccess::target(assignments[0]),
                                                 StreamAccess::value(assignments[0]));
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
    std::array<double, max_channels> elements;  // NOLINT(*-member-init): eval writes those that are read
    eval({{Mat::wrap(elements.data(), {1, 1}, value.type()), value}}, stream);
    // Widening in place, from the back, overwrites only what has been read.
    for (int c = value.channels() - 1; c >= 0; --c)
        elements[c] = detail::read_element(elements.data(), c, value.depth());
    return Scalar(std::span<const double>(elements.data(), value.channels()));
}

}  // namespace pixfuse
