#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/taps.cpp"
#include <hwy/foreach_target.h>

#include "cpu/loops/lanes-inl.hpp"
#include "cpu/loops/taps.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Takes `at_once` vectors at a time from `first` on, and returns where it stopped.
template <std::size_t at_once, class T>
HWY_INLINE std::size_t weigh_vectors(std::span<const T* const> rows, const T* weights, bool adds,
                                     std::span<T> out, std::size_t first) {
    const Tag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    for (; first + at_once * lanes <= out.size(); first += at_once * lanes) {
        Vector<T> sums[at_once];
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < at_once; ++v)
            sums[v] = adds ? hn::LoadU(d, &out[first + v * lanes]) : hn::Zero(d);
        for (std::size_t tap = 0; tap < rows.size(); ++tap) {
            const auto weight = hn::Set(d, weights[tap]);
            PIXFUSE_UNROLLED
            for (std::size_t v = 0; v < at_once; ++v)
                sums[v] = hn::MulAdd(weight, hn::LoadU(d, rows[tap] + first + v * lanes), sums[v]);
        }
        PIXFUSE_UNROLLED
        for (std::size_t v = 0; v < at_once; ++v) hn::StoreU(sums[v], d, &out[first + v * lanes]);
    }
    return first;
}

template <class T>
void weigh(std::span<const T* const> rows, const T* weights, bool adds, std::span<T> out) {
    std::size_t i = 0;
    if constexpr (has_fma)
        i = weigh_vectors<1>(rows, weights, adds, out, weigh_vectors<8>(rows, weights, adds, out, 0));
    for (; i < out.size(); ++i) {
        T sum = adds ? out[i] : 0;
        for (std::size_t tap = 0; tap < rows.size(); ++tap) sum = std::fma(weights[tap], rows[tap][i], sum);
        out[i] = sum;
    }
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

/// Calls `add(x, weight)`, in the order of the taps.
template <class T, class Add>
HWY_INLINE void for_each_tap(const ir::Taps<T>& taps, const Add& add) {
    if (taps.count > 1) add(taps.first, taps.head);
    for (int tap = 1; tap + 1 < taps.count; ++tap) add(taps.first + tap, taps.body);
    add(taps.last, taps.tail);
}

template <class T, class Add>
HWY_INLINE void for_each_tap(const ListedTaps<T>& listed, const Add& add) {
    for (const auto& tap : listed.taps) add(tap.index, tap.weight);
}

/// Does one channel of every pixel.
template <bool guarded, class T, class Taps>
HWY_INLINE void resample_channel(const T* row, std::span<const Taps> all_taps, std::ptrdiff_t channels,
                                 T* out) {
    for (const Taps& taps : all_taps) {
        ir::Blend<T, guarded> sum;
        for_each_tap(taps, [&](int x, T weight) HWY_ATTR { sum.add(weight, row[x * channels]); });
        *out = sum.result();
        out += channels;
    }
}

/// Does four neighbouring channels of every pixel, in the lanes of a vector.
template <bool guarded, class T, class Taps>
HWY_INLINE void resample_four(const T* row, std::span<const Taps> all_taps, std::ptrdiff_t channels, T* out) {
    const hn::CappedTag<T, 4> d;
    for (const Taps& taps : all_taps) {
        BlendedLanes<decltype(d), guarded> sum;
        for_each_tap(taps, [&](int x, T weight) HWY_ATTR {
            if (!guarded || weight != 0) sum.add(hn::Set(d, weight), hn::LoadU(d, row + x * channels));
        });
        hn::StoreU(sum.result(), d, out);
        out += channels;
    }
}

template <bool guarded, class T, class Taps>
void resample_as(const T* row, std::span<const Taps> taps, int channels, T* out) {
    int c = 0;
    if constexpr (has_fma && hn::MaxLanes(Tag<T>()) >= 4) {
        for (; c + 4 <= channels; c += 4) resample_four<guarded>(row + c, taps, channels, out + c);
        if (channels == 3) {
            // The spare lane touches the next pixel, so there must be one.
            std::size_t inner = taps.size();
            while (inner > 0 && taps[inner - 1].last >= taps.back().last) --inner;
            resample_four<guarded>(row, taps.first(inner), 3, out);
            taps = taps.subspan(inner);
            out += 3 * inner;
        }
    }
    for (; c < channels; ++c) resample_channel<guarded>(row + c, taps, channels, out + c);
}

template <class T, class Taps>
void resample(const T* row, std::span<const Taps> taps, int channels, bool guarded, T* out) {
    guarded ? resample_as<true>(row, taps, channels, out) : resample_as<false>(row, taps, channels, out);
}

template <class T>
TapLoops<T> taps_in() {
    return {weigh<T>, find_flat<T>, prefer_flat<T>, resample<T, ir::Taps<T>>, resample<T, ListedTaps<T>>};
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
