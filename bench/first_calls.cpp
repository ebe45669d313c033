#include <algorithm>
#include <chrono>
#include <cstdio>

#include "bench.hpp"

namespace pixfuse::bench {

void time_first_calls(const Stream& stream) {
    const Size size{1920, 1080};
    // Not one of the cases: it makes the context and loads NVRTC.
    static_cast<void>(fetch(fill({1, 1}, Depth::f16, 1), stream));
    std::printf("%-24s %8s %9s\n", "first call", "compiles", "ms");
    std::vector<double> times;
    for (const Case& which : cases()) {
        if (!which.is_single_operation() || which.layout != Case::whole) continue;
        // Made on the CPU, so that no kernel is warm by the way.
        const auto input = [&](const Expr& value) {
            return eval(download(value, Stream(Device::cpu())), stream);
        };
        const Mat pixels = input(convert(noise(size, which.type.channels, 1, 1, 250), which.type.depth));
        Buffers set{pixels,
                    input(pixels),
                    input(pixels),
                    input(noise(size, 1, 4, 0, 1)),
                    input(noise({256, 1}, 1, 5, 0, 255)),
                    {}};
        stream.synchronize();
        const std::uint64_t before = counters().compiles;
        const auto start = std::chrono::steady_clock::now();
        which.call(set, stream);
        stream.synchronize();
        const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
        std::printf("%-24s %8d %9.1f\n", which.name.c_str(), static_cast<int>(counters().compiles - before),
                    time.count());
        times.push_back(time.count());
    }
    std::ranges::sort(times);
    std::printf("median %.1f ms, worst %.1f ms\n", times[times.size() / 2], times.back());
}

}  // namespace pixfuse::bench
