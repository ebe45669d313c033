#include "core/parallel.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "core/os.hpp"

namespace pixfuse::detail {

int thread_count() {
    // A forked child has TBB's locks but not its threads.
    if (os::fork_generation() != 0) return 1;
    const std::size_t allowed =
        tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
    return static_cast<int>(std::min<std::size_t>(tbb::this_task_arena::max_concurrency(), allowed));
}

void parallel_ranges(std::int64_t count, std::size_t bytes,
                     void (*body)(const void*, std::int64_t, std::int64_t), const void* context) {
    if (count < 2 || bytes < min_parallel_bytes || thread_count() == 1) return body(context, 0, count);
    constexpr std::size_t min_range_bytes = min_parallel_bytes / 4;
    const std::size_t grain = std::max<std::size_t>(count / (bytes / min_range_bytes), 1);
    // Isolated, or a waiting thread could pick up a task of the caller's that uses this stream again.
    tbb::this_task_arena::isolate([&] {
        tbb::parallel_for(tbb::blocked_range<std::int64_t>(0, count, grain),
                          [&](const auto& range) { body(context, range.begin(), range.end()); });
    });
}

}  // namespace pixfuse::detail
