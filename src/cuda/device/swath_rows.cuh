#pragma once

#include "cuda/device/other_lanes.cuh"
#include "ir/shared/frame.hpp"

// How a warp reads the rows of its swath, from memory, with their borders.
namespace pixfuse::cuda {

/// The indices that a pixfuse::Border shows, one after another, with no branch. A constant border shows the
/// nearest pixel here, and with_outside() replaces that.
template <int border>
struct BorderWalk {
    static constexpr bool clamps = border <= 1;
    static constexpr auto mapping = ir::mapping_of(border);
    static constexpr u32 repeats_edge = mapping == ir::Mapping::reflect;

    BorderWalk(int first, int length) : size(length), phase(first) {
        period = mapping == ir::Mapping::wrap ? size : max(2 * (size - 1 + repeats_edge), 1U);
        if (!clamps) phase = first < 0 ? period - 1 - ~phase % period : phase % period;
    }

    int next() {
        if constexpr (clamps) return min(max(static_cast<int>(phase++), 0), static_cast<int>(size - 1));
        const u32 shown = mapping == ir::Mapping::wrap ? phase : min(phase, period - repeats_edge - phase);
        phase = phase + 1 == period ? 0 : phase + 1;
        return shown;
    }

    u32 size;
    u32 phase;
    u32 period;
};

template <class Element, int P, int C, Access access>
struct InMemory {
    using T = Element;
    using Group = Vec<T, P * C>;
    static constexpr int pixels = P, channels = C;
    static constexpr int margin = access == Access::shifted && sizeof(T) < 4 ? shifted_margin : 0;
    static constexpr bool has_whole_groups = access == Access::aligned;

    Plane plane;

    template <int K, Access how = access>
    void read_groups(Group* rows, int x, int y) const {
        const auto read_each = [&](auto read_group) {
            const u8* row = pixel_address<u8, C * sizeof(T)>(plane, x, y);
#pragma unroll
            for (int k = 0; k < K; ++k, row += plane.step)
                rows[k] = read_group(reinterpret_cast<const T*>(row));
        };
        // A group that is not aligned mostly has pixels that are.
        constexpr int of_pixel = widest_access(C * sizeof(T));
        if constexpr (how == Access::shifted && of_pixel > sizeof(T) &&
                      of_pixel >= (has_whole_groups ? 4 : 8)) {
            if (has_whole_groups || (reinterpret_cast<u64>(plane.data) | plane.step) % of_pixel == 0)
                return read_each([](const T* first) { return read<T, P * C, of_pixel>(first); });
        }
        read_each([](const T* first) { return read_as<T, P * C, how>(first); });
    }

    Number<T> element(int x, int y, int channel) const {
        return read_number(pixel_address<T, C>(plane, x, y) + channel);
    }
};

/// The channel whose turn it is, of an image with C.
template <class Element, int P, int C, Access access>
struct ChannelInMemory {
    using T = Element;
    using Group = Vec<T, P>;
    using Whole = InMemory<T, P, C, access>;
    static constexpr int pixels = P, channels = 1, margin = Whole::margin;
    static constexpr bool has_whole_groups = Whole::has_whole_groups;

    Whole whole;
    int channel;

    /// A word of the group lies in C words of whole pixels. For each channel, the 16 bits of the permutation
    /// that takes its bytes out of word `last`, and keeps those of the words before it.
    static constexpr u64 permutations(int last) {
        u64 all = 0;
        for (int i = 0; i < 4 * C; ++i) {
            const int byte = (i % 4 / sizeof(T) * C + i / 4) * sizeof(T) + i % sizeof(T);
            all |= static_cast<u64>(byte / 4 == last ? 4 + byte % 4 : last == 1 ? byte % 4 : i % 4) << 4 * i;
        }
        return all;
    }

