#include <pixfuse/channels.hpp>
#include <pixfuse/filters.hpp>
#include <pixfuse/integrals.hpp>
#include <pixfuse/matching.hpp>
#include <pixfuse/operators.hpp>
#include <pixfuse/reductions.hpp>
#include <pixfuse/signal.hpp>

#include <limits>

#include "ops/operands.hpp"

// Lewis, "Fast normalized cross-correlation", 1995.
namespace pixfuse {
namespace {

using namespace ops;

/// The 64F sum of each window that fits. Integers are exact in an integral, which would spread a float's NaN
/// and rounding over the image.
Expr window_sums(const Expr& x, Size window, bool squares) {
    const Rect kept{0, 0, x.size().width - window.width + 1, x.size().height - window.height + 1};
    if (size_of(x.depth()) > 1) {
        const Expr wide = convert(x, Depth::f64);
        return crop(box_sum(squares ? sqr(wide) : wide, window, {.anchor_x = 0, .anchor_y = 0}), kept);
    }
    const Expr table = squares ? sqr_integral(x) : integral(x);
    const auto corner = [&](int left, int top) { return crop(table, {left, top, kept.width, kept.height}); };
    return (corner(window.width, window.height) - corner(0, window.height)) -
           (corner(window.width, 0) - corner(0, 0));
}

/// The sums over the channels that every method is made of. The first three are about the means.
struct MatchSums {
    Expr products = 0;
    Expr window_spread = 0;
    Expr patch_spread = 0;
    Expr mean_products = 0;
    Expr mean_distance = 0;
    Expr window_energy = 0;
    Expr patch_energy = 0;

    void add_channel(const Expr& image, const Expr& patch) {
        const auto area = static_cast<double>(patch.size().area());
        const bool is_bytes = size_of(image.depth()) == 1;
        const Depth work = is_bytes ? Depth::f32 : Depth::f64;
        // Any level near the pixels' serves. For integers it is whole, so that sums stay exact.
        const Expr typical = mean(image, abs(image) < std::numeric_limits<double>::infinity());
        const Expr level = is_float(image.depth()) ? convert(typical, Depth::f32) : round(typical);
        const Expr centred = subtract(image, level, work);
        const Expr patch_mean = mean(patch);
        const Expr pattern = subtract(patch, patch_mean, Depth::f64);
        products =
            add(products, correlate(centred, convert(pattern, work), ConvolutionExtent::valid), Depth::f64);

        const Expr& summed = is_bytes ? image : centred;
        const Expr total = window_sums(summed, patch.size(), false);
        const Expr squares = window_sums(summed, patch.size(), true);
        const Expr spread = squares - total * total / area;
        const Expr window_mean = is_bytes ? total / area : total / area + level;
        // Below this, a spread is the sums' own rounding.
        constexpr double noise = 0x1p-48;
        window_spread += select(spread <= squares * noise, 0, spread);
        window_energy += is_bytes ? squares : max(squares + (total * 2 + level * area) * level, 0);
        const Extrema range = min_max(patch);
        patch_spread += select(range.min == range.max, 0, sqr_sum(pattern));
        patch_energy += sqr_sum(patch);
        mean_products += window_mean * patch_mean * area;
        mean_distance += sqr(window_mean - patch_mean) * area;
    }

    Expr result(Match method) const {
        Expr covariance = select(window_spread * patch_spread == 0, 0, products);
        Expr differences = clip(window_spread + patch_spread - covariance * 2 + mean_distance, 0,
                                std::numeric_limits<double>::infinity());
        const auto normed = [](const Expr& sum, const Expr& energies, double if_none) {
            return select(energies == 0, if_none, clip(sum / sqrt(energies), -1, 1));
        };
        switch (method) {
            case Match::sqdiff: return differences;
            case Match::sqdiff_normed: return normed(differences, window_energy * patch_energy, 1);
            case Match::ccorr: return covariance + mean_products;
            case Match::ccorr_normed:
                return normed(covariance + mean_products, window_energy * patch_energy, 0);
            case Match::ccoeff: return covariance;
            default: return select(patch_spread == 0, 1, normed(products, window_spread * patch_spread, 0));
        }
    }
};

}  // namespace

Expr match_template(const Expr& image, const Expr& patch, Match method) {
    constexpr std::string_view name = "match_template";
    check_image(name, image);
    check_image(name, patch);
    detail::check_enum(name, "method", method, Match::ccoeff_normed);
    if (image.type() != patch.type()) fail(name, "types differ (", image.type(), " and ", patch.type(), ")");
    if (patch.size().empty() || patch.size().width > image.size().width ||
        patch.size().height > image.size().height)
        fail(name, "the patch of ", patch.size(), " is empty, or does not fit in the image of ",
             image.size());
    MatchSums sums;
    for (int c = 0; c < image.channels(); ++c) sums.add_channel(channel(image, c), channel(patch, c));
    return convert(sums.result(method), Depth::f32);
}

}  // namespace pixfuse
