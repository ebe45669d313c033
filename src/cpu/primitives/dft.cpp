#define POCKETFFT_NO_MULTITHREADING
#include <pocketfft/pocketfft_hdronly.h>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {
namespace {

using detail::View;

// pocketfft's numbers for the axes that a transform may run along.
constexpr std::size_t down_columns = 0;
constexpr std::size_t along_rows = 1;

/// A transform of one byte takes about as long as moving this many.
constexpr std::size_t cost_of_a_byte = 16;

pocketfft::stride_t strides_of(const View& view) {
    return {static_cast<std::ptrdiff_t>(view.step), static_cast<std::ptrdiff_t>(size_of(view.type))};
}

/// A real result comes from a half spectrum, and a real source leaves one. The views may be the same.
template <class Real>
void transform_lines(const View& source, const View& target, std::size_t axis, bool inverse) {
    using Complex = std::complex<Real>;
    const Size size = (target.type.channels == 1 ? target : source).size;
    const pocketfft::shape_t shape{static_cast<std::size_t>(size.height),
                                   static_cast<std::size_t>(size.width)};
    if (source.type.channels == 1) {
        pocketfft::r2c(shape, strides_of(source), strides_of(target), axis, !inverse, source.row<Real>(0),
                       target.row<Complex>(0), Real{1});
    } else if (target.type.channels == 1) {
        pocketfft::c2r(shape, strides_of(source), strides_of(target), axis, !inverse, source.row<Complex>(0),
                       target.row<Real>(0), Real{1});
    } else {
        pocketfft::c2c(shape, strides_of(source), strides_of(target), {axis}, !inverse,
                       source.row<Complex>(0), target.row<Complex>(0), Real{1});
    }
}

/// Threads take strips of lines, so that they share no cache line and can fill pocketfft's vectors.
void transform_axis(const View& source, const View& target, std::size_t axis, bool inverse) {
    constexpr int strip = 8;
    const auto transform = target.type.depth == Depth::f32 ? transform_lines<float> : transform_lines<double>;
    const int lines = axis == along_rows ? source.size.height : source.size.width;
    const auto run_strips = [&](std::int64_t first, std::int64_t last) {
        const auto start = static_cast<int>(first * strip);
        const int count = static_cast<int>(std::min<std::int64_t>(last * strip, lines)) - start;
        const auto part = [&](const View& view) {
            return view.part(axis == along_rows ? Rect{0, start, view.size.width, count}
                                                : Rect{start, 0, count, view.size.height});
        };
        transform(part(source), part(target), axis, inverse);
    };
    try {
        detail::parallel_for(detail::divide_up(lines, strip), cost_of_a_byte * target.bytes(), run_strips);
    } catch (const std::bad_alloc&) {
        detail::fail<OutOfMemoryError>("dft", "no room in host memory for a transform of ", source.size);
    }
}

}  // namespace

void dft(const detail::PrimitiveCall& call) {
    const auto [inverse, by_rows] = call.payload.as<ir::Transform>();
    const View& source = call.operand(0);
    const View& target = call.result();
    if (source.size.width == 1) return transform_axis(source, target, down_columns, inverse);
    const bool columns = !by_rows && source.size.height > 1;
    if (columns && target.type.channels == 1) transform_axis(source, source, down_columns, inverse);
    transform_axis(source, target, along_rows, inverse);
    if (columns && target.type.channels == 2) transform_axis(target, target, down_columns, inverse);
}

}  // namespace pixfuse::cpu
