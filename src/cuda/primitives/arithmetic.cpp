#include <algorithm>
#include <bit>
#include <utility>

#include "cuda/device/primitives/arguments.hpp"
#include "cuda/primitives/kernel_choice.hpp"
#include "cuda/primitives/passes.hpp"
#include "cuda/primitives/primitives.hpp"

// The primitives of arithmetic.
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

/// A narrow image is turned, so that a block has long rows.
IntegralArguments integral_images(const View& source, const View& target) {
    // From this width on, a block's idle threads cost less than accesses that are a row apart.
    constexpr int least_width = 72;
    IntegralArguments a{.source = plane_of(source),
                        .target = plane_of(target),
                        .source_pixel_step = static_cast<unsigned>(size_of(source.type)),
                        .target_pixel_step = static_cast<unsigned>(size_of(target.type)),
                        .channels = source.type.channels};
    if (source.size.width < least_width && source.size.height > integral_stretch &&
        std::max(source.step, target.step) <= UINT32_MAX) {
        std::swap(a.source.width, a.source.height);
        a.source.step = std::exchange(a.source_pixel_step, static_cast<unsigned>(source.step));
        a.target.step = std::exchange(a.target_pixel_step, static_cast<unsigned>(target.step));
    }
    return a;
}

/// Into about so many parts, if that does not make its bands very thin or thick.
void cut_integral(IntegralArguments& a, std::int64_t blocks) {
    constexpr int least_rows = 8;
    // Segments take another pass, so they are for images that bands alone would leave to few blocks.
    const bool is_low = a.source.height < blocks * least_rows / 2;
    const std::int64_t most_segments = is_low ? std::max(a.source.width / (2 * integral_stretch), 1) : 1;
    a.band_rows = static_cast<int>(std::clamp<std::int64_t>(parts(a.source.height * most_segments, blocks),
                                                            least_rows, max_integral_band));
    a.bands = detail::divide_up(a.source.height, a.band_rows);
    const auto segments = static_cast<int>(std::clamp<std::int64_t>(blocks / a.bands, 1, most_segments));
    a.segment_columns = detail::round_up(detail::divide_up(a.source.width, segments), integral_stretch);
    a.segments = detail::divide_up(a.source.width, a.segment_columns);
    a.segment_bits = static_cast<int>(std::bit_width(a.segments - 1));
}

void transpose_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const int pixel = bytes_of(source.type);
    const int unit = transpose_unit(call);
    // A small image would keep a few blocks busy for long, and the rest of the GPU idle.
    constexpr std::int64_t least_tiled_units = 1 << 15;
    const int side = source.size.area() * (pixel / unit) < least_tiled_units ? 0 : transpose_tile(pixel);
    const PrimitiveKernel kernel = transpose_kernel(call);
    const std::int64_t across = side > 0 ? parts(source.size.width, side) : 0;
    const TransposeArguments arguments{plane_of(source), plane_of(call.result()),
                                       static_cast<unsigned>(across)};
    const std::int64_t untiled = std::min<std::int64_t>(
        parts(source.size.area() * (pixel / unit), primitive_threads), 8LL * passes.resident_blocks(kernel));
    passes.launch(kernel, side > 0 ? across * parts(source.size.height, side) : untiled, arguments);
}

void histogram_by(Passes& passes, const PrimitiveCall& call) {
    const auto [source, mask] = counted_views(call);
    const int channels = source.type.channels;
    const PrimitiveKernel kernel = histogram_kernel(call);
    auto* scratch = reinterpret_cast<unsigned long long*>(passes.zeroed(std::size_t{2} * 256 * channels));
    const HistogramArguments arguments{
        plane_of(source), plane_of(mask), call.result().data, reinterpret_cast<double*>(call.result(1).data),
        scratch,          channels};
    // A block's own table takes as long to clear and add up as a few groups for each thread take to count.
    const std::int64_t worthwhile =
        parts(source.size.area(), std::int64_t{histogram_threads} * histogram_group);
    // For that reason too, a multiprocessor gets only one.
    passes.launch(kernel, std::min(worthwhile, parts(passes.full_grid(), 8LL * channels)), arguments,
                  channels);
}

