#pragma once

#include <cstdint>

#include "ir/shared/stereo.hpp"

// The inner loops of the stereo matchers. A vector holds disparities of one pixel. So the right view's rows
// are given `mirrored`: what pixel x meets at disparity d is element d - x.
namespace pixfuse::cpu {

struct StereoLoops {
    /// Adds `sign` times the squared differences of a row to the sums of its columns from `first` on.
    void (*add_squares)(const std::uint8_t* left, const std::uint8_t* mirrored, int first, int width,
                        int disparities, int sign, std::int32_t* columns);
    /// The disparities of `count` blocks, the first of which starts at `columns`.
    void (*choose_blocks)(const ir::BlockSearch& search, const std::int32_t* columns, int count,
                          std::int16_t* out);

    /// The Hamming distances of a row.
    void (*compare_codes)(const std::uint32_t* left, const std::uint32_t* mirrored, int width,
                          int disparities, std::uint8_t* costs);
    /// Takes a path one pixel on, and returns the least of its sums. `earlier` has that `least`, and a number
    /// above any sum on each side. The sums are added to `totals`, or with `is_first` replace them.
    int (*extend_path)(const ir::PathSearch& search, const std::uint16_t* earlier, int least,
                       const std::uint8_t* costs, std::uint16_t* sums, std::uint16_t* totals, bool is_first);
    /// A pixel's disparity in sixteenths. It lowers the right view's ranked disparities, and spoils `totals`.
    int (*choose_path)(const ir::PathSearch& search, std::uint16_t* totals, std::int32_t* of_right);
};

StereoLoops stereo_loops();

}  // namespace pixfuse::cpu
