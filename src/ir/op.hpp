#pragma once

#include <cstdint>

#include "ir/variant.hpp"

namespace pixfuse::ir {

/// What a node needs from the planner and the back ends.
enum class Family : std::uint8_t {
    source,       ///< Computed from no other value.
    structure,    ///< Moves values between pixels, channels or stages, and computes nothing.
    stencil,      ///< Each pixel comes from several of in[0], which the same kernel computes.
    gather,       ///< Each pixel comes from a computed place of in[0], which is in memory.
    window,       ///< Each pixel is a fold over fixed offsets of in[0], which is in memory.
    elementwise,  ///< Each element comes from the same element of each operand.
    reduction,    ///< An image to a 64F scalar.
    primitive,    ///< A kernel of its own: operands and results are in memory.
};

/// What a primitive or a table needs of an image's layout, in rising strictness.
enum class Packing : std::uint8_t {
    any,
    whole_pixels,  ///< The address and the step are multiples of the pixel's size, and the step fits an int.
    gapless,       ///< Also no gaps between rows.
    continuous,    ///< No gaps, nor between items, from an address that suits any access.
};

/// A row of the tables below.
struct OpFacts {
    const char* name;
    Family family;
    int weight;  ///< What the node adds to a kernel's size: 1 for each instruction or 8 bytes of arguments.
    int effort;  ///< About how many float additions would take as long, for each element.
    Packing packing = Packing::any;
};

/// From this effort on, a GPU's thread needs many registers for the operation.
inline constexpr int effort_of_division = 4;

// X(name, family, weight, effort). Operands of an element-wise node have its depth unless noted. 16F and 16BF
// are only loaded, converted and treated as bits. A "mask" is an element with all bits set or none.
// clang-format off
#define PIXFUSE_NODES(X)                                                                                     \
    X(load, source, 6, 0)                  /* A Mat. */                                                      \
    X(constant, source, 1, 0)              /* Up to four elements, in the payload. */                        \
    X(inside, source, 6, 0)                /* An 8U mask of the pixels in the payload's SourceRect. */       \
    X(position, source, 1, 1)              /* The pixel's own x or y, in 32S: Variant::axis. */              \
    X(weights, source, 4, 0)               /* Some, in the payload; in[0] has the next ones. */              \
    X(splat, structure, 1, 1)              /* A scalar at every pixel, and in every channel if it has one. */ \
    X(repeat, structure, 1, 1)             /* One channel in every channel. */                               \
    X(pick, structure, 1, 1)               /* The channels from Variant::first_channel on. */                \
    X(join, structure, 1, 1)               /* The channels of two to four operands. */                       \
    X(fold_min, structure, 1, 1)           /* The least channel. */                                          \
    X(fold_max, structure, 1, 1)                                                                             \
    X(lookup, structure, 6, 1)             /* Entry in[0] of the table in[1], which is in memory. */         \
    X(reindex, structure, 6, 1)            /* The pixel that the Mapping and the payload's SourceRect name. */ \
    X(first_pixel, structure, 1, 1)        /* Pixel (0, 0), as a scalar. */                                  \
    X(through_memory, structure, 0, 0)     /* in[0], which an earlier kernel stores. */                      \
    X(by_device, structure, 1, 1)          /* in[0] on a GPU, in[1] on a CPU. A Dag holds only the one. */   \
    X(more_operands, structure, 0, 0)      /* A primitive's last operand, which holds the rest of them. */   \
    X(later_result, primitive, 0, 0)       /* Result Variant::result_index of the primitive in[0]. */        \
    X(fold_items, primitive, 1, 2)         /* One item of all; as reduce_to_row, by its Reduction. */ \
    X(regroup, primitive, 1, 1)            /* One image's elements, in order, in another shape. */ \
    X(resize, stencil, 6, 8)               /* It has a ResizeForm, and the payload is a Scaling. */          \
    X(filter, stencil, 1, 1)               /* It has a FilterForm and a Frame. in[1] is the weights. */      \
    X(sample, gather, 12, 24)              /* At in[2]: x and y, and maybe their fine parts. in[1] is the */ \
                                           /* scalar of a constant border. It has a SampleForm. */           \
    X(window_sum, window, 12, 1)           /* See shared/windows.hpp. The effort is that of one cell. */     \
    X(window_min, window, 12, 1)                                                                             \
    X(window_max, window, 12, 1)                                                                             \
    X(window_median, window, 12, 8)        /* Of a full square. NaN is above all numbers. */                 \
    X(bilateral, window, 16, 12)           /* Over the disc in a square. */                                  \
    X(neighbour, window, 2, 1)             /* The far cell of its Frame. GPU only. */                        \
    X(convert, elementwise, 1, 1)          /* From any depth: rounds half to even, saturates, NaN to 0. */   \
    X(mask, elementwise, 1, 1)             /* From any depth: a mask of the elements with a bit set. */      \
    X(unsign, elementwise, 1, 1)           /* From 8S or 16S to the unsigned depth: adds half the range. */  \
    X(select, elementwise, 1, 1)           /* in[1] where the mask in[0] is set, else in[2]. */              \
    X(equal, elementwise, 1, 1)            /* Comparisons give masks. */                                     \
    X(less, elementwise, 1, 1)                                                                               \
    X(less_equal, elementwise, 1, 1)                                                                         \
    X(bit_and, elementwise, 1, 1)                                                                            \
    X(bit_or, elementwise, 1, 1)                                                                             \
    X(bit_xor, elementwise, 1, 1)                                                                            \
    X(bit_not, elementwise, 1, 1)                                                                            \
    X(shift_left, elementwise, 1, 1)       /* Integers. The count is unsigned, and may exceed the width. */  \
    X(shift_right, elementwise, 1, 1)                                                                        \
    X(add, elementwise, 1, 1)              /* Integers saturate. */                                          \
    X(subtract, elementwise, 1, 1)                                                                           \
    X(absdiff, elementwise, 1, 1)                                                                            \
    X(average, elementwise, 1, 1)          /* Of two; 8U and 16U only. A half rounds up. */                  \
    X(average_of_four, elementwise, 1, 2)  /* Likewise. */                                                   \
    X(min, elementwise, 1, 1)              /* NaN loses; -0 is below +0. */                                  \
    X(max, elementwise, 1, 1)                                                                                \
    X(multiply, elementwise, 1, 1)         /* This and those down to cos_degrees: 32F and 64F only. */       \
    X(divide, elementwise, 1, 4)                                                                             \
    X(fma, elementwise, 1, 1)                                                                                \
    X(sqrt, elementwise, 1, 4)                                                                               \
    X(cube_root, elementwise, 1, 4)        /* 32F only, and of normal numbers above 0. */                    \
    X(floor, elementwise, 1, 1)                                                                              \
    X(round, elementwise, 1, 1)            /* Half to even. */                                               \
    X(exp, elementwise, 1, 12)                                                                               \
    X(floor_divide, elementwise, 1, 200)   /* See shared/division.hpp. */                                    \
    X(modulo, elementwise, 1, 200)                                                                           \
    X(log, elementwise, 1, 12)                                                                               \
    X(pow, elementwise, 1, 60)                                                                               \
    X(hypot, elementwise, 1, 12)                                                                             \
    X(angle, elementwise, 1, 12)           /* Of the vector (in[0], in[1]), from 0 to a full turn. */        \
    X(angle_degrees, elementwise, 1, 12)                                                                     \
    X(sin, elementwise, 1, 12)                                                                               \
    X(cos, elementwise, 1, 12)                                                                               \
    X(sin_degrees, elementwise, 1, 12)                                                                       \
    X(cos_degrees, elementwise, 1, 12)                                                                       \
    X(sum, reduction, 1, 2)                /* Sums pool the channels if the result has one. */               \
    X(abs_sum, reduction, 1, 2)                                                                              \
    X(sqr_sum, reduction, 1, 2)                                                                              \
    X(count, reduction, 1, 2)              /* Of the elements that are not 0. */                             \
    X(spread, reduction, 1, 2)             /* Squared distances from the mean, under the 8U in[1]. GPU only. */ \
    X(minimum, reduction, 1, 2)            /* Of one channel, under the mask in[1] if any: value, x and y. */ \
    X(maximum, reduction, 1, 2)

// X(name, packing). Each back end expands this list into the functions that it must define, so a primitive
// that one of them lacks does not link.
#define PIXFUSE_PRIMITIVES(X)                                                                                \
    X(transpose, any)                                                                                        \
    X(histogram, any)                      /* In 64F or 32S, where in[1] is absent or not 0. */              \
    X(otsu, any)                           /* Likewise; an 8U scalar, and the same in 64F. */                \
    X(equalizing_table, any)               /* Of 8UC1; see shared/equalizing.hpp. */                         \
    X(tile_tables, any)                    /* Likewise, for CLAHE. */                                        \
    X(reduce_to_row, any)                  /* It has a Reduction. */                                         \
    X(reduce_to_column, any)                                                                                 \
    X(integral, any)                       /* Of the elements, or of their squares: Variant::squares. */     \
    X(gemm, whole_pixels)                  /* The payload is a Product. */                                   \
    X(dft, continuous)                     /* The payload is a Transform. */                                 \
    X(correlate, any)                      /* in[0] with the kernel in[1]; see Correlation, the payload. */ \
    X(wide_median, any)                    /* As window_median. The payload is a WindowGrid. */              \
    X(wide_box, any)                       /* Likewise; see shared/boxes.hpp. */                             \
    X(wide_filter, any)                    /* Likewise; see shared/wide_filters.hpp. */                      \
    X(count_indices, whole_pixels)         /* A row of counts for each tile of the payload's Size. */        \
    X(scan_rows, any)                      /* Running totals of 32S counts, each cut to the payload. */      \
    X(select_ranks, any)                   /* The two elements around the payload's quantile, and the */     \
                                           /* second one's weight. Under the mask in[1], if any. */          \
    X(list_pixels, whole_pixels)           /* Those that are not 0, in row order; and their count. */        \
    X(list_strongest, whole_pixels)        /* Likewise, by the 32F in[1]. The payload is a Ranking. */       \
    X(label, whole_pixels)                 /* And the count. The payload is the connectivity. */             \
    X(hysteresis, any)                     /* Of 0, 1 for weak and 2 for strong. */                          \
    X(measure_labels, whole_pixels)        /* Areas, boxes and centroids. */                                 \
    X(vote_lines, whole_pixels)            /* These four are Hough's; see shared/hough.hpp. */               \
    X(trace_segments, whole_pixels)                                                                          \
    X(vote_centres, whole_pixels)                                                                            \
    X(vote_radii, whole_pixels)                                                                              \
    X(learn_mixture, any)                  /* A background model; see shared/mixtures.hpp. */                \
    X(track_windows, any)                  /* Lucas and Kanade's method; see shared/tracking.hpp. */         \
    X(relax_flow, any)                     /* The iterations of TV-L1; see shared/relaxation.hpp. */         \
    X(shrink_frames, any)                  /* These two are Farneback's; see shared/polynomials.hpp. */      \
    X(match_polynomials, gapless)                                                                            \
    X(match_blocks, any)                   /* These two are of stereo; see shared/stereo.hpp. */             \
    X(match_paths, any)                                                                                      \
    X(list_corners, any)                   /* These four are of features; see shared/features.hpp. */        \
    X(choose_keypoints, any)                                                                                 \
    X(describe_keypoints, any)                                                                               \
    X(match_rows, any)

enum class Op : std::uint8_t {
#define PIXFUSE_ROW(name, ...) name,
    PIXFUSE_NODES(PIXFUSE_ROW)
    PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
};

inline constexpr OpFacts op_table[] = {
#define PIXFUSE_ROW(name, family, weight, effort) {#name, Family::family, weight, effort},
    PIXFUSE_NODES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
#define PIXFUSE_ROW(name, packing) {#name, Family::primitive, 1, 12, Packing::packing},
    PIXFUSE_PRIMITIVES(PIXFUSE_ROW)
#undef PIXFUSE_ROW
};
// clang-format on

constexpr const OpFacts& facts(Op op) noexcept {
    return op_table[static_cast<int>(op)];
}
constexpr const char* name(Op op) noexcept {
    return facts(op).name;
}
constexpr Family family(Op op) noexcept {
    return facts(op).family;
}
/// Whether it mixes the items of a batch. The runtime does these with what the back ends have for one image.
constexpr bool crosses_items(Op op) noexcept {
    return op == Op::fold_items || op == Op::regroup;
}
constexpr Packing packing(Op op) noexcept {
    return crosses_items(op) ? Packing::gapless : facts(op).packing;
}
constexpr bool is_extremum(Op op) noexcept {
    return op == Op::minimum || op == Op::maximum;
}
/// Which operand a kernel reads from memory at places of the node's own choosing, or -1.
constexpr int stored_operand(Op op) noexcept {
    if (op == Op::lookup) return 1;
    return family(op) == Family::gather || family(op) == Family::window ? 0 : -1;
}

/// Whether a primitive computes its first operand for itself, as a stencil does. It reads each pixel once.
constexpr bool takes_source(Op op) noexcept {
    return op == Op::learn_mixture;
}

/// Which operand of a primitive its first result may be written over, or -1.
constexpr int updated_operand(Op op) noexcept {
    return op == Op::learn_mixture ? 2 : -1;
}

inline constexpr int max_operands = 4;

/// Up to this many channels a GPU thread holds whole pixels in registers. Wider programs that mix channels
/// run an element per thread, and the planner keeps them simple.
inline constexpr int max_narrow_channels = 8;

}  // namespace pixfuse::ir
