#pragma once

#include <vector>

#include "ir/node.hpp"

namespace pixfuse::detail {

struct Write {
    Expr value;
    Mat target;
};

/// What fills the target, as writes to Mats that are not planar. Only a target that `is_alone` in its eval()
/// is filled as a batch of planes, which could not share a kernel with others.
std::vector<Write> writes_for(const Expr& value, const Mat& target, bool is_alone);

}  // namespace pixfuse::detail
