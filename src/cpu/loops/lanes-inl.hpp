// Helpers for the loops. Highway includes this once per instruction set, hence the toggling guard.
#if defined(PIXFUSE_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXFUSE_LANES_INL
#undef PIXFUSE_LANES_INL
#else
#define PIXFUSE_LANES_INL
#endif

#include <hwy/highway.h>

#include "core/number.hpp"
#include "cpu/loops/loops.hpp"

/// For loops over arrays of vectors, which otherwise live in memory.
#define PIXFUSE_UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ir::Op;

template <class T>
using Tag = hn::CappedTag<T, loop_granule / sizeof(T)>;
template <class T>
using Vector = hn::Vec<Tag<T>>;

template <class T>
inline constexpr bool is_real = std::is_floating_point_v<T>;

/// Highway's portable targets clamp where IEEE 754 overflows, and misround near ties. Plain C++ serves there.
inline constexpr bool is_portable = HWY_TARGET >= HWY_EMU128;

/// Elsewhere MulAdd rounds twice.
inline constexpr bool has_fma =
    (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && !is_portable);

/// Vectors of T that a cheap loop takes at a time, so that counting and branching cost little.
template <class T>
inline constexpr std::size_t unrolled = is_portable ? 1 : HWY_MIN(4, loop_granule / hn::MaxLanes(Tag<T>()));

template <class T>
HWY_INLINE const T* operand(const Tile& tile, int index) {
    return reinterpret_cast<const T*>(tile.in[index]);
}

template <class T>
HWY_INLINE T* result(const Tile& tile) {
    return reinterpret_cast<T*>(tile.out);
}

HWY_INLINE std::size_t elements(const Tile& tile) {
    return tile.pixels * tile.channels;
}

/// Asks for `count` elements that lie `ahead` bytes past `at`, unless `ahead` is 0. The hardware's own
/// prefetcher stops at each page, and falls behind a loop that computes. Past the end of an image this does
/// no harm.
template <class T>
HWY_INLINE void prefetch(std::size_t ahead, const T* at, std::size_t count) {
    if (ahead == 0) return;
    PIXFUSE_UNROLLED
    for (std::size_t byte = 0; byte < count * sizeof(T); byte += cache_line_bytes)
        __builtin_prefetch(reinterpret_cast<const std::byte*>(at) + ahead + byte);
}

/// Walks through an operand, and starts again after its period.
template <class T>
class Reader {
public:
    HWY_INLINE Reader(const Tile& tile, int index)
        : start_(operand<T>(tile, index)), period_(tile.in_periods[index]), ahead_(tile.in_ahead[index]) {}

    HWY_INLINE Vector<T> load(std::size_t vector) const {
        return hn::LoadU(Tag<T>(), start_ + offset_ + vector * hn::Lanes(Tag<T>()));
    }
    HWY_INLINE void advance(std::size_t count) {
        prefetch(ahead_, start_ + offset_, count);
        offset_ = offset_ + count == period_ ? 0 : offset_ + count;
    }

private:
    const T* start_;
    std::size_t period_;
    std::size_t ahead_;
    std::size_t offset_ = 0;
};

/// Applies a function of one, two or three vectors, `at_once` times in a row, until it has reached `end`.
template <class T, auto function, std::size_t at_once>
HWY_INLINE T* map_until(const T* end, T* out, std::size_t ahead, Reader<T>& a, Reader<T>& b, Reader<T>& c) {
    using V = Vector<T>;
    constexpr int operands = std::is_same_v<decltype(function), V (*)(V)>      ? 1
                             : std::is_same_v<decltype(function), V (*)(V, V)> ? 2
                                                                               : 3;
    const Tag<T> d;
    const std::size_t step = at_once * hn::Lanes(d);
    while (out < end) {
        prefetch(ahead, out, step);
        PIXFUSE_UNROLLED
        for (std::size_t k = 0; k < at_once; ++k, out += hn::Lanes(d)) {
            if constexpr (operands == 1) hn::StoreU(function(a.load(k)), d, out);
            if constexpr (operands == 2) hn::StoreU(function(a.load(k), b.load(k)), d, out);
            if constexpr (operands == 3) hn::StoreU(function(a.load(k), b.load(k), c.load(k)), d, out);
        }
        a.advance(step);
        if constexpr (operands > 1) b.advance(step);
        if constexpr (operands > 2) c.advance(step);
    }
    return out;
}

