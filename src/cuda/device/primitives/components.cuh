#pragma once

#include "cuda/device/primitives/tile_forest.cuh"

namespace pixfuse::cuda {

/// A thread takes the nodes of one strand. Once roots are numbered, each holds the complement of its number.
template <bool numbers, int contact>
__forceinline__ void count_roots(const ForestArguments& a) {
    constexpr int rows = 1 << ForestArguments::row_halvings(contact);
    const StrandGrid<contact> image = image_grid<contact>(a);
    const int column = thread_in_grid() % image.across;
    const u32 top = thread_in_grid() / image.across * rows;
    u32 candidates = 0;
#pragma unroll
    for (u32 y = top; y < top + rows; ++y)
        candidates |= y < a.mask.height ? a.runs[y * image.across + column] >> 16 : 0;
    const auto node_at = [&](u32 bits) { return image.first_node(column, top) + (__ffs(bits) - 1) / 2; };
    u32 roots = 0;
    const auto note = [&](u32 pair, int parent) { roots |= parent == node_at(pair) ? pair : 0; };
    if constexpr (numbers) {
        for_each_bit(candidates, [&](u32 pair) { note(pair, a.parents[node_at(pair)]); });
        for (u32 number = place_in(a.tally, __popc(roots)); roots != 0; roots &= roots - 1)
            a.parents[node_at(roots)] = ~++number;
    } else {
        // The search shortens the paths that the painting will take.
        Forest{a.parents}.for_roots_of(candidates, image.first_node(column, top), note);
        add_to(a.tally, __popc(roots));
    }
}

/// A thread takes half a strand, whose labels fill a sector of memory.
template <int contact>
__forceinline__ void paint_labels(const ForestArguments& a) {
    constexpr int half = strand_pixels / 2;
    const Strand strand(a.mask, thread_in_grid() / 2);
    const int first = thread_in_grid() % 2 * half;
    if (strand.count <= first) return;
    const Runs own = image_grid<contact>(a).at(strand.x / strand_pixels, strand.y);
    Vec<s32, half> labels{};
    own.for_each_weak([&](u32 run) {
        const u32 pixels = run >> first & ((1U << half) - 1);
        if (pixels == 0) return;
        int node = own.node_of(run);
        while (node > 0) node = a.parents[node];
#pragma unroll
        for (int i = 0; i < half; ++i) labels.word[i] = (pixels >> i & 1) != 0 ? ~node : labels.word[i];
    });
    int* const target = address<int>(a.target, strand.x + first, strand.y);
    if (strand.count >= first + half && reinterpret_cast<u64>(target) % 16 == 0)
        return write<16>(target, labels);
#pragma unroll
    for (int i = 0; i < half; ++i) {
        if (first + i < strand.count) target[i] = labels[i];
    }
}

template <int pass, int contact>
__forceinline__ void label(const ForestArguments& a) {
    await_previous_kernel();
    if constexpr (pass == ForestArguments::join_in_tile) {
        join_in_tile<contact>(a);
    } else if constexpr (pass == ForestArguments::join_tiles) {
        join_tiles<contact>(a);
    } else if constexpr (pass == ForestArguments::paint) {
        paint_labels<contact>(a);
    } else {
        count_roots<pass == ForestArguments::number_roots, contact>(a);
    }
}

/// The first launch adds each run of a column to its label's totals, and the second writes the results.
template <bool writes>
__forceinline__ void measure_labels(const RegionArguments& a) {
    await_previous_kernel();
    if constexpr (writes) {
        const u32 index = thread_in_grid();
        if (index >= a.areas.height) return;
        a.totals[index].write(&entry_of<int>(a.areas, index),
                              a.boxes.data != nullptr ? &entry_of<int>(a.boxes, index) : nullptr,
                              a.centroids.data != nullptr ? &entry_of<f64>(a.centroids, index) : nullptr);
    } else {
        const Strip strip(a.labels.width, a.labels.height);
        if (!strip.is_inside) return;
        for (int start = strip.top, end = start; start < strip.bottom; start = end) {
            const u32 number = *address<u32>(a.labels, strip.x, start);
            while (++end < strip.bottom && *address<u32>(a.labels, strip.x, end) == number) {
            }
            if (number - 1 >= a.areas.height) continue;
            ir::RegionTotals& region = a.totals[number - 1];
            const u32 length = end - start;
            atomicAdd(&region.area, length);
            atomicAdd(&region.x_sum, static_cast<u64>(length) * strip.x);
            atomicAdd(&region.y_sum, static_cast<u64>(length) * (0U + start + end - 1) / 2);
            atomicMax(&region.not_left, ~static_cast<u32>(strip.x));
            atomicMax(&region.not_top, ~static_cast<u32>(start));
            atomicMax(&region.right, static_cast<u32>(strip.x));
            atomicMax(&region.bottom, static_cast<u32>(end - 1));
        }
    }
}

}  // namespace pixfuse::cuda
