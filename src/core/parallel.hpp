#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/geometry.hpp"

// The only place that knows oneTBB.
namespace pixfuse::detail {

/// Below this many bytes of memory traffic, waking other threads costs more than it saves.
inline constexpr std::size_t min_parallel_bytes = std::size_t{512} << 10;

int thread_count();

void parallel_ranges(std::int64_t count, std::size_t bytes,
                     void (*body)(const void*, std::int64_t, std::int64_t), const void* context);

/// Calls `body(first, last)` on ranges that cover [0, count), on several threads if the whole job, of about
/// `bytes`, is worth it. The ranges vary, so results must not depend on them.
template <class Body>
void parallel_for(std::int64_t count, std::size_t bytes, const Body& body) {
    const auto call = [](const void* context, std::int64_t first, std::int64_t last) {
        (*static_cast<const Body*>(context))(first, last);
    };
    parallel_ranges(count, bytes, call, &body);
}

/// As parallel_for, but calls `body(top, bottom)` on ranges of rows that start at multiples of `band_rows`.
template <class Body>
void parallel_bands(int rows, int band_rows, std::size_t bytes, const Body& body) {
    parallel_for(divide_up(rows, band_rows), bytes, [&](std::int64_t first, std::int64_t last) {
        body(static_cast<int>(first * band_rows),
             static_cast<int>(std::min<std::int64_t>(last * band_rows, rows)));
    });
}

}  // namespace pixfuse::detail
