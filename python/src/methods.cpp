#include <algorithm>
#include <cmath>
#include <limits>

#include "bindings.hpp"
#include "kinds.hpp"
#include "operation.hpp"

// The methods of NumPy's arrays that an Expr has too.
namespace pixfuse::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<Value>;
using Lazy = Returned<Result<Expr>>;

Term real_term(Call& call, Self self) {
    Term x = call.term(self.h);
    if (x.is_complex()) refuse_complex(call.name);
    return x;
}

Expr toward_zero(const Expr& x, Depth depth) {
    if (!is_float(x.depth()) || is_float(depth)) return convert(x, depth);
    if (depth == Depth::u8 || depth == Depth::u16) return floor(x, depth);
    return convert(pixfuse::select(x < 0, -floor(-x), floor(x)), depth);
}

Lazy as_type(Self self, Given<Depth> dtype) {
    Call call("astype", Tenure::lasting);
    const Term x = real_term(call, self);
    if (is_bool_dtype(dtype.object)) return call.lazy(as_bool(x));
    return call.lazy(call.result(toward_zero(x.expr, dtype.read(call))));
}

Lazy clipped(Self self, Given<Expr> low, Given<Expr> high, nb::handle out) {
    Call call("clip", Call::tenure_for(out));
    const Term x = real_term(call, self);
    const auto bound = [&](nb::handle given, double none) {
        return given.is_none() ? Term{none, {Kind::python_int}} : call.term(given);
    };
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const Term least = bound(low.object, -infinity);
    const Term most = bound(high.object, infinity);
    call.channels.check(call.name, true);
    const Depth depth = promoted_depth({convert(x.expr, promoted_depth(x, least))}, most);
    return Result<Expr>::give(call, clip(x.expr, least.expr, most.expr, depth), out);
}

Lazy rounded(Self self, Given<int> given, nb::handle out) {
    Call call("round", Call::tenure_for(out));
    const Expr x = call.operand(self.h);
    const int decimals = given.read(call);
    const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
    const Depth work = is_float(x.depth()) ? x.depth() : Depth::f64;
    const Expr result = decimals < 0                          ? round(divide(x, scale, work)) * scale
                        : decimals > 0 && is_float(x.depth()) ? round(x * scale) / scale
                                                              : round(x);
    return Result<Expr>::give(call, convert(result, x.depth()), out);
}

/// Combines the channels in a balanced tree.
Expr sum_of_channels(const Expr& x) {
    if (x.channels() == 1) return x;
    const int half = x.channels() / 2;
    return sum_of_channels(channel(x, 0, half)) + sum_of_channels(channel(x, half, x.channels() - half));
}

Expr total(const Expr& x, bool over_pixels, bool over_channels) {
    const Depth wide = over_pixels || x.is_scalar() || x.depth() == Depth::s32 || x.depth() == Depth::f64
                           ? Depth::f64
                       : is_float(x.depth()) ? Depth::f32
                                             : Depth::s32;
    const Expr sums = over_pixels ? sum(x) : convert(x, wide);
    return over_channels ? sum_of_channels(sums) : sums;
}

Expr average(const Expr& x, bool over_pixels, bool over_channels) {
    const double count =
        (over_pixels ? static_cast<double>(x.size().area()) : 1) * (over_channels ? x.channels() : 1);
    const Expr sums = total(x, over_pixels, over_channels);
    return divide(sums, count, is_float(sums.depth()) ? sums.depth() : Depth::f32);
}

/// Unlike pixfuse's own extrema, NumPy's are NaN if any element is.
template <bool least>
Expr extreme(const Expr& x, bool over_pixels, bool over_channels) {
    if (over_pixels && x.size().empty()) refuse_value(least ? "min" : "max", "the image is empty");
    if (!over_channels && x.channels() > 1) {
        std::vector<Expr> parts = split(x);
        for (Expr& part : parts) part = extreme<least>(part, over_pixels, true);
        return merge(parts);
    }
    Expr found = least ? channel_min(x) : channel_max(x);
    if (over_pixels) found = convert(least ? min_max(found).min : min_max(found).max, x.depth());
    if (!is_float(x.depth())) return found;
    const Expr is_nan = channel_max(compare(x, x, Comparison::not_equal));
    const Expr nan = convert(std::numeric_limits<double>::quiet_NaN(), x.depth());
    return pixfuse::select(over_pixels ? count_non_zero(is_nan) > 0 : is_nan, nan, found);
}

void define_reduction(nb::class_<Value>& expr, const char* name, Expr (*reduce)(const Expr&, bool, bool),
                      bool keeps_kind) {
    const auto run = [=](Self self, nb::handle axis, const nb::kwargs& options) {
        const Expr whole = self.p->expr;
        const nb::object over = support("reduced_axes")(Shape(whole).rank, axis, options);
        if (over.is_none()) return support("reduce_on_host")(name, self.h, axis, options);
        Call call(name, Tenure::lasting);
        const Term x = real_term(call, self);
        const Expr result = reduce(x.expr, nb::cast<bool>(over[0]), nb::cast<bool>(over[1]));
        return call.lazy(call.result(result, keeps_kind ? stored_traits(x.traits).kind : Kind::plain));
    };
    const std::string signature =
        "def " + std::string(name) +
        "(self, axis: int | tuple[int, ...] | None = None, **options: typing.Any) -> typing.Any";
    expr.def(
        name, run, "axis"_a = nb::none(), "options"_a, nb::sig(signature.c_str()),
        "As NumPy's. Over all axes, the first two or the channels it is an Expr. NumPy computes any other.");
}

}  // namespace

void bind_methods(nb::class_<Value>& expr) {
    const auto out = "out"_a = nb::none();
    expr.def("astype", as_type, "dtype"_a,
             "As NumPy's, which cuts fractions off, but integers saturate. convert() rounds instead.");
    expr.def("clip", clipped, "min"_a = nb::none(), "max"_a = nb::none(), out,
             "As NumPy's: a float bound gives floats, and NaN stays.");
    expr.def("round", rounded, "decimals"_a = 0, out, "As NumPy's: half to even, in the same dtype.");
    expr.def(
        "__round__", [](Self self, Given<int> digits) { return rounded(self, digits, nb::none()); },
        "ndigits"_a = 0);
    define_reduction(expr, "sum", total, false);
    define_reduction(expr, "mean", average, false);
    define_reduction(expr, "min", extreme<true>, true);
    define_reduction(expr, "max", extreme<false>, true);
}

}  // namespace pixfuse::python
