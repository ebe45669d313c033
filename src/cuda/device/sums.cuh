#pragma once

#include "cuda/device/convert.cuh"
#include "ir/shared/totals.hpp"

// What one thread keeps of a sum. An accumulator has reset, add, merge and result.
namespace pixfuse::cuda {

enum class Term { sum, abs_sum, sqr_sum, count };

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

    /// For channels that come in turns. The first total is that of the channel whose turn it is.
    struct Turn {
        Sum& sum;

        template <int N>
        __forceinline__ void add(const Vec<T, N>& v, int /*x*/, int /*y*/) const {
            Sum<term, T, 1> own{{sum.total[0]}};
            own.add(v);
            sum.total[0] = own.total[0];
        }
    };
    __forceinline__ Turn turn() { return {*this}; }
    __forceinline__ void end_turn() {
        const Total ended = total[0];
#pragma unroll
        for (int r = 0; r < R; ++r) total[r] = r + 1 < R ? total[r + 1] : ended;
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

/// The sums of the squared distances from the means of R channels, under a mask. Squares are taken about
/// the first pixel that counts, or a large mean would drown them.
template <class T, int R>
struct Spread {
    f64 count;
    f64 origin[R];
    f64 sum[R];
    f64 squares[R];

    __forceinline__ void reset() { *this = {}; }

    __forceinline__ void merge(const Spread& other) {
#pragma unroll
        for (int r = 0; r < R; ++r) {
            origin[r] = count == 0 ? other.origin[r] : origin[r];
            const f64 shift = other.count == 0 ? 0 : other.origin[r] - origin[r];
            const f64 shifted_sum = fma(other.count, shift, other.sum[r]);
            squares[r] += fma(shift, other.sum[r] + shifted_sum, other.squares[r]);
            sum[r] += shifted_sum;
        }
        count += other.count;
    }

    __forceinline__ Vec<f64, R> result() const {
        return from_elements<f64, R>([&](int r) {
            const f64 spread = fma(-sum[r], sum[r] / max(count, 1.0), squares[r]);
            return spread < 0 ? 0 : spread;
        });
    }

    template <int N, int P>
    __forceinline__ void add(const Vec<T, N>& v, const Vec<u8, P>& mask, int /*x*/, int /*y*/) {
        if (count == 0) {
#pragma unroll
            for (int i = N - 1; i >= 0; --i) {
                if (mask[i / R] != 0) origin[i % R] = v[i];
            }
        }
#pragma unroll
        for (int p = 0; p < P; ++p) {
            if (mask[p] == 0) continue;
            count += 1;
#pragma unroll
            for (int r = 0; r < R; ++r) {
                const f64 distance = v[p * R + r] - origin[r];
                sum[r] += distance;
                squares[r] = fma(distance, distance, squares[r]);
            }
        }
    }
};

}  // namespace pixfuse::cuda
