#include <cmath>

#include "ir/shared/features.hpp"

namespace pixfuse::ir {

PatchTests PatchTests::of(Form form) {
    constexpr double learned_patch = 31;
    PatchTests tests{{
#include <orb/positions.inc>
                     },
                     form.tuple};
    const auto scaled = [&](int offset) {
        return static_cast<signed char>(std::lrint(offset * form.patch / learned_patch));
    };
    for (Point& point : tests.points) point = {scaled(point.x), scaled(point.y)};
    return tests;
}

}  // namespace pixfuse::ir