// The histogram's last block does the rest of these.
constexpr Passes::Steps otsu_by = histogram_by;
constexpr Passes::Steps equalizing_table_by = histogram_by;

void reduce_to_row_by(Passes& passes, const PrimitiveCall& call) {
    constexpr int warps = primitive_threads / 32;
    constexpr int min_rows_per_warp = 16;
    const View& source = call.operand(0);
    const int element = bytes_of(source.type.depth);
    const int group = column_group(element);
    const PrimitiveKernel kernel = reduce_to_row_kernel(call);
    const std::int64_t strips = parts(source.row_elements(), 32LL * group);
    // Integers wider than a byte may need sums of 128 bits.
    const std::int64_t partial_bytes = 32LL * group * (element == 1 || is_float(source.type.depth) ? 8 : 16);
    const std::int64_t blocks = std::min<std::int64_t>(
        passes.resident_blocks(kernel), Launcher::usual_scratch_bytes / (partial_bytes + sizeof(unsigned)));
    const std::int64_t layers = std::clamp<std::int64_t>(
        blocks / strips, 1, parts(source.size.height, std::int64_t{warps} * min_rows_per_warp));
    AxisArguments arguments{plane_of_elements(source), plane_of(call.result()), 1,
                            static_cast<double>(source.size.height)};
    if (layers > 1) {
        const std::int64_t bytes = strips * layers * partial_bytes;
        arguments.partials = passes.zeroed(bytes / sizeof(unsigned) + strips);
        arguments.tickets = static_cast<unsigned*>(arguments.partials) + bytes / sizeof(unsigned);
    }
    passes.launch(kernel, strips, arguments, static_cast<int>(layers));
}

void reduce_to_column_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const int channels = source.type.channels;
    const AxisArguments arguments{plane_of(source), plane_of(call.result()), channels,
                                  static_cast<double>(source.size.width)};
    passes.launch(reduce_to_column_kernel(call),
                  parts(source.size.height, primitive_threads / row_team(source)), arguments,
                  channels <= max_whole_pixel_channels ? 1 : channels);
}

void integral_by(Passes& passes, const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const int channels = source.type.channels;
    const bool wraps = call.result().type.depth == Depth::s32;
    IntegralArguments a = integral_images(source, call.result());
    const auto [add_bands, scan, finish] = integral_kernels(call, a.source.height == 1);
    passes.may_launch(add_bands);
    passes.may_launch(scan);
    cut_integral(a, parts(passes.resident_blocks(finish), channels));
    const std::int64_t elements = std::int64_t{a.source.width} * channels;
    const std::int64_t bands = a.bands;
    const std::int64_t segments = a.segments;
    const std::int64_t above = (bands - 1) * elements;
    const std::int64_t beside = (segments - 1) * a.source.height * channels;
    const int band_elements = primitive_threads * integral_band_group(bytes_of(source.type.depth));
    const int sum_bytes = wraps ? 4 : 8;
    a.above = passes.memory<std::byte>(above * sum_bytes);
    a.beside = passes.memory<std::byte>(beside * sum_bytes);
    if (bands > 1) passes.launch(add_bands, (bands - 1) * parts(elements, band_elements), a);
    if (bands > max_unscanned_bands) passes.launch(scan, parts(elements, 32), a);
    a.only_totals = true;
    if (segments > 1) passes.launch(finish, bands << a.segment_bits, a, channels);
    a.only_totals = false;
    passes.launch(finish, bands << a.segment_bits, a, channels);
}

void correlate_by(Passes& passes, const PrimitiveCall& call) {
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
    passes.launch(correlate_kernel(call),
                  across * parts(target.size.height, correlate_rows(bytes_of(target.type.depth))), arguments);
}

}  // namespace

PIXFUSE_BY_PASSES(transpose)
PIXFUSE_BY_PASSES(histogram)
PIXFUSE_BY_PASSES(otsu)
PIXFUSE_BY_PASSES(equalizing_table)
PIXFUSE_BY_PASSES(reduce_to_row)
PIXFUSE_BY_PASSES(reduce_to_column)
PIXFUSE_BY_PASSES(integral)
PIXFUSE_BY_PASSES(correlate)

}  // namespace pixfuse::cuda
