#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/taps.cpp"
#include <hwy/foreach_target.h>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/taps.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Takes `at_once` vectors at a time from `first` on, and returns where it stopped.
template <std::size_t at_once, class Element, class T>
HWY_INLINE std::size_t weigh_vectors(std::span<const Element* const> rows, const T* weights, bool adds,
                                     std::span<T> out, std::size_t first) {
    const Tag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    // Bytes are most often an image's own rows, and one or two below them are needed next.
    const std::ptrdiff_t step =
        sizeof(Element) == 1 && rows.size() > 1 ? rows.back() - rows[rows.size() - 2] : 0;
    for (; first + at_once * lanes <= out.size(); first += at_once * lanes) {
        if (step > 0) {
            prefetch(step, rows.back() + first, at_once * lanes);
            prefetch(2 * step, rows.back() + first, at_once * lanes);
        }
        Vector<T> sums[at_once];
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < at_once; ++v)
            sums[v] = adds ? hn::LoadU(d, &out[first + v * lanes]) : hn::Zero(d);
        for (std::size_t tap = 0; tap < rows.size(); ++tap) {
            const auto weight = hn::Set(d, weights[tap]);
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v < at_once; ++v)
                sums[v] = hn::MulAdd(weight, load_as(d, rows[tap] + first + v * lanes), sums[v]);
        }
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < at_once; ++v) hn::StoreU(sums[v], d, &out[first + v * lanes]);
    }
    return first;
}

template <class Element, class T>
void weigh_from(std::size_t i, std::span<const Element* const> rows, const T* weights, bool adds,
                std::span<T> out) {
    if constexpr (has_fma) {
        i = weigh_vectors<4>(rows, weights, adds, out, weigh_vectors<8>(rows, weights, adds, out, i));
        i = weigh_vectors<1>(rows, weights, adds, out, i);
    }
    for (; i < out.size(); ++i) {
        T sum = adds ? out[i] : 0;
        for (std::size_t tap = 0; tap < rows.size(); ++tap)
            sum = std::fma(weights[tap], static_cast<T>(rows[tap][i]), sum);
        out[i] = sum;
    }
}

template <class Element, class T>
void weigh(std::span<const Element* const> rows, const T* weights, bool adds, std::span<T> out) {
    weigh_from(0, rows, weights, adds, out);
}

template <class T>
void weigh_two_rows(std::span<const std::uint8_t* const> rows, const T* weights, std::span<T> upper,
                    T* lower) {
    const std::size_t taps = rows.size() - 1;
    std::size_t i = 0;
    if constexpr (has_fma) {
        const Tag<T> d;
        constexpr std::size_t at_once = 4;
        const std::size_t lanes = hn::Lanes(d);
        const std::ptrdiff_t step = std::max<std::ptrdiff_t>(rows[1] - rows[0], 0);
        for (; i + at_once * lanes <= upper.size(); i += at_once * lanes) {
            prefetch(step, rows.back() + i, at_once * lanes);
            prefetch(2 * step, rows.back() + i, at_once * lanes);
            Vector<T> sums[2][at_once];
            auto weight = hn::Set(d, weights[0]);
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v < at_once; ++v) {
                sums[0][v] = hn::MulAdd(weight, load_as(d, rows[0] + i + v * lanes), hn::Zero(d));
                sums[1][v] = hn::Zero(d);
            }
            for (std::size_t tap = 1; tap < taps; ++tap) {
                const std::uint8_t* const bytes = rows[tap] + i;
                const auto next = hn::Set(d, weights[tap]);
                PIXFUSE_UNROLLED
                for (std::size_t v = 0; v < at_once; ++v) {
                    const auto value = load_as(d, bytes + v * lanes);
                    sums[0][v] = hn::MulAdd(next, value, sums[0][v]);
                    sums[1][v] = hn::MulAdd(weight, value, sums[1][v]);
                }
                weight = next;
            }
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v < at_once; ++v) {
                const std::size_t at = i + v * lanes;
                hn::StoreU(sums[0][v], d, &upper[at]);
                hn::StoreU(hn::MulAdd(weight, load_as(d, rows[taps] + at), sums[1][v]), d, lower + at);
            }
        }
    }
    weigh_from(i, rows.first(taps), weights, false, upper);
    weigh_from(i, rows.last(taps), weights, false, std::span(lower, upper.size()));
}

