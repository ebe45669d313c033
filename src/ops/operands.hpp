#pragma once

#include <optional>
#include <string_view>

#include "core/fail.hpp"
#include "ir/node.hpp"

// Checking operands and settling their depths, by the rules in expr.hpp and docs/numerics.md.
namespace pixfuse::ops {

using detail::fail;
using ir::apply;
using ir::Op;
using ir::Operands;

/// Refuses undefined operands, images of different sizes, and counts of channels or items that don't
/// broadcast.
void check_operands(std::string_view operation, Operands operands);

/// Refuses anything but an image.
void check_image(std::string_view operation, const Expr& x);
/// Refuses anything but an image of one channel.
void check_plane(std::string_view operation, const Expr& x);
void check_scalar(std::string_view operation, const Expr& value, int channels);

/// Refuses a setting outside its range, or NaN.
inline void check_within(std::string_view operation, std::string_view setting, double value, double least,
                         double greatest) {
    if (!(value >= least && value <= greatest))
        fail(operation, "the ", setting, " must be ", least, " to ", greatest, ", not ", value);
}

/// Refuses a mask that is defined but is not 8UC1 of x's size.
void check_mask(std::string_view operation, const Expr& x, const Expr& mask);

/// Checks the operands, and gives `requested`, or else the depth that they share.
Depth result_depth(std::string_view operation, Operands operands, std::optional<Depth> requested = {});

/// The depth of arithmetic with real numbers. It is 64F only where 32F can't hold an image or the result, as
/// most GPUs are 32 times slower at 64F or more.
Depth working_depth(Operands operands, Depth result) noexcept;

/// Whether `depth` holds every value that x can have.
bool fits(const Expr& x, Depth depth);

inline Expr number(double value, Depth depth) {
    return ir::constant(value, depth);
}

/// The depth with arithmetic that holds this one: 16F and 16BF have none.
constexpr Depth arithmetic_depth(Depth depth) noexcept {
    return detail::is_short_float(depth) ? Depth::f32 : depth;
}

/// For an image that many kernels read, each of which would otherwise compute it.
inline Expr through_memory(const Expr& x) {
    return ir::make_image(Op::through_memory, x.size(), x.type(), {x});
}

/// Two ways to the same pixels, each the quicker on its device.
inline Expr by_device(const Expr& on_gpu, const Expr& on_cpu) {
    return ir::make_image(Op::by_device, on_gpu.size(), on_gpu.type(), {on_gpu, on_cpu});
}

/// A result that is known without reading the operands, once for each of their items. They may be undefined.
Expr for_each_item(std::string_view operation, const Expr& result, std::initializer_list<Expr> operands);

inline bool is_part(const Expr& x) noexcept {
    return ir::is_part(ir::node_of(x));
}

/// How many pixels the image has, as a 64F scalar.
Expr area_of(const Expr& x);

/// x where the mask, of any depth, is not 0; else 0. An undefined mask keeps everything.
Expr keep_where(const Expr& mask, const Expr& x);

}  // namespace pixfuse::ops
