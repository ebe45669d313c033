#pragma once

// Zach, Pock and Bischof, "A duality based approach for realtime TV-L1 optical flow", 2007: the iterations of
// one warp. The CPU back end includes this file and NVRTC compiles it.
//
// relax_flow takes three 32F images. The terms are g_x, g_y and c of the residual g . u + c. The flow u has 2
// components, or a third for the lighting. The duals p have an x and a y for each component. It gives the
// next flow and duals. One iteration is:
//
//     u += coupling * div p - g * clamp(residual / |g|^2, -longest_step, longest_step)
//     p = (p + dual_step * grad u) / (1 + dual_step * |grad u|)
//
// grad is the forward difference, and 0 at the far edge; div is the backward one, with 0 outside.
namespace pixfuse::ir {

/// The payload of relax_flow.
struct Relaxation {
    /// Stands for |g|^2 where the image is flat.
    static constexpr float least_texture = 1e-20F;
    /// Is added to |grad u|^2, which then has a root without special cases.
    static constexpr float least_roughness = 1e-30F;

    // Each pixel's |change of u|^2 is counted in whole units. So their sum has no order, and every device
    // stops after the same iteration.
    static constexpr int units_at_tolerance = 1 << 10;
    static constexpr float most_units = 1 << 26;

    float longest_step;
    float coupling;
    float dual_step;
    float lighting;          ///< The third component's part of g. It is left out of |g|^2.
    float units_per_change;  ///< 0 to run every iteration.
    int iterations;

    bool has_settled(unsigned long long units, int width, int height) const {
        return units_per_change > 0 && units <= 1ULL * units_at_tolerance * width * height;
    }
};

}  // namespace pixfuse::ir
