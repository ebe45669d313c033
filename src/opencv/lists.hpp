#pragma once

#include <pixfuse/opencv/detail/queue.hpp>

#include <algorithm>
#include <vector>

namespace pixfuse::opencv::rules {

/// Writes a list's `columns`, and waits for its count. Returns how many of their rows are in use.
inline int written_length(const CvStream& queue, std::vector<Output> columns, const Expr& count) {
    const Result found(count);
    const Mat on_host(found.size, found.type);
    columns.push_back({&found, on_host, true});
    queue.write(columns);
    return std::min(*on_host.row<int>(0), columns[0].target.height());
}

}  // namespace pixfuse::opencv::rules
