#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {

void run_primitive(const detail::PrimitiveCall& call) {
    switch (call.op) {
        case ir::Op::transpose: return transpose(call);
        case ir::Op::histogram:
        case ir::Op::otsu: return histogram(call);
        case ir::Op::integral: return integral(call);
        case ir::Op::gemm: return gemm(call);
        case ir::Op::dft: return dft(call);
        case ir::Op::correlate: return correlate(call);
        default: return reduce_axis(call);
    }
}

}  // namespace pixfuse::cpu
