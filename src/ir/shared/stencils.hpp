#pragma once

#include "ir/shared/coordinates.hpp"
#include "ir/shared/frame.hpp"
#include "ir/shared/scale.hpp"

// Which pixels a resize or a filter reads, and with what weights. The CPU back end includes this file and
// NVRTC compiles it. Each axis is a Blend: a resize sums along the rows first, and a filter down the columns
// first.
namespace pixfuse::ir {

/// A resize's Variant.
struct ResizeForm {
    Sampling across;
    Sampling down;
    bool guarded;          ///< As a Blend.
    bool shrinks = false;  ///< A computed source, along both axes. A GPU may then keep that on the chip.

    /// Whether every pixel has taps_of() taps along each axis, at any scale.
    constexpr bool has_fixed_taps() const {
        return across == down && across != Sampling::area && !is_antialiased(across);
    }

    static constexpr ResizeForm unpack(unsigned bits) {
        return {static_cast<Sampling>(bits & 15), static_cast<Sampling>(bits >> 4 & 15), (bits & 256) != 0,
                (bits & 512) != 0};
    }
    constexpr unsigned packed() const {
        return static_cast<unsigned>(across) | static_cast<unsigned>(down) << 4 | (guarded ? 256U : 0U) |
               (shrinks ? 512U : 0U);
    }
};

/// A resize's payload.
struct Scaling {
    Scale x;
    Scale y;
    int width;  ///< Of the source.
    int height;
};

/// Neighbouring source pixels along one axis, for linear and area sampling.
template <class T>
struct Taps {
    int first;
    int last;
    int count;  ///< A tap past `last` reads pixel `last` again.
    T head;
    T body;
    T tail;

    int index(int tap) const { return first + tap < last ? first + tap : last; }
    T weight(int tap) const { return tap == count - 1 ? tail : tap == 0 ? head : body; }
};

template <class T>
Taps<T> area_taps(int index, Scale scale, int size) {
    using R = Ruler<T>;
    constexpr auto sliver = R::pixel / 1000;  // OpenCV leaves out what is thinner.
    const auto begin = R::halves(2 * index, scale);
    const auto unbounded = R::halves(2U * index + 2, scale);
    const auto end = unbounded < size * R::pixel ? unbounded : size * R::pixel;
    const int high = R::floor_of(end) < size ? R::floor_of(end) : size - 1;
    const int above = -R::floor_of(-begin);
    const int low = above < high ? above : high;
    const auto head = low * R::pixel - begin;
    const auto tail = end - (high * R::pixel > begin ? high * R::pixel : begin);
    const bool has_head = head > sliver;
    const bool has_tail = end - high * R::pixel > sliver;

    Taps<T> taps{has_head ? low - 1 : low, has_tail ? high : high - 1, 0, 0, 1 / R::real(end - begin), 0};
    taps.count = taps.last - taps.first + 1;
    taps.head = has_head ? R::real(head) * taps.body : taps.body;
    taps.tail = has_tail ? R::real(tail) * taps.body : taps.count > 1 ? taps.body : taps.head;
    return taps;
}

template <class T>
Taps<T> resampling_taps(Sampling sampling, int index, Scale scale, int size) {
    using R = Ruler<T>;
    if (sampling == Sampling::area) return area_taps<T>(index, scale, size);
    int first = 0;
    T fraction = 0;
    if (sampling == Sampling::linear) {
        const auto position = R::halves(2U * index + 1, scale) - R::pixel / 2;
        const int whole = R::floor_of(position);
        first = whole < 0 ? 0 : whole < size ? whole : size - 1;
        fraction = whole < 0 ? 0 : 1 - (1 - R::fraction_of(position));
    } else {
        first = nearest_index(index, scale, size);
        const T past = 1 - R::real((first + 1) * R::pixel - R::halves(2 * index, scale)) / scale.value<T>();
        fraction = past > T{0x1p-23F} && static_cast<float>(past) < 1 ? past : 0;
    }
    const bool inner = first < size - 1;
    const T tail = inner ? fraction : 0;
    return {first, inner ? first + 1 : first, 2, 1 - tail, 0, tail};
}

/// As Taps, for the other kinds of sampling, whose weights are a function of the distance.
template <class T>
struct KernelTaps {
    Sampling sampling;
    int size;
    int first;
    int count = taps_of(sampling);
    T start = 0;  ///< The first tap's offset from the position, as the kernel measures it.
    T step = 1;
    T scale = 1;

