#pragma once

#include <string>

#include "cuda/codegen/kernel_shape.hpp"

namespace pixfuse::cuda {

/// CUDA C++ for one kernel. It includes only the embedded files of src/cuda/device and src/ir/shared.
struct KernelSource {
    std::string name;
    std::string code;
    Build build = Build::tuned;
};

/// What the second axis of a kernel's grid counts.
enum class Batching : std::uint8_t {
    none,
    even,  ///< Items that lie a step apart. The steps follow the arguments: each view's, and the mailboxes'.
    ragged,  ///< Items of any sizes. The kernel gets the address of their arguments.
};

/// A shifted kernel takes views at any offset; the other kind needs them aligned as the shape says.
KernelSource generate(const ir::Program& program, const KernelShape& shape, bool shifted,
                      Batching batching = Batching::none);

/// For a primitive's kernel: the struct Source, which computes the program's one value, and its Arguments.
std::string generate_source(const ir::Program& program, const KernelShape& shape);

/// The device's name for a depth's element type.
const char* type_name(Depth depth);

}  // namespace pixfuse::cuda
