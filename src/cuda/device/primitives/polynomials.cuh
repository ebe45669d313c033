#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/polynomial_arguments.hpp"
#include "ir/shared/coordinates.hpp"

namespace pixfuse::cuda {

/// The block sums down the columns from `left` on, and before `end`.
template <class T>
__forceinline__ void sum_down(const Plane& frame, const ir::ShrunkTaps& rows, int left, int end,
                              float* column_sums) {
    constexpr int each = ShrinkArguments::block_columns / primitive_threads;
    const int radius = rows.bell.radius;
    float sums[each] = {};
    u32 columns[each];
#pragma unroll
    for (int i = 0; i < each; ++i) {
        const int x = min(left + i * primitive_threads + static_cast<int>(threadIdx.x), end - 1);
        columns[i] = static_cast<u32>(x) < frame.width
                         ? x
                         : ir::border_index(ir::Mapping::reflect_101, x, frame.width);
    }
    // Each lane works out one of 32 taps.
    for (int first = -radius; first <= radius + 1; first += 32) {
        const int offset = first + static_cast<int>(threadIdx.x % 32);
        const u32 own_weight = __float_as_uint(rows.weight(offset));
        const u32 own_row = ir::border_index(ir::Mapping::reflect_101, rows.before + offset, frame.height);
        const int count = min(radius + 2 - first, 32);
#pragma unroll 8
        for (int tap = 0; tap < count; ++tap) {
            const float weight = __uint_as_float(__shfl_sync(~0U, own_weight, tap));
            const T* pixels = address<T>(frame, 0, __shfl_sync(~0U, own_row, tap));
#pragma unroll
            for (int i = 0; i < each; ++i)
                sums[i] = fma(weight, static_cast<float>(pixels[columns[i]]), sums[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < each; ++i) column_sums[i * primitive_threads + threadIdx.x] = sums[i];
}

template <class T>
__forceinline__ void shrink_frames(const ShrinkArguments& a) {
    __shared__ float column_sums[ShrinkArguments::block_columns];
    __shared__ float near_weights[primitive_threads];
    __shared__ int ends[2];
    const Plane& frame = a.frames[blockIdx.y];
    const Plane& result = a.results[blockIdx.y];
    const u32 across = (result.width - 1) / a.piece_width + 1;
    const int first_x = blockIdx.x % across * a.piece_width, y = blockIdx.x / across;
    const int count = min(a.piece_width, result.width - first_x), radius = a.bell.radius;
    const int x = first_x + min(static_cast<int>(threadIdx.x), count - 1);
    const ir::ShrunkTaps rows(a.bell, y, result.height, frame.height);
    const ir::ShrunkTaps columns(a.bell, x, result.width, frame.width);
    const int first_tap = columns.before - radius, end_of_taps = columns.before + radius + 2;
    if (threadIdx.x == 0) ends[0] = first_tap;
    if (threadIdx.x == primitive_threads - 1) ends[1] = end_of_taps;
    if (threadIdx.x <= radius + 1) near_weights[threadIdx.x] = a.bell.weight(threadIdx.x);
    __syncthreads();
    const auto bell_at = [&](int offset) {
        const int distance = max(offset, -offset);
        return distance < primitive_threads ? near_weights[distance] : a.bell.weight(offset);
    };
    await_previous_kernel();
    float sum = 0;
    float previous = 0;
    for (int left = ends[0]; left < ends[1]; left += ShrinkArguments::block_columns) {
        if (left > ends[0]) __syncthreads();
        sum_down<T>(frame, rows, left, ends[1], column_sums);
        __syncthreads();
        if (threadIdx.x >= count) continue;
        for (int i = max(first_tap, left); i < min(end_of_taps, left + ShrinkArguments::block_columns); ++i) {
            const float own = bell_at(i - columns.before);
            sum += columns.weight_between(own, previous) * column_sums[i - left];
            previous = own;
        }
    }
    if (threadIdx.x < count) *address<float>(result, x, y) = sum;
}

__forceinline__ ir::Polynomial polynomial_at(const PolynomialArguments::Polynomials& images, u32 index) {
    const auto four = read<f32, 4, 16>(images.first_four + 4ULL * index);
    return {{four[0], four[1], four[2], four[3], images.a_xy[index]}};
}

__forceinline__ ir::FlowEquations equations_at(const PolynomialArguments& a, int x, int y,
                                               ir::Displacement guess) {
    return ir::flow_equations(polynomial_at(a.earlier, y * a.width + x), guess, x, y, a.width, a.height,
                              ir::trust_at(x, a.width) * ir::trust_at(y, a.height),
                              [&](int index) { return polynomial_at(a.later, index); });
}

/// Puts the mean of each window of a line where the window starts.
template <int radius, int stride>
__forceinline__ void blend_line(float* line, const PolynomialArguments& a) {
    constexpr int taps = 2 * radius + 1;
    float sums[taps] = {};  // Of the windows that have had 1, 2 and more taps.
    const auto take = [&](int index) {
        const float value = line[index * stride];
#pragma unroll
        for (int tap = taps - 1; tap >= 0; --tap)
            sums[tap] = fma(a.weights[tap < radius ? radius - tap : tap - radius], value,
                            tap > 0 ? sums[tap - 1] : 0);
    };
#pragma unroll
    for (int index = 0; index < taps - 1; ++index) take(index);
#pragma unroll 4
    for (int index = taps - 1; index < a.square_side; ++index) {
        take(index);
        line[(index - taps + 1) * stride] = sums[taps - 1];
    }
}

template <int radius>
__forceinline__ void match_in_tile(const PolynomialArguments& a) {
    constexpr int planes = ir::FlowEquations::count, most = PolynomialArguments::most_square_side;
    // The odd pitch spreads the threads that walk along rows over the banks.
    __shared__ float square[planes][most][most];
    static_assert(most % 2 == 1);
    const int side = a.square_side, tile = side - 2 * radius;
    const u32 block = a.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const int left = block % a.tiles_across * tile, top = block / a.tiles_across * tile;
    // A thread keeps to one column of the square. Its number in that column is also the plane that it blends.
    const int column = threadIdx.x % side, number = threadIdx.x / side;
    static_assert(planes * most <= primitive_threads);
    const int in_column = primitive_threads / side;
    const int x = min(max(left - radius + column, 0), a.width - 1);
    const auto y_of = [&](int row) { return min(max(top - radius + row, 0), a.height - 1); };
    await_previous_kernel();
    ir::Displacement guess = a.guess[y_of(number) * a.width + x];
#pragma unroll 1
    for (int row = number; row < side && number < in_column; row += in_column) {
        // The next guess is on its way while this one is followed.
        const ir::Displacement next_guess = a.guess[y_of(row + in_column) * a.width + x];
        const ir::FlowEquations equations = equations_at(a, x, y_of(row), guess);
#pragma unroll
        for (int i = 0; i < planes; ++i) square[i][row][column] = equations.at[i];
        guess = next_guess;
    }
    __syncthreads();
    if (number < planes) blend_line<radius, most>(&square[number][0][0] + column, a);
    __syncthreads();
    const int across = threadIdx.x % tile, down = threadIdx.x / tile,
              in_tile_column = primitive_threads / tile;
    if (down < planes) blend_line<radius, 1>(square[down][across], a);
    __syncthreads();
    if (left + across >= a.width || down >= in_tile_column) return;
#pragma unroll 2
    for (int row = down; row < min(tile, a.height - top); row += in_tile_column) {
        ir::FlowEquations means;
#pragma unroll
        for (int i = 0; i < planes; ++i) means.at[i] = square[i][row][across];
        a.flow[(top + row) * a.width + left + across] = ir::solved(means);
    }
}

/// Of the window around `index`, in a line of `size`.
__forceinline__ ir::FlowEquations mean_along(const ir::FlowEquations* line, u64 stride, int index, int size,
                                             ir::Bell window) {
    ir::FlowEquations sums{};
    for (int offset = -window.radius; offset <= window.radius; ++offset) {
        const ir::FlowEquations each = line[min(max(index + offset, 0), size - 1) * stride];
        const float weight = window.halvings == 0 ? window.peak : window.weight(offset);
#pragma unroll
        for (int i = 0; i < ir::FlowEquations::count; ++i) sums.at[i] = fma(weight, each.at[i], sums.at[i]);
    }
    return sums;
}

/// `form` is the window's radius, or a Pass.
template <int form>
__forceinline__ void match_polynomials(const PolynomialArguments& a) {
    if constexpr (form >= 0) {
        match_in_tile<form>(a);
    } else {
        await_previous_kernel();
        const u32 index = thread_in_grid();
        const int width = a.width, x = index % width, y = index / width;
        if (y >= a.height) return;
        if (form == PolynomialArguments::write_equations) {
            a.equations[index] = equations_at(a, x, y, a.guess[index]);
        } else if (form == PolynomialArguments::blend_columns) {
            a.column_means[index] = mean_along(a.equations + x, width, y, a.height, a.window);
        } else {
            a.flow[index] = ir::solved(mean_along(a.column_means + (index - x), 1, x, width, a.window));
        }
    }
}

}  // namespace pixfuse::cuda
