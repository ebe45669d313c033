#include "cpu/primitives/primitives.hpp"

#include "core/fail.hpp"

namespace pixfuse::cpu {

void run_primitive(const detail::PrimitiveCall& call) {
    switch (call.op) {
#define PIXFUSE_ROW(name, ...) \
    case ir::Op::name: return name(call);
        PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
        default: detail::fail<Error>(ir::name(call.op), "it is no primitive");
    }
}

}  // namespace pixfuse::cpu
