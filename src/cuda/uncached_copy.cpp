#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cuda/uncached_copy.cpp"
#include "cuda/uncached_copy.hpp"

#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cuda::HWY_NAMESPACE {
namespace {

void stream_bytes(const std::uint8_t* source, std::uint8_t* target, std::size_t bytes) {
    namespace hn = hwy::HWY_NAMESPACE;
    constexpr std::size_t line = 64;
    constexpr std::size_t ahead = 2048;  // A CPU's own prefetching stops at the end of each page.
    const hn::CappedTag<std::uint8_t, line> d;
    std::size_t done = HWY_MIN((line - reinterpret_cast<std::uintptr_t>(target) % line) % line, bytes);
    std::memcpy(target, source, done);
    for (; done + line <= bytes; done += line) {
        if (done + ahead < bytes) __builtin_prefetch(source + done + ahead, 0, 2);
        for (std::size_t i = 0; i < line; i += hn::Lanes(d))
            hn::Stream(hn::LoadU(d, source + done + i), d, target + done + i);
    }
    std::memcpy(target + done, source + done, bytes - done);
}

}  // namespace
}  // namespace pixfuse::cuda::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cuda {

HWY_EXPORT(stream_bytes);

void copy_past_cache(const detail::View& source, const detail::View& target) noexcept {
    const bool is_one_run = source.continuous() && target.continuous();
    const std::size_t run = is_one_run ? source.bytes() : source.row_bytes();
    // The lines at a run's ends go through the cache anyway.
    constexpr std::size_t shortest_run = 1024;
    if (run < shortest_run) return detail::copy_bytes(source, target, 0, source.bytes());
    for (int y = 0; y < (is_one_run ? 1 : source.size.height); ++y) {
        HWY_DYNAMIC_DISPATCH(stream_bytes)
        (source.row<const std::uint8_t>(y), target.row<std::uint8_t>(y), run);
    }
    hwy::FlushStream();
}

}  // namespace pixfuse::cuda
#endif
