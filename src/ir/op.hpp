#pragma once

#include <cstdint>

namespace pixfuse::ir {

/// What a node needs from the planner and the back ends.
enum class Family : std::uint8_t {
    source,       ///< Computed from no other value.
    structure,    ///< Moves values between pixels, channels or stages, and computes nothing.
    stencil,      ///< Each pixel comes from several of in[0], which the same kernel computes.
    elementwise,  ///< Each element comes from the same element of each operand.
    reduction,    ///< An image to a 64F scalar.
    primitive,    ///< A kernel of its own: operands and result are in memory.
};

// Operands of an element-wise node have its depth unless noted. 16F is only loaded, converted and treated
// as bits. A "mask" is an element with all bits set or none.
// clang-format off
#define PIXFUSE_OPS(X)                                                                                      \
    X(load, source)               /* A Mat. */                                                              \
    X(constant, source)           /* Up to four elements, in the payload. */                                \
    X(inside, source)             /* An 8U mask of the pixels that the payload's Window covers. */          \
    X(weights, source)            /* A filter's, in the payload; in[0] has the next ones. */                \
    X(splat, structure)           /* A scalar at every pixel, and in every channel if it has one. */        \
    X(repeat, structure)          /* One channel in every channel. */                                       \
    X(pick, structure)            /* The channels from `detail` on. */                                      \
    X(join, structure)            /* The channels of two to four operands. */                               \
    X(fold_min, structure)        /* The least channel. */                                                  \
    X(fold_max, structure)                                                                                  \
    X(lookup, structure)          /* Entry in[0] of the table in[1], which is in memory. */                 \
    X(remap, structure)           /* The pixel that Mapping `detail` and the payload's Window name. */      \
    X(first_pixel, structure)     /* Pixel (0, 0), as a scalar. */                                          \
    X(by_device, structure)       /* in[0] on a GPU, in[1] on a CPU. A Graph holds only the one. */         \
    X(resize, stencil)            /* `detail` is a Sampling, and the payload a Scaling. */                  \
    X(filter, stencil)            /* `detail` is a FilterForm, and in[1] the weights. */                    \
    X(convert, elementwise)       /* From any depth: rounds half to even, saturates, NaN to 0. */           \
    X(mask, elementwise)          /* From any depth: a mask of the elements with a bit set. */              \
    X(unsign, elementwise)        /* From 8S or 16S to the unsigned depth: adds half the range. */          \
    X(select, elementwise)        /* in[1] where the mask in[0] is set, else in[2]. */                      \
    X(equal, elementwise)         /* Comparisons give masks. */                                             \
    X(less, elementwise)                                                                                    \
    X(less_equal, elementwise)                                                                              \
    X(bit_and, elementwise)                                                                                 \
    X(bit_or, elementwise)                                                                                  \
    X(bit_xor, elementwise)                                                                                 \
    X(bit_not, elementwise)                                                                                 \
    X(shift_left, elementwise)    /* Integers. The count is unsigned, and may exceed the width. */          \
    X(shift_right, elementwise)                                                                             \
    X(add, elementwise)           /* Integers saturate. */                                                  \
    X(subtract, elementwise)                                                                                \
    X(absdiff, elementwise)                                                                                 \
    X(min, elementwise)           /* NaN loses; -0 is below +0. */                                          \
    X(max, elementwise)                                                                                     \
    X(multiply, elementwise)      /* From here on, 32F and 64F only. */                                     \
    X(divide, elementwise)                                                                                  \
    X(fma, elementwise)                                                                                     \
    X(sqrt, elementwise)                                                                                    \
    X(floor, elementwise)                                                                                   \
    X(round, elementwise)         /* Half to even. */                                                       \
    X(exp, elementwise)           /* From here on, many instructions each. */                               \
    X(floor_divide, elementwise)  /* See shared/division.hpp. */                                            \
    X(modulo, elementwise)                                                                                  \
    X(log, elementwise)                                                                                     \
    X(pow, elementwise)                                                                                     \
    X(hypot, elementwise)                                                                                   \
    X(angle, elementwise)         /* Of the vector (in[0], in[1]), from 0 to a full turn. */                \
    X(angle_degrees, elementwise)                                                                           \
    X(sin, elementwise)                                                                                     \
    X(cos, elementwise)                                                                                     \
    X(sin_degrees, elementwise)                                                                             \
    X(cos_degrees, elementwise)                                                                             \
    X(sum, reduction)             /* Sums pool the channels if the result has one. */                       \
    X(abs_sum, reduction)                                                                                   \
    X(sqr_sum, reduction)                                                                                   \
    X(count, reduction)           /* Of the elements that are not 0. */                                     \
    X(spread, reduction)          /* Squared distances from the mean, under the 8U in[1]. GPU only. */      \
    X(minimum, reduction)         /* Of one channel, under the mask in[1] if any: value, x and y. */        \
    X(maximum, reduction)                                                                                   \
    X(transpose, primitive)                                                                                 \
    X(histogram, primitive)       /* Where in[1] is absent or not 0. */                                     \
    X(otsu, primitive)            /* Likewise; an 8U scalar. */                                             \
    X(reduce_to_row, primitive)   /* `detail` is a Reduction. */                                            \
    X(reduce_to_column, primitive)                                                                          \
    X(integral, primitive)        /* Of the squares if `detail` is 1. */                                    \
    X(gemm, primitive)            /* The payload is a Product. */                                           \
    X(dft, primitive)             /* The payload is a Transform. */                                         \
    X(correlate, primitive)       /* in[0] with the kernel in[1]; see Correlation, the payload. */

enum class Op : std::uint8_t {
#define PIXFUSE_ROW(name, family) name,
    PIXFUSE_OPS(PIXFUSE_ROW)
#undef PIXFUSE_ROW
};

inline constexpr struct {
    const char* name;
    Family family;
} op_table[] = {
#define PIXFUSE_ROW(name, family) {#name, Family::family},
    PIXFUSE_OPS(PIXFUSE_ROW)
#undef PIXFUSE_ROW
};
// clang-format on

constexpr const char* name(Op op) noexcept {
    return op_table[static_cast<int>(op)].name;
}
constexpr Family family(Op op) noexcept {
    return op_table[static_cast<int>(op)].family;
}
constexpr bool is_extremum(Op op) noexcept {
    return op == Op::minimum || op == Op::maximum;
}

inline constexpr int max_operands = 4;

/// Up to this many channels a GPU thread holds whole pixels in registers. Wider programs that mix channels
/// run an element per thread, and the planner keeps them simple.
inline constexpr int max_narrow_channels = 8;

}  // namespace pixfuse::ir
