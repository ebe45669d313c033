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
    return std::gcd(static_cast<int>(size_of(call.out.type)),
                    std::min(alignment(call.in[0]), alignment(call.out)));
}

PrimitiveKernel transpose_kernel(const PrimitiveCall& call) {
    const auto pixel = static_cast<int>(size_of(call.out.type));
    const int unit = transpose_unit(call);
    const bool in_words =
        transpose_tile(pixel) > 0 && std::min(alignment(call.in[0]), alignment(call.out)) >= 4;
    return {PrimitiveKernel::transpose, {unit, pixel / unit, in_words ? std::max(unit, 4) : unit}};
}

std::array<View, 2> counted_views(const PrimitiveCall& call) {
    View source = call.in[0];
    View mask = call.in[1];
    if (source.continuous() && mask.continuous() && source.bytes() <= max_extent)
        source.size = mask.size = {static_cast<int>(source.size.area()), 1};
    return {source, mask};
}

PrimitiveKernel histogram_kernel(const PrimitiveCall& call) {
    const auto [source, mask] = counted_views(call);
    const bool packed =
        source.type.channels == 1 && std::min(alignment(source), alignment(mask)) == histogram_group;
    return {PrimitiveKernel::histogram, {call.op == ir::Op::otsu, mask.data != nullptr, packed}};
}

PrimitiveKernel reduce_to_row_kernel(const PrimitiveCall& call) {
    const View& source = call.in[0];
    const auto element = static_cast<int>(size_of(source.type.depth));
    return {PrimitiveKernel::reduce_to_row,
            {code(source.type.depth), code(call.out.type.depth), call.detail,
             alignment(source) >= column_group(element) * element}};
}

int row_team(const View& source) {
    constexpr std::size_t long_row_bytes = 8192;
    return source.row_bytes() >= long_row_bytes ? primitive_threads : 32;
}

PrimitiveKernel reduce_to_column_kernel(const PrimitiveCall& call) {
    const View& source = call.in[0];
    const bool narrow = source.type.channels <= max_narrow_channels;
    const int pixels =
        narrow && alignment(source) == 16 ? 16 / std::gcd(static_cast<int>(size_of(source.type)), 16) : 1;
    return {PrimitiveKernel::reduce_to_column,
            {code(source.type.depth), code(call.out.type.depth), call.detail,
             narrow ? source.type.channels : 0, pixels, row_team(source)}};
}

std::array<PrimitiveKernel, 3> integral_kernels(const PrimitiveCall& call) {
    const Type source = call.in[0].type;
    const int element = code(source.depth);
    const bool wraps = call.out.type.depth == Depth::s32;
    const int sum = wraps ? PrimitiveKernel::wrapping : code(Depth::f64);
    const int result = wraps ? sum : code(call.out.type.depth);
    return {{{PrimitiveKernel::integral_bands, {element, sum, call.detail}},
             {PrimitiveKernel::integral_scan, {sum}},
             {PrimitiveKernel::integral, {element, sum, result, call.detail, source.channels == 1}}}};
}

PrimitiveKernel correlate_kernel(const PrimitiveCall& call) {
    const Size taps = call.in[1].size;
    return {PrimitiveKernel::correlate,
            {code(call.out.type.depth), (taps.height - 1) % correlate_taps + 1, taps.height > correlate_taps,
             taps.area() > ir::taps_per_partial_sum, call.in[2].data != nullptr}};
}

std::vector<PrimitiveKernel> kernels_of(const PrimitiveCall& call) {
    switch (call.op) {
        case ir::Op::transpose: return {transpose_kernel(call)};
        case ir::Op::reduce_to_row: return {reduce_to_row_kernel(call)};
        case ir::Op::reduce_to_column: return {reduce_to_column_kernel(call)};
        case ir::Op::integral: {
            const auto kernels = integral_kernels(call);
            return {kernels.begin(), kernels.end()};
        }
        case ir::Op::correlate: return {correlate_kernel(call)};
        case ir::Op::gemm:
        case ir::Op::dft: return {};
        default: return {histogram_kernel(call)};
    }
}

}  // namespace pixfuse::cuda
