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
          top_(row * a.kept_height - rim + static_cast<int>(threadIdx.x / 32) * rows),
          at_edge_(column == 0 || row == 0 || (column + 1) * a.kept_width + rim > a.terms.width ||
                   (row + 1) * a.kept_height + rim > a.terms.height) {}

    /// What the batch starts from.
    __forceinline__ void read(int batch) {
        if (batch == 0) {
            for_rows_inside([&](Row& own, int row) {
                read_interleaved(a.terms, row, own.terms);
                read_interleaved(a.given.flow, row, own.u);
                read_interleaved(a.given.duals, row, own.p);
            });
        } else {
            for_rows_inside([&](Row& own, int row) {
                const Pair* state = planar_at<3 * components>(a.planar_states[(batch - 1) % 2], row);
                read_planar(planar_at<3>(a.planar_terms, row), own.terms);
                read_planar(state, own.u);
                read_planar(state + components * a.planar_pairs, own.p);
            });
        }
        for_pixels([&](Row& own, int, int i) {
            const float texture = own.terms[0][i] * own.terms[0][i] + own.terms[1][i] * own.terms[1][i];
            own.per_texture[i] = reciprocal_of_ordinary(fmax(texture, ir::Relaxation::least_texture));
        });
    }

    __forceinline__ void write(int batch) {
        if (!is_kept()) return;
        for_rows_inside([&](Row& own, int row) {
            Pair* state = planar_at<3 * components>(a.planar_states[batch % 2], row);
            if (batch == 0) write_planar(planar_at<3>(a.planar_terms, row), own.terms);
            write_planar(state, own.u);
            write_planar(state + components * a.planar_pairs, own.p);
        });
    }

    __forceinline__ void write_result() {
        if (!is_kept()) return;
        for_rows_inside([&](Row& own, int row) {
            write_interleaved(a.result.flow, row, own.u);
            if (a.result.duals.data != nullptr) write_interleaved(a.result.duals, row, own.p);
        });
    }

    /// Notes each iteration's units of change.
    __forceinline__ void iterate(int iterations, u32 (*units)[RelaxArguments::threads]) {
        at_edge_ ? iterate<true>(iterations, units) : iterate<false>(iterations, units);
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

    template <bool at_edge>
    __forceinline__ void iterate(int iterations, u32 (*units)[threads]) {
#pragma unroll 1
        for (int i = 0; i < iterations; ++i) {
            units[i][threadIdx.x] = move_flow();
            move_duals<at_edge>();
        }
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
            units += static_cast<u32>(fmin(squares * how.units_per_change, how.most_units));
        });
        return is_kept() ? units : 0;
    }

    template <bool at_edge>
    __forceinline__ void move_duals() {
        __shared__ Pair first_rows[components][threads];
#pragma unroll
        for (int c = 0; c < components; ++c) first_rows[c][threadIdx.x] = rows_[0].u[c];
        __syncthreads();
        const float rate = a.relaxation.dual_step;
        for_pixels([&](Row& own, int row, int i) {
            const bool has_right = !at_edge || (left_ + i != -1 && left_ + i + 1 != a.terms.width);
            const bool has_below = !at_edge || (top_ + row != -1 && top_ + row + 1 != a.terms.height);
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

    /// Those whose first pixel is in the image.
    template <class Visit>
    __forceinline__ void for_rows_inside(Visit visit) {
        if (static_cast<u32>(left_) >= a.terms.width) return;
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (static_cast<u32>(top_ + row) < a.terms.height) visit(rows_[row], row);
        }
    }

    template <class Visit>
    __forceinline__ void for_pixels(Visit visit) {
#pragma unroll
        for (int i = 0; i < 2 * rows; ++i) visit(rows_[i / 2], i / 2, i % 2);
    }

    static __forceinline__ bool is_kept() {
        static_assert(rim % 2 == 0 && rim % rows == 0, "a thread's pixels are all kept, or none");
        return threadIdx.x % 32 * 2 - rim < RelaxArguments::kept_width &&
               threadIdx.x / 32 * rows - rim < RelaxArguments::kept_height;
    }

    template <int channels>
    __forceinline__ void read_interleaved(const Plane& image, int row, Pair (&values)[channels]) const {
        const float* first = address<float>(image, channels * left_, top_ + row);
#pragma unroll
        for (int i = 0; i < 2 * channels; ++i) {
            if (i < channels || left_ + 1 < image.width) values[i % channels][i / channels] = first[i];
        }
    }

    /// Stores do not meet in a cache as loads do, so they are as wide as can be.
    template <int channels>
    __forceinline__ void write_interleaved(const Plane& image, int row, Pair (&values)[channels]) const {
        constexpr int width = widest_access(channels * sizeof(float));
        const bool is_aligned = (reinterpret_cast<u64>(image.data) | image.step) % width == 0;
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            if (left_ + i == image.width) return;
            float* target = address<float>(image, channels * (left_ + i), top_ + row);
            const auto pixel = from_elements<float, channels>([&](int c) { return values[c][i]; });
            is_aligned ? cuda::write<width>(target, pixel) : cuda::write<sizeof(float)>(target, pixel);
        }
    }

    template <int channels>
    __forceinline__ Pair* planar_at(const Plane& image, int row) const {
        const u32 pair = static_cast<u32>(left_) / 2;
        return address<Pair>(
            image, pair / a.planar_pairs * (a.planar_pairs * channels) + pair % a.planar_pairs, top_ + row);
    }

    template <int channels>
    __forceinline__ void read_planar(const Pair* first, Pair (&values)[channels]) const {
#pragma unroll
        for (int c = 0; c < channels; ++c) values[c] = first[c * a.planar_pairs];
    }

    template <int channels>
    __forceinline__ void write_planar(Pair* first, const Pair (&values)[channels]) const {
#pragma unroll
        for (int c = 0; c < channels; ++c) first[c * a.planar_pairs] = values[c];
    }

    const RelaxArguments& a;
    int left_;
    int top_;
    bool at_edge_;  ///< The tile has pixels outside the image.
    Row rows_[rows]{};
};

}  // namespace pixfuse::cuda
