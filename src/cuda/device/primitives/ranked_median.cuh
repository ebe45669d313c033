#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/histogram_median.cuh"
#include "cuda/device/primitives/median_cells.cuh"

// The three passes of a median by ranked tiles; see ir/shared/medians.hpp.
namespace pixfuse::cuda {

/// A cell's row and column in its tile. While it is sorted, the next digit of its key lies above them.
struct CellPlace {
    static constexpr int bits = 12;
    static constexpr u32 last = (1 << bits) - 1;

    static __forceinline__ u32 at(u32 column, u32 row) { return row << bits | column; }
    static __forceinline__ int column(u32 place) { return place & last; }
    static __forceinline__ int row(u32 place) { return place >> bits & last; }
};

template <int bytes>
struct TileCells {
    using Bits = typename MedianCells<bytes>::Bits;

    ir::RankedTiles::Origin origin;
    MedianCells<bytes> cells;
    int left;
    int top;
    bool is_inside;
    const Bits* corner;

    __forceinline__ TileCells(const RankedArguments& a, u32 tile)
        : origin(a.tiles.origin_of(a.first_tile + tile)),
          cells{a.images, origin.channel},
          left(origin.x - a.images.side / 2),
          top(origin.y - a.images.side / 2),
          is_inside((left | top) >= 0 && left + a.tiles.columns() <= a.images.source.width &&
                    top + a.tiles.rows() <= a.images.source.height && a.images.source.step >> 32 == 0),
          corner(address<Bits>(a.images.source, max(left, 0) * a.images.channels + origin.channel,
                               max(top, 0))) {}

    /// Every load starts before any is needed.
    template <int count>
    __forceinline__ void read_keys(const u32 (&places)[count], Bits (&keys)[count]) const {
        if (is_inside) {
#pragma unroll
            for (int i = 0; i < count; ++i) {
                const u64 row = offset_by(__cvta_generic_to_global(corner), CellPlace::row(places[i]),
                                          static_cast<u32>(cells.images.source.step));
                keys[i] = cells.key_of(*global_pointer<Bits>(
                    offset_by(row, CellPlace::column(places[i]), cells.images.channels * bytes)));
            }
        } else {
#pragma unroll
            for (int i = 0; i < count; ++i) {
                keys[i] = cells.key_at(cells.element_at(left + CellPlace::column(places[i])),
                                       cells.row_at(top + CellPlace::row(places[i])));
            }
        }
    }
};

/// A block's radix sort of a tile's places, from the lowest bits of their keys up. Each warp has a stretch of
/// them. The first pass need not keep their order, so the warps share its counts, and it takes more bits.
template <int bytes>
struct TileSort {
    static constexpr int warps = ranking_threads / 32, at_once = 4;
    static constexpr int first_bits = 12, later_passes = bytes - 1;
    static constexpr int digit_bits = (8 * bytes - first_bits + later_passes - 1) / later_passes;
    static_assert(warps * 256 == 1 << first_bits);
    using Bits = typename TileCells<bytes>::Bits;

    const RankedArguments& a;
    const TileCells<bytes>& tile;

    /// Of each digit in a warp's stretch.
    static __forceinline__ u32* counts(u32 warp) {
        __shared__ u32 shared[warps][256 + 1];
        return shared[warp];
    }

    /// Has the digit that a later pass sorts by, counted from 0.
    static __forceinline__ u32 with_digit(u32 place, Bits key, int pass) {
        const u32 digit = static_cast<u32>(key >> (first_bits + pass * digit_bits)) & ((1 << digit_bits) - 1);
        return __byte_perm(place, digit, 0x4210);
    }

    __forceinline__ void first_pass(u32* target) const {
        const auto place_at = [&](u32 cell) {
            const u32 row = a.by_columns.quotient(cell);
            return CellPlace::at(cell - row * a.by_columns.divisor, row);
        };
        const auto count = [](Bits key) { return atomicAdd(counts(key % warps) + key / warps % 256, 1); };
        clear_counts(256);
        for_each_cell<true>(place_at, [&](bool exists, u32, Bits key) {
            if (exists) count(key);
        });
        turn_counts_into_starts(256);
        for_each_cell<true>(place_at, [&](bool exists, u32 place, Bits key) {
            if (exists) target[count(key)] = with_digit(place, key, 0);
        });
        __syncthreads();
    }

