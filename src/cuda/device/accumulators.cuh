#pragma once

#include "cuda/device/convert.cuh"
#include "ir/shared/totals.hpp"

// What one thread keeps of a reduction. Each has reset, add, merge and result.
namespace pixfuse::cuda {

enum class Term { sum, abs_sum, sqr_sum, count };

/// `sum` plus the products of four pairs of bytes. Early NVRTC 12 lacks the intrinsic.
template <bool with_signs>
__forceinline__ u32 dot_bytes(u32 a, u32 b, u32 sum) {
    if (with_signs) asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    if (!with_signs) asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

/// Sums of R interleaved channels.
template <Term term, class T, int R>
struct Sum {
    static constexpr bool is_wide =
        term != Term::count && (same<T, s32> || (sizeof(T) == 2 && term == Term::sqr_sum));
    using Total = Either<is_real<T> && term != Term::count, f64, Either<is_wide, ir::WideSum, s64>>;

    Total total[R];

    __forceinline__ void reset() {
#pragma unroll
        for (int r = 0; r < R; ++r) total[r] = Total{};
    }

    __forceinline__ void merge(const Sum& other) {
#pragma unroll
        for (int r = 0; r < R; ++r) total[r] += other.total[r];
    }

    __forceinline__ Vec<f64, R> result() const {
        return from_elements<f64, R>([&](int r) { return static_cast<f64>(total[r]); });
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, int /*x*/ = 0, int /*y*/ = 0) {
#pragma unroll
        for (int r = 0; r < R; ++r) {
            if constexpr (sizeof(T) == 1) {
                total[r] += sum_bytes(v, r);
            } else {
                add_elements(v, r);
            }
        }
    }

private:
    /// A dot product with ones at the channel's bytes adds four elements at once.
    template <int N>
    static __forceinline__ int sum_bytes(const Vec<T, N>& v, int channel) {
        u32 sum = 0;
#pragma unroll
        for (int w = 0; w < v.words; ++w) {
            u32 ones = 0;
#pragma unroll
            for (int i = 4 * w; i < 4 * w + 4; ++i)
                ones |= static_cast<u32>(i < N && i % R == channel) << i % 4 * 8;
            if (ones == 0) continue;
            const u32 word = v.word[w];
            const u32 weights = term == Term::sqr_sum ? word & ones * 0xFF : ones;
            if constexpr (term == Term::count) {
                sum = dot_bytes<false>(nonzero_bytes(word) & 0x80808080, weights, sum);
            } else if constexpr (!is_signed<T>) {
                sum = dot_bytes<false>(word, weights, sum);
            } else if constexpr (term == Term::abs_sum) {
                sum = dot_bytes<false>(__vabsdiffu4(word ^ 0x80808080, 0x80808080), weights, sum);
            } else {
                sum = dot_bytes<true>(word, weights, sum);
            }
        }
        return term == Term::count ? sum >> 7 : sum;
    }

    template <int N>
    __forceinline__ void add_elements(const Vec<T, N>& v, int channel) {
        using Part = Either<same<Total, f64>, f64, Either<is_wide, s64, int>>;
        Part part = 0;
#pragma unroll
        for (int i = channel; i < N; i += R) {
            if constexpr (term == Term::count) {
                part += v[i] != 0;
            } else if constexpr (term == Term::sqr_sum && same<T, s32>) {
                total[channel] += static_cast<s64>(v[i]) * v[i];  // Two of these overflow 64 bits.
            } else if constexpr (term == Term::sqr_sum && is_real<T>) {
                total[channel] = fma(static_cast<f64>(v[i]), static_cast<f64>(v[i]), total[channel]);
            } else if constexpr (is_real<T>) {
                total[channel] += term == Term::abs_sum ? fabs(v[i]) : v[i];
            } else {
                const Part x = v[i];
                part += term == Term::sqr_sum ? x * x : term == Term::abs_sum && x < 0 ? -x : x;
            }
        }
        if constexpr (!same<Total, f64>) total[channel] += static_cast<s64>(part);
    }
};

/// What every element beats or equals. NaN loses to any number.
template <bool greatest, class T>
__forceinline__ Number<T> worst() {
    if constexpr (is_real<T>) {
        return __int_as_float(0x7FC00000);
    } else {
        return greatest ? lowest<T> : highest<T>;
    }
}

/// The first best element of one channel. A thread must meet its pixels in row order.
template <bool greatest, class T>
struct Best {
    ir::Extremum<Number<T>> best;

    __forceinline__ void reset() { best = best.none(); }
    __forceinline__ void merge(const Best& other) { best.template keep_better<greatest>(other.best); }

    __forceinline__ Vec<f64, 3> result(int joined_width) const {
        const bool joined = joined_width > 0 && best.y() >= 0;
        const int x = joined ? best.x() % joined_width : best.x();
        const int y = joined ? best.x() / joined_width : best.y();
        return from_elements<f64, 3>([&](int i) {
            return i == 0 ? static_cast<f64>(best.value) : i == 1 ? x : y;
        });
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, int x, int y) {
        add(v, from_words<T, N>([](int) { return ~0U; }), x, y);
    }

    template <int N>
    __forceinline__ void add(const Vec<T, N>& v, const Vec<T, N>& mask, int x, int y) {
        const auto counts = [&](int i) { return (lane(mask, i).low >> 8 * lane(mask, i).byte & 1) != 0; };
        Number<T> value = 0;
        int index = -1;
        if constexpr (sizeof(T) < 4) {
            // The value above its index makes a key that one comparison settles.
            constexpr int none = greatest ? lowest<s32> : highest<s32>;
            int key = none;
#pragma unroll
            for (int i = 0; i < N; ++i) {
                const int candidate = counts(i) ? v[i] * 256 + (greatest ? 255 - i : i) : none;
                key = greatest ? max(key, candidate) : min(key, candidate);
            }
            value = key >> 8;
            if (key != none) index = greatest ? 255 - (key & 255) : key & 255;
        } else {
            value = worst<greatest, T>();
#pragma unroll
            for (int i = 0; i < N; ++i)
                value = !counts(i) ? value : greatest ? max(value, v[i]) : min(value, v[i]);
#pragma unroll
            for (int i = N - 1; i >= 0; --i) index = counts(i) & (v[i] == value) ? i : index;
        }
        const bool takes =
            (index >= 0) & ((best.y() < 0) | (greatest ? value > best.value : value < best.value));
        best.place = takes ? best.at(x + index, y, value).place : best.place;
        best.value = takes ? value : best.value;
    }
};

}  // namespace pixfuse::cuda
