#include "cuda/primitives/primitives.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cuda/device/primitives/arguments.hpp"
#include "cuda/driver/profiler.hpp"
#include "cuda/primitives/kernel_choice.hpp"

// What each primitive needs loaded, and how it is launched.
namespace pixfuse::cuda {
namespace {

using detail::PrimitiveCall;
using detail::View;

std::int64_t parts(std::int64_t count, std::int64_t each) {
    return detail::divide_up(count, each);
}
int bytes_of(Type type) {
    return static_cast<int>(size_of(type));
}

Plane plane_of_elements(const View& view) {
    Plane plane = plane_of(view);
    plane.width = view.row_elements();
    return plane;
}

}  // namespace

void Primitives::run(const PrimitiveCall& call) {
    const ProfilerRange range(ir::name(call.op));
    switch (call.op) {
#define PIXFUSE_ROW(name, ...) \
    case ir::Op::name: return name(call);
        PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
        default: detail::fail<Error>(ir::name(call.op), "it is no primitive");
    }
}

void Primitives::list_missing(const PrimitiveCall& call, Gpu::Loads& loads) const {
    switch (call.op) {
#define PIXFUSE_ROW(name, ...) \
    case ir::Op::name: return list_missing_for_##name(call, loads);
        PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
        default: detail::fail<Error>(ir::name(call.op), "it is no primitive");
    }
}

void Primitives::require(const PrimitiveKernel& kernel, Gpu::Loads& loads) const {
    KernelCache& kernels = launcher_.gpu.kernels;
    if (!kernels.find(kernel)) loads.emplace_back([&kernels, kernel] { kernels.get(kernel); });
}

void Primitives::launch(const FunctionRef& function, std::int64_t blocks, int layers, const void* arguments) {
    if (blocks > INT32_MAX)
        detail::fail("launch", "the image needs ", blocks, " blocks, which is more than a grid has");
    launcher_.launch(function, {static_cast<unsigned>(blocks), static_cast<unsigned>(layers)}, arguments);
}

void Primitives::list_missing_for_transpose(const PrimitiveCall& call, Gpu::Loads& loads) const {
    require(transpose_kernel(call), loads);
}

void Primitives::transpose(const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const int pixel = bytes_of(source.type);
    const int unit = transpose_unit(call);
    // A small image would keep a few blocks busy for long, and the rest of the GPU idle.
    constexpr std::int64_t least_tiled_units = 1 << 15;
    const int side = source.size.area() * (pixel / unit) < least_tiled_units ? 0 : transpose_tile(pixel);
    const FunctionRef kernel = function(transpose_kernel(call));
    const std::int64_t across = side > 0 ? parts(source.size.width, side) : 0;
    const TransposeArguments arguments{plane_of(source), plane_of(call.result()),
                                       static_cast<unsigned>(across)};
    const std::int64_t untiled =
        std::min<std::int64_t>(parts(source.size.area() * (pixel / unit), primitive_threads),
                               8LL * launcher_.resident_blocks(kernel));
    launch(kernel, side > 0 ? across * parts(source.size.height, side) : untiled, 1, &arguments);
}

void Primitives::list_missing_for_histogram(const PrimitiveCall& call, Gpu::Loads& loads) const {
    require(histogram_kernel(call), loads);
}

void Primitives::histogram(const PrimitiveCall& call) {
    const auto [source, mask] = counted_views(call);
    const int channels = source.type.channels;
    const FunctionRef kernel = function(histogram_kernel(call));
    auto* scratch =
        static_cast<unsigned long long*>(launcher_.zeroed_scratch(sizeof(std::uint64_t) * 257 * channels));
    const HistogramArguments arguments{plane_of(source), plane_of(mask), call.result().data, scratch,
                                       channels};
    // A block's own table takes as long to clear and add up as a few groups for each thread take to count.
    const std::int64_t worthwhile =
        parts(source.size.area(), std::int64_t{histogram_threads} * histogram_group);
    launch(kernel, std::min(worthwhile, parts(launcher_.resident_blocks(kernel), channels)), channels,
           &arguments);
}

// The histogram's last block finds the level.
void Primitives::list_missing_for_otsu(const PrimitiveCall& call, Gpu::Loads& loads) const {
    list_missing_for_histogram(call, loads);
}

void Primitives::otsu(const PrimitiveCall& call) {
    histogram(call);
}

void Primitives::list_missing_for_reduce_to_row(const PrimitiveCall& call, Gpu::Loads& loads) const {
    require(reduce_to_row_kernel(call), loads);
}

void Primitives::reduce_to_row(const PrimitiveCall& call) {
    constexpr int warps = primitive_threads / 32;
    constexpr int min_rows_per_warp = 16;
    const View& source = call.operand(0);
    const int element = bytes_of(source.type.depth);
    const int group = column_group(element);
    const FunctionRef kernel = function(reduce_to_row_kernel(call));
    const std::int64_t strips = parts(source.row_elements(), 32LL * group);
    // Integers wider than a byte may need sums of 128 bits.
    const std::int64_t partial_bytes = 32LL * group * (element == 1 || is_float(source.type.depth) ? 8 : 16);
    const std::int64_t blocks =
        std::min<std::int64_t>(launcher_.resident_blocks(kernel),
                               Launcher::usual_scratch_bytes / (partial_bytes + sizeof(unsigned)));
    const std::int64_t layers = std::clamp<std::int64_t>(
        blocks / strips, 1, parts(source.size.height, std::int64_t{warps} * min_rows_per_warp));
    AxisArguments arguments{plane_of_elements(source), plane_of(call.result()), 1,
                            static_cast<double>(source.size.height)};
    if (layers > 1) {
        const std::int64_t bytes = strips * layers * partial_bytes;
        arguments.partials = launcher_.zeroed_scratch(bytes + strips * sizeof(unsigned));
        arguments.tickets = static_cast<unsigned*>(arguments.partials) + bytes / sizeof(unsigned);
    }
    launch(kernel, strips, static_cast<int>(layers), &arguments);
}

void Primitives::list_missing_for_reduce_to_column(const PrimitiveCall& call, Gpu::Loads& loads) const {
    require(reduce_to_column_kernel(call), loads);
}

void Primitives::reduce_to_column(const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const int channels = source.type.channels;
    const AxisArguments arguments{plane_of(source), plane_of(call.result()), channels,
                                  static_cast<double>(source.size.width)};
    launch(function(reduce_to_column_kernel(call)),
           parts(source.size.height, primitive_threads / row_team(source)),
           channels <= max_whole_pixel_channels ? 1 : channels, &arguments);
}

void Primitives::list_missing_for_integral(const PrimitiveCall& call, Gpu::Loads& loads) const {
    for (const PrimitiveKernel& kernel : integral_kernels(call)) require(kernel, loads);
}

void Primitives::integral(const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const int channels = source.type.channels;
    const bool wraps = call.result().type.depth == Depth::s32;
    const auto kernels = integral_kernels(call);
    const FunctionRef add_bands = function(kernels[0]);
    const FunctionRef scan = function(kernels[1]);
    const FunctionRef finish = function(kernels[2]);
    // One band for each block that the GPU holds, if that does not make them very thin or thick.
    const auto band_rows = static_cast<int>(std::clamp<std::int64_t>(
        parts(source.size.height, parts(launcher_.resident_blocks(finish), channels)), 8, max_integral_band));
    const std::int64_t bands = parts(source.size.height, band_rows);
    const auto above = launcher_.workspace((bands - 1) * source.row_elements() * (wraps ? 4 : 8));
    const IntegralArguments arguments{plane_of(source), plane_of(call.result()),     above.get(), channels,
                                      band_rows,        static_cast<unsigned>(bands)};
    if (bands > 1)
        launch(add_bands, (bands - 1) * parts(source.row_elements(), primitive_threads), 1, &arguments);
    if (bands > max_unscanned_bands) launch(scan, parts(source.row_elements(), 32), 1, &arguments);
    launch(finish, bands, channels, &arguments);
}

void Primitives::list_missing_for_correlate(const PrimitiveCall& call, Gpu::Loads& loads) const {
    require(correlate_kernel(call), loads);
}

void Primitives::correlate(const PrimitiveCall& call) {
    const auto how = call.payload.as<ir::Correlation>();
    const View& target = call.result();
    const std::int64_t across = parts(target.row_elements(), correlate_threads);
    const CorrelateArguments arguments{plane_of_elements(call.operand(0)),
                                       plane_of(call.operand(1)),
                                       plane_of(call.operand(2)),
                                       plane_of_elements(target),
                                       target.type.channels,
                                       how.left,
                                       how.top,
                                       how.flipped,
                                       static_cast<unsigned>(across)};
    launch(function(correlate_kernel(call)),
           across * parts(target.size.height, correlate_rows(bytes_of(target.type.depth))), 1, &arguments);
}

void Primitives::list_missing_for_gemm(const PrimitiveCall& /*call*/, Gpu::Loads& loads) const {
    blas_.list_missing(loads);
}

void Primitives::gemm(const PrimitiveCall& call) {
    blas_.gemm(launcher_, call);
}

void Primitives::list_missing_for_dft(const PrimitiveCall& call, Gpu::Loads& loads) const {
    fft_.list_missing(call, loads);
}

void Primitives::dft(const PrimitiveCall& call) {
    fft_.transform(launcher_, call);
}

}  // namespace pixfuse::cuda