    /// Calls `move(index, word, key)` for each word, with its index in the new order.
    template <bool needs_keys, class Move>
    __forceinline__ void later_pass(const u32* words, Move move) const {
        const auto word_at = [&](u32 cell) { return words[cell]; };
        u32* const own = counts(threadIdx.x / 32);
        clear_counts(1 << digit_bits);
        for_each_cell<false>(word_at, [&](bool exists, u32 word, Bits) {
            if (exists) atomicAdd(own + (word >> 24), 1);
        });
        turn_counts_into_starts(1 << digit_bits);
        for_each_cell<needs_keys>(word_at, [&](bool exists, u32 word, Bits key) {
            u32 peers = __ballot_sync(~0U, exists);
#pragma unroll
            for (int bit = 0; bit < digit_bits; ++bit) peers &= lanes_that_agree(word >> 24, 1 << bit);
            const u32 index = own[word >> 24] + __popc(peers & lower_lanes());
            __syncwarp();
            if (peers >> threadIdx.x % 32 == 1) own[word >> 24] = index + 1;
            __syncwarp();
            if (exists) move(index, word, key);
        });
    }

    /// All lanes of a warp make each call of `visit(exists, word, key)`.
    template <bool needs_keys, class WordAt, class Visit>
    __forceinline__ void for_each_cell(WordAt word_at, Visit visit) const {
        constexpr int turn = 32 * at_once;
        const int length = a.tiles.cells(), stretch = (length + warps * turn - 1) / (warps * turn) * turn;
        const int first = threadIdx.x / 32 * stretch, end = min(first + stretch, length);
#pragma unroll 1
        for (int start = first; start < end; start += turn) {
            const int own = start + threadIdx.x % 32;
            u32 words[at_once];
            Bits keys[at_once] = {};
#pragma unroll
            for (int i = 0; i < at_once; ++i) words[i] = own + 32 * i < end ? word_at(own + 32 * i) : 0;
            if (needs_keys) tile.read_keys(words, keys);
#pragma unroll
            for (int i = 0; i < at_once; ++i) visit(own + 32 * i < end, words[i], keys[i]);
        }
    }

    static __forceinline__ void clear_counts(int digits) {
        for (int digit = threadIdx.x % 32; digit < digits; digit += 32) counts(threadIdx.x / 32)[digit] = 0;
        __syncthreads();
    }

