#include "cuda/primitives/primitives.hpp"

#include "core/fail.hpp"
#include "cuda/driver/profiler.hpp"

namespace pixfuse::cuda {

using detail::PrimitiveCall;

void Primitives::run(const PrimitiveCall& call) {
    const ProfilerRange range(ir::name(call.op));
    switch (call.op) {
#define PIXFUSE_ROW(name, ...) \
    case ir::Op::name: return name(call);
        PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
        default: detail::fail<Error>(ir::name(call.op), "it is no primitive");
    }
}

void Primitives::list_missing(const PrimitiveCall& call, Gpu::Loads& loads) const {
    switch (call.op) {
#define PIXFUSE_ROW(name, ...) \
    case ir::Op::name: return list_missing_for_##name(call, loads);
        PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
        default: detail::fail<Error>(ir::name(call.op), "it is no primitive");
    }
}

void Primitives::require(const PrimitiveKernel& kernel, Gpu::Loads& loads) const {
    KernelCache& kernels = launcher_.gpu.kernels;
    if (!kernels.find(kernel)) loads.emplace_back([&kernels, kernel] { kernels.get(kernel); });
}

void Primitives::list_missing_for_gemm(const PrimitiveCall& /*call*/, Gpu::Loads& loads) const {
    blas_.list_missing(loads);
}

void Primitives::gemm(const PrimitiveCall& call) {
    blas_.gemm(launcher_, call);
}

void Primitives::list_missing_for_dft(const PrimitiveCall& call, Gpu::Loads& loads) const {
    fft_.list_missing(call, loads);
}

void Primitives::dft(const PrimitiveCall& call) {
    fft_.transform(launcher_, call);
}

}  // namespace pixfuse::cuda
