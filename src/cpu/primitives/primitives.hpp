#pragma once

#include "backend/backend.hpp"

namespace pixfuse::cpu {

/// Runs on the calling thread and, for large images, on TBB's.
void run_primitive(const detail::PrimitiveCall& call);

#define PIXFUSE_ROW(name, ...) void name(const detail::PrimitiveCall& call);
PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW

}  // namespace pixfuse::cpu
