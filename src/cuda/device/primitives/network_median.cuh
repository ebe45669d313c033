#pragma once

#include "cuda/device/primitives/median_cells.cuh"
#include "cuda/device/stacked_windows.cuh"

// The median of a middling window, of any depth. A block keeps its keys in shared memory.
namespace pixfuse::cuda {

/// Keys of 16 bits go two to a word, and never meet.
template <int bytes>
struct KeysInColumns {
    using Unit = Either<bytes == 8, u64, u32>;

    static __forceinline__ Unit lesser(Unit a, Unit b) { return bytes < 4 ? __vminu2(a, b) : min(a, b); }
    static __forceinline__ Unit greater(Unit a, Unit b) { return bytes < 4 ? __vmaxu2(a, b) : max(a, b); }

    const Unit* corner;

    template <int side>
    SortedKeys<KeysInColumns, side> sorted_row(int row) const {
        return sorted_run<KeysInColumns, side>(corner + row * network_threads);
    }
};

template <int bytes, int side>
__forceinline__ void median_by_network(const MedianArguments& a) {
    using Windows = StackedWindows<KeysInColumns<bytes>, side>;
    using Unit = typename Windows::Unit;
    constexpr int pair = bytes < 4 ? 2 : 1, rows = network_band_rows(bytes) / pair;
    constexpr int columns = network_threads - side + 1, at_once = Windows::at_once;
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
        const Windows windows{{&keys[first][threadIdx.x]}};
        Unit medians[at_once];
        windows.template find_medians<at_once>(0, windows.template common_to<at_once>(0), medians);
#pragma unroll
        for (int i = 0; i < at_once * pair; ++i)
            cells.store(x, top + first + i / pair + i % pair * rows, medians[i / pair] >> i % pair * 16);
    }
}

}  // namespace pixfuse::cuda
