#pragma once

#include "cuda/device/primitives/run_forest.cuh"

// The first launch of the union-find: a block joins the runs of its tile, with a strand to a thread.
namespace pixfuse::cuda {

/// As Forest, in shared memory. Only atomic operations touch a parent while any thread joins.
struct TileForest {
    int* parents;

    __forceinline__ int root_of(int node) const {
        for (int parent = parents[node]; parent != node; parent = parents[node]) node = parent;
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

inline constexpr int tile_nodes_across = ForestArguments::tile_strands * strand_pixels / 2;

template <int contact>
inline constexpr int tile_nodes =
    1 + tile_nodes_across * (ForestArguments::tile_rows >> ForestArguments::row_halvings(contact));

/// Leaves the root of each node in `roots`, which at first is its own. `for_own_nodes` visits each in one
/// thread. A join that climbed from the runs themselves would go up the whole tile. So each run first hangs
/// from one neighbour, those trees are made flat, and only their roots are joined.
template <int nodes, class ForOwnNodes>
__forceinline__ void find_roots(const Contacts& contacts, int* roots, ForOwnNodes for_own_nodes) {
    constexpr int leap = 6;  // About the root of a tile's height.
    __shared__ int parents[nodes];
    const TileForest forest{parents};
    if (threadIdx.x == 0) parents[0] = 0;
    for_each_bit(contacts.bits, [&](u32 contact) {
        const auto [one, other] = contacts.nodes_of(contact);
        atomicMin(roots + max(one, other), min(one, other));
    });
    __syncthreads();
    for_own_nodes([&](int node) {
        int ancestor = node;
#pragma unroll
        for (int i = 0; i < leap; ++i) ancestor = roots[ancestor];
        parents[node] = ancestor;
    });
    __syncthreads();
    for_own_nodes([&](int node) { roots[node] = forest.root_of(node); });
    __syncthreads();
    for_each_bit(contacts.bits, [&](u32 contact) {
        const auto [one, other] = contacts.nodes_of(contact);
        forest.join(roots[one], roots[other]);
    });
    __syncthreads();
    for_own_nodes([&](int node) { roots[node] = forest.root_of(roots[node]); });
}

/// Of hysteresis. A run that is joined to a strong pixel is strong, and one whose tree stays off the tile's
/// rim is gone. Only the others stay weak.
__forceinline__ Runs settled_in_tile(Runs own, const int* roots, u32* reach_rim, int column, int y) {
    const u32 rim = y == 0 || y == ForestArguments::tile_rows - 1 ? ~0U
                    : column == 0                                 ? 1
                    : column == ForestArguments::tile_strands - 1 ? Runs::last_pixel
                                                                  : 0;
    if ((own.weak & rim) != 0) {
        own.for_each_weak([&](u32 run) {
            const u32 root = roots[own.node_of(run)];
            if ((run & rim) != 0) atomicOr(reach_rim + root / 32, 1U << root % 32);
        });
    }
    __syncthreads();
    Runs settled = own;
    own.for_each_weak([&](u32 run) {
        const u32 root = roots[own.node_of(run)];
        if (root != 0 && (reach_rim[root / 32] >> root % 32 & 1) != 0) return;
        settled.weak ^= run;
        if (root != 0) settled.all ^= run;
    });
    return settled;
}

template <int contact>
__forceinline__ void join_in_tile(const ForestArguments& a) {
    constexpr int across = ForestArguments::tile_strands, nodes = tile_nodes<contact>;
    constexpr bool by_strength = contact == ForestArguments::by_strength;
    constexpr bool shares_nodes = ForestArguments::row_halvings(contact) > 0;
    __shared__ u32 bits[primitive_threads];
    __shared__ int roots[nodes];
    __shared__ u32 reach_rim[nodes / 32 + 1];
    const StrandGrid<contact> tile{bits, across, tile_nodes_across}, image = image_grid<contact>(a);
    const int left = blockIdx.x % a.tiles_across * across;
    const int top = blockIdx.x / a.tiles_across * ForestArguments::tile_rows;
    const int column = threadIdx.x % across, y = threadIdx.x / across;
    const bool exists = left + column < image.across && y < a.mask.height - top;
    const Strand::Bytes pixels =
        exists ? Strand(a.mask, left + column, top + y).read_from(a.mask) : Strand::Bytes{};
#pragma unroll
    for (int first = 1; first < nodes; first += primitive_threads)
        roots[first + threadIdx.x] = first + threadIdx.x;
    if (threadIdx.x == 0) roots[0] = 0;
    if (by_strength && threadIdx.x <= nodes / 32) reach_rim[threadIdx.x] = 0;
    const u32 all = bits_of(pixels);
    Runs own{all, by_strength ? runs_without(all, bits_of(pixels, 0xFE)) : all, tile.first_node(column, y)};
    bits[threadIdx.x] = own.weak << 16 | own.all;
    const auto publish = [&](u32 upper) {
        if (exists) a.runs[(top + y) * image.across + left + column] = upper << 16 | own.all;
    };
    if (__syncthreads_or(own.weak != 0) == 0) return publish(0);

    // A node that two rows share is the upper one's.
    u32 pairs = own.pairs() & ~(shares_nodes && y % 2 == 1 ? tile.at(column, y - 1).pairs() : 0);
    const Contacts contacts =
        all == 0 ? Contacts{} : tile.contacts_of(column, y, [](int, int) { return true; });
    find_roots<nodes>(contacts, roots, [&](auto visit) {
        for_each_bit(pairs, [&](u32 pair) { visit(own.node_of_pair(pair)); });
    });
    if constexpr (by_strength) {
        own = settled_in_tile(own, roots, reach_rim, column, y);
        pairs = own.pairs();
    }
    const auto in_image = [&](u32 node) {
        return image.first_node(left, top) + (node - 1) / tile_nodes_across * image.nodes_across +
               (node - 1) % tile_nodes_across;
    };
    u32 root_pairs = 0;
    for_each_bit(pairs, [&](u32 pair) {
        const int node = own.node_of_pair(pair);
        a.parents[in_image(node)] = in_image(roots[node]);
        if (roots[node] == node) root_pairs |= pair;
    });
    publish(by_strength ? own.weak : root_pairs);
}

}  // namespace pixfuse::cuda
