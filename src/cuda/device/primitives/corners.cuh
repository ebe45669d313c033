#pragma once

#include "cuda/device/primitives/feature_arguments.hpp"
#include "cuda/device/primitives/sorting.cuh"

// FAST. A quick test of four pixels at a time rules out most of a tile. The block then shares out the others,
// so that no lane idles while they are scored.
namespace pixfuse::cuda {

struct CornerTile {
    static constexpr int width = corner_tile_width;
    static constexpr int height = corner_tile_height;
    static constexpr int radius = ir::FastCircle::radius;
    static constexpr int row_words = width / 4 + 2;
    static constexpr int thread_rows = height * 32 / primitive_threads;

    u32 pixels[height + 2 * radius][row_words];  ///< With one more word on each side.
    u32 strength_words[width * height / 4];      ///< Bytes: 1 more than a corner's score, or 0.
    u16 candidates[width * height];              ///< Indices of strengths.

    __forceinline__ u8* strengths() { return reinterpret_cast<u8*>(strength_words); }

    /// The edge is repeated.
    __forceinline__ void fetch(const Plane& image, int left, int top) {
        constexpr int words = (height + 2 * radius) * row_words;
        constexpr int rounds = (words + primitive_threads - 1) / primitive_threads;
        const auto for_each_word = [&](auto read_at) {
            u32 own[rounds];
#pragma unroll
            for (int round = 0; round < rounds; ++round) {
                const u32 i = min(round * primitive_threads + threadIdx.x, words - 1);
                const int y = top - radius + static_cast<int>(i / row_words);
                own[round] =
                    read_at(left - 4 + 4 * static_cast<int>(i % row_words), min(max(y, 0), image.height - 1));
            }
#pragma unroll
            for (int round = 0; round < rounds; ++round) {
                const u32 i = round * primitive_threads + threadIdx.x;
                if (i < words) pixels[i / row_words][i % row_words] = own[round];
            }
        };
        if (left - 4 >= shifted_margin && left + width + 4 + shifted_margin <= image.width) {
            for_each_word([&](int x, int y) { return load<u8, 4, Access::shifted>(image, x, y).word[0]; });
        } else {
            for_each_word([&](int x, int y) {
                const auto at = [&](int i) {
                    return *address<u8>(image, min(max(x + i, 0), image.width - 1), y);
                };
                return from_elements<u8, 4>(at).word[0];
            });
        }
    }

    /// The top bit of each byte whose pixel may be a corner. An arc has one of any two opposite pixels.
    __forceinline__ u32 screen(int word, int row, int threshold) const {
        const auto at = [&](int dx, int dy) {
            const u32* own = &pixels[row + radius + dy][word + 1];
            return dx == 0  ? own[0]
                   : dx > 0 ? __funnelshift_r(own[0], own[1], 8 * dx)
                            : __funnelshift_r(own[-1], own[0], 32 + 8 * dx);
        };
        // A carry between bytes only lets more pass.
        const u32 lift = (127 - min(threshold, 127)) * 0x01010101U;
        const auto differs = [&](int dx, int dy) {
            const u32 distance = __vabsdiffu4(at(dx, dy), at(0, 0));
            return distance | (distance + lift);
        };
        u32 passed = 0x80808080;
#pragma unroll
        for (int pixel = 0; pixel < ir::FastCircle::pixels / 2; pixel += 2) {
            const int dx = ir::FastCircle::dx(pixel), dy = ir::FastCircle::dy(pixel);
            passed &= differs(dx, dy) | differs(-dx, -dy);
        }
        return passed;
    }

    /// Returns their count.
    __forceinline__ u32 list_candidates(int threshold) {
        const int word = threadIdx.x % 32;
        const int top = threadIdx.x / 32 * thread_rows;
        u32 bits = 0;
#pragma unroll
        for (int row = 0; row < thread_rows; ++row) {
            bits |= screen(word, top + row, threshold) >> (7 - row);
            strength_words[(top + row) * width / 4 + word] = 0;
        }
        const Prefix prefix = block_prefix(__popc(bits));
        for (u32 place = prefix.before; bits != 0; bits &= bits - 1) {
            const u32 bit = __ffs(bits) - 1;
            candidates[place++] = (top + bit % 8) * width + 4 * word + bit / 8;
        }
        return prefix.total;
    }

