#pragma once

#include <span>

#include "cpu/loops/loops.hpp"

// A chain is float arithmetic, with the conversions at its ends, as one loop. A block of elements stays in
// registers while each link acts on it, and every link rounds just as its own loop would.
namespace pixfuse::cpu {

/// What a link does to the block x, given its operands a and b.
enum class Action : std::uint8_t {
    // x = a, or a = x, converted. Both groups are in the order of `chain_depths`.
    load_u8,
    load_s8,
    load_u16,
    load_s16,
    load_s32,
    load_f32,
    load_f64,
    store_u8,
    store_s8,
    store_u16,
    store_s16,
    store_s32,
    store_f32,
    store_f64,
    add,
    subtract,       ///< x - a
    subtract_from,  ///< a - x
    absdiff,
    multiply,
    square,
    divide,          ///< x / a
    divide_uniform,  ///< As divide, where a holds one value.
    divide_into,     ///< a / x
    sqrt,
    floor,
    round,
    scale_add,            ///< fma(x, a, b)
    add_product,          ///< fma(a, b, x)
    scale_add_uniform,    ///< As scale_add, where a and b hold one value each.
    add_product_uniform,  ///< As add_product, where b holds one value.
    fetch,                ///< Prefetches the block's pixels of a in the next tile.
};

inline constexpr std::array chain_depths{Depth::u8,  Depth::s8,  Depth::u16, Depth::s16,
                                         Depth::s32, Depth::f32, Depth::f64};

struct Link {
    struct Operand {
        int value = -1;          ///< An instruction, or -1.
        bool one_block = false;  ///< Every block uses the start of the value's memory.
        bool is_bytes = false;   ///< Arithmetic in 32F converts it as it reads it.
    };

    Action action;
    std::array<Operand, 2> operands;
    std::uint32_t fetched_bytes = 0;  ///< For each element.
};

/// `values` has the memory of each instruction, and `ahead` how far to prefetch it. Both reach to index -1.
/// `elements` is rounded up to loop_granule.
using ChainLoop = void (*)(std::span<const Link> links, std::byte* const* values, const std::size_t* ahead,
                           std::size_t elements);

/// For arithmetic in 32F or 64F; null where the instruction set has no fused multiply-add. In 32F it can't
/// load or store 64F, nor store 32S.
ChainLoop chain_loop(Depth depth);

}  // namespace pixfuse::cpu
