#include "cuda/primitives/kernel_choice.hpp"

#include <algorithm>
#include <numeric>

#include "cuda/device/primitives/arguments.hpp"
#include "cuda/driver/api.hpp"
#include "ir/shared/correlation.hpp"

namespace pixfuse::cuda {
namespace {

using detail::PrimitiveCall;
using detail::View;

int code(Depth depth) {
    return static_cast<int>(depth);
}

/// The largest power of two, up to 16, that every row's address is a multiple of.
int alignment(const View& view) {
    return static_cast<int>(
        std::gcd(api::pointer(view.data) | (view.size.height > 1 ? view.step : 0), 16ULL));
}

}  // namespace

int transpose_unit(const PrimitiveCall& call) {
    return std::gcd(static_cast<int>(size_of(call.result().type)),
                    std::min(alignment(call.operand(0)), alignment(call.result())));
}

PrimitiveKernel transpose_kernel(const PrimitiveCall& call) {
    const auto pixel = static_cast<int>(size_of(call.result().type));
    const int unit = transpose_unit(call);
    const bool in_words =
        transpose_tile(pixel) > 0 && std::min(alignment(call.operand(0)), alignment(call.result())) >= 4;
    return {PrimitiveKernel::transpose, {unit, pixel / unit, in_words ? std::max(unit, 4) : unit}};
}

std::array<View, 2> counted_views(const PrimitiveCall& call) {
    View source = call.operand(0);
    View mask = call.operand(1);
    if (source.continuous() && mask.continuous() && source.bytes() <= max_extent)
        source.size = mask.size = {static_cast<int>(source.size.area()), 1};
    return {source, mask};
}

PrimitiveKernel histogram_kernel(const PrimitiveCall& call) {
    const auto [source, mask] = counted_views(call);
    const bool packed =
        source.type.channels == 1 && std::min(alignment(source), alignment(mask)) == histogram_group;
    const HistogramResult result = call.op == ir::Op::otsu                  ? level_of_otsu
                                   : call.op == ir::Op::equalizing_table    ? table_that_equalizes
                                   : call.result().type.depth == Depth::s32 ? counts_in_s32
                                                                            : counts_in_f64;
    return {PrimitiveKernel::histogram, {result, mask.data != nullptr, packed}};
}

PrimitiveKernel reduce_to_row_kernel(const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const auto element = static_cast<int>(size_of(source.type.depth));
    return {
        PrimitiveKernel::reduce_to_row,
        {code(source.type.depth), code(call.result().type.depth), static_cast<int>(call.variant.reduction()),
         alignment(source) >= column_group(element) * element}};
}

int row_team(const View& source) {
    constexpr std::size_t long_row_bytes = 8192;
    return source.row_bytes() >= long_row_bytes ? primitive_threads : 32;
}

PrimitiveKernel reduce_to_column_kernel(const PrimitiveCall& call) {
    const View& source = call.operand(0);
    const bool narrow = source.type.channels <= max_whole_pixel_channels;
    const int pixels =
        narrow && alignment(source) == 16 ? 16 / std::gcd(static_cast<int>(size_of(source.type)), 16) : 1;
    return {
        PrimitiveKernel::reduce_to_column,
        {code(source.type.depth), code(call.result().type.depth), static_cast<int>(call.variant.reduction()),
         narrow ? source.type.channels : 0, pixels, row_team(source)}};
}

std::array<PrimitiveKernel, 3> integral_kernels(const PrimitiveCall& call, bool one_row) {
    const Type source = call.operand(0).type;
    const int element = code(source.depth);
    const bool wraps = call.result().type.depth == Depth::s32;
    const int sum = wraps ? PrimitiveKernel::wrapping : code(Depth::f64);
    const int result = wraps ? sum : code(call.result().type.depth);
    return {{{PrimitiveKernel::integral_bands, {element, sum, call.variant.squares()}},
             {PrimitiveKernel::integral_scan, {sum}},
             {PrimitiveKernel::integral,
              {element, sum, result, call.variant.squares(), source.channels == 1, one_row}}}};
}

PrimitiveKernel correlate_kernel(const PrimitiveCall& call) {
    const Size taps = call.operand(1).size;
    return {
        PrimitiveKernel::correlate,
        {code(call.result().type.depth), (taps.height - 1) % correlate_taps + 1, taps.height > correlate_taps,
         taps.area() > ir::taps_per_partial_sum, call.operand(2).data != nullptr}};
}

}  // namespace pixfuse::cuda
