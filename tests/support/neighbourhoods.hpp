#pragma once

#include "support/images.hpp"

// What the definitions of filters, resizes and warps share.
namespace pixfuse::test {

/// Half a step of the depth, and the rounding of the sums.
Pixels rounding(Depth depth, Real largest);

/// Over the depths and the turns of a test, these take in narrow and wide pixels, and every border.
int channels_for(Depth depth, int turn);
Border border_for(Depth depth, int turn);

/// -1 for a constant border.
int shown_at(Border border, int index, int size);

/// The image, with its border at every place outside it.
Pixels bordered(const Mat& host, Border border, Real value = 0);

/// Keys's cubic.
Real cubic_kernel(Real distance, Real a);
Real lanczos_kernel(Real distance, int lobes);

/// The weight of source pixel `index` at `position`, for linear, cubic and Lanczos interpolation.
Real interpolation_weight(Interpolation how, Real position, int index);

}  // namespace pixfuse::test
