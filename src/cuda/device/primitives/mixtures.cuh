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
    const int capacity = a.model.height / a.frame.height;
    const ir::Modes<static_cast<ir::Mixture::Kind>(kind), channels == 4 ? 3 : channels> modes{
        address<float>(a.model, x, y), static_cast<long long>(a.model.step / 4 * a.frame.height),
        a.frame.width, capacity};
    const ir::Learning learning = *a.learning;
    const int value = modes.learn(address<T>(a.frame, x * channels, y),
                                  a.earlier.data != nullptr ? address<float>(a.earlier, x, y) : nullptr,
                                  a.earlier.step / 4 * a.frame.height, a.mixture, learning);
    if (a.mask.data != nullptr) *address<u8>(a.mask, x, y) = value;
}

}  // namespace pixfuse::cuda
