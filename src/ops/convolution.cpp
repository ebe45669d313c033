#include <pixfuse/arithmetic.hpp>
#include <pixfuse/channels.hpp>
#include <pixfuse/layout.hpp>
#include <pixfuse/polar.hpp>
#include <pixfuse/signal.hpp>

#include <algorithm>

#include "core/geometry.hpp"
#include "ops/convolution.hpp"
#include "ops/operands.hpp"

namespace pixfuse {
namespace {

using namespace ops;

/// The three transforms of an element cost as much as this many taps, as measured in docs/performance.md.
constexpr double taps_per_transform = 460;
/// A CPU transforms blocks of a few times the kernel's side, as long as those stay in its caches.
constexpr int longest_kernel_in_blocks = 129;

/// One axis of a convolution.
struct Axis {
    /// With `from_origin`, a part of the extent's length is kept from the start of the full convolution.
    Axis(int image_length, int kernel_length, ConvolutionExtent extent, bool from_origin)
        : image(image_length),
          kernel(kernel_length),
          start(extent == ConvolutionExtent::valid  ? kernel - 1
                : extent == ConvolutionExtent::same ? (kernel - 1) / 2
                                                    : 0),
          result(extent == ConvolutionExtent::same ? image : image + kernel - 1 - 2 * start) {
        if (from_origin) start = 0;
    }

    /// The shortest length with only the factors 2, 3 and 5 whose wrap-around misses the part that is kept.
    std::int64_t transform_length() const {
        const std::int64_t least = std::max(image + kernel - 1 - start, kernel);
        std::int64_t best = 2 * least;
        for (std::int64_t fives = 1; fives < best; fives *= 5) {
            for (std::int64_t threes = fives; threes < best; threes *= 3) {
                std::int64_t length = 2 * threes;  // Real transforms are faster on even lengths.
                while (length < least) length *= 2;
                best = std::min(best, length);
            }
        }
        return least == 1 ? 1 : best;
    }

