#include <algorithm>

#include "bench.hpp"
#include "nvidia.hpp"

namespace pixfuse::bench {
namespace {

/// The driver's own copy, so that the limit does not rest on our kernels alone.
double driver_copy_microseconds(const Mat& source, const Mat& target, const Stream& stream) {
    use_context_of(stream);
    return microseconds_per_call(10, stream, [&](int) {
        call_nvidia(driver(), "cuMemcpyAsync", target.data(), source.data(), source.step() * source.height(),
                    stream.native_handle());
    });
}

}  // namespace

Bandwidth measure_bandwidth(Device device) {
    const Stream stream(device);
    const Size size{1 << 15, 1 << 14};
    const auto bytes = static_cast<double>(size.area());
    const Mat source = eval(fill(size, Depth::u8, 0x5A), stream);
    const Mat target = eval(source, stream);
    const Mat pinned(size, Depth::u8, Memory::pinned, device);
    copy(source, pinned, stream);
    double on_device = microseconds_per_call(10, stream, [&](int) { copy(source, target, stream); });
    if (device.is_cuda()) on_device = std::min(on_device, driver_copy_microseconds(source, target, stream));
    return {2 * bytes / on_device,
            bytes / microseconds_per_call(2, stream, [&](int) { copy(pinned, target, stream); })};
}

}  // namespace pixfuse::bench
