#pragma once

// Coordinate maps. The CPU back end includes this file and NVRTC compiles it, so it includes nothing.
namespace pixfuse::ir {

enum class Mapping : unsigned char { flip_x, flip_y, flip_xy, replicate, reflect, wrap, reflect_101 };

constexpr bool reverses_x(Mapping mapping) {
    return mapping == Mapping::flip_x || mapping == Mapping::flip_xy;
}

/// Of a pixfuse::Border. A constant one is laid over the nearest pixel.
constexpr Mapping mapping_of(int border) {
    return static_cast<Mapping>(static_cast<int>(Mapping::replicate) + (border > 0 ? border - 1 : 0));
}

/// Where a map's source lies in its result.
struct SourceRect {
    int left;
    int top;
    int width;
    int height;
};

/// Neighbouring pixels of one row, followed through maps by their two ends. While the run is regular, the
/// pixels between the ends are still neighbours, in rising or falling order.
struct Run {
    int first;
    int last;
    int y;
    bool regular;
};

/// The index in [0, size) whose value a border shows at `index`.
inline int border_index(Mapping mapping, int index, int size) {
    if (index >= 0 && index < size) return index;
    if (mapping == Mapping::replicate || size == 1) return index < 0 ? 0 : size - 1;
    const auto length = static_cast<unsigned>(size);
    const auto ahead = static_cast<unsigned>(index);
    if (mapping == Mapping::wrap) {
        return static_cast<int>(index < 0 ? length - 1 - ~ahead % length : ahead % length);
    }
    const unsigned repeats_edge = mapping == Mapping::reflect ? 1 : 0;
    const unsigned period = 2 * (length - 1 + repeats_edge);
    unsigned phase = index < 0 ? 0 - ahead - repeats_edge : ahead;
    if (phase >= period) phase %= period;
    return static_cast<int>(phase < length ? phase : period - repeats_edge - phase);
}

/// From a map's result to its source.
inline Run follow(Mapping mapping, SourceRect source_rect, Run run) {
    if (mapping <= Mapping::flip_xy) {
        if (reverses_x(mapping))
            run = {source_rect.width - 1 - run.first, source_rect.width - 1 - run.last, run.y, run.regular};
        if (mapping != Mapping::flip_x) run.y = source_rect.height - 1 - run.y;
        return run;
    }
    const int first = run.first - source_rect.left;
    const int last = run.last - source_rect.left;
    const bool within = first >= 0 && last >= 0 && first < source_rect.width && last < source_rect.width;
    return {border_index(mapping, first, source_rect.width), last,
            border_index(mapping, run.y - source_rect.top, source_rect.height), run.regular && within};
}

inline bool covers(SourceRect source_rect, int x, int y) {
    return x >= source_rect.left && x - source_rect.left < source_rect.width && y >= source_rect.top &&
           y - source_rect.top < source_rect.height;
}

}  // namespace pixfuse::ir
