#pragma once

#include <pixfuse/eval.hpp>
#include <pixfuse/graph.hpp>

namespace pixfuse::detail {

/// The library's way into the private members of Stream, Graph and Assignment.
struct StreamAccess {
    static Stream make_stream(std::shared_ptr<StreamState> state) noexcept {
        return Stream(std::move(state));
    }
    static StreamState& state(const Stream& stream) noexcept { return *stream.state_; }
    static const Recording& recording(const Graph& graph) noexcept { return *graph.recording_; }

    static const Mat& target(const Assignment& a) noexcept {
        return a.replaceable_ != nullptr ? *a.replaceable_ : a.fixed_;
    }
    static Mat* replaceable(const Assignment& a) noexcept { return a.replaceable_; }
    static const Expr& value(const Assignment& a) noexcept { return a.value_; }
    static const Expr& mask(const Assignment& a) noexcept { return a.mask_; }
};

}  // namespace pixfuse::detail