/// A Loop from such a function.
template <class T, auto function, std::size_t at_once = is_portable ? 1 : 4>
void map(const Tile& tile) {
    constexpr std::size_t step = at_once * hn::MaxLanes(Tag<T>());
    constexpr bool has_rest = step > loop_granule;
    Reader<T> a(tile, 0), b(tile, 1), c(tile, 2);
    T* out = result<T>(tile);
    const T* end = out + elements(tile);
    out = map_until<T, function, at_once>(end - (has_rest ? elements(tile) % step : 0), out, tile.out_ahead,
                                          a, b, c);
    if constexpr (has_rest) map_until<T, function, 1>(end, out, 0, a, b, c);
}

/// Loads as many elements as `d` has lanes, and converts them to its type, which is no narrower.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_as(D d, const T* source) {
    using Wide = hn::TFromD<D>;
    const hn::Rebind<T, D> narrow;
    if constexpr (std::is_same_v<T, Wide>) {
        return hn::LoadU(d, source);
    } else if constexpr (std::is_same_v<Wide, float>) {
        return hn::ConvertTo(d, load_as(hn::Rebind<std::int32_t, D>(), source));
    } else if constexpr (std::is_same_v<Wide, double> && sizeof(T) < 4) {
        return hn::PromoteTo(d, load_as(hn::Rebind<std::int32_t, D>(), source));
    } else {
        return hn::PromoteTo(d, hn::LoadU(narrow, source));
    }
}

/// Element `index` of each lane's word, as a float.
template <class Element, class D>
HWY_INLINE hn::Vec<D> element_in_words(D d, hn::Vec<hn::RebindToSigned<D>> words, int index) {
    constexpr int bits = 8 * sizeof(Element);
    const hn::RebindToSigned<D> integers;
    if constexpr (is_real<Element>) {
        return hn::BitCast(d, words);
    } else if constexpr (std::is_signed_v<Element>) {
        return hn::ConvertTo(d, hn::ShiftRight<32 - bits>(hn::ShiftLeftSame(words, 32 - bits * (index + 1))));
    } else {
        const auto lowered = index > 0 ? hn::ShiftRightSame(words, bits * index) : words;
        return hn::ConvertTo(d, hn::And(lowered, hn::Set(integers, (1 << bits) - 1)));
    }
}

/// The narrowest lane that holds a sum of max_tile_pixels integers, or of their squares, exactly. None holds
/// the squares of 32S.
template <class T, bool squares>
using SumLane = std::conditional_t<(sizeof(T) == 1 || (sizeof(T) == 2 && !squares)), std::int32_t, double>;

/// Adds each element, or its square, to its own sum.
template <class T, class Sum, bool squares>
void add_row(const T* row, Sum* sums, std::size_t count) {
    std::size_t i = 0;
    if constexpr (!std::is_same_v<Sum, long long>) {
        const Tag<Sum> d;
        for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
            const auto x = hn::BitCast(
                d, load_as(Tag<std::conditional_t<is_real<Sum>, double, std::int32_t>>(), row + i));
            hn::StoreU(hn::Add(hn::LoadU(d, sums + i), squares ? hn::Mul(x, x) : x), d, sums + i);
        }
    }
    for (; i < count; ++i) sums[i] += static_cast<Sum>(row[i]) * (squares ? static_cast<Sum>(row[i]) : 1);
}

// Hardware minima differ on NaN and on signed zeros, so floats spell the rule out.
template <class T>
HWY_INLINE Vector<T> lesser(Vector<T> a, Vector<T> b) {
    if constexpr (is_real<T>) {
        const auto first = hn::Or(hn::Lt(a, b), hn::IsNaN(b));
        return hn::IfThenElse(hn::Eq(a, b), hn::Or(a, b), hn::IfThenElse(first, a, b));
    } else {
        return hn::Min(a, b);
    }
}

template <class T>
HWY_INLINE Vector<T> greater(Vector<T> a, Vector<T> b) {
    if constexpr (is_real<T>) {
        const auto first = hn::Or(hn::Gt(a, b), hn::IsNaN(b));
        return hn::IfThenElse(hn::Eq(a, b), hn::And(a, b), hn::IfThenElse(first, a, b));
    } else {
        return hn::Max(a, b);
    }
}