    template <int last>
    u32 picked(const typename Whole::Group& all, int w) const {
        const u32 word = all.word[min(w * C + last, all.words - 1)];
        if constexpr (last > 0) {
            constexpr u64 choices = permutations(last);
            return __byte_perm(picked<last - 1>(all, w), word, choices >> 16 * channel);
        }
        return word;
    }

    template <int K, Access how = access>
    void read_groups(Group* rows, int x, int y) const {
        if constexpr (C * sizeof(T) <= 4) {
            typename Whole::Group all[K];
            whole.template read_groups<K, how>(all, x, y);
#pragma unroll
            for (int k = 0; k < K; ++k)
                rows[k] = from_words<T, P>([&](int w) { return picked<C - 1>(all[k], w); });
        } else {
            const u8* row = pixel_address<u8, C * sizeof(T)>(whole.plane, x, y) + channel * sizeof(T);
#pragma unroll
            for (int k = 0; k < K; ++k, row += whole.plane.step) {
                rows[k] = from_elements<T, P>(
                    [&](int p) { return read_number(reinterpret_cast<const T*>(row) + p * C); });
            }
        }
    }

    Number<T> element(int x, int y, int /*channel*/) const { return whole.element(x, y, channel); }
};

/// A group that is not wholly inside the image, element by element. It is a call, as few warps come here.
template <int border_x, int border_y, class Image>
static __noinline__ typename Image::Group edge_group(Image image, int x, int y, int width, int height) {
    constexpr int P = Image::pixels, C = Image::channels;
    BorderWalk<border_x> across(x, width);
    int columns[P];
#pragma unroll
    for (int p = 0; p < P; ++p) columns[p] = across.next();
    const int row = ir::border_index(ir::mapping_of(border_y), y, height);
    return from_elements<typename Image::T, P * C>(
        [&](int i) { return image.element(columns[i / C], row, i % C); });
}

/// The rows of the lanes that are not `inner`. A lane reads one group for them, so that all are read at once.
template <int K, int border_x, int border_y, class Image, class Group>
inline void read_edge_lanes(Group* rows, const Image& image, const Tile& tile, int y, u32 inner) {
    constexpr int P = Image::pixels, at_once = 32 / K;
    const int lane = threadIdx.x % 32;
    // They lie on both sides of the inner ones. Those beyond the margin serve no pixel.
    const int before = max(__ffs(inner) - 1, 0), skipped = __popc(inner);
    const int count = min((tile.width - tile.left + P - 1) / P + tile.margin_lanes, 32) - skipped;
    const int rank = (inner >> lane & 1) != 0 ? -1 : lane < before ? lane : lane - skipped;
#pragma unroll 1
    for (int first = 0; first < count; first += at_once) {
        const int served = min(first + lane / K, count - 1);
        const Group group = edge_group<border_x, border_y>(
            image, tile.left + (served < before ? served : served + skipped) * P, y + lane % K, tile.width,
            tile.height);
        const bool receives = rank >= first && rank < first + at_once;
#pragma unroll
        for (int i = 0; i < K * Group::words; ++i) {
            u32& word = rows[i / Group::words].word[i % Group::words];
            const u32 read =
                __shfl_sync(~0U, group.word[i % Group::words], (rank - first) * K + i / Group::words);
            word = receives ? read : word;
        }
    }
}

/// What a border shows in a thread's group, where the image has whole groups and is wider than the tile's
/// margin. Those are neighbouring pixels, which take one read as any others do.
template <int border, int P>
struct ShownGroup {
    static constexpr ir::Mapping mapping = ir::mapping_of(border);
    static constexpr int skips_edge = mapping == ir::Mapping::reflect_101;
    static constexpr bool reflects = mapping == ir::Mapping::reflect || skips_edge;

    bool is_before;
    bool is_after;
    int first;  ///< The leftmost of the pixels.

