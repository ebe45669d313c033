#pragma once

#include "runtime/backend.hpp"

namespace pixfuse::cpu {

/// Runs on the calling thread and, for large images, on TBB's.
void run_primitive(const detail::PrimitiveCall& call);

void transpose(const detail::PrimitiveCall& call);
/// Also Otsu's level.
void histogram(const detail::PrimitiveCall& call);
/// To a row or to a column.
void reduce_axis(const detail::PrimitiveCall& call);
void integral(const detail::PrimitiveCall& call);
void gemm(const detail::PrimitiveCall& call);
void dft(const detail::PrimitiveCall& call);
void correlate(const detail::PrimitiveCall& call);

}  // namespace pixfuse::cpu
