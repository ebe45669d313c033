#pragma once

#include "cuda/device/tiles.cuh"

// How a thread gets the pixels on its left and its right, which other threads hold.
namespace pixfuse::cuda {

/// Gets a word of the group that lies `lanes` further right. Lanes at the warp's ends get their own.
struct Shuffled {
    template <class T, int N>
    u32 operator()(const Vec<T, N>& own, int word, int lanes) const {
        return lanes < 0 ? __shfl_up_sync(~0U, own.word[word], -lanes)
                         : __shfl_down_sync(~0U, own.word[word], lanes);
    }
};

/// Word `index` of the tile's row, counted from the thread's own first.
template <class T, int N, class Neighbours = Shuffled>
inline u32 word_in_row(const Vec<T, N>& own, int index, const Neighbours& neighbours = {}) {
    const int lanes = (index + 32 * own.words) / own.words - 32;
    return lanes == 0 ? own.word[index] : neighbours(own, index - lanes * own.words, lanes);
}

/// A row in shared memory, through which warps that lie side by side get their neighbours' groups. It has the
/// first piece of every thread's group, then the second, and so on.
template <class Body, class T, int N>
struct TradedRow {
    static constexpr int piece = widest_access(Vec<T, N>::bytes), piece_words = piece / 4;
    static constexpr int groups = Body::threads + 2 * Body::margin_lanes;

    u8* memory;

    /// Rows take turns at two places, so that one barrier serves each.
    TradedRow(const Tile& tile, int offset, int row)
        : memory(tile.shared + offset + row % 2 * groups * Vec<T, N>::bytes +
                 (threadIdx.x + Body::margin_lanes) * piece) {}

    u32* piece_at(int word, int lanes) const {
        return reinterpret_cast<u32*>(memory + (word / piece_words * groups + lanes) * piece);
    }

    void put(const Vec<T, N>& own) const {
#pragma unroll
        for (int w = 0; w < own.words; w += piece_words)
            write<piece>(piece_at(w, 0),
                         from_words<u32, piece_words>([&](int i) { return own.word[w + i]; }));
    }

    /// The compiler reads each piece once.
    u32 operator()(const Vec<T, N>& /*own*/, int word, int lanes) const {
        return read<u32, piece_words, piece>(piece_at(word, lanes)).word[word % piece_words];
    }
};

/// A group between some of its neighbours' elements. Its own begin at `first`.
template <class Element, int M, int first_own>
struct Widened {
    using T = Element;
    static constexpr int first = first_own;
    Vec<T, M> elements;
};

template <int before, int after, class T, int N>
inline auto widened(const Vec<T, N>& own) {
    static_assert(N * sizeof(T) % 4 == 0);
    constexpr int unit = Vec<T, N>::per_word;
    constexpr int first = (before + unit - 1) / unit * unit;
    constexpr int M = first + N + (after + unit - 1) / unit * unit;
    return Widened<T, M, first>{from_words<T, M>(
        [&](int w) { return word_in_row(own, w - first * static_cast<int>(sizeof(T)) / 4); })};
}

}  // namespace pixfuse::cuda