    /// How far all 9 pixels of some arc are above the centre, or below it.
    __forceinline__ int strength_at(int x, int y) const {
        const u8* centre = reinterpret_cast<const u8*>(pixels) + ((y + radius) * row_words + 1) * 4 + x;
        // The lower half is the pixel and the upper is 255 less it, so one search finds both kinds of arc.
        const auto at = [&](int pixel) -> u32 {
            return centre[ir::FastCircle::dy(pixel) * row_words * 4 + ir::FastCircle::dx(pixel)] *
                       0xFFFF0001U +
                   0xFF0000U;
        };
        u32 twos[8], fours[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) twos[i] = __vminu2(at(2 * i + 1), at(2 * i + 2));
#pragma unroll
        for (int i = 0; i < 8; ++i) fours[i] = __vminu2(twos[i], twos[(i + 1) % 8]);
        // Two arcs share each run of 8.
        u32 best = 0;
#pragma unroll
        for (int i = 0; i < 8; ++i)
            best = __vmaxu2(
                best, __vminu2(__vminu2(fours[i], fours[(i + 2) % 8]), __vmaxu2(at(2 * i), at(2 * i + 9))));
        return max(static_cast<int>(best & 0xFFFF) - *centre, static_cast<int>(best >> 16) - (255 - *centre));
    }

    /// What is no corner has the score 0, which a corner of the score 0 does not beat.
    __forceinline__ bool is_peak(int index) {
        int rival = 1;
#pragma unroll
        for (int i = 0; i < 9; ++i) {
            if (i != 4)
                rival = max(rival, static_cast<int>(strengths()[index + (i / 3 - 1) * width + i % 3 - 1]));
        }
        return strengths()[index] > rival;
    }
};

__forceinline__ void gather_corners(const CornerArguments& a, const CornerArguments::Level& level) {
    __shared__ CornerTile tile;
    const Plane& image = level.image;
    const int left = a.margin - 1 + blockIdx.x % level.tiles_across * (tile.width - 2);
    const int top = a.margin - 1 + blockIdx.x / level.tiles_across * (tile.height - 2);
    tile.fetch(image, left, top);
    __syncthreads();
    const u32 candidates = tile.list_candidates(a.threshold);
    __syncthreads();
    const auto is_inside = [](int x, int y, int width, int height, int margin) {
        return x >= margin && y >= margin && x < width - margin && y < height - margin;
    };
    for (u32 i = threadIdx.x; i < candidates; i += primitive_threads) {
        const u32 index = tile.candidates[i];
        const int x = index % tile.width, y = index / tile.width;
        const int strength = tile.strength_at(x, y);
        if (strength > a.threshold && is_inside(left + x, top + y, image.width, image.height, tile.radius))
            tile.strengths()[index] = strength;
    }
    __syncthreads();
    u32 kept = 0;  // A bit for each of the thread's candidates.
    for (u32 i = threadIdx.x; i < candidates; i += primitive_threads) {
        const u32 index = tile.candidates[i];
        const int x = index % tile.width, y = index / tile.width;
        if (tile.strengths()[index] != 0 && is_inside(x, y, tile.width, tile.height, 1) &&
            is_inside(left + x, top + y, image.width, image.height, a.margin) &&
            (!a.peaks_only || tile.is_peak(index)) &&
            (level.mask.data == nullptr || *address<u8>(level.mask, left + x, top + y) != 0))
            kept |= 1U << i / primitive_threads;
    }
    for (u64* key = reserve_keys(level.list, __popc(kept)); kept != 0; kept &= kept - 1) {
        const int index = tile.candidates[(__ffs(kept) - 1) * primitive_threads + threadIdx.x];
        *key++ =
            ir::FastCorner{left + index % tile.width, top + index / tile.width, tile.strengths()[index] - 1}
                .key(image.width);
    }
    finish_gathering(level.list, level.tiles);
}

__forceinline__ void sort_corners(const CornerArguments& a, const CornerArguments::Level& level) {
    const KeySort sort(level.list, level.entries);
    fill_entries(a.corners, level.first_entry + sort.count, level.first_entry + level.entries,
                 ir::FastCorner{-1, -1, -1});
    if (thread_in_grid() == 0 && a.counts.data != nullptr) entry_of<u32>(a.counts, blockIdx.y) = sort.count;
    sort.run([&](u32 place, u64 key) {
        entry_of<ir::FastCorner>(a.corners, level.first_entry + place) =
            ir::FastCorner::of(key, level.image.width);
    });
}

template <int pass>
__forceinline__ void list_corners(const CornerArguments& a) {
    await_previous_kernel();
    const CornerArguments::Level& level = a.levels[blockIdx.y];
    if constexpr (pass == CornerArguments::sort) {
        sort_corners(a, level);
    } else if (blockIdx.x < level.tiles) {
        gather_corners(a, level);
    }
}

}  // namespace pixfuse::cuda
