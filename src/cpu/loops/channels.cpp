#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/channels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>

#include "cpu/loops/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

bool starts_a_line(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % cache_line_bytes == 0;
}

// Up to four channels go through registers. Each `*_vectors` function returns how many pixels it did, and
// its caller does the rest one at a time.

template <class T, int channels>
std::size_t join_vectors(const std::array<const T*, 4> planes, const Tile& tile) {
    const Tag<T> d;
    const auto join_at = [&](std::size_t i, T* out) HWY_ATTR {
        PIXFUSE_UNROLLED
        for (int c = 0; c < channels; ++c) prefetch(tile.in_ahead[c], planes[c] + i, hn::Lanes(d));
        store_planes<channels>(hn::LoadU(d, planes[0] + i), hn::LoadU(d, planes[1] + i),
                               hn::LoadU(d, planes[2 % channels] + i), hn::LoadU(d, planes[3 % channels] + i),
                               out);
    };
    T* out = result<T>(tile);
    const std::size_t pixels = tile.pixels;
    std::size_t i = 0;
    if (tile.outgrows_cache && starts_a_line(out)) {
        // Ordinary stores would first read each line, which is half as much traffic again.
        constexpr std::size_t run = cache_line_bytes / sizeof(T);
        alignas(cache_line_bytes) std::array<T, run * channels> lines;  // NOLINT(*-member-init)
        for (; i + run <= pixels; i += run) {
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < run; k += hn::Lanes(d)) join_at(i + k, lines.data() + k * channels);
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < run * channels; k += hn::Lanes(d))
                hn::Stream(hn::Load(d, lines.data() + k), d, out + i * channels + k);
        }
        hwy::FlushStream();
    }
    for (; i + hn::Lanes(d) <= pixels; i += hn::Lanes(d)) {
        prefetch(tile.out_ahead, out + i * channels, hn::Lanes(d) * channels);
        join_at(i, out + i * channels);
    }
    return i;
}

template <class T>
std::size_t join_vectors(const std::array<const T*, 4>& planes, const Tile& tile) {
    switch (tile.channels) {
        case 2: return join_vectors<T, 2>(planes, tile);
        case 3: return join_vectors<T, 3>(planes, tile);
        case 4: return join_vectors<T, 4>(planes, tile);
        default: return 0;
    }
}

/// One plane from the four that load_planes gives.
template <class T, int channels, auto combine>
std::size_t gather_vectors(const Tile& tile) {
    const T* in = operand<T>(tile, 0);
    T* out = result<T>(tile);
    const std::size_t pixels = tile.pixels;
    const Tag<T> d;
    std::size_t i = 0;
    for (Vector<T> a, b, c, e; i + hn::Lanes(d) <= pixels; i += hn::Lanes(d)) {
        prefetch(tile.in_ahead[0], in + i * channels, hn::Lanes(d) * channels);
        prefetch(tile.out_ahead, out + i, hn::Lanes(d));
        load_planes<channels>(in + i * channels, a, b, c, e);
        hn::StoreU(combine(a, b, c, e), d, out + i);
    }
    return i;
}

template <class T, auto combine>
std::size_t gather_plane(const Tile& tile) {
    switch (tile.in_channels[0]) {
        case 2: return gather_vectors<T, 2, combine>(tile);
        case 3: return gather_vectors<T, 3, combine>(tile);
        case 4: return gather_vectors<T, 4, combine>(tile);
        default: return 0;
    }
}

template <class T>
struct Splits {
    template <int channels, bool past_cache>
    static void write_planes(const Tile& tile, std::array<std::byte*, 4> planes) {
        const T* in = operand<T>(tile, 0);
        const Tag<T> d;
        Vector<T> v[4];
        for (std::size_t i = 0; i < tile.pixels; i += hn::Lanes(d)) {
            prefetch(tile.in_ahead[0], in + i * channels, hn::Lanes(d) * channels);
            load_planes<channels>(in + i * channels, v[0], v[1], v[2], v[3]);
            PIXFUSE_UNROLLED
            for (int c = 0; c < channels; ++c) {
                T* out = reinterpret_cast<T*>(planes[c]) + i;
                if (!past_cache) prefetch(tile.out_ahead, out, hn::Lanes(d));
                past_cache ? hn::Stream(v[c], d, out) : hn::StoreU(v[c], d, out);
            }
        }
    }

    template <int channels>
    static void split(const Tile& tile, std::array<std::byte*, 4> planes) {
        if (!tile.outgrows_cache || !std::all_of(planes.begin(), planes.begin() + channels, starts_a_line))
            return write_planes<channels, false>(tile, planes);
        write_planes<channels, true>(tile, planes);
        hwy::FlushStream();
    }

