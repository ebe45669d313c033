#pragma once

#include "cuda/device/other_lanes.cuh"
#include "ir/shared/frame.hpp"

// How a warp reads the rows of its swath, from memory or from the chip, with their borders.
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
    static constexpr bool is_on_chip = false, has_whole_groups = access == Access::aligned;

    Plane plane;

    template <int K>
    void read_groups(Group* rows, int x, int y) const {
        const u8* row = pixel_address<u8, C * sizeof(T)>(plane, x, y);
#pragma unroll
        for (int k = 0; k < K; ++k, row += plane.step)
            rows[k] = read_as<T, P * C, access>(reinterpret_cast<const T*>(row));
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
    static constexpr bool is_on_chip = false, has_whole_groups = Whole::has_whole_groups;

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

    template <int K>
    void read_groups(Group* rows, int x, int y) const {
        if constexpr (C * sizeof(T) <= 4) {
            typename Whole::Group all[K];
            whole.template read_groups<K>(all, x, y);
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

/// Each row has the first piece of every lane's group, then the second, and so on, so that no access has a
/// bank conflict.
template <class Element, int P, int C>
struct OnChip {
    using T = Element;
    using Group = Vec<T, P * C>;
    static constexpr int pixels = P, channels = C, margin = 0;
    static constexpr bool is_on_chip = true, has_whole_groups = true;
    static constexpr int piece = widest_access(Group::bytes);
    using Piece = Vec<T, piece / sizeof(T)>;

    u8* memory;
    int left;
    int top;
    u32 rows;

    OnChip(const Tile& tile, int offset, int halo, int count)
        : memory(tile.shared + offset), left(tile.left), top(tile.top - halo), rows(count) {}

    T* at(int row, int lane, u32 byte) const {
        return reinterpret_cast<T*>(memory + row * (32 * Group::bytes) + (byte / piece * 32 + lane) * piece +
                                    byte % piece);
    }

    void write_group(int y, const Group& v) const {
#pragma unroll
        for (int byte = 0; byte < Group::bytes; byte += piece)
            write<piece>(at(y - top, threadIdx.x % 32, byte), part_of<Piece::count>(v, byte / sizeof(T)));
    }

    template <int K>
    void read_groups(Group* groups, int /*x*/, int y) const {
#pragma unroll
        for (int k = 0; k < K; ++k) {
            Piece pieces[Group::bytes / piece];
#pragma unroll
            for (int byte = 0; byte < Group::bytes; byte += piece)
                pieces[byte / piece] = read<T, Piece::count, piece>(at(y - top + k, threadIdx.x % 32, byte));
            if constexpr (piece >= 4) {
                groups[k] = from_words<T, P * C>(
                    [&](int w) { return pieces[w / Piece::words].word[w % Piece::words]; });
            } else {
                groups[k] = from_lanes<T, P * C>(
                    [&](int i) { return lane(pieces[i / Piece::count], i % Piece::count); });
            }
        }
    }

    /// The rows and the pixels that matter lie in the tile.
    int nearest_row(int y) const { return top + min(static_cast<u32>(y - top), rows - 1); }
    Number<T> element(int x, int y, int channel) const {
        const u32 column = min(static_cast<u32>(x - left), 32U * P - 1);
        return read_number(at(y - top, column / P, (column % P * C + channel) * sizeof(T)));
    }

    Vec<T, C> pixel(int x, int y) const {
        return from_elements<T, C>([&](int c) { return element(x, y, c); });
    }
};

/// The row that a border shows next.
template <class Image, class Walk>
inline int next_row(const Image& image, Walk& down) {
    if constexpr (Image::is_on_chip) return image.nearest_row(down.next());
    return down.next();
}

/// K groups from (x, y) down, element by element.
template <int K, int border_x, int border_y, class Image>
inline void read_elements(typename Image::Group* groups, const Image& image, int x, int y, int width,
                          int height) {
    constexpr int P = Image::pixels, C = Image::channels;
    BorderWalk<border_x> across(x, width);
    BorderWalk<border_y> down(y, height);
    int columns[P];
#pragma unroll
    for (int p = 0; p < P; ++p) columns[p] = across.next();
#pragma unroll
    for (int k = 0; k < K; ++k) {
        const int row = next_row(image, down);
        groups[k] = from_elements<typename Image::T, P * C>(
            [&](int i) { return image.element(columns[i / C], row, i % C); });
    }
}

/// A group that is not wholly inside the image. It is a call, as few warps come here.
template <int border_x, int border_y, class Image>
static __noinline__ typename Image::Group edge_group(Image image, int x, int y, int width, int height) {
    typename Image::Group group;
    read_elements<1, border_x, border_y>(&group, image, x, y, width, height);
    return group;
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

/// The thread's groups in K rows, from y on. K is at most 32.
template <int K, int border_x, int border_y, class Image, class Group>
inline void read_rows(Group* rows, const Image& image, const Tile& tile, bool is_inner_swath, int y) {
    constexpr int P = Image::pixels, margin = Image::margin;
    constexpr bool outside_is_unused = border_x == 0 && border_y == 0;
    if (is_inner_swath || (outside_is_unused && Image::is_on_chip))
        return image.template read_groups<K>(rows, tile.x, y);
    // That takes less code than the calls below, and fewer registers.
    if constexpr (Image::is_on_chip && sizeof(typename Image::T) >= 4)
        return read_elements<K, border_x, border_y>(rows, image, tile.x, y, tile.width, tile.height);
    if (Image::has_whole_groups || tile.width >= P + 2 * margin) {
        const int x = min(max(tile.x, margin), tile.width - P - margin);
        BorderWalk<border_y> down(y, tile.height);
#pragma unroll
        for (int k = 0; k < K; ++k) image.template read_groups<1>(rows + k, x, next_row(image, down));
    }
    if constexpr (!(border_x == 0 && Image::has_whole_groups)) {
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
