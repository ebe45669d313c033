#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/windows.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/windows.hpp"
#include "ir/shared/bilateral.hpp"
#include "ir/shared/features.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE Vector<T> load_cell(const std::byte* row, std::size_t index) {
    return hn::LoadU(Tag<T>(), reinterpret_cast<const T*>(row) + index);
}

/// GCC would load it again for each use, and most cells straddle two cache lines.
template <class T>
HWY_INLINE Vector<T> loaded_once(const std::byte* row, std::size_t index) {
    Vector<T> cell = load_cell<T>(row, index);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    asm("" : "+v"(cell.raw));
#endif
    return cell;
}

/// Prefetches for the fold of `count` elements from `index` on.
template <class T>
HWY_INLINE void fetch_for_fold(const std::byte* upcoming, std::size_t index, std::size_t count) {
    if (upcoming != nullptr) prefetch(cache_line_bytes, reinterpret_cast<const T*>(upcoming) + index, count);
}

template <class T>
struct WindowExtremum {
    template <auto better>
    static void fold(CellRows cells, std::size_t elements, std::byte* out, const std::byte* upcoming) {
        const Tag<T> d;
        for (std::size_t i = 0; i < elements; i += unrolled<T> * hn::Lanes(d)) {
            fetch_for_fold<T>(upcoming, i, unrolled<T> * hn::Lanes(d));
            Vector<T> best[unrolled<T>];
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v < unrolled<T>; ++v)
                best[v] = load_cell<T>(cells[0], i + v * hn::Lanes(d));
            for (const std::byte* cell : cells.subspan(1)) {
                PIXFUSE_UNROLLED
                for (std::size_t v = 0; v < unrolled<T>; ++v)
                    best[v] = better(best[v], load_cell<T>(cell, i + v * hn::Lanes(d)));
            }
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v < unrolled<T>; ++v)
                hn::StoreU(best[v], d, reinterpret_cast<T*>(out) + i + v * hn::Lanes(d));
        }
    }

    static FoldLoop choose(bool greatest) { return greatest ? fold<greater<T>> : fold<lesser<T>>; }
};

template <class T>
using KeyOf = std::conditional_t<is_real<T>, hwy::MakeSigned<T>, T>;

template <class K>
struct KeyMedian {
    static HWY_INLINE void put_in_order(Vector<K>& low, Vector<K>& high) {
        const auto least = hn::Min(low, high);
        high = hn::Max(low, high);
        low = least;
    }

    static HWY_INLINE Vector<K> middle_of(Vector<K> a, Vector<K> b, Vector<K> c) {
        return hn::Max(hn::Min(a, b), hn::Min(hn::Max(a, b), c));
    }

    /// With each column in order, it is the middle of the greatest low, the middle middle and the least high.
    static void of_nine(CellRows cells, std::size_t elements, std::byte* out, const std::byte* upcoming) {
        std::array<const std::byte*, 9> rows{};
        std::ranges::copy(cells, rows.begin());
        for (std::size_t i = 0; i < elements; i += hn::Lanes(Tag<K>())) {
            fetch_for_fold<K>(upcoming, i, 1);
            Vector<K> v[9];
            PIXFUSE_UNROLLED
            for (int c = 0; c < 3; ++c) {
                PIXFUSE_UNROLLED
                for (int cell = c; cell < 9; cell += 3) v[cell] = loaded_once<K>(rows[cell], i);
                put_in_order(v[c], v[c + 3]);
                put_in_order(v[c + 3], v[c + 6]);
                put_in_order(v[c], v[c + 3]);
            }
            hn::StoreU(middle_of(hn::Max(hn::Max(v[0], v[1]), v[2]), middle_of(v[3], v[4], v[5]),
                                 hn::Min(hn::Min(v[6], v[7]), v[8])),
                       Tag<K>(), reinterpret_cast<K*>(out) + i);
        }
    }

