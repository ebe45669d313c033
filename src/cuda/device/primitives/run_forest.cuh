#pragma once

#include "cuda/device/primitives/strands.cuh"

// A union-find without locks, after Jaiganesh and Burtscher (2018). Its nodes are the runs of each strand. A
// block joins those of its tile in shared memory, and a second launch joins the tiles. That serves any
// picture.
namespace pixfuse::cuda {

/// A parent comes before its children, so a tree's root is its first node. Threads may race on a parent, as
/// all that they can write there are ancestors.
struct Forest {
    int* parents;

    __forceinline__ int root_of(int node) const {
        volatile int* shared = parents;
        // Node 0 is a root, and all threads might be asking for it.
        for (int parent = node == 0 ? 0 : shared[node]; parent != node;) {
            const int grandparent = parent == 0 ? 0 : shared[parent];
            if (grandparent != parent) shared[node] = grandparent;
            node = parent;
            parent = grandparent;
        }
        return node;
    }

    __forceinline__ void join(int one, int other) const {
        for (int a = root_of(one), b = root_of(other); a != b;) {
            const int later = max(a, b);
            b = min(a, b);
            const int parent = atomicCAS(parents + later, later, b);
            if (parent == later) return;
            a = root_of(parent);
        }
    }
};

/// The same in shared memory, where paths are short. Only atomic operations touch a parent while any thread
/// joins.
struct TileForest {
    int* parents;

    __forceinline__ int root_of(int node) const {
        while (node != 0 && parents[node] != node) node = parents[node];
        return node;
    }

    /// A node that has another parent already passes the join on to it.
    __forceinline__ void join(int one, int other) const {
        while (one != other) {
            const int later = max(one, other);
            other = min(one, other);
            one = atomicMin(parents + later, other);
            if (one == later) return;
        }
    }
};

/// The run of set bits that begins at the lowest.
__forceinline__ u32 first_run(u32 bits) {
    return bits & ~(bits + (bits & (0 - bits)));
}

/// The runs of one strand.
struct Runs {
    static constexpr u32 last_pixel = 1U << (strand_pixels - 1);

    /// No two runs begin in one pair of pixels.
    __forceinline__ int node_of(u32 run) const {
        return (run & weak) == 0 ? 0 : first_node + (__ffs(run) - 1) / 2;
    }
    __forceinline__ int first() const { return node_of(1); }
    __forceinline__ int last() const {
        return (weak & last_pixel) == 0 ? 0 : node_of(1U << (strand_pixels - __clz(~(all << strand_pixels))));
    }

    template <class Visit>
    __forceinline__ void for_each_weak(Visit visit) const {
        for (u32 rest = weak; rest != 0; rest ^= first_run(rest)) visit(first_run(rest));
    }

    u32 all;
    u32 weak;  ///< The runs that have nodes of their own. The others are all node 0.
    int first_node;
};

/// The strands of a tile or of the image, with their bits as ForestArguments::runs has them.
template <int contact>
struct StrandGrid {
    __forceinline__ int first_node(int column, int y) const {
        return 1 + (y >> ForestArguments::row_halvings(contact)) * nodes_across +
               column * (strand_pixels / 2);
    }

    /// There are none above the first row, or beside a row.
    __forceinline__ Runs at(int column, int y) const {
        const u32 own = y >= 0 && static_cast<u32>(column) < across ? bits[y * across + column] : 0;
        return {own & 0xFFFF, own >> 16, first_node(column, y)};
    }

    /// Joins a strand's runs to those that they touch in the strands on its left and above it, where
    /// `wanted(dx, dy)` holds. A join is left out where others imply it.
    template <class Trees, class Wanted>
    __forceinline__ void join_to_earlier(int column, int y, const Trees& forest, Wanted wanted) const {
        constexpr bool diagonals = contact != ForestArguments::by_sides;
        const Runs own = at(column, y), left = at(column - 1, y), above = at(column, y - 1);
        const Runs above_left = at(column - 1, y - 1), above_right = at(column + 1, y - 1);
        const auto opens = [](const Runs& runs) { return (runs.all & 1) != 0; };
        const auto closes = [](const Runs& runs) { return (runs.all & Runs::last_pixel) != 0; };
        if (wanted(-1, 0) && opens(own) && closes(left) && !(opens(above) && closes(above_left)))
            forest.join(own.first(), left.last());
        if (diagonals && wanted(-1, -1) && opens(own) && closes(above_left) && !opens(above) && !closes(left))
            forest.join(own.first(), above_left.last());
        if (diagonals && wanted(1, -1) && closes(own) && opens(above_right) && !closes(above))
            forest.join(own.last(), above_right.first());
        if (!wanted(0, -1) || (own.weak | above.weak) == 0) return;
        // Both lists of runs are in order, so the one that ends first can touch no later one of the other.
        for (u32 ours = own.all, theirs = above.all; ours != 0 && theirs != 0;) {
            const u32 run = first_run(ours), other = first_run(theirs);
            if (((diagonals ? run | run << 1 | run >> 1 : run) & other) != 0)
                forest.join(own.node_of(run), above.node_of(other));
            (run < other ? ours : theirs) ^= min(run, other);
        }
    }

