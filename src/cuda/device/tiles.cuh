#pragma once

#include "cuda/device/traversal.cuh"

// The loop of a kernel with frames or resizes, and how its warps store their rows. ir/tiling.hpp has the
// words. All lanes of a warp run the same code; those outside the image compute something that is never used.
// Nothing that a swath repeats is forced inline: NVRTC is several times quicker if it optimises each part
// first.
namespace pixfuse::cuda {

/// A block's tile, as one thread sees it.
struct Tile {
    u8* shared;
    int width;  ///< Of the image.
    int height;
    int top;
    int bottom;
    int swath;  ///< Which of them, from the top, is the warp's.
    int margin_lanes;
    int left;        ///< Of the group of the warp's first lane.
    int x;           ///< Of the thread's.
    int owned;       ///< How many of the group's pixels the thread stores.
    int first_lane;  ///< The lanes that own whole groups.
    int end_lane;
    int channel = 0;  ///< Whose turn it is.

    bool has_row(int y) const { return static_cast<u32>(y - top) < static_cast<u32>(bottom - top); }

    int swath_top(int rows, int halo) const { return top - halo + swath * rows; }
    bool needs_swath(int swath_top, int rows, int halo) const {
        return swath_top + rows > 0 && swath_top < min(bottom + halo, height);
    }

