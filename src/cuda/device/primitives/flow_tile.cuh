#pragma once

#include "cuda/device/primitives/block.cuh"
#include "cuda/device/primitives/motion_arguments.hpp"

namespace pixfuse::cuda {

/// A thread's part of a tile of TV-L1: two pixels in each of a few rows. Neighbours to the sides are in the
/// warp's other lanes, and those above and below come through shared memory. Outside the image all stays 0.
template <int components>
class FlowTile {
public:
    __forceinline__ FlowTile(const RelaxArguments& arguments, int column, int row)
        : a(arguments),
          left_(column * a.kept_width - rim + static_cast<int>(threadIdx.x % 32) * 2),
          top_(row * a.kept_height - rim + static_cast<int>(threadIdx.x / 32) * rows) {}

    /// What the batch starts from.
    __forceinline__ void read(int batch) {
        for_rows([&](Row& own, int row) {
            if (!is_inside(row)) return;
            if (batch == 0) {
                read_interleaved(a.terms, row, own.terms);
                read_interleaved(a.given.flow, row, own.u);
                read_interleaved(a.given.duals, row, own.p);
                return;
            }
            read_planar(a.planar_terms, 0, row, own.terms);
            read_planar(a.planar_states[(batch - 1) % 2], 0, row, own.u);
            read_planar(a.planar_states[(batch - 1) % 2], components, row, own.p);
        });
        for_pixels([&](Row& own, int, int i) {
            const float texture = own.terms[0][i] * own.terms[0][i] + own.terms[1][i] * own.terms[1][i];
            own.per_texture[i] = reciprocal_of_ordinary(fmax(texture, ir::Relaxation::least_texture));
        });
    }

    __forceinline__ void write(int batch) {
        for_rows([&](Row& own, int row) {
            if (!is_inside(row) || !is_kept(row)) return;
            if (batch == 0) write_planar(a.planar_terms, 0, row, own.terms);
            write_planar(a.planar_states[batch % 2], 0, row, own.u);
            write_planar(a.planar_states[batch % 2], components, row, own.p);
        });
    }

    __forceinline__ void write_result() {
        for_rows([&](Row& own, int row) {
            if (!is_inside(row) || !is_kept(row)) return;
            write_interleaved(a.result.flow, row, own.u);
            if (a.result.duals.data != nullptr) write_interleaved(a.result.duals, row, own.p);
        });
    }

    /// Returns the units of change in the kept pixels.
    __forceinline__ u32 move_flow() {
        __shared__ Pair last_rows[components][threads];
#pragma unroll
        for (int c = 0; c < components; ++c) last_rows[c][threadIdx.x] = rows_[rows - 1].p[2 * c + 1];
        __syncthreads();
        const ir::Relaxation& how = a.relaxation;
        u32 units = 0;
        for_pixels([&](Row& own, int row, int i) {
            const float g[3] = {own.terms[0][i], own.terms[1][i], how.lighting};
            float residual = own.terms[2][i];
#pragma unroll
            for (int c = 0; c < components; ++c) residual = fma(g[c], own.u[c][i], residual);
            const float step = fmin(fmax(residual * own.per_texture[i], -how.longest_step), how.longest_step);
            float squares = 0;
#pragma unroll
            for (int c = 0; c < components; ++c) {
                const float left = i == 0 ? __shfl_up_sync(~0U, own.p[2 * c][1], 1) : own.p[2 * c][0];
                Pair above =
                    row > 0 ? rows_[row - 1].p[2 * c + 1] : last_rows[c][(threadIdx.x - 32) % threads];
                const float divergence = (own.p[2 * c][i] - left) + (own.p[2 * c + 1][i] - above[i]);
                const float change = fma(how.coupling, divergence, -(g[c] * step));
                own.u[c][i] += change;
                squares = fma(change, change, squares);
            }
            const u32 counted = static_cast<u32>(fmin(squares * how.units_per_change, how.most_units));
            units += is_kept(row) ? counted : 0;
        });
        return units;
    }

