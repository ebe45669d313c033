#pragma once

#include <string>

#include "cuda/codegen/kernel_shape.hpp"

namespace pixfuse::cuda {

/// CUDA C++ for one kernel. It includes only the embedded files of src/cuda/device and src/ir/shared.
struct KernelSource {
    std::string name;
    std::string code;
};

/// A shifted kernel takes views at any offset; the other kind needs them aligned as the shape says. A batched
/// one gets the address of its items' arguments.
KernelSource generate(const ir::Program& program, const KernelShape& shape, bool shifted,
                      bool batched = false);

/// The device's name for a depth's element type.
const char* type_name(Depth depth);

}  // namespace pixfuse::cuda