    u32* bits;
    int across;
    int nodes_across;
};

template <int contact>
__forceinline__ StrandGrid<contact> image_grid(const ForestArguments& a) {
    return {a.runs, (a.mask.width + strand_pixels - 1) / strand_pixels, (a.mask.width + 1) / 2};
}

template <int contact>
__forceinline__ void join_in_tile(const ForestArguments& a) {
    constexpr int across = ForestArguments::tile_strands, nodes_across = across * strand_pixels / 2;
    __shared__ u32 bits[primitive_threads];
    __shared__ int parents[1 + nodes_across * ForestArguments::tile_rows];
    const StrandGrid<contact> tile{bits, across, nodes_across}, image = image_grid<contact>(a);
    const int left = blockIdx.x % a.tiles_across * across;
    const int top = blockIdx.x / a.tiles_across * ForestArguments::tile_rows;
    const int column = threadIdx.x % across, y = threadIdx.x / across;
    const bool exists = left + column < image.across && y < a.mask.height - top;
    const u32 index = exists ? (top + y) * image.across + left + column : 0;
    const Strand::Bytes pixels = exists ? Strand(a.mask, index).read_from(a.mask) : Strand::Bytes{};
    const u32 all = bits_of(pixels),
              strong = contact == ForestArguments::by_strength ? bits_of(pixels, 0xFE) : 0;
    Runs own{all, all, tile.first_node(column, y)};
    own.for_each_weak([&](u32 run) {
        if ((run & strong) != 0) own.weak ^= run;
    });
    bits[threadIdx.x] = own.weak << 16 | own.all;
    if (exists) a.runs[index] = bits[threadIdx.x];
    // Two rows that share their nodes each plant half of them.
    if constexpr (ForestArguments::row_halvings(contact) > 0) {
        constexpr int half = strand_pixels / 4;
        for (int node = own.first_node + y % 2 * half, i = 0; i < half; ++i) parents[node + i] = node + i;
    } else {
        own.for_each_weak([&](u32 run) { parents[own.node_of(run)] = own.node_of(run); });
    }
    __syncthreads();
    const TileForest forest{parents};
    if (all != 0) tile.join_to_earlier(column, y, forest, [](int, int) { return true; });
    __syncthreads();
    const auto in_image = [&](u32 node) {
        return node == 0 ? 0
                         : image.first_node(left, top) + (node - 1) / nodes_across * image.nodes_across +
                               (node - 1) % nodes_across;
    };
    own.for_each_weak(
        [&](u32 run) { a.parents[in_image(own.node_of(run))] = in_image(forest.root_of(own.node_of(run))); });
}

/// A thread takes a strand of a tile's first row, first column or last column.
template <int contact>
__forceinline__ void join_tiles(const ForestArguments& a) {
    constexpr int across = ForestArguments::tile_strands;
    const StrandGrid<contact> image = image_grid<contact>(a);
    const u32 tile = thread_in_grid() / ForestArguments::rim_strands;
    const int place = static_cast<int>(thread_in_grid() % ForestArguments::rim_strands) - across;
    const int column = place < 0 ? place + across : place % 2 * (across - 1),
              y = place < 0 ? 0 : 1 + place / 2;
    const int left = tile % a.tiles_across * across;
    const u32 top = tile / a.tiles_across * ForestArguments::tile_rows;
    if (left + column >= image.across || top + y >= a.mask.height) return;
    image.join_to_earlier(left + column, top + y, Forest{a.parents}, [&](int dx, int dy) {
        return y + dy < 0 || static_cast<u32>(column + dx) >= across;
    });
}

}  // namespace pixfuse::cuda
