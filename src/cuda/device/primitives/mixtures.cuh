#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/motion_arguments.hpp"

namespace pixfuse::cuda {

/// A thread takes a pixel, and touches only the modes that it has.
template <int kind, int channels, class Source>
__forceinline__ void learn_mixture(const MixtureArguments& a, Source frame) {
    await_previous_kernel();
    const u32 x = thread_in_grid() % a.width;
    const u32 y = thread_in_grid() / a.width;
    if (y >= a.height) return;
    using Modes = ir::Modes<static_cast<ir::Mixture::Kind>(kind), channels>;
    const auto modes_in = [&](const Plane& model, float* first) {
        return Modes{first, model.step * static_cast<u32>(a.height),
                     sizeof(float) * static_cast<u32>(a.width), a.capacity};
    };
    const Modes earlier =
        modes_in(a.earlier, a.earlier.data != nullptr ? address<float>(a.earlier, x, y) : nullptr);
    const ir::Learning learning = a.computed_learning != nullptr ? *a.computed_learning : a.known_learning;
    const Modes modes = modes_in(a.model, address<float>(a.model, x, y));
    modes.follow(earlier, learning);
    // Not sooner, so that its loads are in flight with the first mode's.
    frame.begin();
    const int value = modes.learn(frame.template at<1, Access::elements>(x, y), a.mixture, learning);
    if (a.mask.data != nullptr) *address<u8>(a.mask, x, y) = value;
}

}  // namespace pixfuse::cuda
