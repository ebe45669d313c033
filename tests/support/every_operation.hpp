#pragma once

#include "support/images.hpp"

namespace pixfuse::test {

/// A public operation, called on two images of `type` and an 8UC1 mask, all of one square size.
struct Usage {
    std::string name;
    Type type;
    std::function<Expr(const Expr& a, const Expr& b, const Expr& mask)> build;
    bool mixes_items = false;  ///< Given batches, its result is not that of each item.
};

/// One or more for each function of the public headers that builds an expression. A test sees to that.
const std::vector<Usage>& every_operation();

}  // namespace pixfuse::test
