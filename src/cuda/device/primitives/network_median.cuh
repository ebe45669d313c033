#pragma once

#include "cuda/device/primitives/median_cells.cuh"

// The median of a middling window, after Adams, "Fast median filters using separable sorting networks", 2021.
// A thread has a few windows that lie one below another. It sorts each of their rows, and merges those that
// several windows share only once. The compiler drops the comparisons that no median needs.
namespace pixfuse::cuda {

/// Keys in rising order. Those of 16 bits go two to a word, and never meet.
template <int bytes, int count>
struct SortedKeys {
    using Unit = Either<bytes == 8, u64, u32>;

    Unit at[count];

    template <int length, int step = 1>
    __forceinline__ SortedKeys<bytes, length> from(int first) const {
        SortedKeys<bytes, length> part;
#pragma unroll
        for (int i = 0; i < length; ++i) part.at[i] = at[first + i * step];
        return part;
    }

    __forceinline__ void set_pair(int first, Unit a, Unit b) {
        if constexpr (bytes < 4) {
            at[first] = __vminu2(a, b), at[first + 1] = __vmaxu2(a, b);
        } else if constexpr (bytes == 4) {
            at[first] = min(a, b), at[first + 1] = max(a, b);
        } else {
            at[first] = a < b ? a : b, at[first + 1] = a < b ? b : a;
        }
    }
};

/// Batcher's odd-even merge (Knuth, volume 3, section 5.3.4).
template <int bytes, int n, int m>
inline SortedKeys<bytes, n + m> merged(const SortedKeys<bytes, n>& a, const SortedKeys<bytes, m>& b) {
    SortedKeys<bytes, n + m> all;
    if constexpr (n < m) {
        all = merged(b, a);
    } else if constexpr (n == 1) {
        all.set_pair(0, a.at[0], b.at[0]);
    } else {
        constexpr int odds = n / 2 + m / 2, evens = n + m - odds;
        const auto even = merged(a.template from<(n + 1) / 2, 2>(0), b.template from<(m + 1) / 2, 2>(0));
        SortedKeys<bytes, odds> odd;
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

/// The windows from one cell of a block's keys down.
template <int bytes, int side>
struct StackedWindows {
    using Unit = typename SortedKeys<bytes, 1>::Unit;
    static constexpr int middle = side * side / 2;

    /// Of the cells of so many rows, this many at each end can't be the median.
    static constexpr int ruled_out(int rows) { return rows * side > middle ? rows * side - middle - 1 : 0; }
    template <int rows>
    using Candidates = SortedKeys<bytes, rows * side - 2 * ruled_out(rows)>;

    const Unit* corner;

    template <int length>
    static SortedKeys<bytes, length> sorted_run(const Unit* first) {
        if constexpr (length == 1) {
            return {{*first}};
        } else {
            return merged(sorted_run<length / 2>(first), sorted_run<length - length / 2>(first + length / 2));
        }
    }

    template <int rows, int more>
    static Candidates<rows + more> joined(const Candidates<rows>& a, const Candidates<more>& b) {
        constexpr int dropped = ruled_out(rows + more);
        return merged(a, b).template from<(rows + more) * side - 2 * dropped>(dropped - ruled_out(rows) -
                                                                              ruled_out(more));
    }

    template <int rows>
    Candidates<rows> of_rows(int first) const {
        if constexpr (rows == 1) {
            return sorted_run<side>(corner + first * network_threads);
        } else {
            constexpr int upper = rows == 2 ? 1 : (rows + 2) / 4 * 2;
            return joined<upper, rows - upper>(of_rows<upper>(first), of_rows<rows - upper>(first + upper));
        }
    }

    /// Of `count` windows from `first` on, given the rows that they all have.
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

template <int bytes, int side>
__forceinline__ void median_by_network(const MedianArguments& a) {
    using Windows = StackedWindows<bytes, side>;
    using Unit = typename Windows::Unit;
    constexpr int pair = bytes < 4 ? 2 : 1, rows = network_band_rows(bytes) / pair;
    constexpr int columns = network_threads - side + 1, at_once = side > 3 ? 4 : 2;
    __shared__ Unit keys[rows + side - 1][network_threads];

    const u32 tile = blockIdx.x / a.images.channels;
    const MedianCells<bytes> cells{a.images, static_cast<int>(blockIdx.x % a.images.channels)};
    const int x = tile % a.strips * columns + threadIdx.x, top = tile / a.strips * a.band_rows;
    const int element = cells.element_at(x - side / 2);
    constexpr int loaded = pair * rows + side - 1;
    __shared__ int shown_rows[loaded];
    if (threadIdx.x < loaded) shown_rows[threadIdx.x] = cells.row_at(top - side / 2 + threadIdx.x);
    __syncthreads();
    await_previous_kernel();
    Unit column[loaded];
#pragma unroll
    for (int j = 0; j < loaded; ++j) column[j] = cells.key_at(element, shown_rows[j]);
#pragma unroll
    for (int j = 0; j < rows + side - 1; ++j)
        keys[j][threadIdx.x] = pair == 1 ? column[j] : column[j] | column[j + (pair - 1) * rows] << 16;
    __syncthreads();

    if (threadIdx.x >= columns || x >= a.images.target.width) return;
#pragma unroll 1
    for (int first = 0; first < rows; first += at_once) {
        const Windows windows{&keys[first][threadIdx.x]};
        Unit medians[at_once];
        windows.template find_medians<at_once>(0, windows.template of_rows<side - at_once + 1>(at_once - 1),
                                               medians);
#pragma unroll
        for (int i = 0; i < at_once * pair; ++i)
            cells.store(x, top + first + i / pair + i % pair * rows, medians[i / pair] >> i % pair * 16);
    }
}

}  // namespace pixfuse::cuda
