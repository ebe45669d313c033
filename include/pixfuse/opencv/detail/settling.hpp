#pragma once

#include <pixfuse/opencv/detail/entry.hpp>
#include <pixfuse/opencv/detail/feature_rules.hpp>

// Not for users: it may change in any release. What the classes of cudafeatures2d share.
namespace pixfuse::opencv::detail {

/// Writes the results of the Settling that `rule` gives into the first of `outputs`.
template <class Rule>
void settle(const Stream& stream, std::initializer_list<cv::_OutputArray> outputs, Rule rule) {
    guarded([&] {
        const rules::CvStream& queue = Access::queue(stream);
        write_all(queue, {outputs.begin(), outputs.size()}, rule().results(queue));
    });
}

}  // namespace pixfuse::opencv::detail