    template <int count>
    static void by_sorting(CellRows cells, std::size_t elements, std::byte* out, const std::byte* upcoming) {
        static constexpr ir::SortingNetwork<count> network;
        for (std::size_t i = 0; i < elements; i += hn::Lanes(Tag<K>())) {
            fetch_for_fold<K>(upcoming, i, 1);
            Vector<K> keys[count];
#pragma GCC unroll 32
            for (int cell = 0; cell < count; ++cell) keys[cell] = loaded_once<K>(cells[cell], i);
#if HWY_TARGET < HWY_EMU128  // The portable targets would take long to compile.
#pragma GCC unroll 256
#endif
            for (int pair = 0; pair < network.pairs; ++pair)
                put_in_order(keys[network.low[pair]], keys[network.high[pair]]);
            hn::StoreU(keys[count / 2], Tag<K>(), reinterpret_cast<K*>(out) + i);
        }
    }

    static void fold(CellRows cells, std::size_t elements, std::byte* out, const std::byte* upcoming) {
        (cells.size() == 9 ? of_nine : by_sorting<25>)(cells, elements, out, upcoming);
    }
};

template <class K>
void run_network(const MedianNetwork& network, CellRows cells, std::size_t offset, std::byte* slots) {
    const Tag<K> d;
    constexpr std::size_t length = network_slot_bytes / sizeof(K);
    const auto slot = [slots](std::size_t index) { return reinterpret_cast<K*>(slots) + index * length; };
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        PIXFUSE_UNROLLED
        for (std::size_t i = 0; i < length; i += hn::MaxLanes(d))
            hn::StoreU(load_cell<K>(cells[cell] + offset, i), d, slot(cell) + i);
    }
    for (const MedianNetwork::Comparison pair : network.comparisons) {
        PIXFUSE_UNROLLED
        for (std::size_t i = 0; i < length; i += hn::MaxLanes(d)) {
            const auto a = hn::LoadU(d, slot(pair.a) + i);
            const auto b = hn::LoadU(d, slot(pair.b) + i);
            hn::StoreU(hn::Min(a, b), d, slot(pair.low) + i);
            hn::StoreU(hn::Max(a, b), d, slot(pair.high) + i);
        }
    }
}

template <class T>
struct WindowMedian {
    static FoldLoop choose() {
        if constexpr (sizeof(T) < 8) return KeyMedian<KeyOf<T>>::fold;
        return nullptr;
    }
};

template <class T, bool to_keys>
HWY_INLINE Vector<T> swap_keys(Vector<T> value) {
    const Tag<KeyOf<T>> d;
    const auto bits = hn::BitCast(d, value);
    const auto magnitude = hn::Set(d, std::numeric_limits<KeyOf<T>>::max());
    const auto swapped = hn::BitCast(Tag<T>(), hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), magnitude)));
    return to_keys ? hn::IfThenElse(hn::IsNaN(value), hn::BitCast(Tag<T>(), magnitude), swapped) : swapped;
}

using ByteLanes = Vector<std::uint8_t>;

/// With min as `within` and max as `among`: the highest value that all 9 pixels of some arc reach.
template <auto within, auto among>
HWY_INLINE ByteLanes best_arc(const ByteLanes (&circle)[ir::FastCircle::pixels]) {
    ByteLanes twos[8], fours[8];
    PIXFUSE_UNROLLED
    for (int i = 0; i < 8; ++i) twos[i] = within(circle[2 * i + 1], circle[(2 * i + 2) % 16]);
    PIXFUSE_UNROLLED
    for (int i = 0; i < 8; ++i) fours[i] = within(twos[i], twos[(i + 1) % 8]);
    ByteLanes best = circle[0];
    PIXFUSE_UNROLLED
    for (int i = 0; i < 8; ++i) {
        const auto arc =
            within(within(fours[i], fours[(i + 2) % 8]), among(circle[2 * i], circle[(2 * i + 9) % 16]));
        best = i > 0 ? among(best, arc) : arc;
    }
    return best;
}

