#pragma once

#include "cuda/device/window.cuh"
#include "ir/shared/bilateral.hpp"

namespace pixfuse::cuda {

/// The part for cell i, of a row of so many cells that has been prepared.
template <int P, int cells, class T, int N>
__forceinline__ auto cell_in_row(const Vec<T, N>& row, int i) {
    constexpr int per_pixel = N / (P + cells - 1);
    return part_of<P * per_pixel>(row, i * per_pixel);
}

/// Visits so many cells of row dy, from dx on.
template <int cells, class W, class Prepare, class Visit>
__forceinline__ void visit_run(const W& window, int dx, int dy, Prepare prepare, Visit visit) {
    Vec<typename W::T, (W::P + cells - 1) * W::C> run[1];
    window.source.template read_patch<W::P + cells - 1>(run, window.x + dx, window.y + dy,
                                                        window.grid.border_x, window.grid.border_y);
    const auto row = prepare(run[0]);
#pragma unroll
    for (int i = 0; i < cells; ++i) visit((dx + i) * (dx + i) + dy * dy, cell_in_row<W::P, cells>(row, i));
}

/// Each odd count up to `most` has its own code, so that no cell needs a branch.
template <int most, class W, class... Rest>
__forceinline__ void visit_odd_run(int cells, const W& window, Rest... rest) {
    if constexpr (most > 1) {
        if (cells < most) return visit_odd_run<most - 2>(cells, window, rest...);
    }
    visit_run<most>(window, rest...);
}

/// With no loop and no branch, inside the image. It reads whole rows of the square, and the compiler drops
/// their corners.
template <int radius, class W, class Prepare, class Start, class Visit>
__forceinline__ void visit_inner_disc(const W& window, Prepare prepare, Start start, Visit visit) {
    constexpr int side = 2 * radius + 1, length = W::P + side - 1;
    const auto& source = window.source;
    const u8* first = source.address_of(window.x - radius, window.y - radius);
    start(cell_in_row<W::P, side>(
        prepare(source.template read_row<length>(first + radius * source.plane.step)), radius));
#pragma unroll
    for (int dy = -radius; dy <= radius; ++dy, first += source.plane.step) {
        const auto row = prepare(source.template read_row<length>(first));
#pragma unroll
        for (int dx = -radius; dx <= radius; ++dx) {
            if (ir::is_in_ring(dx, dy, radius))
                visit(dx * dx + dy * dy, cell_in_row<W::P, side>(row, radius + dx));
        }
    }
}

/// Calls `start(centres)`, and then `visit(squared_distance, pixels)` for the cells of the disc, in row
/// order. The pixels have been through `prepare`. The centre may be among them. A `fixed_radius` of 0 is
/// none.
template <int fixed_radius, int longest_run, class W, class Prepare, class Start, class Visit>
__forceinline__ void for_each_in_disc(const W& window, Prepare prepare, Start start, Visit visit) {
    if constexpr (fixed_radius > 0) {
        constexpr int side = 2 * fixed_radius + 1;
        if (window.source.template has_inside<W::P + side - 1, side>(window.x - fixed_radius,
                                                                     window.y - fixed_radius))
            return visit_inner_disc<fixed_radius>(window, prepare, start, visit);
    }
    visit_run<1>(window, 0, 0, prepare, [&](int, const auto& centres) { start(centres); });
    const int radius = window.width() / 2;
#pragma unroll 1
    for (int dy = -radius; dy <= radius; ++dy) {
        const auto reach =
            static_cast<int>(root_of_ordinary(static_cast<f32>(radius * radius - dy * dy) + 0.5F));
        int dx = -reach;
#pragma unroll 1
        for (; reach - dx >= longest_run; dx += longest_run - 1)
            visit_run<longest_run - 1>(window, dx, dy, prepare, visit);
        visit_odd_run<longest_run>(reach - dx + 1, window, dx, dy, prepare, visit);
    }
}

template <class T, class W>
__forceinline__ Vec<T, W::N> bilateral(const W& window, const u32* weights) {
    constexpr int C = W::C;
    const auto factors = constant<f32, 2>(weights);
    ir::Bilateral<T, C, !is_real<typename W::T>, sizeof(typename W::T) == 1> sums[W::P];
    const auto for_each_pixel = [&](const Vec<T, W::N>& pixels, auto take) {
#pragma unroll
        for (int p = 0; p < W::P; ++p) {
            T pixel[C];
#pragma unroll
            for (int c = 0; c < C; ++c) pixel[c] = pixels[p * C + c];
            take(p, pixel);
        }
    };
    for_each_in_disc<(W::form().is_one_patch ? W::form().width / 2 : 0), 3>(
        window, [](const auto& row) { return convert<T>(row); },
        [&](const auto& centres) {
            for_each_pixel(centres, [&](int p, const T(&pixel)[C]) { sums[p].start(pixel); });
        },
        [&](int squared_distance, const auto& pixels) {
            if (squared_distance == 0) return;
            const f32 for_distance = ir::distance_weight(squared_distance, factors[1]);
            for_each_pixel(pixels,
                           [&](int p, const T(&pixel)[C]) { sums[p].add(pixel, factors[0], for_distance); });
        });
    return from_elements<T, W::N>([&](int e) { return sums[e / C].result(e % C); });
}

/// A block's own tables of the weights for pixels of C bytes. `id` tells a kernel's tables apart. The weights
/// for differences end with their first 0, and are repeated as often as `room` allows: lanes that read from
/// one bank of shared memory would take turns.
template <int C, int id, int room>
struct BilateralTables {
    static constexpr int most_apart = 255 * C, distances = 1024;
    static constexpr bool has_all = 32 * (most_apart + 1) <= room;
    /// The weights for distances are so many times too great.
    static constexpr f32 gain = 0x1p100F;

