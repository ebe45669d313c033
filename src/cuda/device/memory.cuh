#pragma once

#include "cuda/device/arguments.hpp"
#include "cuda/device/vec.cuh"
#include "ir/shared/coordinates.hpp"

namespace pixfuse::cuda {

/// What a kernel knows about its addresses.
enum class Access {
    elements,  ///< Only that they suit an element.
    aligned,   ///< They suit the widest access that divides a group's bytes.
    shifted,   ///< As `elements`, but the group is shifted_margin pixels or more inside its row.
};

constexpr int widest_access(int bytes) {
    return bytes % 16 == 0 ? 16 : bytes & -bytes;
}

/// Of an element that fits a word.
template <class T>
using Unsigned = Either<sizeof(T) == 1, u8, Either<sizeof(T) == 2, u16, u32>>;

constexpr u32 inverse_modulo_32(u32 odd) {
    return odd * odd * odd * odd * odd * odd * odd % 32;
}

template <class T>
__forceinline__ T* global_pointer(u64 address) {
    return static_cast<T*>(__cvta_global_to_generic(address));
}

template <class T>
__forceinline__ T* address(const Plane& plane, int element, int y) {
    T* pointer =
        reinterpret_cast<T*>(plane.data + static_cast<u32>(y) * plane.step) + static_cast<u32>(element);
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/// As address(), for a thread that reads at many places.
template <class T, int C>
__forceinline__ T* pixel_address(const Plane& plane, int x, int y) {
    const u64 row = offset_by(__cvta_generic_to_global(plane.data), y, static_cast<u32>(plane.step));
    const u32 upper = static_cast<u32>(row >> 32) + y * static_cast<u32>(plane.step >> 32);
    return global_pointer<T>(
        offset_by(static_cast<u64>(upper) << 32 | static_cast<u32>(row), x, C * sizeof(T)));
}

template <class T>
__forceinline__ Number<T> read_number(const T* source) {
    return *reinterpret_cast<const Either<is_short_float<T>, u16, T>*>(source);
}

/// Loads in pieces of `width` bytes.
template <class T, int N, int width>
__forceinline__ Vec<T, N> read(const T* source) {
    using Piece = Either<width == 1, u8, u16>;
    Vec<T, N> v;
    if constexpr (width == 1 && v.bytes < 4) {
        // Shifts, as the compiler sees through those where the bytes are taken apart again.
        v.word[0] = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) v.word[0] |= reinterpret_cast<const u8*>(source)[i] << 8 * i;
    } else if constexpr (width < 4) {
        const auto pieces = from_elements<Piece, v.bytes / width>(
            [&](int i) { return reinterpret_cast<const Piece*>(source)[i]; });
        v = from_words<T, N>([&](int i) { return pieces.word[i]; });
    } else {
#pragma unroll
        for (int i = 0; i < v.words; i += width / 4) {
            const u32* at = reinterpret_cast<const u32*>(source) + i;
            if constexpr (width == 16) {
                const uint4 piece = *reinterpret_cast<const uint4*>(at);
                v.word[i] = piece.x, v.word[i + 1] = piece.y, v.word[i + 2] = piece.z,
                v.word[i + 3] = piece.w;
            } else if constexpr (width == 8) {
                const uint2 piece = *reinterpret_cast<const uint2*>(at);
                v.word[i] = piece.x, v.word[i + 1] = piece.y;
            } else {
                v.word[i] = *at;
            }
        }
    }
    return v;
}

template <int width, class T, int N>
__forceinline__ void write(T* target, const Vec<T, N>& v) {
#pragma unroll
    for (int byte = 0; byte < v.bytes; byte += width) {
        void* at = reinterpret_cast<u8*>(target) + byte;
        const u32* word = v.word + byte / 4;
        if constexpr (width == 16) *static_cast<uint4*>(at) = {word[0], word[1], word[2], word[3]};
        if constexpr (width == 8) *static_cast<uint2*>(at) = {word[0], word[1]};
        if constexpr (width == 4) *static_cast<u32*>(at) = *word;
        if constexpr (width == 2) *static_cast<u16*>(at) = *word >> byte % 4 * 8;
        if constexpr (width == 1) *static_cast<u8*>(at) = *word >> byte % 4 * 8;
    }
}

/// Reads the aligned words around narrow elements, and shifts them into place. Only the first `used` matter.
template <class T, int N, int used = N>
__forceinline__ Vec<T, N> read_shifted(const T* source) {
    constexpr int words = Vec<T, N>::words;
    if constexpr (sizeof(T) >= 4 || N * sizeof(T) % 4 != 0) {
        return read<T, N, sizeof(T)>(source);
    } else {
        u32 low_bits = reinterpret_cast<u64>(source);
        hide_origin(low_bits);  // Or they would be compared in 64 bits.
        const u32* first = global_pointer<u32>(__cvta_generic_to_global(source) & ~3ULL);
        u32 around[words + 1];
#pragma unroll
        for (int i = 0; i < words; ++i) around[i] = first[i];
        constexpr u32 spare_bytes = 4 * words - used * sizeof(T);
        around[words] = low_bits % 4 > spare_bytes ? first[words] : 0;
        return from_words<T, N>(
            [&](int i) { return __funnelshift_r(around[i], around[i + 1], 8 * low_bits); });
    }
}

template <class T, int N, Access access>
__forceinline__ Vec<T, N> read_as(const T* source) {
    constexpr int width = access == Access::aligned ? widest_access(N * sizeof(T)) : sizeof(T);
    if constexpr (access == Access::shifted) {
        return read_shifted<T, N>(source);
    } else {
        return read<T, N, width>(source);
    }
}

template <class T, int N, Access access>
__forceinline__ Vec<T, N> load(const Plane& plane, int element, int y) {
    if constexpr (N == 1 && sizeof(T) <= 4) {
        return {{*address<Unsigned<T>>(plane, element, y)}};
    } else {
        return read_as<T, N, access>(address<T>(plane, element, y));
    }
}

/// Where a thread has several pieces, as with three channels, each store of a warp would write parts of
/// sectors. If the warp's groups are neighbours, its lanes trade pieces so that each store is contiguous.
template <int width, class T, int N>
__forceinline__ void write_as_warp(T* target, const Vec<T, N>& v) {
    constexpr u32 pieces = N * sizeof(T) / width;
    constexpr int words = width / 4;
    if constexpr (width >= 4 && pieces % 2 == 1 && pieces > 1) {
        const u32 lane = threadIdx.x % 32;
        u8* start = reinterpret_cast<u8*>(target) - lane * v.bytes;
        int neighbours = 0;
        if (__activemask() == ~0U) __match_all_sync(~0U, reinterpret_cast<u64>(start), &neighbours);
        if (neighbours) {
            // Piece p of lane s is the warp's piece s * pieces + p. For one p, those differ modulo 32.
            const auto traded = from_words<T, N>([&](int i) {
                return __shfl_sync(~0U, v.word[i], (lane - i / words) * inverse_modulo_32(pieces));
            });
#pragma unroll
            for (u32 round = 0; round < pieces; ++round) {
                const u32 index = 32 * round + lane;
                write<width>(reinterpret_cast<u32*>(start + index * width),
                             from_words<u32, words>([&](int i) {
                                 u32 word = traded.word[i];
#pragma unroll
                                 for (u32 p = 1; p < pieces; ++p) {
                                     // A permutation, since the compiler turns a chain of selects into a slow
                                     // indexed read.
                                     word = __byte_perm(word, traded.word[p * words + i],
                                                        index % pieces == p ? 0x7654 : 0x3210);
                                 }
                                 return word;
                             }));
            }
            return;
        }
    }
    write<width>(target, v);
}

/// Never touches a byte but its own. In bands, a warp's groups are never all neighbours.
template <Access access, bool in_bands = false, class T, int N>
__forceinline__ void store(const Plane& plane, int element, int y, const Vec<T, N>& v) {
    constexpr int widest = widest_access(N * sizeof(T));
    T* target = address<T>(plane, element, y);
    if constexpr (N == 1 && sizeof(T) <= 4) {
        *reinterpret_cast<Unsigned<T>*>(target) = v.word[0];
    } else if constexpr (access == Access::elements) {
        write<sizeof(T)>(target, v);
    } else if (access == Access::aligned || reinterpret_cast<u64>(target) % widest == 0) {
        in_bands ? write<widest>(target, v) : write_as_warp<widest>(target, v);
    } else if (sizeof(T) < 4 && widest > 4 && reinterpret_cast<u64>(target) % 4 == 0) {
        write<(widest < 4 ? widest : 4)>(target, v);
    } else {
        write<sizeof(T)>(target, v);
    }
}

/// P pixels of C channels, from where `follow` sends them. It takes and returns an ir::Run.
template <class T, int P, int C, bool reversed, class Follow>
__forceinline__ Vec<T, P * C> load_mapped(const Plane& plane, int x, int y, Follow follow) {
    constexpr int widest = widest_access(P * C * sizeof(T));
    const ir::Run run = follow(ir::Run{x, x + P - 1, y, true});
    if constexpr (P == 1) {
        return read<T, C, sizeof(T)>(pixel_address<T, C>(plane, run.first, run.y));
    } else {
        const int left = reversed ? run.last : run.first;
        const T* source = address<T>(plane, left * C, run.y);
        const bool inner =
            sizeof(T) >= 4 || (left >= shifted_margin && left + P + shifted_margin <= plane.width);
        const bool aligned = reinterpret_cast<u64>(source) % widest == 0;
        if (run.regular && (aligned || inner)) {
            const auto v = aligned ? read<T, P * C, widest>(source) : read_shifted<T, P * C>(source);
            return !reversed
                       ? v
                       : from_lanes<T, P * C>([&](int i) { return lane(v, (P - 1 - i / C) * C + i % C); });
        }
        int column[P];
#pragma unroll
        for (int i = 0; i < P; ++i) column[i] = follow(ir::Run{x + i, x + i, y, true}).first;
        return from_elements<T, P * C>(
            [&](int i) { return read_number(address<T>(plane, column[i / C] * C + i % C, run.y)); });
    }
}

/// One element of a pixel of C channels.
template <class T, int C, class Follow>
__forceinline__ Vec<T, 1> load_element(const Plane& plane, int x, int y, int channel, Follow follow) {
    const ir::Run run = follow(ir::Run{x, x, y, true});
    return read<T, 1, sizeof(T)>(address<T>(plane, run.first * C + channel, run.y));
}

/// One element of a constant among the kernel's arguments.
template <class T>
__forceinline__ Vec<T, 1> constant_at(const u32* words, int channel) {
    const int byte = channel * sizeof(T);
    return from_words<T, 1>([&](int i) { return words[byte / 4 + i] >> byte % 4 * 8; });
}

__forceinline__ ir::SourceRect source_rect(const u32* words) {
    return {static_cast<int>(words[0]), static_cast<int>(words[1]), static_cast<int>(words[2]),
            static_cast<int>(words[3])};
}

/// The nearest pixels of the domain.
__forceinline__ ir::Run within(const Geometry& domain, ir::Run run) {
    const bool is_within =
        static_cast<u32>(run.first) < domain.width && static_cast<u32>(run.last) < domain.width;
    return {min(max(run.first, 0), domain.width - 1), run.last, min(max(run.y, 0), domain.height - 1),
            run.regular && is_within};
}

template <int P, int axis, class Follow>
__forceinline__ Vec<s32, P> position(int x, int y, Follow follow) {
    return from_elements<s32, P>([&](int i) {
        const ir::Run run = follow(ir::Run{x + i, x + i, y, true});
        return axis == 0 ? run.first : run.y;
    });
}

template <int P, class Follow>
__forceinline__ Vec<u8, P> inside(ir::SourceRect source_rect, int x, int y, Follow follow) {
    const ir::Run run = follow(ir::Run{x, x + P - 1, y, true});
    if (P > 1 && run.regular && ir::covers(source_rect, run.first, run.y) &&
        ir::covers(source_rect, run.last, run.y)) {
        return from_words<u8, P>([](int) { return ~0U; });
    }
    return from_truths<u8, P>([&](int i) {
        return ir::covers(source_rect, follow(ir::Run{x + i, x + i, y, true}).first, run.y);
    });
}

}  // namespace pixfuse::cuda