void measure_arc_row(CellRows cells, int threshold, std::size_t pixels, std::byte* out) {
    using Byte = std::uint8_t;
    const Tag<Byte> d;
    const auto least = hn::Set(d, static_cast<Byte>(threshold));
    for (std::size_t x = 0; x < pixels; x += hn::Lanes(d)) {
        ByteLanes circle[ir::FastCircle::pixels];
        PIXFUSE_UNROLLED
        for (int i = 0; i < 16; i += 4) circle[i] = load_cell<Byte>(cells[i], x);
        const auto centre = load_cell<Byte>(cells.back(), x);
        const auto strength_of = [&](ByteLanes bright, ByteLanes dark) HWY_ATTR {
            return hn::Max(hn::SaturatedSub(bright, centre), hn::SaturatedSub(centre, dark));
        };
        // An arc has one of any two opposite pixels, which bounds its strength.
        auto strength = strength_of(hn::Min(hn::Max(circle[0], circle[8]), hn::Max(circle[4], circle[12])),
                                    hn::Max(hn::Min(circle[0], circle[8]), hn::Min(circle[4], circle[12])));
        if (!hn::AllFalse(d, hn::Gt(strength, least))) {
            PIXFUSE_UNROLLED
            for (int i = 0; i < 16; ++i) circle[i] = i % 4 == 0 ? circle[i] : load_cell<Byte>(cells[i], x);
            strength = strength_of(best_arc<lesser<Byte>, greater<Byte>>(circle),
                                   best_arc<greater<Byte>, lesser<Byte>>(circle));
        }
        hn::StoreU(hn::IfThenElseZero(hn::Gt(strength, least), strength), d,
                   reinterpret_cast<Byte*>(out) + x);
    }
}

template <class T, bool of_bytes = false>
void bilateral_by_pixels(const BilateralRow& row) {
    constexpr int most_channels = 4;
    for (std::size_t x = 0; x < row.pixels; ++x) {
        const auto read = [&](const std::byte* planes, T* pixel) {
            for (int c = 0; c < row.channels; ++c)
                pixel[c] = reinterpret_cast<const T*>(planes)[c * row.plane_elements + x];
        };
        T pixel[most_channels] = {};
        ir::Bilateral<T, most_channels, of_bytes, of_bytes> sums{};
        read(row.centres, pixel);
        sums.start(pixel);
        for (std::size_t cell = 0; cell < row.cells.size(); ++cell) {
            read(row.cells[cell], pixel);
            sums.add(pixel, row.per_difference, row.for_distances[cell]);
        }
        for (int c = 0; c < row.channels; ++c)
            reinterpret_cast<T*>(row.out)[x * row.channels + c] = sums.result(c);
    }
}

/// ir::power_of_half(), for halvings below most_halvings.
HWY_INLINE Vector<float> halved(Vector<float> halvings) {
    const Tag<float> d;
    const Tag<std::int32_t> bits;
    const auto whole = hn::Round(halvings);
    auto weight = hn::Set(d, ir::power_series(0));
    PIXFUSE_UNROLLED
    for (int term = 1; term < ir::power_series_terms; ++term)
        weight = hn::MulAdd(weight, hn::Sub(whole, halvings), hn::Set(d, ir::power_series(term)));
    return hn::BitCast(d, hn::Sub(hn::BitCast(bits, weight), hn::ShiftLeft<23>(hn::NearestInt(whole))));
}

