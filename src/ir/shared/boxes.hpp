#pragma once

// wide_box gives the exact sums of a box of 8-bit or 16-bit integers, in 32F or 64F. Or it multiplies those
// in 32F by the one weight of in[1], and rounds them to the source's depth. A constant border is 0.
//
// The host includes this file and NVRTC compiles it.
namespace pixfuse::ir {

inline constexpr int max_box_channels = 4;
/// The columns that a GPU's block adds up. Those of a box's width have no result.
inline constexpr int box_strip_columns = 1024;
inline constexpr int max_box_width = 3 * box_strip_columns / 4;

/// The sums have 32 bits, and those of bytes 31.
constexpr int max_box_area(int element_bytes) {
    return element_bytes == 1 ? 1 << 23 : 1 << 16;
}

}  // namespace pixfuse::ir
