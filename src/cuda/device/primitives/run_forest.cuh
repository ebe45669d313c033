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

    /// Calls `visit(pair, root)` for the nodes of those pairs of a strand, which no other thread may ask for.
    /// They climb a few at once, and each leaves word of how far it has come for those below.
    template <class Visit>
    __forceinline__ void for_roots_of(u32 pairs, int first_node, Visit visit) const {
        constexpr int at_once = 4;
        volatile int* shared = parents;
        while (pairs != 0) {
            u32 pair[at_once];
            int node[at_once], reached[at_once];
#pragma unroll
            for (int i = 0; i < at_once; ++i, pairs &= pairs - 1) {
                pair[i] = pairs & (0 - pairs);
                reached[i] = node[i] = pairs == 0 ? 0 : first_node + (__ffs(pairs) - 1) / 2;
            }
            for (bool has_moved = true; has_moved;) {
                int above[at_once];
                // Node 0 is a root, and all threads might be asking for it.
#pragma unroll
                for (int i = 0; i < at_once; ++i) above[i] = reached[i] == 0 ? 0 : shared[reached[i]];
                has_moved = false;
#pragma unroll
                for (int i = 0; i < at_once; ++i) {
                    if (above[i] != reached[i] && reached[i] != node[i]) shared[node[i]] = above[i];
                    has_moved |= above[i] != reached[i];
                    reached[i] = above[i];
                }
            }
#pragma unroll
            for (int i = 0; i < at_once; ++i) {
                if (pair[i] != 0) visit(pair[i], reached[i]);
            }
        }
    }

    /// It climbs from both nodes at once, as each step waits for memory.
    __forceinline__ void join(int one, int other) const {
        volatile int* shared = parents;
        for (int below_one = 0, below_other = 0; one != other;) {
            const int above_one = one == 0 ? 0 : shared[one], above_other = other == 0 ? 0 : shared[other];
            if (above_one == one && above_other == other) {
                const int later = max(one, other);
                other = min(one, other);
                one = atomicCAS(parents + later, later, other);
                if (one == later) return;
                below_one = below_other = 0;
            } else {
                climb(below_one, one, above_one);
                climb(below_other, other, above_other);
            }
        }
    }

private:
    __forceinline__ void climb(int& below, int& node, int above) const {
        if (above == node) return;
        if (below != 0) static_cast<volatile int*>(parents)[below] = above;
        below = node;
        node = above;
    }
};

/// Calls `visit(bit)` for each set bit, from the lowest on.
template <class Visit>
__forceinline__ void for_each_bit(u32 bits, Visit visit) {
    for (; bits != 0; bits &= bits - 1) visit(bits & (0 - bits));
}

/// The run of set bits that begins at the lowest.
__forceinline__ u32 first_run(u32 bits) {
    return bits & ~(bits + (bits & (0 - bits)));
}

/// The runs of `all` that have none of the `marked` bits, which lie in it. A carry takes a mark up its run.
__forceinline__ u32 runs_without(u32 all, u32 marked) {
    const auto from_marks_on = [](u32 bits, u32 marks) { return (bits & ~(bits + marks)) | marks; };
    return all & ~from_marks_on(all, marked) & ~__brev(from_marks_on(__brev(all), __brev(marked)));
}

/// The runs of one strand.
struct Runs {
    static constexpr u32 last_pixel = 1U << (strand_pixels - 1);

    __forceinline__ u32 starts() const { return all & ~(all << 1); }
    /// No two runs begin in one pair of pixels, so a pair stands for a node.
    __forceinline__ int node_of_pair(u32 pixel) const { return first_node + (31 - __clz(pixel)) / 2; }
    /// The first pixel of each pair that has a node.
    __forceinline__ u32 pairs() const { return ((starts() & weak) | (starts() & weak) >> 1) & 0x5555; }

    /// Of the last run that begins at that pixel or before it.
    __forceinline__ int node_at(u32 pixel) const {
        const int start = 31 - __clz(starts() & (2 * pixel - 1));
        return (weak >> start & 1) == 0 ? 0 : first_node + start / 2;
    }
    __forceinline__ int node_of(u32 run) const {
        return (run & weak) == 0 ? 0 : first_node + (__ffs(run) - 1) / 2;
    }

    template <class Visit>
    __forceinline__ void for_each_weak(Visit visit) const {
        for (u32 rest = weak; rest != 0; rest ^= first_run(rest)) visit(first_run(rest));
    }

    u32 all;
    u32 weak;  ///< The runs that have nodes of their own. The others are all node 0.
    int first_node;
};

struct NodePair {
    int one;
    int other;
};