    int index(int tap) const {
        const int at = first + tap;
        if (is_antialiased(sampling) || sampling == Sampling::unchanged) return at;
        const bool reflects =
            sampling == Sampling::pyramid_down || (sampling == Sampling::pyramid_up && at < 0);
        // No tap lies so far outside that it needs a second reflection.
        const int inside = !reflects ? at : at < 0 ? -at : at < size ? at : size - 1 - (at - size + 1);
        const int bounded = inside < size ? inside : reflects ? 0 : size - 1;
        return bounded > 0 ? bounded : 0;
    }
    T weight(int tap) const { return kernel_weight(sampling, fma(static_cast<T>(tap), step, start)) * scale; }
};

constexpr bool has_kernel_taps(Sampling sampling) {
    return sampling >= Sampling::cubic;
}

/// Before their weights are made to add up to 1.
template <class T>
KernelTaps<T> unscaled_taps(Sampling sampling, int index, Scale scale, int size) {
    using R = Ruler<T>;
    if (sampling == Sampling::unchanged) return {sampling, size, index};
    if (sampling == Sampling::pyramid_down) return {sampling, size, 2 * index - 2, 5, -2, 1, T{1} / 16};
    if (sampling == Sampling::pyramid_up)
        return {sampling, size, index / 2 - 1, 3, static_cast<T>(-2 - index % 2), 2, T{1} / 8};

    KernelTaps<T> taps{sampling, size, 0};
    const auto centre = R::halves(2U * index + 1, scale);
    const int half = taps.count / 2;
    if (is_antialiased(sampling)) {
        const auto reach = scale.whole > 0 ? R::halves(taps.count, scale) : half * R::pixel;
        const auto begin = centre - reach + R::pixel / 2;
        const auto end = centre + reach + R::pixel / 2;
        taps.first = begin > 0 ? R::floor_of(begin) : 0;
        taps.count = (end < size * R::pixel ? R::floor_of(end) : size) - taps.first;
        taps.step = scale.whole > 0 ? 1 / scale.value<T>() : 1;
        taps.start = R::real(taps.first * R::pixel - centre + R::pixel / 2) * taps.step;
    } else {
        taps.first = R::floor_of(centre - R::pixel / 2) - half + 1;
        taps.start = static_cast<T>(1 - half) - R::fraction_of(centre - R::pixel / 2);
    }
    return taps;
}

template <class T>
KernelTaps<T> kernel_taps(Sampling sampling, int index, Scale scale, int size) {
    KernelTaps<T> taps = unscaled_taps<T>(sampling, index, scale, size);
    if (sampling != Sampling::lanczos && !is_antialiased(sampling)) return taps;
    T sum = 0;
    for (int tap = 0; tap < taps.count; ++tap) sum += taps.weight(tap);
    taps.scale = 1 / sum;
    return taps;
}

/// What a GPU may count on, of a filter's weights along one axis.
enum class TapPattern : unsigned char {
    any,
    symmetric,
    ones,
    // These two are the axes of Sobel's smallest operator, over integers.
    smoothing,   ///< 1, 2, 1.
    difference,  ///< -1, 0, 1.
};

constexpr bool has_known_weights(TapPattern pattern) {
    return pattern >= TapPattern::ones;
}

/// A filter's Variant, beside its Frame. Its weights are those across, those down, and if it is guarded the
/// gains of the two.
struct FilterForm {
    bool guarded;  ///< As a Blend.
    bool counts;   ///< Every weight is 1, and every sum a whole number that is exact in any order.
    /// It is not guarded, and no weight is known; the pixels are bytes; and each weight is 0 or has a size of
    /// 2^-40 to 2^20. A GPU may then scale the weights in place of converting the pixels.
    bool weighs_bytes;
    TapPattern across;  ///< The weights are known along both axes, or along neither.
    TapPattern down;

    static constexpr FilterForm unpack(unsigned bits) {
        return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, static_cast<TapPattern>(bits >> 3 & 7),
                static_cast<TapPattern>(bits >> 6)};
    }
    constexpr unsigned packed() const {
        return (guarded ? 1U : 0U) | (counts ? 2U : 0U) | (weighs_bytes ? 4U : 0U) |
               static_cast<unsigned>(across) << 3 | static_cast<unsigned>(down) << 6;
    }
    constexpr int weights(Frame frame) const { return frame.width + frame.height + (guarded ? 2 : 0); }
};

/// The source pixel that a pixfuse::Border shows at `index`, or -1 for a constant.
inline int tap_index(int border, int index, int size) {
    if (border == 0) return index >= 0 && index < size ? index : -1;
    return border_index(mapping_of(border), index, size);
}

}  // namespace pixfuse::ir
