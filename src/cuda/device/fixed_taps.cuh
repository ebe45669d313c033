#pragma once

#include "cuda/device/resize_source.cuh"

// The ResizedColumns whose count of taps is the same at every scale.
namespace pixfuse::cuda {

template <class T, int P, int C, bool walks, class Source>
struct NearestColumns {
    using Group = Vec<T, P * C>;
    static constexpr int pixel_bytes = C * sizeof(T);
    /// In an enlargement, a group of such pixels often comes from two words.
    static constexpr bool may_permute = walks && Source::is_image && pixel_bytes <= 2 && Group::bytes >= 4;

    const Source& source;
    const u32* payload;
    int columns[P];
    u32 permutations[Group::words] = {};
    bool permutes = false;
    bool has_second_word = false;
    int end_of_dense_rows = 0;

    __forceinline__ int index_of(int axis, int index) const {
        return ir::nearest_index(index, scale_along(payload, axis), size_along(payload, axis));
    }

    template <class Follow>
    __forceinline__ NearestColumns(const Source& from, const u32* words, int x, Follow follow)
        : source(from), payload(words) {
#pragma unroll
        for (int p = 0; p < P; ++p) columns[p] = index_of(0, follow(ir::Run{x + p, x + p, 0, true}).first);
        if constexpr (may_permute) {
            u32 any_place = 0;
#pragma unroll
            for (int byte = 0; byte < Group::bytes; ++byte) {
                const u32 place = columns[byte / pixel_bytes] * pixel_bytes + byte % pixel_bytes -
                                  (columns[0] * pixel_bytes & ~3);
                permutations[byte / 4] += place << byte % 4 * 4;
                any_place |= place;
            }
            permutes = holds_for_all<walks>(has_rows_of_words<pixel_bytes>(source) && any_place < 8);
            has_second_word = any_place >= 4;
        }
    }

    __forceinline__ OneTap taps_down(int y) const { return {index_of(1, y)}; }
    __forceinline__ void prefetch(int y) const { source.prefetch(columns[0], y); }

    __forceinline__ Vec<T, P * C> row(OneTap down) const {
        if (down.first + rows_ahead < end_of_dense_rows) prefetch(down.first + rows_ahead);
        if constexpr (may_permute) {
            if (permutes) {
                const u32* words = word_at(source.image(), columns[0] * pixel_bytes, down.first);
                const u32 first = words[0], second = has_second_word ? words[1] : 0;
                return from_words<T, P * C>(
                    [&](int w) { return __byte_perm(first, second, permutations[w]); });
            }
        }
        Vec<T, C> pixels[P];
#pragma unroll
        for (int p = 0; p < P; ++p)
            pixels[p] = source.template at<1, Access::elements>(columns[p], down.first);
        return from_lanes<T, P * C>([&](int i) { return lane(pixels[i / C], i % C); });
    }
};

/// It keeps the sums along the source's rows, which the next row of the result may share.
template <unsigned form_bits, class T, int P, int C, bool walks, class Source>
struct FixedTapColumns {
    static constexpr ir::Sampling sampling = ir::ResizeForm::unpack(form_bits).across;
    static constexpr int count = ir::taps_of(sampling);
    using Blend = ir::Blend<T, ir::ResizeForm::unpack(form_bits).guarded>;

    struct Taps {
        int first;
        T weights[FixedTapColumns::count];
        static constexpr int count = FixedTapColumns::count;
    };

    const Source& source;
    const u32* payload;
    Taps across[P];
    bool reads_words;
    bool reads_runs;
    T kept[count][P * C] = {};
    int first_kept = -2 * count;
    int end_of_dense_rows = 0;

    __forceinline__ Taps taps_at(int axis, int index) const {
        const auto found = resize_taps<sampling, T>(payload, axis, index);
        Taps taps{found.first};
#pragma unroll
        for (int tap = 0; tap < count; ++tap) taps.weights[tap] = found.weight(tap) * gain_of<Source>(axis);
        return taps;
    }
    __forceinline__ int index_of(int axis, const Taps& taps, int tap) const {
        return ir::KernelTaps<T>{sampling, size_along(payload, axis), taps.first}.index(tap);
    }

