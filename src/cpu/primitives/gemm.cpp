#include <cblas.h>

#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {
namespace {

template <class Real, class RealGemm, class ComplexGemm>
void multiply(const detail::PrimitiveCall& call, RealGemm real_gemm, ComplexGemm complex_gemm) {
    const auto how = call.payload.as<ir::Product>();
    const auto leading = [](const detail::View& view) {
        return static_cast<int>(view.step / size_of(view.type));
    };
    const auto run = [&](auto function, auto alpha, auto beta) {
        const detail::View& a = call.operand(0);
        const detail::View& b = call.operand(1);
        function(CblasRowMajor, how.transpose_a ? CblasTrans : CblasNoTrans,
                 how.transpose_b ? CblasTrans : CblasNoTrans, call.result().size.height,
                 call.result().size.width, how.transpose_a ? a.size.height : a.size.width, alpha,
                 a.row<Real>(0), leading(a), b.row<Real>(0), leading(b), beta, call.result().row<Real>(0),
                 leading(call.result()));
    };
    const std::array<Real, 2> alpha{static_cast<Real>(how.alpha), 0};
    const std::array<Real, 2> zero{};
    if (call.result().type.channels == 1) return run(real_gemm, alpha[0], zero[0]);
    run(complex_gemm, alpha.data(), zero.data());
}

}  // namespace

void gemm(const detail::PrimitiveCall& call) {
    if (call.result().type.depth == Depth::f32) return multiply<float>(call, cblas_sgemm, cblas_cgemm);
    multiply<double>(call, cblas_dgemm, cblas_zgemm);
}

}  // namespace pixfuse::cpu
