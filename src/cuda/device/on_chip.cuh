#pragma once

#include "cuda/device/tiles.cuh"

// A tier's result in shared memory, which later tiers read.
namespace pixfuse::cuda {

/// Each row has the first piece of every lane's group, then the second, and so on, so that no access has a
/// bank conflict.
template <class Element, int P, int C>
struct OnChip {
    using T = Element;
    using Group = Vec<T, P * C>;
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
    void read_groups(Group* groups, int y) const {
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

    T* element_at(int x, int y, int channel) const {
        const u32 column = min(static_cast<u32>(x - left), 32U * P - 1);
        return at(y - top, column / P, (column % P * C + channel) * sizeof(T));
    }

    Vec<T, C> pixel(int x, int y) const {
        return from_elements<T, C>([&](int c) { return read_number(element_at(x, y, c)); });
    }

    /// Writes what the borders show around the image, so that a tier reads all tiles alike. Constant ones are
    /// left to with_outside(). The whole block must call it, after a barrier.
    template <int threads, int border_x, int border_y, int reach_x>
    void surround(const Tile& tile) const {
        const int bottom = top + rows;
        if (border_y != 0 && (top < 0 || bottom > tile.height)) write_outer_rows<threads, border_y>(tile);
        if constexpr (border_x != 0 && reach_x > 0) {
            if (left < 0 || left + 32 * P > tile.width) write_outer_columns<threads, border_x, reach_x>(tile);
        }
    }

    /// All of the halo, as a running sum down a swath must meet no stale value.
    template <int threads, int border>
    void write_outer_rows(const Tile& tile) const {
        const int halo = tile.top - top;
#pragma unroll 1
        for (int i = threadIdx.x / 32; i < 2 * halo; i += threads / 32) {
            const int y = i < halo ? -1 - i : tile.height + i - halo;
            if (static_cast<u32>(y - top) >= rows) continue;
            Group group;
            read_groups<1>(&group, ir::border_index(ir::mapping_of(border), y, tile.height));
            write_group(y, group);
        }
        __syncthreads();
    }

    template <int threads, int border, u32 reach>
    void write_outer_columns(const Tile& tile) const {
        const u32 each_side = rows * reach;
        const u32 end = left + 32 * P > tile.width ? 2 * each_side : each_side;
#pragma unroll 1
        for (u32 i = (left < 0 ? 0 : each_side) + threadIdx.x; i < end; i += threads) {
            const int apart = i % reach, y = top + i / reach % rows;
            const int x = i < each_side ? -1 - apart : tile.width + apart;
            if (static_cast<u32>(x - left) >= 32 * P) continue;
            const int shown = ir::border_index(ir::mapping_of(border), x, tile.width);
#pragma unroll
            for (int c = 0; c < C; ++c) *element_at(x, y, c) = *element_at(shown, y, c);
        }
        __syncthreads();
    }
};

}  // namespace pixfuse::cuda
