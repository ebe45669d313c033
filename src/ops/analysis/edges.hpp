#pragma once

#include "ops/operands.hpp"

namespace pixfuse::ops {

/// Canny's edges, and the derivatives that they were found from, as floats.
struct TracedEdges {
    Expr mask;
    Expr dx;
    Expr dy;
};

TracedEdges traced_edges(std::string_view name, const Expr& x, double low, double high, int taps = 3,
                         bool euclidean = false);

}  // namespace pixfuse::ops
