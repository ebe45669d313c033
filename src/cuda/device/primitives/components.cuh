#pragma once

#include "cuda/device/primitives/block.cuh"

// Union-find without locks, after Jaiganesh and Burtscher (2018), on the cells of Allegretti, Bolelli and
// Grana (2019). A fixed number of launches serves any picture.
namespace pixfuse::cuda {

/// A parent comes before its children, so a tree's root is its first cell. Threads may race on a parent, as
/// all that they can write there are ancestors.
struct Forest {
    int* parents;

    __forceinline__ int root_of(int cell) const {
        volatile int* shared = parents;
        // Cell 0 is a root, and all threads might be asking for it.
        for (int parent = cell == 0 ? 0 : shared[cell]; parent != cell;) {
            const int grandparent = parent == 0 ? 0 : shared[parent];
            if (grandparent != parent) shared[cell] = grandparent;
            cell = parent;
            parent = grandparent;
        }
        return cell;
    }

    __forceinline__ void join(int one, int other) const {
        // Most often the later one is still a root, and then there is no path to walk.
        if (one == other ||
            atomicCAS(parents + max(one, other), max(one, other), min(one, other)) == max(one, other))
            return;
        for (int a = root_of(one), b = root_of(other); a != b;) {
            const int later = max(a, b);
            b = min(a, b);
            const int parent = atomicCAS(parents + later, later, b);
            if (parent == later) return;
            a = root_of(parent);
        }
    }
};

/// The pixels of a cell of `side` pixels each way, and those around it. 0 is outside the image.
template <int side>
struct Cell {
    const ComponentArguments& a;
    int x;
    int y;

    __forceinline__ int index() const { return y * a.across + x; }
    __forceinline__ bool has(int dx, int dy) const {
        return static_cast<u32>(side * x + dx) < a.mask.width &&
               static_cast<u32>(side * y + dy) < a.mask.height;
    }
    __forceinline__ int at(int dx, int dy) const {
        return has(dx, dy) ? *address<u8>(a.mask, side * x + dx, side * y + dy) : 0;
    }
    /// The bits of its column or its row at that offset.
    __forceinline__ int column(int dx) const { return at(dx, 0) | (side == 2 ? at(dx, 1) : 0); }
    __forceinline__ int row(int dy) const { return at(0, dy) | (side == 2 ? at(1, dy) : 0); }
    __forceinline__ int all() const { return row(0) | (side == 2 ? row(1) : 0); }
    __forceinline__ bool touches_left() const { return column(0) != 0 && column(-1) != 0; }
    __forceinline__ bool touches_above() const { return row(0) != 0 && row(-1) != 0; }

    __forceinline__ void paint(const Forest& forest) const {
        const int value = all() != 0 ? a.values[forest.root_of(index())] : 0;
#pragma unroll
        for (int i = 0; i < side * side; ++i) {
            if (has(i % side, i / side))
                *address<int>(a.target, side * x + i % side, side * y + i / side) =
                    at(i % side, i / side) != 0 ? value : 0;
        }
    }
};

/// Each run of cells in a warp starts as one tree.
template <int side>
__forceinline__ void plant(const Cell<side>& cell, bool is_inside) {
    const u32 lane = threadIdx.x % 32;
    const u32 starts = __ballot_sync(~0U, lane == 0 || !cell.touches_left());
    const int from_start = __clz(starts << (31 - lane));
    if (!is_inside) return;
    cell.a.parents[cell.index()] = cell.all() != 0 ? cell.index() - from_start : -1;
}

template <int side>
__forceinline__ void join(const Cell<side>& cell, const Forest& forest) {
    const int own = cell.index();
    const int above = own - cell.a.across;
    const bool left = cell.touches_left();
    const bool up = cell.touches_above();
    if (left && threadIdx.x % 32 == 0) forest.join(own, own - 1);
    // Where four cells touch all round, three of their joins do.
    const bool is_joined_already = left && Cell<side>{cell.a, cell.x - 1, cell.y}.touches_above() &&
                                   Cell<side>{cell.a, cell.x, cell.y - 1}.touches_left();
    if (up && !is_joined_already) forest.join(own, above);
    if constexpr (side == 2) {
        // A pixel above a corner joins the cell at that corner by itself.
        if (cell.at(0, 0) != 0 && cell.at(-1, -1) != 0 && cell.at(0, -1) == 0) forest.join(own, above - 1);
        if (cell.at(1, 0) != 0 && cell.at(2, -1) != 0 && cell.at(1, -1) == 0) forest.join(own, above + 1);
    }
}

/// A thread takes a cell, or where roots are counted, several.
template <int pass, int side>
__forceinline__ void label(const ComponentArguments& a) {
    using Pass = ComponentArguments;
    await_previous_kernel();
    const u32 cells = a.across * a.down;
    if constexpr (pass == Pass::count_roots || pass == Pass::number_roots) {
        const u32 first = thread_in_grid() * items_per_thread;
        const u32 end = min(first + items_per_thread, cells);
        u32 count = 0;
        for (u32 i = first; i < end; ++i) count += a.parents[i] == i;
        if constexpr (pass == Pass::count_roots) {
            add_to(a.tally, count);
        } else {
            u32 number = place_in(a.tally, count);
            for (u32 i = first; i < end && count != 0; ++i) {
                if (a.parents[i] == i) a.values[i] = ++number;
            }
        }
    } else {
        const u32 index = thread_in_grid();
        const Cell<side> cell{a, static_cast<int>(index % a.across), static_cast<int>(index / a.across)};
        const Forest forest{a.parents};
        if constexpr (pass == Pass::plant) plant(cell, index < cells);
        if (index >= cells) return;
        if constexpr (pass == Pass::join) join(cell, forest);
        if constexpr (pass == Pass::paint) cell.paint(forest);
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
