#pragma once

#include <pixfuse/opencv/detail/arrays.hpp>
#include <pixfuse/opencv/stream.hpp>

// Not for users: it may change in any release. The shapes that calls have.
namespace pixfuse::opencv::detail {

/// Writes the Result that `rule` gives.
template <class Rule>
void run(const Stream& stream, cv::OutputArray dst, Rule rule) {
    guarded([&] { write(Access::queue(stream), dst, rule()); });
}

/// Writes the two Results, or Exprs, that `rule` gives.
template <class Rule>
void run(const Stream& stream, cv::OutputArray first, cv::OutputArray second, Rule rule) {
    guarded([&] {
        const auto [one, two] = rule();
        write_all(Access::queue(stream), std::array{first, second}, std::array<rules::Result, 2>{one, two});
    });
}

/// The numbers of the scalar that `rule` gives. Blocks.
template <class Rule>
Scalar fetch(Rule rule) {
    return guarded([&] { return rules::Queue().fetch(rule()); });
}

inline void binary(rules::Binary operation, cv::InputArray a, cv::InputArray b, cv::OutputArray dst,
                   const Stream& stream, cv::InputArray mask = cv::noArray(), double scale = 1,
                   int dtype = -1) {
    run(stream, dst, [&] {
        return rules::binary(operation, operand(a, b), operand(b, a),
                             {image(mask), scale, depth_of(dtype, dst)});
    });
}

}  // namespace pixfuse::opencv::detail