/// Parts a vector of pixels of up to four channels. Spare planes repeat the first.
template <int channels, class T>
HWY_INLINE void load_planes(const T* in, Vector<T>& a, Vector<T>& b, Vector<T>& c, Vector<T>& e) {
    const Tag<T> d;
    if constexpr (channels == 1) a = hn::LoadU(d, in);
    if constexpr (channels == 2) hn::LoadInterleaved2(d, in, a, b);
    if constexpr (channels == 3) hn::LoadInterleaved3(d, in, a, b, c);
    if constexpr (channels == 4) hn::LoadInterleaved4(d, in, a, b, c, e);
    if constexpr (channels < 2) b = a;
    if constexpr (channels < 3) c = a;
    if constexpr (channels < 4) e = a;
}

template <int channels, class T>
HWY_INLINE void store_planes(Vector<T> a, Vector<T> b, Vector<T> c, Vector<T> e, T* out) {
    const Tag<T> d;
    if constexpr (channels == 1) hn::StoreU(a, d, out);
    if constexpr (channels == 2) hn::StoreInterleaved2(a, b, d, out);
    if constexpr (channels == 3) hn::StoreInterleaved3(a, b, c, d, out);
    if constexpr (channels == 4) hn::StoreInterleaved4(a, b, c, e, d, out);
}

/// Stores the lanes as one channel of interleaved pixels.
HWY_INLINE void store_channel(Vector<float> values, float* out, std::ptrdiff_t channels) {
    const Tag<float> d;
    if (channels == 1) return hn::StoreU(values, d, out);
    HWY_ALIGN float lanes[hn::MaxLanes(d)];
    hn::Store(values, d, lanes);
    PIXFUSE_UNROLLED
    for (std::size_t lane = 0; lane < hn::MaxLanes(d); ++lane) out[lane * channels] = lanes[lane];
}

/// An ir::Blend with a gain of 1 in each lane, for targets with `has_fma`.
template <class D, bool guarded>
class BlendedLanes {
public:
    using V = hn::Vec<D>;

    // Written out, as the compiler's own would lack the target's attributes.
    HWY_INLINE BlendedLanes()
        : sum_(hn::Zero(D())), latest_(sum_), is_empty_(hn::Eq(sum_, sum_)), is_flat_(is_empty_) {}

    HWY_INLINE void add(V weight, V value) {
        if constexpr (guarded) {
            const auto skips = hn::Eq(weight, hn::Zero(D()));
            is_flat_ = hn::And(is_flat_, hn::Or(hn::Or(skips, is_empty_), hn::Eq(value, latest_)));
            is_empty_ = hn::And(is_empty_, skips);
            latest_ = hn::IfThenElse(skips, latest_, value);
            sum_ = hn::IfThenElse(skips, sum_, hn::MulAdd(weight, value, sum_));
        } else {
            sum_ = hn::MulAdd(weight, value, sum_);
        }
    }

    HWY_INLINE V result() const {
        return guarded ? hn::IfThenElse(is_flat_, hn::Add(latest_, hn::Zero(D())), sum_) : sum_;
    }

private:
    V sum_;
    V latest_;
    hn::Mask<D> is_empty_;
    hn::Mask<D> is_flat_;
};

/// `Chooser<T>::choose(arguments...)` for the depth's element type T; null for 16F.
template <template <class> class Chooser, class... Arguments>
auto choose_for(Depth depth, Arguments... arguments) -> decltype(Chooser<float>::choose(arguments...)) {
    switch (depth) {
        case Depth::u8: return Chooser<std::uint8_t>::choose(arguments...);
        case Depth::s8: return Chooser<std::int8_t>::choose(arguments...);
        case Depth::u16: return Chooser<std::uint16_t>::choose(arguments...);
        case Depth::s16: return Chooser<std::int16_t>::choose(arguments...);
        case Depth::s32: return Chooser<std::int32_t>::choose(arguments...);
        case Depth::f32: return Chooser<float>::choose(arguments...);
        case Depth::f64: return Chooser<double>::choose(arguments...);
        default: return nullptr;
    }
}

/// Likewise for the unsigned integer of the depth's size: for loops that only move bits.
template <template <class> class Chooser, class... Arguments>
auto choose_for_bits(Depth depth, Arguments... arguments)
    -> decltype(Chooser<std::uint8_t>::choose(arguments...)) {
    switch (size_of(depth)) {
        case 1: return Chooser<std::uint8_t>::choose(arguments...);
        case 2: return Chooser<std::uint16_t>::choose(arguments...);
        case 4: return Chooser<std::uint32_t>::choose(arguments...);
        default: return Chooser<std::uint64_t>::choose(arguments...);
    }
}

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