    /// Whether the warp's groups in these rows can all be read as they lie.
    template <int P, Access access>
    bool is_inner(int first_row, int end_row) const {
        constexpr int margin = access == Access::shifted ? shifted_margin : 0;
        return left >= margin && left + 32 * P <= width - margin && first_row >= 0 && end_row <= height;
    }
};

/// Calls `visit(x, pixels...)` for each pixel of a group that the image's edge cuts. Only a shifted kernel
/// has those.
template <int P, Access access, class Visit, class... Groups>
inline void visit_cut_group(const Tile& tile, Visit visit, Groups... groups) {
    if constexpr (access == Access::shifted && P > 1) {
        if (tile.owned == P) return;
#pragma unroll 1
        for (int i = 0; i < tile.owned; ++i) visit(tile.x + i, pop_pixel<Groups::count / P>(groups)...);
    }
}

template <int P, Access access, class Total, class... Groups>
inline void add_owned(Total&& total, const Tile& tile, int y, const Groups&... groups) {
    if (!tile.has_row(y)) return;
    if (tile.owned == P) total.add(groups..., tile.x, y);
    visit_cut_group<P, access>(
        tile, [&](int x, const auto&... pixels) { total.add(pixels..., x, y); }, groups...);
}

/// Stores the whole groups of a row at any address, in aligned pieces of up to four elements. The piece that
/// two groups share is the later one's to store.
template <class T, int N>
inline void write_skewed_groups(u8* target, const Tile& tile, const Vec<T, N>& v) {
    constexpr int size = sizeof(T), widest = widest_access(N * size),
                  piece = widest < 4 * size ? widest : 4 * size;
    constexpr int words = piece / 4, all = Vec<T, N>::words;
    const int lane = threadIdx.x % 32;
    const int skew = reinterpret_cast<u64>(target) % piece;
    const auto both = from_words<u32, words + all>([&](int w) {
        return w < words ? __shfl_up_sync(~0U, v.word[all - words + w], 1) : v.word[w - words];
    });
    if (lane < tile.first_lane || lane >= tile.end_lane) return;
    const auto moved_by = [&](int bytes, const auto& row) {
        return from_words<u32, words + all>([&](int w) {
            return __byte_perm(row.word[w], row.word[max(w - bytes / 4, 0)], skew & bytes ? 0x7654 : 0x3210);
        });
    };
    const auto moved = moved_by(size <= 4 ? 4 : 0, moved_by(8, both));
    const bool opens = skew != 0 && lane == tile.first_lane;
#pragma unroll
    for (int first = 0; first < all; first += words) {
        if (first == 0 && opens) continue;
        write<piece>(reinterpret_cast<u32*>(target - skew) + first, from_words<u32, words>([&](int w) {
                         const u32* own = moved.word + words + first + w;
                         return size >= 4 ? *own : __funnelshift_rc(own[-1], *own, 32 - 8 * (skew % 4));
                     }));
    }
    T* const elements = reinterpret_cast<T*>(target);
#pragma unroll
    for (int i = 0; i < piece / size - 1; ++i) {
        if (opens && i * size < piece - skew) write<size>(elements + i, part_of<1>(v, i));
        if (lane == tile.end_lane - 1 && i * size < skew)
            write<size>(elements + N - 1 - i, part_of<1>(v, N - 1 - i));
    }
}

template <int P, Access access, class T, int N>
inline void store_owned(const Plane& plane, const Tile& tile, int y, const Vec<T, N>& v) {
    constexpr int widest = widest_access(N * sizeof(T));
    if (!tile.has_row(y)) return;
    u8* target = pixel_address<u8, 1>(plane, 0, y) + static_cast<s64>(tile.x) * (v.bytes / P);
    if (access == Access::aligned || reinterpret_cast<u64>(target) % widest == 0) {
        // Unlike a kernel that only streams, this one is too busy to gain by write_as_warp().
        if (tile.owned == P) write<widest>(reinterpret_cast<T*>(target), v);
    } else if constexpr (sizeof(T) < widest && widest >= 4) {
        write_skewed_groups(target, tile, v);
    } else if (tile.owned == P) {
        write<sizeof(T)>(reinterpret_cast<T*>(target), v);
    }
    visit_cut_group<P, access>(
        tile, [&](int x, const auto& pixel) { store<Access::elements>(plane, x * (N / P), y, pixel); }, v);
}

/// The geometry's groups are tiles here, and its strides count blocks. Only those of a reduction or a batch
/// take several tiles: a loop costs registers, as the compiler works out ahead of it all that it can.
template <class Body, bool loops, class Arguments>
inline void run_by_tiles(const Arguments& arguments) {
    constexpr int P = Body::pixels;
    constexpr int margin = Body::margin_lanes, lanes = 32 * Body::warps_across;
    u8* const shared = shared_memory<Body, Body::shared_bytes>();
    const Geometry& geometry = arguments.geometry;
    const int lane = threadIdx.x % 32, warp = warp_index();
    const int lanes_before = warp % Body::warps_across * 32;
    await_previous_kernel();
    Body body{arguments};
    body.begin();
    auto earlier = body.totals;
#pragma unroll 1
    for (u32 row = blockIdx.x / geometry.groups_per_row, column = blockIdx.x % geometry.groups_per_row;
         row < geometry.rows_of_tiles; row += geometry.stride_rows) {
        const int top = row * geometry.tile_rows;
        const int left = (column * (lanes - 2 * margin) - margin + lanes_before) * P;
        const int x = left + lane * P;
        const int first_lane = max(margin - lanes_before, 0),
                  end_lane = min(lanes - margin - lanes_before, 32);
        const int owned = lane >= first_lane && lane < end_lane ? min(max(geometry.width - x, 0), P) : 0;
        body.compute(Tile{shared, geometry.width, geometry.height, top,
                          min(top + geometry.tile_rows, geometry.height), warp / Body::warps_across, margin,
                          left, x, owned, first_lane, min(end_lane, (geometry.width - left) / P)});
        if constexpr (!loops) return;
        if constexpr (Body::shared_bytes > 0) __syncthreads();
        // A thread's next tile may start on an earlier row, which an extremum allows for only in a merge.
        if constexpr (Body::has_extrema) earlier.merge(body.totals), body.totals.reset();
        column += geometry.stride_groups;
        if (column >= geometry.groups_per_row) column -= geometry.groups_per_row, ++row;
    }
    if constexpr (Body::has_extrema) body.totals = earlier;
    finish_reductions<Body::shared_bytes>(body, geometry);
}

}  // namespace pixfuse::cuda
