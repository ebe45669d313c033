#pragma once

// Finding the element of a rank, by counting one digit of all keys at a time, from the top. The CPU back end
// includes this file and NVRTC compiles it.
namespace pixfuse::ir {

inline constexpr int rank_digit_bits = 11;
inline constexpr int rank_digits = 1 << rank_digit_bits;

/// The payload of select_ranks.
struct Quantile {
    double fraction;
    unsigned long long sign;      ///< The elements' sign bit, if they have one.
    unsigned long long infinity;  ///< Its bits, if they are floats.

    template <class Bits>
    bool is_nan(Bits bits) const {
        return infinity != 0 && static_cast<Bits>(bits & ~sign) > static_cast<Bits>(infinity);
    }
    /// Unsigned numbers in the order of the elements.
    template <class Bits>
    Bits key_of(Bits bits) const {
        return static_cast<Bits>(infinity != 0 && (bits & sign) != 0 ? ~bits : bits ^ sign);
    }
    template <class Bits>
    Bits bits_of(Bits key) const {
        return static_cast<Bits>(infinity != 0 && (key & sign) == 0 ? ~key : key ^ sign);
    }
};

/// How far the search for two neighbouring ranks has come.
struct RankSearch {
    unsigned long long prefix[2];  ///< The digits that are known.
    unsigned rank[2];              ///< Among the keys that have them.
    double weight;                 ///< Of the second element.

    static RankSearch among(unsigned count, double fraction) {
        const double place = count == 0 ? 0 : fraction * (count - 1);
        const auto first = static_cast<unsigned>(place);
        return {{0, 0}, {first, place > first ? first + 1 : first}, place - first};
    }
};

/// Where the top digit of a key starts.
constexpr int top_digit_shift(int bytes) {
    return (8 * bytes - 1) / rank_digit_bits * rank_digit_bits;
}

}  // namespace pixfuse::ir