    __forceinline__ void move_duals() {
        __shared__ Pair first_rows[components][threads];
#pragma unroll
        for (int c = 0; c < components; ++c) first_rows[c][threadIdx.x] = rows_[0].u[c];
        __syncthreads();
        const float rate = a.relaxation.dual_step;
        for_pixels([&](Row& own, int row, int i) {
            const bool has_right = left_ + i != -1 && left_ + i + 1 != a.terms.width;
            const bool has_below = top_ + row != -1 && top_ + row + 1 != a.terms.height;
#pragma unroll
            for (int c = 0; c < components; ++c) {
                const float right = i == 0 ? own.u[c][1] : __shfl_down_sync(~0U, own.u[c][0], 1);
                Pair below =
                    row + 1 < rows ? rows_[row + 1].u[c] : first_rows[c][(threadIdx.x + 32) % threads];
                const float across = has_right ? right - own.u[c][i] : 0;
                const float down = has_below ? below[i] - own.u[c][i] : 0;
                const float roughness = fma(across, across, fma(down, down, ir::Relaxation::least_roughness));
                const float shrink = reciprocal_of_ordinary(fma(rate, root_of_ordinary(roughness), 1.0F));
                own.p[2 * c][i] = fma(rate, across, own.p[2 * c][i]) * shrink;
                own.p[2 * c + 1][i] = fma(rate, down, own.p[2 * c + 1][i]) * shrink;
            }
        });
    }

private:
    static constexpr int threads = RelaxArguments::threads;
    static constexpr int rows = RelaxArguments::thread_rows;
    static constexpr int rim = RelaxArguments::batch_length;

    struct __align__(8) Pair {
        float pixels[2];
        __forceinline__ float& operator[](int i) {
            return pixels[i];
        }
    };

    /// The channels are in the operands' order.
    struct Row {
        Pair terms[3];
        Pair u[components];
        Pair p[2 * components];
        Pair per_texture;
    };

    template <class Visit>
    __forceinline__ void for_rows(Visit visit) {
#pragma unroll
        for (int row = 0; row < rows; ++row) visit(rows_[row], row);
    }

    template <class Visit>
    __forceinline__ void for_pixels(Visit visit) {
        for_rows([&](Row& own, int row) {
            visit(own, row, 0);
            visit(own, row, 1);
        });
    }

    /// Of the pair's first pixel.
    __forceinline__ bool is_inside(int row) const {
        return static_cast<u32>(left_) < a.terms.width && static_cast<u32>(top_ + row) < a.terms.height;
    }

    __forceinline__ bool is_kept(int row) const {
        return threadIdx.x % 32 * 2 - rim < a.kept_width &&
               threadIdx.x / 32 * rows + row - rim < a.kept_height;
    }

    template <int channels>
    __forceinline__ void read_interleaved(const Plane& image, int row, Pair (&values)[channels]) const {
        const float* first = address<float>(image, channels * left_, top_ + row);
#pragma unroll
        for (int i = 0; i < 2 * channels; ++i) {
            if (i < channels || left_ + 1 < image.width) values[i % channels][i / channels] = first[i];
        }
    }

    template <int channels>
    __forceinline__ void write_interleaved(const Plane& image, int row, Pair (&values)[channels]) const {
        float* first = address<float>(image, channels * left_, top_ + row);
#pragma unroll
        for (int i = 0; i < 2 * channels; ++i) {
            if (i < channels || left_ + 1 < image.width) first[i] = values[i % channels][i / channels];
        }
    }

    __forceinline__ Pair& planar_at(const Plane& image, int channel, int row) const {
        return *global_pointer<Pair>(
            offset_by(__cvta_generic_to_global(address<Pair>(image, left_ / 2, top_ + row)), image.width,
                      channel * sizeof(Pair)));
    }

    template <int channels>
    __forceinline__ void read_planar(const Plane& image, int first, int row, Pair (&values)[channels]) const {
#pragma unroll
        for (int c = 0; c < channels; ++c) values[c] = planar_at(image, first + c, row);
    }

    template <int channels>
    __forceinline__ void write_planar(const Plane& image, int first, int row,
                                      Pair (&values)[channels]) const {
#pragma unroll
        for (int c = 0; c < channels; ++c) planar_at(image, first + c, row) = values[c];
    }

    const RelaxArguments& a;
    int left_;
    int top_;
    Row rows_[rows]{};
};

}  // namespace pixfuse::cuda