    explicit ShownGroup(const Tile& tile) : is_before(tile.x < 0), is_after(tile.x >= tile.width) {
        const int last = tile.width - P;
        const int before = reflects ? skips_edge - P - tile.x : tile.x + tile.width;
        const int after = reflects ? last - skips_edge - (tile.x - tile.width) : tile.x - tile.width;
        first = tile.x;
        if (reflects || mapping == ir::Mapping::wrap)
            first = is_before ? before : first, first = is_after ? after : first;
        first = min(max(first, 0), last);  // Lanes past the margin serve no pixel.
    }

    template <class Image>
    typename Image::Group in_row(const Image& image, int y) const {
        using T = typename Image::T;
        constexpr int C = Image::channels, bytes = C * sizeof(T);
        typename Image::Group read;
        image.template read_groups<1, skips_edge ? Access::shifted : Access::aligned>(&read, first, y);
        // If it holds, pixel p is pixel_of(p) of those that were read.
        const auto where = [&](bool holds, auto pixel_of, const auto& otherwise) {
            return from_words<T, P * C>([&](int w) {
                const auto place = [&](int i) {
                    const int byte = min(4 * w + i, P * bytes - 1);
                    return pixel_of(byte / bytes) * bytes + byte % bytes;
                };
                const u32 moved = bytes % 4 == 0 ? read.word[place(0) / 4] : four_bytes(read, place);
                return holds ? moved : otherwise.word[w];
            });
        };
        if constexpr (reflects) {
            const auto reversed = [](int p) { return P - 1 - p; };
            return where(is_before | is_after, reversed, read);
        } else if constexpr (border != 0 && mapping == ir::Mapping::replicate) {
            const auto leftmost = [](int) { return 0; };
            const auto rightmost = [](int) { return P - 1; };
            return where(is_before, leftmost, where(is_after, rightmost, read));
        } else {
            return read;
        }
    }
};

/// The thread's groups in K rows, from y on. K is at most 32.
template <int K, int border_x, int border_y, class Image, class Group>
inline void read_rows(Group* rows, const Image& image, const Tile& tile, bool is_inner_swath, int y) {
    constexpr int P = Image::pixels, margin = Image::margin;
    if (is_inner_swath) return image.template read_groups<K>(rows, tile.x, y);
    const int row_of_lane = ir::border_index(ir::mapping_of(border_y), y + threadIdx.x % 32, tile.height);
    if constexpr (Image::has_whole_groups) {
        const ShownGroup<border_x, P> shown(tile);
#pragma unroll
        for (int k = 0; k < K; ++k) rows[k] = shown.in_row(image, __shfl_sync(~0U, row_of_lane, k));
    } else {
        if (tile.width >= P + 2 * margin) {
            const int x = min(max(tile.x, margin), tile.width - P - margin);
#pragma unroll
            for (int k = 0; k < K; ++k)
                image.template read_groups<1>(rows + k, x, __shfl_sync(~0U, row_of_lane, k));
        }
        const u32 inner = __ballot_sync(~0U, tile.x >= margin && tile.x <= tile.width - P - margin);
        if (inner != ~0U) read_edge_lanes<K, border_x, border_y>(rows, image, tile, y, inner);
    }
}

/// Row y, with `outside` where a constant border shows.
template <int P, unsigned frame_bits, class T, int N>
inline Vec<T, N> with_outside(const Vec<T, N>& row, const Vec<T, N / P>& outside, const Tile& tile, int y) {
    constexpr ir::Frame frame = ir::Frame::unpack(frame_bits);
    constexpr int C = N / P;
    if constexpr (frame.border_x != 0 && frame.border_y != 0) return row;
    const auto columns = from_truths<T, N>(
        [&](int i) { return frame.border_x != 0 || static_cast<u32>(tile.x + i / C) < tile.width; });
    const bool is_shown = frame.border_y != 0 || static_cast<u32>(y) < tile.height;
    const auto border = op::splat<P, C>(outside);
    const auto shown = op::select(columns, row, border);
    return from_words<T, N>([&](int w) { return is_shown ? shown.word[w] : border.word[w]; });
}

}  // namespace pixfuse::cuda