template <int channels, bool of_bytes>
void bilateral_by_vectors(const BilateralRow& row) {
    const Tag<float> d;
    const auto limit = hn::Set(d, ir::most_halvings);
    for (std::size_t x = 0; x < row.pixels; x += hn::Lanes(d)) {
        Vector<float> centre[channels], sums[channels], terms[channels];
        auto weights = hn::Set(d, 1);
        PIXFUSE_UNROLLED
        for (int c = 0; c < channels; ++c) {
            centre[c] = load_cell<float>(row.centres, c * row.plane_elements + x);
            sums[c] = of_bytes ? centre[c] : hn::Zero(d);
        }
        for (std::size_t cell = 0; cell < row.cells.size(); ++cell) {
            auto apart = hn::Zero(d);
            PIXFUSE_UNROLLED
            for (int c = 0; c < channels; ++c) {
                const auto pixel = load_cell<float>(row.cells[cell], c * row.plane_elements + x);
                const auto difference = hn::Sub(pixel, centre[c]);
                apart = c == 0 ? hn::Abs(difference) : hn::Add(apart, hn::Abs(difference));
                terms[c] = of_bytes ? pixel : difference;
            }
            const auto halvings = hn::Mul(hn::Mul(apart, hn::Set(d, row.per_difference)), apart);
            const auto counts = hn::Lt(halvings, limit);
            const auto weight = hn::IfThenElseZero(
                counts, hn::Mul(halved(hn::Min(halvings, limit)), hn::Set(d, row.for_distances[cell])));
            weights = hn::Add(weights, weight);
            PIXFUSE_UNROLLED
            for (int c = 0; c < channels; ++c)
                sums[c] =
                    hn::MulAdd(weight, of_bytes ? terms[c] : hn::IfThenElseZero(counts, terms[c]), sums[c]);
        }
        const auto inverse = hn::Div(hn::Set(d, 1), weights);
        PIXFUSE_UNROLLED
        for (int c = 0; c < channels; ++c)
            store_channel(of_bytes ? hn::Mul(sums[c], inverse) : hn::MulAdd(sums[c], inverse, centre[c]),
                          reinterpret_cast<float*>(row.out) + x * channels + c, channels);
    }
}

template <bool of_bytes>
void bilateral_of_floats(const BilateralRow& row) {
    if constexpr (has_fma) {
        constexpr std::array loops{bilateral_by_vectors<1, of_bytes>, bilateral_by_vectors<2, of_bytes>,
                                   bilateral_by_vectors<3, of_bytes>, bilateral_by_vectors<4, of_bytes>};
        loops[row.channels - 1](row);
    } else {
        bilateral_by_pixels<float, of_bytes>(row);
    }
}

FoldLoop choose_extremum(bool greatest, Depth depth) {
    return choose_for<WindowExtremum>(depth, greatest);
}

FoldLoop choose_median(Depth depth) {
    return choose_for<WindowMedian>(depth);
}

Loop choose_keys(Depth depth, bool to_keys) {
    if (depth != Depth::f32) return nullptr;
    return to_keys ? map<float, swap_keys<float, true>> : map<float, swap_keys<float, false>>;
}

NetworkLoop choose_network(std::size_t key_bytes) {
    const std::size_t lanes = is_portable ? 1 : hn::Lanes(Tag<std::uint8_t>()) / key_bytes;
    constexpr std::array loops{run_network<std::uint8_t>, run_network<std::uint16_t>,
                               run_network<std::uint32_t>, run_network<std::uint64_t>};
    return {loops[std::countr_zero(key_bytes)], static_cast<int>(lanes)};
}

BilateralLoop choose_bilateral(Depth source, Depth work) {
    if (size_of(source) == 1) return bilateral_of_floats<true>;
    return work == Depth::f32 ? bilateral_of_floats<false> : bilateral_by_pixels<double>;
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_extremum);
HWY_EXPORT(choose_median);
HWY_EXPORT(choose_keys);
HWY_EXPORT(choose_network);
HWY_EXPORT(measure_arc_row);
HWY_EXPORT(choose_bilateral);

FoldLoop extremum_loop(bool greatest, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_extremum)(greatest, depth);
}

FoldLoop median_loop(Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_median)(depth);
}

Loop key_loop(Depth depth, bool to_keys) {
    return HWY_DYNAMIC_DISPATCH(choose_keys)(depth, to_keys);
}

NetworkLoop network_loop(std::size_t key_bytes) {
    return HWY_DYNAMIC_DISPATCH(choose_network)(key_bytes);
}

void measure_arcs(CellRows cells, int threshold, std::size_t pixels, std::byte* out) {
    HWY_DYNAMIC_DISPATCH(measure_arc_row)(cells, threshold, pixels, out);
}

BilateralLoop bilateral_loop(Depth source, Depth work) {
    return HWY_DYNAMIC_DISPATCH(choose_bilateral)(source, work);
}

}  // namespace pixfuse::cpu
#endif