#if HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
HWY_INLINE std::uintptr_t index_of(const float* place) {
    return reinterpret_cast<std::uintptr_t>(place) / sizeof(float);
}

HWY_INLINE Vector<float> shifted(Vector<float> line, Vector<float> next, Vector<std::int32_t> picks) {
    return {_mm512_permutex2var_ps(line.raw, picks.raw, next.raw)};
}

/// A vector is a cache line, so a tap's load would straddle two. Taps share whole lines instead, and shift
/// them.
template <std::size_t at_once>
HWY_INLINE std::size_t weigh_lines(std::span<const float* const> rows, const float* weights,
                                   std::span<float> out, std::size_t first) {
    const Tag<float> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    alignas(cache_line_bytes) static constexpr auto places = [] {
        std::array<std::array<std::int32_t, lanes>, lanes> all{};
        for (std::size_t i = 0; i < lanes * lanes; ++i) all[i / lanes][i % lanes] = i / lanes + i % lanes;
        return all;
    }();
    for (; first + at_once * lanes <= out.size(); first += at_once * lanes) {
        Vector<float> sums[at_once];
        PIXFUSE_UNROLLED
        for (auto& sum : sums) sum = hn::Zero(d);
        for (std::size_t tap = 0; tap < rows.size();) {
            const float* line = rows[tap] - index_of(rows[tap]) % lanes;
            Vector<float> lines[at_once + 1];
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v <= at_once; ++v) lines[v] = hn::Load(d, line + first + v * lanes);
            for (; tap < rows.size() && index_of(rows[tap]) - index_of(line) < lanes; ++tap) {
                const auto weight = hn::Set(d, weights[tap]);
                const auto picks = hn::Load(Tag<std::int32_t>(), places[index_of(rows[tap]) % lanes].data());
                PIXFUSE_UNROLLED
                for (std::size_t v = 0; v < at_once; ++v)
                    sums[v] = hn::MulAdd(weight, shifted(lines[v], lines[v + 1], picks), sums[v]);
            }
        }
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < at_once; ++v) hn::StoreU(sums[v], d, &out[first + v * lanes]);
    }
    return first;
}

/// For a few taps, whose later half lies within the line that one of them starts. Those shift it, and the
/// earlier half loads across lines: each way alone would be the bottleneck. Tells whether the taps are such.
template <int count>
bool weigh_few(std::span<const float* const> rows, const float* weights, std::span<float> out) {
    const Tag<float> d;
    const Tag<std::int32_t> places;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    constexpr int at_once = loop_granule / lanes;
    constexpr int middle = count / 2;
    constexpr bool shifts_both = count == 2;  // Two shifts take no longer than a store.
    const float* line = rows[middle] - index_of(rows[middle]) % lanes;
    if (count % 2 != 0 && line != rows[middle]) return false;
    const float* starts[count];
    Vector<float> factors[count];
    Vector<std::int32_t> picks[count];
    PIXFUSE_UNROLLED
    for (int tap = 0; tap < count; ++tap) {
        const std::size_t shift = index_of(rows[tap]) % lanes;
        if (tap >= middle && rows[tap] - shift != line) return false;
        starts[tap] = rows[tap] - (shifts_both ? shift : 0);
        factors[tap] = hn::Set(d, weights[tap]);
        picks[tap] = hn::Add(hn::Iota(places, 0), hn::Set(places, static_cast<int>(shift)));
    }
    for (std::size_t i = 0; i < out.size(); i += loop_granule) {
        Vector<float> lines[at_once + 1], sums[at_once];
        PIXFUSE_UNROLLED
        for (int v = 0; v <= at_once; ++v) lines[v] = hn::Load(d, line + i + v * lanes);
        PIXFUSE_UNROLLED
        for (int tap = 0; tap < count; ++tap) {
            PIXFUSE_UNROLLED
            for (int v = 0; v < at_once; ++v) {
                Vector<float> value = lines[v];
                if (tap < middle) {
                    const float* at = starts[tap] + i + v * lanes;
                    value = shifts_both ? shifted(hn::Load(d, at), hn::Load(d, at + lanes), picks[tap])
                                        : hn::LoadU(d, at);
                } else if (2 * tap + 1 > count) {
                    value = shifted(value, lines[v + 1], picks[tap]);
                }
                sums[v] = hn::MulAdd(factors[tap], value, tap == 0 ? hn::Zero(d) : sums[v]);
            }
        }
        PIXFUSE_UNROLLED
        for (int v = 0; v < at_once; ++v) hn::StoreU(sums[v], d, &out[i + v * lanes]);
    }
    return true;
}