    std::int64_t image;
    std::int64_t kernel;
    std::int64_t start;  ///< Of the result, in the full convolution.
    std::int64_t result;
};

Expr padded(const Expr& x, Size size) {
    return pad(x, {.bottom = size.height - x.size().height, .right = size.width - x.size().width});
}

/// The half spectrum of a kernel that is padded to `size`.
Expr response_of(const Expr& kernel, Size size) {
    constexpr std::int64_t worth_more_launches = 1 << 21;
    if (size.area() < worth_more_launches || kernel.size().width > size.width / 8 || size.height < 3)
        return real_dft(padded(kernel, size));
    // Most columns are 0, and need no transform. That leaves the upper rows, which the lower ones mirror.
    const Expr columns =
        real_dft(padded(transpose(kernel), {size.height, kernel.size().width}), {.by_rows = true});
    const int upper = columns.size().width;
    const int lower = size.height - upper;
    const int half = size.width / 2 + 1;
    const Expr rows = dft(padded(transpose(columns), {size.width, upper}), {.by_rows = true});
    const Expr opposite =
        crop(pad(rows, {.right = 1}, Border::wrap), {size.width + 1 - half, 1, half, lower});
    return add(pad(crop(rows, {0, 0, half, upper}), {.bottom = lower}),
               pad(multiply(flip(opposite, Flip::both), Scalar(1, -1)), {.top = upper}));
}

/// The full convolution, wrapped around at `size`. One transform of the whole image makes it, so there are no
/// tiles and no seams. `planes` are the image's channels, padded to that size.
Expr by_transforms(std::vector<Expr> planes, const Expr& kernel, Size size) {
    const Expr response = response_of(kernel, size);
    for (Expr& plane : planes) {
        const Expr product = multiply_spectra(real_dft(plane), response, Conjugate::none,
                                              1 / static_cast<double>(size.area()));
        plane = inverse_real_dft(product, size.width);
    }
    return merge(planes);
}

Expr filter(std::string_view name, const Expr& image, const Expr& kernel, ConvolutionExtent extent,
            ConvolutionMethod method, bool flipped, bool from_origin = false) {
    check_image(name, image);
    check_image(name, kernel);
    detail::check_enum(name, "extent", extent, ConvolutionExtent::full);
    detail::check_enum(name, "method", method, ConvolutionMethod::fft);
    if (kernel.channels() != 1) fail(name, "the kernel must have 1 channel, not ", kernel.channels());
    if (kernel.size().empty()) fail(name, "the kernel is empty");
    const Depth depth = working_depth({image, kernel}, Depth::f32);
    const Type type(depth, image.channels());
    if (image.size().empty()) return ir::make_image(Op::correlate, {}, type, {image, kernel});

    const Axis x(image.size().width, kernel.size().width, extent, from_origin);
    const Axis y(image.size().height, kernel.size().height, extent, from_origin);
    if (x.result <= 0 || y.result <= 0)
        fail(name, "the kernel of ", kernel.size(), " does not fit in the image of ", image.size());
    detail::check_shape(name, x.result, y.result, type);
    const Rect kept{static_cast<int>(x.start), static_cast<int>(y.start), static_cast<int>(x.result),
                    static_cast<int>(y.result)};
    const Expr pixels = ir::convert(image, depth);
    const Expr weights = ir::convert(kernel, depth);

    const auto correlation = [&](const Expr& source, const Expr& estimate, bool by_blocks = false) {
        const ir::Correlation how{kernel.size().width - 1 - kept.x, kernel.size().height - 1 - kept.y,
                                  flipped, by_blocks};
        return ir::make_image(Op::correlate, {kept.width, kept.height}, source.type(),
                              {source, weights, estimate}, {}, ir::Payload::of(how));
    };
    Expr direct = correlation(pixels, {});
    const auto taps = static_cast<double>(kernel.size().area());
    // Only this form shows which pixels a part needs.
    if (is_part(image) || method == ConvolutionMethod::direct ||
        (method == ConvolutionMethod::automatic && taps <= taps_per_transform))
        return direct;

    const std::int64_t width = x.transform_length();
    const std::int64_t height = y.transform_length();
    const double taps_per_element =
        taps * static_cast<double>(x.result * y.result) / static_cast<double>(width * height);
    if (method == ConvolutionMethod::automatic && taps_per_element <= taps_per_transform) return direct;
    detail::check_shape(name, width, height, depth);
    const Size size{static_cast<int>(width), static_cast<int>(height)};
    std::vector<Expr> planes = split(pixels);
    for (Expr& plane : planes) plane = padded(plane, size);
    const Expr estimate = by_transforms(planes, flipped ? weights : flip(weights, Flip::both), size);
    // Transforms spread one NaN or infinity everywhere. So the pass that crops their result also checks it,
    // and works out directly what is not finite. A lone plane is in memory already, and its padding changes
    // no sum.
    Expr whole = method == ConvolutionMethod::automatic && is_float(image.depth())
                     ? correlation(planes.size() == 1 ? planes[0] : pixels, estimate)
                     : crop(estimate, kept);
    if (method == ConvolutionMethod::fft || std::max(x.kernel, y.kernel) > longest_kernel_in_blocks)
        return whole;
    planes = split(pixels);
    for (Expr& plane : planes) plane = correlation(plane, {}, true);
    return by_device(whole, merge(planes));
}

}  // namespace

Expr convolve(const Expr& image, const Expr& kernel, ConvolutionExtent extent, ConvolutionMethod method) {
    return filter("convolve", image, kernel, extent, method, true);
}

Expr ops::convolve_from_origin(const Expr& image, const Expr& kernel) {
    return filter("convolve", image, kernel, ConvolutionExtent::valid, ConvolutionMethod::automatic, true,
                  true);
}

Expr correlate(const Expr& image, const Expr& kernel, ConvolutionExtent extent, ConvolutionMethod method) {
    return filter("correlate", image, kernel, extent, method, false);
}

}  // namespace pixfuse
