#include "cpu/primitives/primitives.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"

namespace pixfuse::cpu {
namespace {

void run_item(const detail::PrimitiveCall& call) {
    switch (call.op) {
#define PIXFUSE_ROW(name, ...) \
    case ir::Op::name: return name(call);
        PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
        default: detail::fail<Error>(ir::name(call.op), "it is no primitive");
    }
}

}  // namespace

void run_primitive(const detail::PrimitiveCall& call) {
    if (call.items == 1) return run_item(call);
    const auto run_items = [&](std::int64_t first, std::int64_t last) {
        call.for_each_item(first, last, run_item);
    };
    // Threads share a large item, so that only one at a time takes working memory. So do those of a BLAS.
    const std::size_t bytes = call.operand(0).bytes() + call.result().bytes();
    if (bytes / call.items >= detail::min_parallel_bytes || call.op == ir::Op::gemm)
        return run_items(0, call.items);
    detail::parallel_for(call.items, bytes, run_items);
}

}  // namespace pixfuse::cpu
