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
    PrimitiveCall one{};
    for (int item = 0; item < call.items; ++item) {
        call.take_item(item, one);
        blas_.gemm(launcher_, one);
    }
}

void Primitives::list_missing_for_dft(const PrimitiveCall& call, Gpu::Loads& loads) const {
    PrimitiveCall one{};
    call.take_item(0, one);
    fft_.list_missing(one, loads);
}

void Primitives::dft(const PrimitiveCall& call) {
    PrimitiveCall one{};
    for (int item = 0; item < call.items; ++item) {
        call.take_item(item, one);
        fft_.transform(launcher_, one);
    }
}

}  // namespace pixfuse::cuda
