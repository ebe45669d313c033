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
    template <class Body, int border_x, int border_y>
    void surround(const Tile& tile) const {
        if (left >= 0 && left + 32 * P <= tile.width && top >= 0 &&
            top + static_cast<int>(rows) <= tile.height)
            return;
        constexpr int beside = border_x == 0 ? 0 : Body::margin_lanes * P;
        const int above = border_y == 0 ? 0 : tile.top - top;
        const auto outside = [](int i, int each_side, int size) {
            return i < each_side ? -1 - i : size + i - each_side;
        };
        // First the pixels beside the image's rows, and then whole rows above and below it.
        constexpr u32 in_row = beside > 0 ? 2 * beside : 1;
        const u32 at_sides = rows * 2 * beside;
#pragma unroll 1
        for (u32 i = threadIdx.x; i < at_sides + 2 * above * 32 * P; i += Body::threads) {
            const bool is_at_side = i < at_sides;
            const u32 later = i - at_sides;
            const int x = is_at_side ? outside(i % in_row, beside, tile.width) : left + later % (32 * P);
            const int y = is_at_side ? top + i / in_row : outside(later / (32 * P), above, tile.height);
            const bool is_wanted =
                is_at_side ? static_cast<u32>(y) < tile.height : x >= -beside && x < tile.width + beside;
            if (!is_wanted || static_cast<u32>(x - left) >= 32 * P || static_cast<u32>(y - top) >= rows)
                continue;
            const int column = ir::border_index(ir::mapping_of(border_x), x, tile.width);
            const int row = ir::border_index(ir::mapping_of(border_y), y, tile.height);
#pragma unroll
            for (int c = 0; c < C; ++c) *element_at(x, y, c) = *element_at(column, row, c);
        }
        __syncthreads();
    }
};

}  // namespace pixfuse::cuda
