#pragma once

#include "ir/shared/coordinates.hpp"
#include "ir/shared/frame.hpp"
#include "ir/shared/interpolation.hpp"

// Which pixels a resize or a filter reads, and with what weights. The CPU back end includes this file and
// NVRTC compiles it. Each axis is a Blend: a resize sums along the rows first, and a filter down the columns
// first.
namespace pixfuse::ir {

/// A resize's Variant.
struct ResizeForm {
    Sampling across;
    Sampling down;
    bool coarse;   ///< Linear positions may be rounded to 32F, which is quicker, and enough for bytes.
    bool guarded;  ///< As a Blend.
    bool shrinks = false;  ///< A computed source, along both axes. A GPU may then keep that on the chip.

    /// Whether every pixel has taps_of() taps along each axis, at any scale.
    constexpr bool has_fixed_taps() const {
        return across == down && across != Sampling::area && !is_antialiased(across);
    }

    static constexpr ResizeForm unpack(unsigned bits) {
        return {static_cast<Sampling>(bits & 15), static_cast<Sampling>(bits >> 4 & 15), (bits & 256) != 0,
                (bits & 512) != 0, (bits & 1024) != 0};
    }
    constexpr unsigned packed() const {
        return static_cast<unsigned>(across) | static_cast<unsigned>(down) << 4 | (coarse ? 256U : 0U) |
               (guarded ? 512U : 0U) | (shrinks ? 1024U : 0U);
    }
};

/// A resize's payload.
struct Scaling {
    double x;  ///< Source pixels for each pixel of the result.
    double y;
    int width;  ///< Of the source.
    int height;
};

inline int nearest_index(int index, double scale, int size) {
    const double position = index * scale;
    return position < size ? static_cast<int>(position) : size - 1;
}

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
Taps<T> area_taps(int index, double scale, int size) {
    constexpr double sliver = 1e-3;  // OpenCV leaves out what is thinner.
    const double begin = index * scale;
    const double end = begin + scale;
    const double length = size - begin < scale ? size - begin : scale;
    const int high = end < size ? static_cast<int>(end) : size - 1;
    const int above = static_cast<int>(begin) + (static_cast<int>(begin) < begin ? 1 : 0);
    const int low = above < high ? above : high;
    const bool has_head = low - begin > sliver;
    const bool has_tail = end - high > sliver;
    const double rest = end - high < 1 ? end - high : 1;

    Taps<T> taps{has_head ? low - 1 : low, has_tail ? high : high - 1, 0, 0, 1 / static_cast<T>(length), 0};
    taps.count = taps.last - taps.first + 1;
    taps.head = has_head ? static_cast<T>(low - begin) * taps.body : taps.body;
    taps.tail = has_tail         ? static_cast<T>(rest < length ? rest : length) * taps.body
                : taps.count > 1 ? taps.body
                                 : taps.head;
    return taps;
}

template <class T>
Taps<T> resampling_taps(Sampling sampling, bool coarse, int index, double scale, int size) {
    if (sampling == Sampling::area) return area_taps<T>(index, scale, size);
    int first = 0;
    T fraction = 0;
    if (sampling == Sampling::linear) {
        const auto split = [&](auto position) {
            first = static_cast<int>(position) < size ? static_cast<int>(position) : size - 1;
            fraction = position > 0 ? static_cast<T>(position - static_cast<decltype(position)>(first)) : 0;
        };
        const double exact = (index + 0.5) * scale - 0.5;
        coarse&& size <= 1 << 16 ? split(static_cast<float>(exact)) : split(exact);
        if (!coarse) fraction = 1 - (1 - fraction);
    } else {
        first = nearest_index(index, scale, size);
        const double past = index + 1 - (first + 1) / scale;
        fraction = past > 0 && static_cast<float>(past) < 1 ? static_cast<T>(past) : 0;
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
        return border_index(reflects ? Mapping::reflect_101 : Mapping::replicate, at, size);
    }
    T weight(int tap) const { return kernel_weight(sampling, fma(static_cast<T>(tap), step, start)) * scale; }
};

constexpr bool has_kernel_taps(Sampling sampling) {
    return sampling >= Sampling::cubic;
}

template <class T>
KernelTaps<T> kernel_taps(Sampling sampling, int index, double scale, int size) {
    if (sampling == Sampling::unchanged) return {sampling, size, index};
    if (sampling == Sampling::pyramid_down) return {sampling, size, 2 * index - 2, 5, -2, 1, T{1} / 16};
    if (sampling == Sampling::pyramid_up)
        return {sampling, size, index / 2 - 1, 3, static_cast<T>(-2 - index % 2), 2, T{1} / 8};

    KernelTaps<T> taps{sampling, size, 0};
    const double centre = (index + 0.5) * scale;
    const int half = taps.count / 2;
    if (is_antialiased(sampling)) {
        const double stretch = scale > 1 ? scale : 1;
        const double begin = centre - half * stretch + 0.5;
        const double end = centre + half * stretch + 0.5;
        taps.first = begin > 0 ? static_cast<int>(begin) : 0;
        taps.count = (end < size ? static_cast<int>(end) : size) - taps.first;
        taps.step = 1 / static_cast<T>(stretch);
        taps.start = static_cast<T>(taps.first - centre + 0.5) * taps.step;
    } else {
        const double whole = floor(centre - 0.5);
        taps.first = static_cast<int>(whole) - half + 1;
        taps.start = static_cast<T>(1 - half) - static_cast<T>(centre - 0.5 - whole);
    }
    if (sampling == Sampling::cubic) return taps;
    T sum = 0;
    for (int tap = 0; tap < taps.count; ++tap) sum += taps.weight(tap);
    taps.scale = 1 / sum;
    return taps;
}

/// A filter's Variant, beside its Frame. Its weights are those across, those down, and if it is guarded the
/// gains of the two.
struct FilterForm {
    bool guarded;  ///< As a Blend.
    bool counts;   ///< Every weight is 1, and every sum a whole number that is exact in any order.
    /// Neither of those; the pixels are bytes; and each weight is 0 or has a size of 2^-40 to 2^20. A GPU may
    /// then scale the weights in place of converting the pixels.
    bool weighs_bytes;

    static constexpr FilterForm unpack(unsigned bits) {
        return {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
    }
    constexpr unsigned packed() const {
        return (guarded ? 1U : 0U) | (counts ? 2U : 0U) | (weighs_bytes ? 4U : 0U);
    }
    constexpr int weights(Frame frame) const { return frame.width + frame.height + (guarded ? 2 : 0); }
};

/// The source pixel that a pixfuse::Border shows at `index`, or -1 for a constant.
inline int tap_index(int border, int index, int size) {
    if (border == 0) return index >= 0 && index < size ? index : -1;
    return border_index(mapping_of(border), index, size);
}

}  // namespace pixfuse::ir
