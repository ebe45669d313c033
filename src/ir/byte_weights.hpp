#pragma once

// A byte's bits are a float already, 2^149 times too small. The weights of a filter that `weighs_bytes` are
// so many times greater, so that a GPU need not convert its pixels. No bit of a sum changes.
namespace pixfuse::ir {

inline constexpr double byte_gain_down = 0x1p100;
inline constexpr double byte_gain_across = 0x1p49;

}  // namespace pixfuse::ir
