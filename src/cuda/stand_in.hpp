#pragma once

#include <optional>

#include "cuda/fused_kernel.hpp"

namespace pixfuse::cuda {

/// The one that PIXFUSE_KERNELS names, if any.
std::optional<Build> only_build();

bool suits_a_stand_in(const ir::Program& program, const KernelShape& tuned);

/// A program for each tier. They pass their images on in views that follow the program's, whose types are
/// added to `temporaries`.
std::vector<ir::Program> without_tiers(const ir::Program& program, std::vector<Type>& temporaries);

/// Quick kernels that give the bits of a tuned one, while that is compiled. Each tier is a kernel of its own,
/// and what would have stayed on the chip goes through memory.
class StandIn {
public:
    /// Null where one would gain nothing, or round differently.
    static std::shared_ptr<const StandIn> load(Gpu& gpu, const ir::Program& program, const KernelShape& tuned,
                                               Batching batching);

    StandIn(const ir::Program& program, const KernelShape& tuned);

    void launch(Launcher& launcher, const detail::Arguments& arguments) const;

private:
    std::vector<std::shared_ptr<const FusedKernel>> tiers_;
    std::vector<Type> temporaries_;
    int tiled_scaling_;
};

}  // namespace pixfuse::cuda
