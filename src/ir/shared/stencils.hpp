#pragma once

#include "ir/shared/coordinates.hpp"

// Which pixels a resize or a filter reads, and with what weights. The CPU back end includes this file and
// NVRTC compiles it. A sum starts from 0 and takes its taps in rising order, by fused multiply-adds: a resize
// along the rows first, and a filter down the columns first.
namespace pixfuse::ir {

enum class Sampling : unsigned char { nearest, linear, area, area_enlarging };

/// A resize's payload.
struct Scaling {
    double x;  ///< Source pixels for each pixel of the result.
    double y;
    int width;  ///< Of the source.
    int height;
    int result_width;
};

inline int nearest_index(int index, double scale, int size) {
    const double position = index * scale;
    return position < size ? static_cast<int>(position) : size - 1;
}

/// Neighbouring source pixels along one axis.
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
Taps<T> resampling_taps(Sampling sampling, int index, double scale, int size) {
    if (sampling == Sampling::area) return area_taps<T>(index, scale, size);
    int first = 0;
    T fraction = 0;
    if (sampling == Sampling::linear) {
        const auto split = [&](auto position) {
            first = static_cast<int>(position) < size ? static_cast<int>(position) : size - 1;
            fraction = position > 0 ? static_cast<T>(position - static_cast<decltype(position)>(first)) : 0;
        };
        // OpenCV rounds positions to float, which shows in the result. Far out, that would be too coarse.
        const double exact = (index + 0.5) * scale - 0.5;
        size <= 1 << 16 ? split(static_cast<float>(exact)) : split(exact);
    } else {
        first = nearest_index(index, scale, size);
        const double past = index + 1 - (first + 1) / scale;
        fraction = past > 0 && static_cast<float>(past) < 1 ? static_cast<T>(past) : 0;
    }
    const bool inner = first < size - 1;
    const T tail = inner ? fraction : 0;
    return {first, inner ? first + 1 : first, 2, 1 - tail, 0, tail};
}

/// A filter's Variant. Its payload is a SourceRect: the anchor, and the source's size. Its weights are those
/// across, and then those down.
struct FilterForm {
    int across;
    int down;
    int border_x;  ///< A pixfuse::Border.
    int border_y;

    static constexpr FilterForm unpack(int form_bits) {
        return {form_bits & 31, form_bits >> 5 & 31, form_bits >> 10 & 7, form_bits >> 13};
    }
    constexpr int packed() const { return across | down << 5 | border_x << 10 | border_y << 13; }
};

/// The source pixel that a filter reads at `index`, or -1 for a constant border's 0.
inline int tap_index(int border, int index, int size) {
    if (border == 0) return index >= 0 && index < size ? index : -1;
    return border_index(static_cast<Mapping>(border - 1 + static_cast<int>(Mapping::replicate)), index, size);
}

}  // namespace pixfuse::ir