void weigh_floats_along(std::span<const float* const> rows, const float* weights, std::span<float> out) {
    static constexpr std::array few{weigh_few<2>, weigh_few<3>, weigh_few<4>, weigh_few<5>,
                                    weigh_few<6>, weigh_few<7>, weigh_few<8>, weigh_few<9>};
    if (rows.size() - 2 < few.size() && few[rows.size() - 2](rows, weights, out)) return;
    weigh_lines<4>(rows, weights, out, weigh_lines<8>(rows, weights, out, 0));
}
#endif

template <class T>
void weigh_along(std::span<const T* const> rows, const T* weights, bool adds, std::span<T> out) {
#if HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    if constexpr (std::is_same_v<T, float>) {
        if (!adds) return weigh_floats_along(rows, weights, out);
    }
#endif
    weigh(rows, weights, adds, out);
}

template <class D, class T>
HWY_INLINE void find_flat_at(D d, std::span<const T* const> rows, bool adds, T* out, std::size_t at) {
    auto latest = hn::LoadU(d, (adds ? out : rows[0]) + at);
    auto is_flat = hn::Eq(latest, latest);
    for (std::size_t tap = 0; tap < rows.size() && !hn::AllFalse(d, is_flat); ++tap) {
        const auto next = hn::LoadU(d, rows[tap] + at);
        is_flat = hn::And(is_flat, hn::Eq(next, latest));
        latest = next;
    }
    hn::StoreU(hn::IfThenElse(is_flat, latest, hn::NaN(d)), d, out + at);
}

template <class T>
void find_flat(std::span<const T* const> rows, bool adds, std::span<T> out) {
    const Tag<T> d;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d)) find_flat_at(d, rows, adds, out.data(), i);
    for (; i < out.size(); ++i) find_flat_at(hn::CappedTag<T, 1>(), rows, adds, out.data(), i);
}

template <class T>
void prefer_flat(const T* flat, T gain, std::span<T> out) {
    const Tag<T> d;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d)) {
        const auto value = hn::LoadU(d, flat + i);
        const auto scaled = hn::Add(hn::Mul(value, hn::Set(d, gain)), hn::Zero(d));
        hn::StoreU(hn::IfThenElse(hn::Eq(value, value), scaled, hn::LoadU(d, &out[i])), d, &out[i]);
    }
    for (; i < out.size(); ++i) out[i] = std::isnan(flat[i]) ? out[i] : flat[i] * gain + 0;
}

template <class T>
TapLoops<T> taps_in() {
    return {weigh<T, T>,       weigh_along<T>, weigh<std::uint8_t, T>,
            weigh_two_rows<T>, find_flat<T>,   prefer_flat<T>};
}

TapLoops<float> float_taps() {
    return taps_in<float>();
}

TapLoops<double> double_taps() {
    return taps_in<double>();
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(float_taps);
HWY_EXPORT(double_taps);

TapLoops<float> tap_loops(float /*type*/) {
    return HWY_DYNAMIC_DISPATCH(float_taps)();
}

TapLoops<double> tap_loops(double /*type*/) {
    return HWY_DYNAMIC_DISPATCH(double_taps)();
}

}  // namespace pixfuse::cpu
#endif
