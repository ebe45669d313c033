#pragma once

#include "cuda/device/memory.cuh"
#include "cuda/device/primitives/arguments.hpp"

namespace pixfuse::cuda {

template <int bytes>
using Bits =
    Either<bytes == 1, u8, Either<bytes == 2, u16, Either<bytes == 4, u32, Either<bytes == 8, u64, uint4>>>>;

/// For pixels narrower than a word. A thread turns squares that have a word in each row, and the block the
/// grid of those: `across` by `down`, and at most 32 each way.
template <class Pixel>
__forceinline__ void transpose_squares(const TransposeArguments& a, const u8* source, u8* target, u32 across,
                                       u32 down, u8* shared) {
    constexpr int side = 4 / sizeof(Pixel), warps = primitive_threads / 32, each = 32 / warps;
    const auto turned = reinterpret_cast<u32(*)[32][33]>(shared);
    const u32 own = threadIdx.x % 32, first = threadIdx.x / 32 * each;
    Vec<Pixel, side> rows[each * side]{};
    source += first * side * a.source.step + 4 * own;
#pragma unroll
    for (int i = 0; i < each * side; ++i, source += a.source.step) {
        if (own < across && first + i / side < down) rows[i] = {{*reinterpret_cast<const u32*>(source)}};
    }
#pragma unroll
    for (int i = 0; i < each * side; ++i) {
        turned[i % side][own][first + i / side] =
            from_lanes<Pixel, side>([&](int k) { return lane(rows[i / side * side + k], i % side); }).word[0];
    }
    __syncthreads();
    target += first * side * a.target.step + 4 * own;
#pragma unroll
    for (int i = 0; i < each * side; ++i, target += a.target.step) {
        const u32 word = turned[i % side][first + i / side][own];
        if (own < down && first + i / side < across) *reinterpret_cast<u32*>(target) = word;
    }
}

/// A pixel is `units` units of `unit` bytes. Global memory is accessed in pieces of `piece` bytes, which is
/// a unit, or a word of narrower units.
template <int unit, int units, int piece>
__forceinline__ void transpose_tile_of(const TransposeArguments& a) {
    constexpr int pixel = unit * units;
    constexpr int side = transpose_tile(pixel);
    constexpr int pieces = side * pixel / piece;
    constexpr int per_piece = piece / unit;
    constexpr int pitch = side * pixel + (pixel > 4 && unit >= 4 ? pixel : 4);
    // The padding of each row, and of every 32, spreads a column over the banks.
    __shared__ __align__(16) u8 tile[side * pitch + 16];
    const auto row = [&](int y) { return tile + y * pitch + (unit < 4 ? y / 32 * 4 : 0); };

    const int left = blockIdx.x % a.tiles_across * side;
    const int top = blockIdx.x / a.tiles_across * side;
    const int row_units = min(side, a.source.width - left) * units;
    const int column_units = min(side, a.source.height - top) * units;
    const u8* source = address<u8>(a.source, 0, top) + static_cast<u64>(left) * pixel;
    u8* target = address<u8>(a.target, 0, left) + static_cast<u64>(top) * pixel;
    const auto unit_at = [&](int x, int i) {
        return *reinterpret_cast<const Bits<unit>*>(row(i / units) + x * pixel + i % units * unit);
    };

    if (row_units % per_piece == 0 && column_units % per_piece == 0) {
        if constexpr (units == 1 && per_piece > 1)
            return transpose_squares<Bits<unit>>(a, source, target, row_units / per_piece,
                                                 column_units / per_piece, tile);
#pragma unroll 16
        for (int i = threadIdx.x; i < side * pieces; i += primitive_threads) {
            const int y = i / pieces, x = i % pieces;
            if (y * units >= column_units || x * per_piece >= row_units) continue;
            reinterpret_cast<Bits<piece>*>(row(y))[x] =
                reinterpret_cast<const Bits<piece>*>(source + y * a.source.step)[x];
        }
        __syncthreads();
#pragma unroll 4
        for (int i = threadIdx.x; i < side * pieces; i += primitive_threads) {
            const int x = i / pieces, y = i % pieces;
            if (x * units >= row_units || y * per_piece >= column_units) continue;
            Bits<piece>& out = reinterpret_cast<Bits<piece>*>(target + x * a.target.step)[y];
            if constexpr (per_piece == 1) {
                out = unit_at(x, y);
            } else {
                out = from_elements<Bits<unit>, per_piece>([&](int k) {
                          return unit_at(x, y * per_piece + k);
                      }).word[0];
            }
        }
    } else if constexpr (per_piece > 1) {
        // A tile at the edge whose rows end within a word.
        for (int i = threadIdx.x; i < row_units / units * column_units; i += primitive_threads) {
            const int x = i / column_units, k = i % column_units;
            reinterpret_cast<Bits<unit>*>(target + x * a.target.step)[k] =
                reinterpret_cast<const Bits<unit>*>(source +
                                                    k / units * a.source.step)[x * units + k % units];
        }
    }
}

template <int unit, int units, int piece>
__forceinline__ void transpose(const TransposeArguments& a) {
    await_previous_kernel();
    if constexpr (transpose_tile(unit * units) > 0) {
        if (a.tiles_across > 0) return transpose_tile_of<unit, units, piece>(a);
    }
    const u64 row_units = static_cast<u64>(a.target.width) * units;
    const u32 stride = gridDim.x * primitive_threads;
    const u32 thread = blockIdx.x * primitive_threads + threadIdx.x;
#pragma unroll 1
    for (u64 i = thread; i < row_units * a.target.height; i += stride) {
        const u64 y = i / row_units, x = i % row_units;
        address<Bits<unit>>(a.target, 0, y)[x] =
            address<Bits<unit>>(a.source, 0, x / units)[y * units + x % units];
    }
}

}  // namespace pixfuse::cuda
