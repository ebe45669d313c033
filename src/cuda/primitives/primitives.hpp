#pragma once

#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/launcher.hpp"
#include "cuda/primitives/blas.hpp"
#include "cuda/primitives/fft.hpp"

namespace pixfuse::cuda {

/// One stream's primitives. The context must be current, and it dies once the stream's work is done.
class Primitives {
public:
    explicit Primitives(Launcher& launcher) : launcher_(launcher), blas_(launcher.gpu), fft_(launcher.gpu) {}

    /// Adds what run() would have to compile or set up.
    void list_missing(const detail::PrimitiveCall& call, Gpu::Loads& loads) const;
    void run(const detail::PrimitiveCall& call);

private:
    void require(const PrimitiveKernel& kernel, Gpu::Loads& loads) const;

#define PIXFUSE_ROW(name, ...)                    \
    void name(const detail::PrimitiveCall& call); \
    void list_missing_for_##name(const detail::PrimitiveCall& call, Gpu::Loads& loads) const;
    PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW

    Launcher& launcher_;
    Blas blas_;
    Fft fft_;
};

}  // namespace pixfuse::cuda
