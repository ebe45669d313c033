#include "parallel/plain_threads.hpp"

#include <thread>
#include <vector>

#include "core/parallel.hpp"

// ThreadSanitizer can't see how oneTBB orders its threads, so here each range of a loop gets a new one.
namespace pixfuse::detail {

int thread_count() {
    return test::threads_to_use;
}

void parallel_ranges(std::int64_t count, std::size_t /*bytes*/,
                     void (*body)(const void*, std::int64_t, std::int64_t), const void* context) {
    const std::int64_t ranges = std::min<std::int64_t>(count, thread_count());
    if (ranges < 2) return body(context, 0, count);
    ++test::loops_on_several_threads;
    std::vector<std::jthread> threads;
    threads.reserve(ranges);
    for (std::int64_t range = 0; range < ranges; ++range)
        threads.emplace_back(body, context, range * count / ranges, (range + 1) * count / ranges);
}

}  // namespace pixfuse::detail