    static SplitLoop choose(int channels) {
        return channels == 2 ? split<2> : channels == 3 ? split<3> : channels == 4 ? split<4> : SplitLoop{};
    }
};

/// Copies `count` neighbouring channels of pixels `first` to `last`.
template <class T>
void copy_channels(const T* in, std::size_t in_channels, T* out, std::size_t out_channels, std::size_t count,
                   std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) {
        for (std::size_t c = 0; c < count; ++c) out[i * out_channels + c] = in[i * in_channels + c];
    }
}

/// Each byte's entry among `rows` rows of 16. `upper[b]` marks the bytes whose row number has bit b set.
template <std::size_t rows, class V, class M>
HWY_INLINE V look_up_rows(const std::uint8_t* table, V column, const M* upper) {
    if constexpr (rows == 1) {
        return TableLookupBytes(hn::LoadDup128(Tag<std::uint8_t>(), table), column);
    } else {
        return hn::IfThenElse(upper[hwy::FloorLog2(rows / 2)],
                              look_up_rows<rows / 2>(table + 8 * rows, column, upper),
                              look_up_rows<rows / 2>(table, column, upper));
    }
}

template <class T>
void look_up_bytes(const Tile& tile) {
    const T* indices = operand<T>(tile, 0);
    T* out = result<T>(tile);
    const Tag<T> d;
    alignas(16) std::array<T, 256> aligned;  // NOLINT(*-member-init)
    std::copy_n(operand<T>(tile, 1), aligned.size(), aligned.begin());
    for (std::size_t i = 0, count = elements(tile); i < count; i += hn::Lanes(d)) {
        prefetch(tile.in_ahead[0], indices + i, hn::Lanes(d));
        prefetch(tile.out_ahead, out + i, hn::Lanes(d));
        const auto x = hn::LoadU(d, indices + i);
        const decltype(hn::Eq(x, x)) upper[]{hn::TestBit(x, hn::Set(d, 16)), hn::TestBit(x, hn::Set(d, 32)),
                                             hn::TestBit(x, hn::Set(d, 64)), hn::TestBit(x, hn::Set(d, 128))};
        hn::StoreU(look_up_rows<16>(aligned.data(), hn::And(x, hn::Set(d, 15)), upper), d, out + i);
    }
}

template <class T>
struct Moves {
    using V = Vector<T>;

    template <int index>
    static HWY_INLINE V plane(V a, V b, V c, V e) {
        return index == 0 ? a : index == 1 ? b : index == 2 ? c : e;
    }

    static void pick(const Tile& tile) {
        if (tile.channels == tile.in_channels[0])
            return static_cast<void>(std::memmove(tile.out, tile.in[0], elements(tile) * sizeof(T)));
        constexpr std::array planes{gather_plane<T, plane<0>>, gather_plane<T, plane<1>>,
                                    gather_plane<T, plane<2>>, gather_plane<T, plane<3>>};
        const std::size_t done = tile.channels == 1 && tile.variant.first_channel() < 4
                                     ? planes[tile.variant.first_channel()](tile)
                                     : 0;
        copy_channels(operand<T>(tile, 0) + tile.variant.first_channel(), tile.in_channels[0],
                      result<T>(tile), tile.channels, tile.channels, done, tile.pixels);
    }

    static void join(const Tile& tile) {
        const bool planar = tile.in_channels[std::min(tile.channels, ir::max_operands) - 1] == 1;
        const std::size_t done = !planar ? 0
                                         : join_vectors<T>({operand<T>(tile, 0), operand<T>(tile, 1),
                                                            operand<T>(tile, 2), operand<T>(tile, 3)},
                                                           tile);
        T* out = result<T>(tile);
        for (int part = 0; part < ir::max_operands; out += tile.in_channels[part++]) {
            const std::size_t count = tile.in_channels[part];
            if (count > 0)
                copy_channels(operand<T>(tile, part), count, out, tile.channels, count, done, tile.pixels);
        }
    }

    static void repeat(const Tile& tile) {
        const T* in = operand<T>(tile, 0);
        for (std::size_t i = join_vectors<T>({in, in, in, in}, tile); i < tile.pixels; ++i) {
            std::fill_n(result<T>(tile) + i * tile.channels, tile.channels, in[i]);
        }
    }

    static void lookup(const Tile& tile) {
        const auto* indices = operand<std::uint8_t>(tile, 0);
        const T* table = operand<T>(tile, 1);
        T* out = result<T>(tile);
        const std::size_t count = elements(tile);
        const std::size_t columns = tile.variant.table_channels();
        if constexpr (sizeof(T) == 1 && !is_portable) {
            if (columns == 1) return look_up_bytes<T>(tile);
        }
        for (std::size_t c = 0; c < columns; ++c) {
#pragma GCC unroll 4
            for (std::size_t i = c; i < count; i += columns) out[i] = table[indices[i] * columns + c];
        }
    }

