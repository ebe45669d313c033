#pragma once

#include "cuda/device/primitives/components.cuh"
#include "cuda/device/primitives/strands.cuh"

// A union-find of the runs in each strand. All runs with a strong pixel are node 0, so they need no joins.
namespace pixfuse::cuda {

/// The run of set bits that begins at the lowest.
__forceinline__ u32 first_run(u32 bits) {
    return bits & ~(bits + (bits & (0 - bits)));
}

/// The runs of a strand, as HysteresisArguments::runs has them.
struct Runs {
    __forceinline__ Runs(const HysteresisArguments& a, u32 bits, int x, int y)
        : all(bits & 0xFFFF), weak(bits >> 16), first_node(1 + y * ((a.classes.width + 1) / 2) + x / 2) {}

    /// No two runs begin in one pair of pixels.
    __forceinline__ int node_of(u32 run) const {
        return (run & weak) == 0 ? 0 : first_node + (__ffs(run) - 1) / 2;
    }

    u32 all;
    u32 weak;
    int first_node;
};

/// Joins the runs that touch. Pixel i of `other` lies `shift` to the right of our pixel i.
__forceinline__ void join_runs(const Runs& own, const Runs& other, int shift, const Forest& forest) {
    const auto around = [shift](u32 bits) {
        const u64 wide = static_cast<u64>(bits) << strand_pixels;
        return static_cast<u32>((wide | wide << 1 | wide >> 1) >> (strand_pixels + shift));
    };
    if (((around(own.weak) & other.all) | (around(own.all) & other.weak)) == 0) return;
    for (u32 ours = own.all; ours != 0; ours ^= first_run(ours)) {
        const u32 run = first_run(ours);
        if ((around(run) & ((run & own.weak) != 0 ? other.all : other.weak)) == 0) continue;
        for (u32 theirs = other.all; theirs != 0; theirs ^= first_run(theirs)) {
            if ((around(run) & first_run(theirs)) != 0)
                forest.join(own.node_of(run), other.node_of(first_run(theirs)));
        }
    }
}

template <int pass>
__forceinline__ void hysteresis(const HysteresisArguments& a) {
    await_previous_kernel();
    const Strand strand(a.classes);
    if (strand.count == 0) return;
    const u32 index = thread_in_grid();
    const Forest forest{a.parents};
    if constexpr (pass == HysteresisArguments::plant) {
        const Strand::Bytes classes = strand.read_from(a.classes);
        const u32 strong = bits_of(classes, 0xFE);
        Runs own(a, bits_of(classes), strand.x, strand.y);
        for (u32 rest = own.all; rest != 0; rest ^= first_run(rest)) {
            const u32 run = first_run(rest);
            if ((run & strong) != 0) continue;
            own.weak |= run;
            a.parents[own.node_of(run)] = own.node_of(run);
        }
        a.runs[index] = own.weak << 16 | own.all;
    } else if constexpr (pass == HysteresisArguments::join) {
        const Runs own(a, a.runs[index], strand.x, strand.y);
        // The strand on the left, and the three above.
        u32 bits[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const int dx = i == 3 ? -1 : i - 1, dy = i == 3 ? 0 : -1;
            const bool exists =
                strand.y + dy >= 0 && static_cast<u32>(strand.x + dx * strand_pixels) < a.classes.width;
            bits[i] = exists ? a.runs[index + dy * strand.across + dx] : 0;
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const int shift = (i == 3 ? -1 : i - 1) * strand_pixels;
            join_runs(own, Runs(a, bits[i], strand.x + shift, strand.y - (i == 3 ? 0 : 1)), shift, forest);
        }
    } else {
        const Runs own(a, a.runs[index], strand.x, strand.y);
        u32 kept = own.all;
        for (u32 rest = own.weak; rest != 0; rest ^= first_run(rest)) {
            if (forest.root_of(own.node_of(first_run(rest))) != 0) kept ^= first_run(rest);
        }
        strand.write_mask(a.edges, kept);
    }
}

}  // namespace pixfuse::cuda