    struct Entries {
        f32 for_differences[room];
        f32 for_distances[distances];
        u32 last_difference;
        u32 copies;
    };

    const u32* grid;  ///< An ir::WindowGrid, whose `left` is the radius.
    const u32* weights;

    static __forceinline__ Entries& entries() {
        __shared__ __align__(16) Entries shared;
        return shared;
    }

    __forceinline__ int farthest() const { return grid[0] * grid[0]; }

    /// The centre gets 0.
    __forceinline__ f32 weight_for_distance(int squared) const {
        return squared > 0 ? ir::distance_weight(squared, constant<f32, 2>(weights)[1]) * gain : 0;
    }

    /// A barrier must follow.
    template <int threads>
    __forceinline__ void fill() const {
        const auto factors = constant<f32, 2>(weights);
        const int last = has_all
                             ? most_apart
                             : min(sqrt(ir::most_halvings / factors[0]) + 2, static_cast<f32>(most_apart));
        const int copy_bits = min(31 - __clz(room / (last + 1)), 5);
        if (threadIdx.x == 0) entries().last_difference = last, entries().copies = 1 << copy_bits;
#pragma unroll 1
        for (int apart = threadIdx.x; apart <= last; apart += threads) {
            const f32 weight = ir::power_of_half(ir::halvings_for(static_cast<f32>(apart), factors[0]));
            f32* const copies = entries().for_differences + (apart << copy_bits);
            if (copy_bits < 2) {
                copies[0] = copies[copy_bits] = weight;
                continue;
            }
            // Each lane starts at another bank.
#pragma unroll 2
            for (int copy = 4 * apart; copy < 4 * apart + (1 << copy_bits); copy += 4)
                write<16>(copies + (copy & ~(~0U << copy_bits)),
                          from_elements<f32, 4>([&](int) { return weight; }));
        }
#pragma unroll 1
        for (int i = threadIdx.x; i < min(farthest() + 1, distances); i += threads)
            entries().for_distances[i] = weight_for_distance(i);
    }

