#pragma once

#include "cuda/device/tiles.cuh"
#include "ir/shared/stencils.hpp"

// How a resize reads. A Source computes its pixels, so whatever feeds a resize is part of its kernel. It has
// `at<P, access>(x, y)`, `prefetch(x, y)`, and `reads_runs` if several neighbours cost it less than one after
// another. One that `is_image` only reads narrow elements from `image()`, and at most widens bytes.
namespace pixfuse::cuda {

/// A Source from a function of x and y.
template <class Sample>
struct PixelByPixel {
    static constexpr bool reads_runs = false, widens_bytes = false, is_image = false;
    Sample sample;

    template <int, Access>
    __forceinline__ auto at(int x, int y) const {
        return sample(x, y);
    }
    __forceinline__ void prefetch(int, int) const {}
};

template <class Sample>
__forceinline__ PixelByPixel<Sample> pixel_by_pixel(Sample sample) {
    return {sample};
}

/// The pixels, for weights that have been multiplied by gain_of().
template <int P, Access access, class Source>
__forceinline__ auto pixels_of(const Source& source, int x, int y) {
    if constexpr (Source::widens_bytes) {
        typename Source::template Loaded<P> loaded;
        source.template load<P, access>(loaded, x, y);
        return bits_as_floats(loaded.v0);
    } else {
        return source.template at<P, access>(x, y);
    }
}

template <class Source>
constexpr f32 gain_of(int axis) {
    return !Source::widens_bytes ? 1 : axis == 0 ? gain_of_bits_across : gain_of_bits_down;
}

/// So many narrow pixels are whole words.
inline constexpr int run_pixels = 4;

constexpr int in_whole_runs(int pixels) {
    return (pixels + run_pixels - 1) / run_pixels * run_pixels;
}

template <class Source>
inline constexpr bool is_plain_bytes = Source::is_image && Source::widens_bytes;

/// How neighbouring pixels are read.
enum class Reading {
    elements,
    shifted,   ///< In whole runs, which stay shifted_margin pixels from the ends of the row.
    by_words,  ///< Plain bytes whose rows are whole words: anywhere in the row, and alike in all rows.
};

template <int pixel_bytes, class Source>
__forceinline__ bool has_rows_of_words(const Source& source) {
    if constexpr (Source::is_image) {
        const Plane& plane = source.image();
        return (reinterpret_cast<u64>(plane.data) | plane.step | plane.width * pixel_bytes) % 4 == 0 &&
               plane.step >> 32 == 0;
    } else {
        return false;
    }
}

template <int C, class Source>
__forceinline__ bool has_bytes_in_words(const Source& source) {
    return is_plain_bytes<Source> && has_rows_of_words<C>(source);
}

/// A warp that `walks` down its rows takes one way together.
template <bool walks>
__forceinline__ bool holds_for_all(bool own) {
    return walks ? __ballot_sync(~0U, own) == ~0U : own;
}

/// Of an image with rows of words: the one with that byte of row y + down.
__forceinline__ const u32* word_at(const Plane& plane, u32 byte, int y, int down = 0) {
    const u64 row = offset_by(__cvta_generic_to_global(plane.data), y, plane.step);
    return global_pointer<u32>(offset_by(offset_by(row, byte / 4, 4), down, plane.step));
}

/// At least `count` pixels of row y + down, as pixels_of() gives them.
template <int count, int C, Reading reading, class Source>
__forceinline__ auto run_of(const Source& source, int x, int y, int down = 0) {
    if constexpr (reading == Reading::by_words && is_plain_bytes<Source>) {
        constexpr int words = (count * C + 3) / 4;
        constexpr u32 spare_bytes = 4 * words - count * C;
        const u32 byte = x * C;
        const u32* first = word_at(source.image(), byte, y, down);
        const auto around = from_words<u32, words + 1>(
            [&](int w) { return w < words || byte % 4 > spare_bytes ? first[w] : 0; });
        return bits_as_floats(from_words<u8, 4 * words>(
            [&](int w) { return __funnelshift_r(around.word[w], around.word[w + 1], 8 * byte); }));
    } else if constexpr (reading == Reading::shifted && Source::reads_runs) {
        return pixels_of<in_whole_runs(count), Access::shifted>(source, x, y + down);
    } else {
        return pixels_of<count, Access::elements>(source, x, y + down);
    }
}

// The parts of an ir::Scaling, for axis 0, x, or axis 1.
__forceinline__ ir::Scale scale_along(const u32* payload, int axis) {
    return {payload[3 * axis], payload[3 * axis + 1], payload[3 * axis + 2]};
}
__forceinline__ int size_along(const u32* payload, int axis) {
    return payload[6 + axis];
}

/// What a pixel reads along an axis.
template <ir::Sampling sampling, class T>
__forceinline__ auto resize_taps(const u32* payload, int axis, int index) {
    const ir::Scale scale = scale_along(payload, axis);
    if constexpr (ir::has_kernel_taps(sampling)) {
        return ir::kernel_taps<T>(sampling, index, scale, size_along(payload, axis));
    } else {
        return ir::resampling_taps<T>(sampling, index, scale, size_along(payload, axis));
    }
}

/// What a row reads down the columns, where that is a single row.
struct OneTap {
    int first;
    static constexpr int count = 1;
};

/// Source rows are read one after another, so each is asked for this many sooner. More would hold up the
/// first rows of other warps.
inline constexpr int rows_ahead = 2;

}  // namespace pixfuse::cuda