/// Where a strand's runs touch those on its left and above it. A contact with the strand above is the bit of
/// the pixel where the later of the two runs begins.
struct Contacts {
    /// With the strand on the left, or the one above that.
    static constexpr u32 before = 1U << strand_pixels;
    /// With the strand above on the right.
    static constexpr u32 after = 2 * before;

    __forceinline__ NodePair nodes_of(u32 contact) const {
        if (contact == before) return {own.node_of(1), node_before};
        return {own.node_at(contact), contact == after ? node_after : above.node_at(contact)};
    }

    Runs own;
    Runs above;
    u32 bits = 0;
    int node_before = 0;
    int node_after = 0;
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
        return {own & 0xFFFF, contact == ForestArguments::by_strength ? own >> 16 : own & 0xFFFF,
                first_node(column, y)};
    }

    /// Those with the neighbours where `wanted(dx, dy)` holds. A contact is left out where others imply it.
    template <class Wanted>
    __forceinline__ Contacts contacts_of(int column, int y, Wanted wanted) const {
        constexpr bool diagonals = contact != ForestArguments::by_sides;
        const Runs own = at(column, y), left = at(column - 1, y), above = at(column, y - 1);
        const Runs above_left = at(column - 1, y - 1), above_right = at(column + 1, y - 1);
        const auto opens = [](const Runs& runs) { return (runs.all & 1) != 0; };
        const auto closes = [](const Runs& runs) { return (runs.all & Runs::last_pixel) != 0; };
        const auto reach = [](u32 pixels) { return diagonals ? pixels | pixels << 1 : pixels; };
        Contacts found{own, above};
        if (wanted(0, -1))
            found.bits = ((own.starts() & reach(above.all)) | (above.starts() & reach(own.all))) &
                         reach(own.weak | above.weak);
        if (opens(own) &&
            (closes(left) ? wanted(-1, 0) && !(opens(above) && closes(above_left))
                          : diagonals && wanted(-1, -1) && closes(above_left) && !opens(above))) {
            found.bits |= found.before;
            found.node_before =
                closes(left) ? left.node_at(Runs::last_pixel) : above_left.node_at(Runs::last_pixel);
        }
        if (diagonals && wanted(1, -1) && closes(own) && opens(above_right) && !closes(above)) {
            found.bits |= found.after;
            found.node_after = above_right.node_of(1);
        }
        return found;
    }

    u32* bits;
    int across;
    int nodes_across;
};

template <int contact>
__forceinline__ StrandGrid<contact> image_grid(const ForestArguments& a) {
    return {a.runs, (a.mask.width + strand_pixels - 1) / strand_pixels, (a.mask.width + 1) / 2};
}

/// Threads share out the contacts of a tile's first row, first column and last column.
template <int contact>
__forceinline__ void join_tiles(const ForestArguments& a) {
    constexpr int across = ForestArguments::tile_strands, pairs = strand_pixels / 2;
    const StrandGrid<contact> image = image_grid<contact>(a);
    const u32 tile = thread_in_grid() / ForestArguments::rim_threads;
    const u32 place = thread_in_grid() % ForestArguments::rim_threads;
    const bool is_top = place < ForestArguments::top_threads;
    const int column = is_top ? place / pairs : place % 2 * (across - 1);
    const int y = is_top ? 0 : (place - ForestArguments::top_threads) / 2;
    const int left = tile % a.tiles_across * across;
    const u32 top = tile / a.tiles_across * ForestArguments::tile_rows;
    const bool has_work = left + column < image.across && top + y < a.mask.height && (is_top || y > 0);
    const Contacts contacts =
        !has_work ? Contacts{} : image.contacts_of(left + column, top + y, [&](int dx, int dy) {
            return y + dy < 0 || static_cast<u32>(column + dx) >= across;
        });
    const u32 pair = place % pairs;
    const u32 share =
        3U << 2 * pair | (pair == 0 ? Contacts::before : 0) | (pair == pairs - 1 ? Contacts::after : 0);
    for (u32 rest = contacts.bits & (is_top ? share : ~0U); !__all_sync(~0U, rest == 0); rest &= rest - 1) {
        const NodePair nodes = rest != 0 ? contacts.nodes_of(rest & (0 - rest)) : NodePair{};
        // Most contacts of a warp are between the same few trees. Any ancestor will do, however old.
        const int one = nodes.one == 0 ? 0 : a.parents[nodes.one],
                  other = nodes.other == 0 ? 0 : a.parents[nodes.other];
        const u32 alike = __match_any_sync(~0U, static_cast<u64>(one) << 32 | static_cast<u32>(other));
        if ((alike & lower_lanes()) == 0) Forest{a.parents}.join(one, other);
    }
}

}  // namespace pixfuse::cuda