    /// One lane's weights for differences.
    struct Copy {
        u32 steps;  ///< In bytes, for each channel.
        u32 first;  ///< These two are addresses.
        u32 last;

        __forceinline__ Copy() {
            const u32 step = 4 * entries().copies;
            steps = step * (0x01010101 & Vec<u8, C>::used_bits(0));
            first = __cvta_generic_to_shared(entries().for_differences) + (4 * threadIdx.x & (step - 1));
            last = first + entries().last_difference * step;
        }

        __forceinline__ f32 between(u32 bytes, u32 others) const {
            const u32 wanted = dot_bytes<false>(__vabsdiffu4(bytes, others), steps, first);
            return *static_cast<const f32*>(__cvta_shared_to_generic(has_all ? wanted : min(wanted, last)));
        }
    };
};

/// For each pixel its channels as floats that are 2^149 times too small, and then a word that starts with its
/// bytes.
template <int C, class T, int N>
__forceinline__ Vec<f32, N / C*(C + 1)> floats_and_bytes(const Vec<T, N>& row) {
    const auto bytes = unsign(row);
    const auto floats = bits_as_floats(as_depth<Either<is_signed<T>, f32, u8>>(row));
    return from_words<f32, N / C*(C + 1)>([&](int i) {
        const int first = i / (C + 1) * C, c = i % (C + 1);
        if (c < C || (C == 1 && !is_signed<T>)) return floats.word[first + c % C];
        return part_of<C>(bytes, first).word[0];
    });
}

/// As above, with the same bits. With the tables' gain, no product with a subnormal pixel loses one.
template <class T, class W, int C, int id, int room>
__forceinline__ Vec<f32, W::N> bilateral(const W& window, BilateralTables<C, id, room> tables) {
    constexpr int radius = W::form().is_one_patch ? W::form().width / 2 : W::form().cells;
    using Pixels = Vec<f32, W::P*(C + 1)>;
    const typename BilateralTables<C, id, room>::Copy for_differences;
    u32 centres[W::P];
    f32 sums[W::N], weights[W::P];
    const auto prepare = [](const auto& row) { return floats_and_bytes<C>(row); };
    const auto start = [&](const Pixels& own) {
#pragma unroll
        for (int p = 0; p < W::P; ++p) centres[p] = own.word[p * (C + 1) + C], weights[p] = tables.gain;
#pragma unroll
        for (int e = 0; e < W::N; ++e) sums[e] = own[e + e / C] * tables.gain;
    };
    const auto add = [&](f32 for_distance, const Pixels& pixels) {
#pragma unroll
        for (int p = 0; p < W::P; ++p) {
            const f32 weight =
                for_differences.between(pixels.word[p * (C + 1) + C], centres[p]) * for_distance;
            weights[p] += weight;
#pragma unroll
            for (int c = 0; c < C; ++c)
                sums[p * C + c] = fma(weight, pixels[p * (C + 1) + c], sums[p * C + c]);
        }
    };
    if (radius == 0 && tables.farthest() >= tables.distances) {
        for_each_in_disc<0, (W::P > 1 ? 5 : 3)>(window, prepare, start,
                                                [&](int squared_distance, const Pixels& pixels) {
                                                    add(tables.weight_for_distance(squared_distance), pixels);
                                                });
    } else {
        for_each_in_disc<(W::P > 1 ? radius : 0), (W::P > 1 && radius == 0 ? 9 : 3)>(
            window, prepare, start, [&](int squared_distance, const Pixels& pixels) {
                add(tables.entries().for_distances[squared_distance], pixels);
            });
    }
    constexpr f32 loss = 0x1p127F / BilateralTables<C, id, room>::gain * 0x1p22F;
    return from_elements<f32, W::N>(
        [&](int e) { return sums[e] * (reciprocal_of_ordinary(weights[e / C]) * tables.gain * loss); });
}

}  // namespace pixfuse::cuda
