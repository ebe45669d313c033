#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/motion_arguments.hpp"

namespace pixfuse::cuda {

/// A thread takes a pixel, and touches only the modes that it has.
template <class T, int kind, int channels>
__forceinline__ void learn_mixture(const MixtureArguments& a) {
    await_previous_kernel();
    const u32 x = thread_in_grid() % a.frame.width;
    const u32 y = thread_in_grid() / a.frame.width;
    if (y >= a.frame.height) return;
    using Modes = ir::Modes<static_cast<ir::Mixture::Kind>(kind), channels == 4 ? 3 : channels>;
    const auto modes_in = [&](const Plane& model, float* first) {
        return Modes{first, model.step * static_cast<u32>(a.frame.height),
                     sizeof(float) * static_cast<u32>(a.frame.width), a.capacity};
    };
    const Modes earlier =
        modes_in(a.earlier, a.earlier.data != nullptr ? address<float>(a.earlier, x, y) : nullptr);
    const ir::Learning learning = a.computed_learning != nullptr ? *a.computed_learning : a.known_learning;
    const int value = modes_in(a.model, address<float>(a.model, x, y))
                          .learn(address<T>(a.frame, x * channels, y), earlier, a.mixture, learning);
    if (a.mask.data != nullptr) *address<u8>(a.mask, x, y) = value;
}

}  // namespace pixfuse::cuda