    /// A thread takes a digit.
    static __forceinline__ void turn_counts_into_starts(int digits) {
        __shared__ u32 of_warps[warps];
        const u32 digit = threadIdx.x;
        u32 total = 0;
        __syncthreads();
        if (digit < digits) {
#pragma unroll
            for (int warp = 0; warp < warps; ++warp) total += counts(warp)[digit];
        }
        const u32 through = sum_through_lane(total);
        if (digit % 32 == 31) of_warps[digit / 32] = through;
        __syncthreads();
        if (digit < digits) {
            u32 start = through - total;
#pragma unroll 1
            for (int earlier = 0; earlier < digit / 32; ++earlier) start += of_warps[earlier];
#pragma unroll
            for (int warp = 0; warp < warps; ++warp) {
                const u32 count = counts(warp)[digit];
                counts(warp)[digit] = start;
                start += count;
            }
        }
        __syncthreads();
    }
};

/// A block sorts a tile, and gives each cell its level. Scattered stores to global memory would take most of
/// its time, so it keeps in shared memory what fits there.
template <int bytes>
__forceinline__ void rank_tiles(const RankedArguments& a) {
    __shared__ uint4 room[ranking_room / 16];
    const TileCells<bytes> tile(a, blockIdx.x);
    const TileSort<bytes> sort{a, tile};
    const int cells = a.tiles.padded_cells();
    const u64 part = static_cast<u64>(blockIdx.x) * cells;
    u32* const sorted = a.sorted + part;
    u32* const spare =
        cells <= most_cells_in_room ? reinterpret_cast<u32*>(room + cells / 16) : a.spare + part;
    u8* const levels = cells <= ranking_room ? reinterpret_cast<u8*>(room) : a.levels + part;
    await_previous_kernel();
    sort.first_pass(spare);
    // The count of passes is even, so the last one reads the spare words.
#pragma unroll 1
    for (int pass = 1; pass < sort.later_passes; ++pass) {
        u32* const target = pass % 2 == 0 ? spare : sorted;
        sort.template later_pass<true>(pass % 2 == 0 ? sorted : spare, [&](u32 index, u32 word, auto key) {
            target[index] = sort.with_digit(word, key, pass);
        });
    }
    sort.template later_pass<false>(spare, [&](u32 index, u32 word, auto) {
        sorted[index] = word & 0xFFFFFF;
        levels[CellPlace::row(word) * a.by_columns.divisor + CellPlace::column(word)] =
            a.by_bin_cells.quotient(index);
    });
    if (cells > ranking_room) return;
    __syncthreads();
    for (int i = threadIdx.x; i < cells / 16; i += ranking_threads)
        reinterpret_cast<uint4*>(a.levels + part)[i] = room[i];
}

/// A block takes a strip of a tile.
template <int longest_side>
__forceinline__ void median_of_levels(const RankedArguments& a) {
    const ir::RankedTiles& tiles = a.tiles;
    const u32 strips = (tiles.width + median_threads - 1) / median_threads;
    const u64 part = static_cast<u64>(blockIdx.x / strips) * tiles.padded_cells();
    const Plane levels{a.levels + part, static_cast<u32>(tiles.columns()), tiles.columns(), tiles.rows()};
    const int x = blockIdx.x % strips * median_threads + threadIdx.x;
    u32* const found = a.spare + part + x;
    slide_histograms<longest_side>({levels, 1, 0, tiles.side, 0, 0}, x, 0, tiles.height,
                                   [&](int y, int level, u32 rank) {
                                       if (x < tiles.width) found[y * tiles.width] = rank << 8 | level;
                                   });
}

/// The place of that rank, among those from `places` on that lie in the window from `corner` on.
__forceinline__ u32 place_of_rank(const u32* places, u32 corner, u32 side, int rank) {
    constexpr int stride = ir::RankedTiles::bin_granule, to_top = 32 - CellPlace::bits;
    u32 inside;
#pragma unroll 1
    for (;; places += stride) {
        const auto some = read<u32, stride, 16>(places);
        inside = 0;
#pragma unroll
        for (int i = 0; i < stride; ++i) {
            const u32 offset = some.word[i] - corner;
            if (offset < side << CellPlace::bits && offset << to_top < side << to_top) inside |= 1 << i;
        }
        if (rank < __popc(inside)) break;
        rank -= __popc(inside);
    }
    int index = 0;
#pragma unroll
    for (int step = stride / 2; step > 0; step /= 2)
        index += __popc(inside & ~(~0U << (index + step))) <= rank ? step : 0;
    return places[index];
}

/// The grid's layers are the tiles.
template <int bytes>
__forceinline__ void walk_bins(const RankedArguments& a) {
    const ir::RankedTiles& tiles = a.tiles;
    const TileCells<bytes> tile(a, blockIdx.y);
    const u64 part = static_cast<u64>(blockIdx.y) * tiles.padded_cells();
    const u32 first = blockIdx.x * walked_pixels,
              end = min(first + walked_pixels, tiles.width * tiles.height);
    await_previous_kernel();
#pragma unroll 1
    for (u32 pixel = first + threadIdx.x; pixel < end; pixel += primitive_threads) {
        const u32 y = a.by_width.quotient(pixel), x = pixel - y * tiles.width;
        const u32 found = a.spare[part + pixel];
        const u32 place[]{place_of_rank(a.sorted + part + (found & 0xFF) * tiles.bin_cells,
                                        CellPlace::at(x, y), tiles.side, found >> 8)};
        typename TileCells<bytes>::Bits key[1];
        tile.read_keys(place, key);
        tile.cells.store(tile.origin.x + x, tile.origin.y + y, key[0]);
    }
}

}  // namespace pixfuse::cuda
