#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/motion_arguments.hpp"

namespace pixfuse::cuda {

/// A thread's column of a tile. Neighbours to the sides are in the warp's other lanes, and those above and
/// below its ends come through shared memory. Outside the image the duals stay 0.
template <int components>
struct FlowColumn {
    static constexpr int rows = RelaxArguments::thread_rows;
    static constexpr int rim = RelaxArguments::batch_length;

    struct Pixel {
        float g[2];
        float offset;
        float per_texture;
        float u[components];
        float p_x[components];
        float p_y[components];
    };

    const RelaxArguments& a;
    int x;
    int top;
    Pixel pixels[rows]{};

    __forceinline__ FlowColumn(const RelaxArguments& arguments, int tile)
        : a(arguments),
          x(tile % a.tiles_across * a.kept_width - rim + static_cast<int>(threadIdx.x % 32)),
          top(tile / a.tiles_across * a.kept_height - rim + static_cast<int>(threadIdx.x / 32) * rows) {}

    __forceinline__ bool is_inside(int row) const {
        return x >= 0 && x < a.terms.width && top + row >= 0 && top + row < a.terms.height;
    }

    __forceinline__ bool is_kept(int row) const {
        return is_inside(row) && threadIdx.x % 32 - rim < a.kept_width &&
               threadIdx.x / 32 * rows + row - rim < a.kept_height;
    }

    __forceinline__ void read_from(const RelaxArguments::State& state) {
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (!is_inside(row)) continue;
            Pixel& own = pixels[row];
            const float* terms = address<float>(a.terms, 3 * x, top + row);
            own.g[0] = terms[0];
            own.g[1] = terms[1];
            own.offset = terms[2];
            own.per_texture =
                1 / fmax(own.g[0] * own.g[0] + own.g[1] * own.g[1], ir::Relaxation::least_texture);
#pragma unroll
            for (int c = 0; c < components; ++c) {
                own.u[c] = address<float>(state.flow, components * x, top + row)[c];
                own.p_x[c] = address<float>(state.duals, 2 * components * x, top + row)[2 * c];
                own.p_y[c] = address<float>(state.duals, 2 * components * x, top + row)[2 * c + 1];
            }
        }
    }

    __forceinline__ void write_to(const RelaxArguments::State& state) const {
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (!is_kept(row)) continue;
#pragma unroll
            for (int c = 0; c < components; ++c) {
                address<float>(state.flow, components * x, top + row)[c] = pixels[row].u[c];
                if (state.duals.data == nullptr) continue;
                address<float>(state.duals, 2 * components * x, top + row)[2 * c] = pixels[row].p_x[c];
                address<float>(state.duals, 2 * components * x, top + row)[2 * c + 1] = pixels[row].p_y[c];
            }
        }
    }

    /// Returns the units of change in the kept pixels.
    __forceinline__ u32 move_flow() {
        __shared__ float last_rows[components][primitive_threads];
        const ir::Relaxation& how = a.relaxation;
#pragma unroll
        for (int c = 0; c < components; ++c) last_rows[c][threadIdx.x] = pixels[rows - 1].p_y[c];
        __syncthreads();
        u32 units = 0;
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            Pixel& own = pixels[row];
            const float g[3] = {own.g[0], own.g[1], how.lighting};
            float residual = own.offset;
#pragma unroll
            for (int c = 0; c < components; ++c) residual += g[c] * own.u[c];
            const float step = fmin(fmax(residual * own.per_texture, -how.longest_step), how.longest_step);
            float squares = 0;
#pragma unroll
            for (int c = 0; c < components; ++c) {
                const float left = __shfl_up_sync(~0U, own.p_x[c], 1);
                const float above =
                    row > 0 ? pixels[row - 1].p_y[c] : last_rows[c][(threadIdx.x - 32) % primitive_threads];
                const float change =
                    how.coupling * ((own.p_x[c] - left) + (own.p_y[c] - above)) - g[c] * step;
                own.u[c] += change;
                squares += change * change;
            }
            if (is_kept(row))
                units += static_cast<u32>(fmin(squares * how.units_per_change, ir::Relaxation::most_units));
        }
        return units;
    }

    __forceinline__ void move_duals() {
        __shared__ float first_rows[components][primitive_threads];
        const float rate = a.relaxation.dual_step;
#pragma unroll
        for (int c = 0; c < components; ++c) first_rows[c][threadIdx.x] = pixels[0].u[c];
        __syncthreads();
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            Pixel& own = pixels[row];
#pragma unroll
            for (int c = 0; c < components; ++c) {
                const float right = __shfl_down_sync(~0U, own.u[c], 1);
                const float below = row + 1 < rows ? pixels[row + 1].u[c]
                                                   : first_rows[c][(threadIdx.x + 32) % primitive_threads];
                const float across = is_inside(row) && x + 1 < a.terms.width ? right - own.u[c] : 0;
                const float down = is_inside(row) && top + row + 1 < a.terms.height ? below - own.u[c] : 0;
                const float shrink = 1 / (1 + rate * sqrt(across * across + down * down));
                own.p_x[c] = (own.p_x[c] + rate * across) * shrink;
                own.p_y[c] = (own.p_y[c] + rate * down) * shrink;
            }
        }
    }
};

/// Adds the warp's units. Their sum may pass 32 bits.
__forceinline__ void add_change(u64* total, u64 units) {
    for (int distance = 16; distance > 0; distance /= 2) units += __shfl_down_sync(~0U, units, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, units);
}

template <int components, bool is_last>
__forceinline__ void relax_flow(const RelaxArguments& a) {
    constexpr int batch_length = RelaxArguments::batch_length;
    __shared__ u64 changes[batch_length];
    await_previous_kernel();
    if (!is_last && a.batch > 0 && a.progress->has_settled != 0) return;
    const int batch = is_last ? a.progress->batch : a.batch;
    const int iterations =
        is_last ? a.progress->iterations : min(a.relaxation.iterations - batch * batch_length, batch_length);
    if (threadIdx.x < batch_length) changes[threadIdx.x] = 0;
    for (int tile = blockIdx.x; tile < a.tiles; tile += gridDim.x) {
        FlowColumn<components> column(a, tile);
        column.read_from(batch == 0 ? a.given : batch % 2 == 0 ? a.odd : a.even);
        for (int i = 0; i < iterations; ++i) {
            const u32 units = column.move_flow();
            if (!is_last) add_change(changes + i, units);
            column.move_duals();
        }
        column.write_to(is_last ? a.result : batch % 2 == 0 ? a.even : a.odd);
    }
    if (is_last) return;

    if (threadIdx.x == 0) {
        for (int i = 0; i < iterations; ++i) atomicAdd(a.changes + i, changes[i]);
    }
    if (!is_last_block(reinterpret_cast<u32*>(a.changes + batch_length), gridDim.x) || threadIdx.x != 0)
        return;
    RelaxArguments::Progress progress{batch, iterations, 0};
    for (int i = iterations - 1; i >= 0; --i) {
        if (a.relaxation.has_settled(atomicExch(a.changes + i, 0ULL), a.terms.width, a.terms.height))
            progress = {batch, i + 1, 1};
    }
    *a.progress = progress;
}

}  // namespace pixfuse::cuda
