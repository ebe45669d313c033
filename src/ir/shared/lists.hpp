#pragma once

// The order of a list of pixels. The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// An entry of a list of pixels.
struct Spot {
    int x;
    int y;
};

/// How list_strongest orders and thins its pixels.
struct Ranking {
    long long least_squared_distance;  ///< Between two that are kept. 0 keeps all.
    int cell;                          ///< The side of a square that can hold only one of them.
    int later_first;                   ///< Among equal scores.

    /// Keys rise as scores fall, and no two pixels have the same. `score` is the bits of a float.
    unsigned long long key_of(unsigned score, unsigned pixel) const {
        if (score == 0x80000000U) score = 0;
        const unsigned falling = (score >> 31) != 0 ? score : score ^ 0x7FFFFFFFU;
        return static_cast<unsigned long long>(falling) << 32 | (later_first != 0 ? ~pixel : pixel);
    }
    Spot spot_of(unsigned long long key, int width) const {
        const auto pixel = static_cast<int>(later_first != 0 ? ~key : key);
        return {pixel % width, pixel / width};
    }

    bool are_close(Spot a, Spot b) const {
        const long long dx = a.x - b.x;
        const long long dy = a.y - b.y;
        return dx * dx + dy * dy < least_squared_distance;
    }
};

/// The pixels that have been kept, by their cells. An empty cell has negative coordinates.
struct KeptSpots {
    Spot* cells;
    int across;
    int down;

    Spot& cell_of(Spot spot, const Ranking& ranking) const {
        return cells[spot.y / ranking.cell * across + spot.x / ranking.cell];
    }

    /// The distance is at most two cells.
    bool crowd(Spot spot, const Ranking& ranking) const {
        const int column = spot.x / ranking.cell;
        const int row = spot.y / ranking.cell;
        bool is_crowded = false;
        // Loops of one length, so that a GPU reads all the cells at once. Those at the edges repeat.
        const auto within = [](int index, int count) {
            return index < 0 ? 0 : index < count ? index : count - 1;
        };
#ifdef __CUDACC_RTC__
#pragma unroll
#endif
        for (int dy = -2; dy <= 2; ++dy) {
            for (int dx = -2; dx <= 2; ++dx) {
                const Spot kept = cells[within(row + dy, down) * across + within(column + dx, across)];
                is_crowded |= (kept.x >= 0) & ranking.are_close(spot, kept);
            }
        }
        return is_crowded;
    }
};

}  // namespace pixfuse::ir
