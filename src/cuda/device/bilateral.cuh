#pragma once

#include "cuda/device/window.cuh"
#include "ir/shared/bilateral.hpp"

namespace pixfuse::cuda {

/// Visits so many cells of row dy, from dx on.
template <int cells, class W, class Prepare, class Visit>
__forceinline__ void visit_run(const W& window, int dx, int dy, Prepare prepare, Visit visit) {
    Vec<typename W::T, (W::P + cells - 1) * W::C> run[1];
    window.source.template read_patch<W::P + cells - 1>(run, window.x + dx, window.y + dy,
                                                        window.grid.border_x, window.grid.border_y);
    const auto row = prepare(run[0]);
#pragma unroll
    for (int i = 0; i < cells; ++i) visit((dx + i) * (dx + i) + dy * dy, part_of<W::N>(row, i * W::C));
}

/// Each odd count up to `most` has its own code, so that no cell needs a branch.
template <int most, class W, class... Rest>
__forceinline__ void visit_odd_run(int cells, const W& window, Rest... rest) {
    if constexpr (most > 1) {
        if (cells < most) return visit_odd_run<most - 2>(cells, window, rest...);
    }
    visit_run<most>(window, rest...);
}

/// Calls `visit(squared_distance, pixels)` for the cells of the disc, in row order. The pixels have been
/// through `prepare`. The centre may be among them.
template <int longest_run, class W, class Prepare, class Visit>
__forceinline__ void for_each_in_disc(const W& window, Prepare prepare, Visit visit) {
    const int radius = window.width() / 2;
    if constexpr (W::form().is_one_patch) {
        window.for_each_cell(prepare, [&](int i, int j, const auto& pixels) {
            const int dx = i - radius, dy = j - radius;
            if (ir::is_in_ring(dx, dy, radius)) visit(dx * dx + dy * dy, pixels);
        });
    } else {
#pragma unroll 1
        for (int dy = -radius; dy <= radius; ++dy) {
            const int reach = static_cast<int>(sqrt(static_cast<f32>(radius * radius - dy * dy)));
            int dx = -reach;
#pragma unroll 1
            for (; reach - dx >= longest_run; dx += longest_run - 1)
                visit_run<longest_run - 1>(window, dx, dy, prepare, visit);
            visit_odd_run<longest_run>(reach - dx + 1, window, dx, dy, prepare, visit);
        }
    }
}

template <class W>
__forceinline__ Vec<typename W::T, W::N> centres_of(const W& window) {
    Vec<typename W::T, W::N> own[1];
    window.source.template read_patch<W::P>(own, window.x, window.y, 1, 1);
    return own[0];
}

template <class T, class W>
__forceinline__ Vec<T, W::N> bilateral(const W& window, const u32* weights) {
    constexpr int C = W::C;
    const auto factors = constant<f32, 2>(weights);
    const auto centres = convert<T>(centres_of(window));
    ir::Bilateral<T, C, !is_real<typename W::T>> sums[W::P];
#pragma unroll
    for (int e = 0; e < W::N; ++e) sums[e / C].centre[e % C] = centres[e];
    for_each_in_disc<3>(
        window, [](const auto& row) { return convert<T>(row); },
        [&](int squared_distance, const auto& pixels) {
            if (squared_distance == 0) return;
            const f32 for_distance = ir::distance_weight(squared_distance, factors[1]);
#pragma unroll
            for (int p = 0; p < W::P; ++p) {
                T pixel[C];
#pragma unroll
                for (int c = 0; c < C; ++c) pixel[c] = pixels[p * C + c];
                sums[p].add(pixel, factors[0], for_distance);
            }
        });
    return from_elements<T, W::N>([&](int e) { return sums[e / C].result(e % C); });
}

/// A block's own tables of the weights for pixels of C bytes. `id` tells a kernel's tables apart.
template <int C, int id>
struct BilateralTables {
    static constexpr int differences = 255 * C + 1, distances = 1024;
    /// The weights for distances are so many times too great.
    static constexpr f32 gain = 0x1p100F;

    const u32* grid;  ///< An ir::WindowGrid, whose `left` is the radius.
    const u32* weights;

    static __forceinline__ f32* entries() {
        __shared__ f32 shared[differences + distances];
        return shared;
    }

    __forceinline__ int farthest() const { return grid[0] * grid[0]; }

    /// The centre gets a weight of 0. A barrier must follow.
    template <int threads>
    __forceinline__ void fill() const {
        const auto factors = constant<f32, 2>(weights);
#pragma unroll 1
        for (int i = threadIdx.x; i < differences; i += threads)
            entries()[i] = ir::power_of_half(ir::halvings_for(static_cast<f32>(i), factors[0]));
#pragma unroll 1
        for (int i = threadIdx.x; i < min(farthest() + 1, distances); i += threads)
            entries()[differences + i] = i > 0 ? ir::distance_weight(i, factors[1]) * gain : 0;
    }

    __forceinline__ f32 for_distance(int squared) const { return entries()[differences + squared]; }
    __forceinline__ f32 for_difference(u32 offset_in_bytes) const {
        return *reinterpret_cast<const f32*>(reinterpret_cast<const u8*>(entries()) + offset_in_bytes);
    }
};

/// As above, with the same bits. Four times a byte is taken for a subnormal float, so a sum of differences is
/// its own offset in the table. With the tables' gain, no product loses a bit.
template <class T, class W, int C, int id>
__forceinline__ Vec<f32, W::N> bilateral(const W& window, BilateralTables<C, id> tables) {
    if (!W::form().is_one_patch && tables.farthest() >= tables.distances)
        return bilateral<T>(window, tables.weights);
    const auto as_offsets = [](const auto& row) {
        const auto bytes = unsign(row);
        return from_words<f32, bytes.count>(
            [&](int i) { return dot_bytes<false>(bytes.word[i / 4], 4U << 8 * (i % 4), 0); });
    };
    const auto own = centres_of(window);
    const auto centres = as_offsets(own);
    f32 sums[W::N] = {}, weights[W::P];
#pragma unroll
    for (int p = 0; p < W::P; ++p) weights[p] = tables.gain;
    for_each_in_disc<(W::P > 1 ? 9 : 3)>(window, as_offsets, [&](int squared_distance, const auto& pixels) {
        const f32 for_distance = tables.for_distance(squared_distance);
#pragma unroll
        for (int p = 0; p < W::P; ++p) {
            const auto difference = [&](int c) { return pixels[p * C + c] - centres[p * C + c]; };
            f32 apart = fabs(difference(0));
#pragma unroll
            for (int c = 1; c < C; ++c) apart += fabs(difference(c));
            const f32 weight = tables.for_difference(__float_as_uint(apart)) * for_distance;
            weights[p] += weight;
#pragma unroll
            for (int c = 0; c < C; ++c) sums[p * C + c] = fma(weight, difference(c), sums[p * C + c]);
        }
    });
    constexpr f32 loss = 0x1p147 / BilateralTables<C, id>::gain;
    return from_elements<f32, W::N>(
        [&](int e) { return fma(sums[e], 1 / weights[e / C] * tables.gain * loss, to_f32(own, e)); });
}

}  // namespace pixfuse::cuda