    template <class Follow>
    __forceinline__ FixedTapColumns(const Source& from, const u32* words, int x, Follow follow)
        : source(from), payload(words) {
        const int width = size_along(payload, 0);
        int leftmost = 0x7FFFFFFF, rightmost = 0;
#pragma unroll
        for (int p = 0; p < P; ++p) {
            across[p] = taps_at(0, follow(ir::Run{x + p, x + p, 0, true}).first);
            // The last pixel is as well the second of two taps, which then both lie in the row.
            if (count == 2 && across[p].first == width - 1 && width > 1)
                across[p] = {width - 2, {0, gain_of<Source>(0)}};
            leftmost = min(leftmost, across[p].first), rightmost = max(rightmost, across[p].first);
        }
        reads_words = holds_for_all<walks>(has_bytes_in_words<C>(source) && leftmost >= 0 &&
                                           rightmost <= width - count);
        reads_runs = holds_for_all<walks>(leftmost >= shifted_margin &&
                                          rightmost <= width - shifted_margin - in_whole_runs(count));
    }

    __forceinline__ Taps taps_down(int y) const { return taps_at(1, y); }
    __forceinline__ void prefetch(int y) const { source.prefetch(max(across[0].first, 0), y); }

    template <Reading reading>
    __forceinline__ void add_runs(int y, Blend (&sums)[P * C]) const {
#pragma unroll
        for (int p = 0; p < P; ++p) {
            const auto run = run_of<count, C, reading>(source, across[p].first, y);
#pragma unroll
            for (int i = 0; i < count * C; ++i) sums[p * C + i % C].add(across[p].weights[i / C], run[i]);
        }
    }

    __forceinline__ void sum_along(int y, T (&row)[P * C]) const {
        if (y + rows_ahead < end_of_dense_rows) prefetch(y + rows_ahead);
        Blend sums[P * C];
        if (is_plain_bytes<Source> && reads_words) {
            if constexpr (is_plain_bytes<Source>) add_runs<Reading::by_words>(y, sums);
        } else if (Source::reads_runs && reads_runs) {
            if constexpr (Source::reads_runs) add_runs<Reading::shifted>(y, sums);
        } else {
#pragma unroll
            for (int i = 0; i < P * count; ++i) {
                Taps taps = across[i / count];
                // Or these indices would be worked out ahead of the loop, and take registers from all
                // threads.
                if constexpr (Source::reads_runs)
                    taps.first = computed_here(Vec<s32, 1>{{0U + taps.first}})[0];
                const auto pixel = pixels_of<1, Access::elements>(source, index_of(0, taps, i % count), y);
#pragma unroll
                for (int c = 0; c < C; ++c) sums[i / count * C + c].add(taps.weights[i % count], pixel[c]);
            }
        }
#pragma unroll
        for (int e = 0; e < P * C; ++e) row[e] = sums[e].result(gain_of<Source>(0));
    }

    __forceinline__ Vec<T, P * C> row(const Taps& down) {
        const int missing = min(static_cast<u32>(down.first - first_kept), static_cast<u32>(count));
        first_kept = down.first;
#pragma unroll 1
        for (int tap = count - missing; tap < count; ++tap) {
#pragma unroll
            for (int i = 0; i < (count - 1) * P * C; ++i)
                kept[i / (P * C)][i % (P * C)] = kept[i / (P * C) + 1][i % (P * C)];
            sum_along(index_of(1, down, tap), kept[count - 1]);
        }
        return from_elements<T, P * C>([&](int e) {
            Blend sum;
#pragma unroll
            for (int tap = 0; tap < count; ++tap) sum.add(down.weights[tap], kept[tap][e]);
            return sum.result(gain_of<Source>(1));
        });
    }
};

}  // namespace pixfuse::cuda
