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

/// Calls `add(x, weight)`, in rising order of x.
template <class T, class Add>
HWY_INLINE void for_each_tap(const ir::Taps<T>& taps, const Add& add) {
    if (taps.count > 1) add(taps.first, taps.head);
    for (int tap = 1; tap + 1 < taps.count; ++tap) add(taps.first + tap, taps.body);
    add(taps.last, taps.tail);
}

/// Does `at_once` neighbouring channels of every pixel.
template <int at_once, class T>
HWY_INLINE void resample_channels(const T* row, std::span<const ir::Taps<T>> all_taps,
                                  std::ptrdiff_t channels, T* out) {
    for (const ir::Taps<T>& taps : all_taps) {
        T sums[at_once] = {};
        const auto add = [&](int x, T weight) HWY_ATTR {
            PIXFUSE_UNROLLED
            for (int c = 0; c < at_once; ++c) sums[c] = std::fma(weight, row[x * channels + c], sums[c]);
        };
        for_each_tap(taps, add);
        PIXFUSE_UNROLLED
        for (int c = 0; c < at_once; ++c) out[c] = sums[c];
        out += channels;
    }
}

/// As resample_channels(), with a pixel in a vector of four lanes.
template <class T>
HWY_INLINE void resample_pixels(const T* row, std::span<const ir::Taps<T>> all_taps, std::ptrdiff_t channels,
                                T* out) {
    const hn::CappedTag<T, 4> d;
    for (const ir::Taps<T>& taps : all_taps) {
        auto sum = hn::Zero(d);
        const auto add = [&](int x, T weight) HWY_ATTR {
            sum = hn::MulAdd(hn::Set(d, weight), hn::LoadU(d, row + x * channels), sum);
        };
        for_each_tap(taps, add);
        hn::StoreU(sum, d, out);
        out += channels;
    }
}

template <class T>
void resample(const T* row, std::span<const ir::Taps<T>> taps, int channels, T* out) {
    if constexpr (has_fma && hn::MaxLanes(Tag<T>()) >= 4) {
        if (channels == 4) return resample_pixels(row, taps, 4, out);
        if (channels == 3) {
            // The spare lane touches the next pixel, so there must be one.
            std::size_t inner = taps.size();
            while (inner > 0 && taps[inner - 1].last >= taps.back().last) --inner;
            resample_pixels(row, taps.first(inner), 3, out);
            taps = taps.subspan(inner);
            out += 3 * inner;
        }
    }
    if (channels == 3) return resample_channels<3>(row, taps, 3, out);
    int c = 0;
    for (; c + 4 <= channels; c += 4) resample_channels<4>(row + c, taps, channels, out + c);
    for (; c < channels; ++c) resample_channels<1>(row + c, taps, channels, out + c);
}

TapLoops<float> float_taps() {
    return {weigh<float>, resample<float>};
}

TapLoops<double> double_taps() {
    return {weigh<double>, resample<double>};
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