    static Loop choose(Op op) {
        switch (op) {
            case Op::pick: return pick;
            case Op::join: return join;
            case Op::repeat: return repeat;
            case Op::lookup: return lookup;
            default: return nullptr;
        }
    }
};

template <class T>
struct Folds {
    using V = Vector<T>;

    template <auto better>
    static HWY_INLINE V best(V a, V b, V c, V e) {
        return better(better(a, b), better(c, e));
    }

    template <auto better>
    static void fold(const Tile& tile) {
        const Tag<T> d;
        const std::size_t channels = tile.in_channels[0];
        for (std::size_t i = gather_plane<T, best<better>>(tile); i < tile.pixels; ++i) {
            const T* pixel = operand<T>(tile, 0) + i * channels;
            V value = hn::Set(d, pixel[0]);
            for (std::size_t c = 1; c < channels; ++c) value = better(value, hn::Set(d, pixel[c]));
            result<T>(tile)[i] = hn::GetLane(value);
        }
    }

    static Loop choose(Op op) {
        return op == Op::fold_min ? fold<lesser<T>> : op == Op::fold_max ? fold<greater<T>> : Loop{};
    }
};

template <class T>
HWY_INLINE Vector<T> reversed(Vector<T> v) {
    const Tag<T> d;
    if constexpr (sizeof(T) > 1) {
        return hn::Reverse(d, v);
    } else {
#if HWY_TARGET == HWY_SCALAR
        return v;
#else
        const Tag<std::uint16_t> pairs;  // Highway 1.0 can't reverse bytes.
        const auto turned = hn::Reverse(pairs, hn::BitCast(pairs, v));
        return hn::BitCast(d, hn::Or(hn::ShiftLeft<8>(turned), hn::ShiftRight<8>(turned)));
#endif
    }
}

template <class T, int channels>
void reverse_pixels(const Tile& tile) {
    const std::size_t lanes = hn::Lanes(Tag<T>());
    const T* end = operand<T>(tile, 0) + tile.pixels * channels;
    std::size_t i = 0;
    for (Vector<T> a, b, c, e; i + lanes <= tile.pixels; i += lanes) {
        load_planes<channels>(end - (i + lanes) * channels, a, b, c, e);
        store_planes<channels>(reversed<T>(a), reversed<T>(b), reversed<T>(c), reversed<T>(e),
                               result<T>(tile) + i * channels);
    }
    constexpr std::size_t bytes = channels * sizeof(T);
    const auto* source_end = reinterpret_cast<const std::byte*>(end);
    std::byte* out = tile.out;
    for (const std::size_t pixels = tile.pixels; i < pixels; ++i)
        std::memcpy(out + i * bytes, source_end - (i + 1) * bytes, bytes);
}

void reverse(const Tile& tile) {
    const std::size_t bytes = tile.channels;
    switch (bytes) {
        case 1: return reverse_pixels<std::uint8_t, 1>(tile);
        case 2: return reverse_pixels<std::uint16_t, 1>(tile);
        case 3: return reverse_pixels<std::uint8_t, 3>(tile);
        case 4: return reverse_pixels<std::uint32_t, 1>(tile);
        case 6: return reverse_pixels<std::uint16_t, 3>(tile);
        case 8: return reverse_pixels<std::uint64_t, 1>(tile);
        case 12: return reverse_pixels<std::uint32_t, 3>(tile);
        default: break;
    }
    for (std::size_t i = 0; i < tile.pixels; ++i)
        std::memcpy(tile.out + i * bytes, tile.in[0] + (tile.pixels - 1 - i) * bytes, bytes);
}

Loop choose_channels(Op op, Depth depth) {
    if (const Loop loop = choose_for_bits<Moves>(depth, op)) return loop;
    return choose_for<Folds>(depth, op);
}

SplitLoop choose_split(Type type) {
    return choose_for_bits<Splits>(type.depth, type.channels);
}

Loop choose_reverse() {
    return reverse;
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_channels);
HWY_EXPORT(choose_reverse);
HWY_EXPORT(choose_split);

SplitLoop split_loop(Type type) {
    return HWY_DYNAMIC_DISPATCH(choose_split)(type);
}

Loop channel_loop(ir::Op op, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_channels)(op, depth);
}

Loop reverse_loop() {
    return HWY_DYNAMIC_DISPATCH(choose_reverse)();
}

}  // namespace pixfuse::cpu
#endif
