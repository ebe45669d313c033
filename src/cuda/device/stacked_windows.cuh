#pragma once

#include "cuda/device/vec.cuh"

// Medians after Adams, "Fast median filters using separable sorting networks", 2021. A thread has a few
// windows that lie one below another. It sorts each of their rows, and merges those that several windows
// share only once. The compiler drops the comparisons that no median needs.
//
// A class of Keys has a `Unit`, the `lesser` and the `greater` of two, and `sorted_row<side>(row)`.
namespace pixfuse::cuda {

/// In rising order.
template <class Keys, int count>
struct SortedKeys {
    using Unit = typename Keys::Unit;

    Unit at[count];

    template <int length, int step = 1>
    __forceinline__ SortedKeys<Keys, length> from(int first) const {
        SortedKeys<Keys, length> part;
#pragma unroll
        for (int i = 0; i < length; ++i) part.at[i] = at[first + i * step];
        return part;
    }

    __forceinline__ void set_pair(int first, Unit a, Unit b) {
        at[first] = Keys::lesser(a, b), at[first + 1] = Keys::greater(a, b);
    }
};

/// Batcher's odd-even merge (Knuth, volume 3, section 5.3.4).
template <class Keys, int n, int m>
inline SortedKeys<Keys, n + m> merged(const SortedKeys<Keys, n>& a, const SortedKeys<Keys, m>& b) {
    SortedKeys<Keys, n + m> all;
    if constexpr (n < m) {
        all = merged(b, a);
    } else if constexpr (n == 1) {
        all.set_pair(0, a.at[0], b.at[0]);
    } else {
        constexpr int odds = n / 2 + m / 2, evens = n + m - odds;
        const auto even = merged(a.template from<(n + 1) / 2, 2>(0), b.template from<(m + 1) / 2, 2>(0));
        SortedKeys<Keys, odds> odd;
        if constexpr (m == 1) {
            odd = a.template from<n / 2, 2>(1);
        } else {
            odd = merged(a.template from<n / 2, 2>(1), b.template from<m / 2, 2>(1));
        }
        all.at[0] = even.at[0];
        all.at[n + m - 1] = evens > odds ? even.at[evens - 1] : odd.at[odds - 1];
#pragma unroll
        for (int i = 0; i < (n + m - 1) / 2; ++i) all.set_pair(2 * i + 1, odd.at[i], even.at[i + 1]);
    }
    return all;
}

template <class Keys, int length>
inline SortedKeys<Keys, length> sorted_run(const typename Keys::Unit* first) {
    if constexpr (length == 1) {
        return {{*first}};
    } else {
        return merged(sorted_run<Keys, length / 2>(first),
                      sorted_run<Keys, length - length / 2>(first + length / 2));
    }
}

/// Window n has the rows from n on. They share their work in stacks of `at_once`.
template <class Keys, int side>
struct StackedWindows {
    using Unit = typename Keys::Unit;
    static constexpr int middle = side * side / 2, at_once = side > 3 ? 4 : 2;

    /// Of the cells of so many rows, this many at each end can't be the median.
    static constexpr int ruled_out(int rows) { return rows * side > middle ? rows * side - middle - 1 : 0; }
    template <int rows>
    using Candidates = SortedKeys<Keys, rows * side - 2 * ruled_out(rows)>;

    Keys keys;

    template <int rows, int more>
    static Candidates<rows + more> joined(const Candidates<rows>& a, const Candidates<more>& b) {
        constexpr int dropped = ruled_out(rows + more);
        return merged(a, b).template from<(rows + more) * side - 2 * dropped>(dropped - ruled_out(rows) -
                                                                              ruled_out(more));
    }

    template <int rows>
    Candidates<rows> of_rows(int first) const {
        if constexpr (rows == 1) {
            return keys.template sorted_row<side>(first);
        } else {
            constexpr int upper = rows == 2 ? 1 : (rows + 2) / 4 * 2;
            return joined<upper, rows - upper>(of_rows<upper>(first), of_rows<rows - upper>(first + upper));
        }
    }

    /// The rows that `count` windows from `first` on all have. It reads no others.
    template <int count>
    Candidates<side - count + 1> common_to(int first) const {
        if constexpr (count == at_once) {
            return of_rows<side - count + 1>(first + count - 1);
        } else {
            const int stack = first / (2 * count) * (2 * count);
            return joined<side - 2 * count + 1, count>(
                common_to<2 * count>(stack),
                of_rows<count>(first == stack ? first + count - 1 : stack + side));
        }
    }

    /// As common_to<1>() for each of `count` windows, but it spares the compiler finding what they share.
    template <int count>
    void find_medians(int first, const Candidates<side - count + 1>& common, Unit* medians) const {
        if constexpr (count == 1) {
            medians[first] = common.at[0];
        } else {
            constexpr int half = count / 2, rows = side - count + 1;
            find_medians<half>(first, joined<rows, half>(common, of_rows<half>(first + half - 1)), medians);
            find_medians<half>(first + half, joined<rows, half>(common, of_rows<half>(first + side)),
                               medians);
        }
    }
};

}  // namespace pixfuse::cuda
