#pragma once

namespace pixfuse::ir {

/// A direct correlation adds about this many products in a plain sum. It then moves that partial sum into a
/// total, and starts the next one from what the total lost to rounding, as in Kahan's summation. So the error
/// of any kernel is that of a small one, and no wider type is needed.
inline constexpr int taps_per_partial_sum = 32;

}  // namespace pixfuse::ir
