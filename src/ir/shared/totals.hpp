#pragma once

// What reductions accumulate. The CPU back end includes this file and NVRTC compiles it, so it includes
// nothing.
namespace pixfuse::ir {

/// An exact integer sum that 64 bits might not hold.
struct WideSum {
    unsigned long long low;
    long long high;

    WideSum& operator+=(WideSum other) {
        low += other.low;
        high += other.high + (low < other.low ? 1 : 0);
        return *this;
    }
    WideSum& operator+=(long long term) {
        return *this += {static_cast<unsigned long long>(term), term < 0 ? -1 : 0};
    }

    /// Rounds once, to nearest.
    explicit operator double() const {
        const bool negative = high < 0;
        unsigned long long bottom = negative ? 0 - low : low;
        auto top = static_cast<unsigned long long>(negative ? ~high + (low == 0 ? 1 : 0) : high);
        double scale = negative ? -1 : 1;
        for (; top != 0; top >>= 1) {
            bottom = top << 63 | bottom >> 1 | (bottom & 1);  // A lost bit sticks, to break a false tie.
            scale *= 2;
        }
        return static_cast<double>(bottom) * scale;
    }
};

/// The best element so far. `place` is y * 2^32 + x, so that it orders pixels by row.
template <class T>
struct Extremum {
    static constexpr unsigned long long nowhere = ~0ULL;

    unsigned long long place;
    T value;

    static constexpr Extremum none() { return {nowhere, 0}; }
    static constexpr Extremum at(int x, int y, T value) {
        return {static_cast<unsigned long long>(y) << 32 | static_cast<unsigned>(x), value};
    }

    int x() const { return static_cast<int>(place); }
    int y() const { return static_cast<int>(place >> 32); }

    template <bool greatest>
    void keep_better(Extremum other) {
        // Integers, not && and ||, whose branches would part a GPU's threads.
        const int better = greatest ? other.value > value : other.value < value;
        const int earlier = int{other.value == value} & int{other.place < place};
        const int takes = int{other.y() >= 0} & (int{y() < 0} | better | earlier);
        place = takes ? other.place : place;
        value = takes ? other.value : value;
    }
};

}  // namespace pixfuse::ir
