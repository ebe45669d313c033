#include <algorithm>
#include <cmath>
#include <limits>

#include "bindings.hpp"
#include "kinds.hpp"
#include "operation.hpp"
#include "wide_integers.hpp"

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

Expr without_fraction(const Expr& x) {
    return pixfuse::select(x < 0, -floor(-x), floor(x));
}

Expr toward_zero(const Expr& x, Depth depth) {
    if (!is_float(x.depth()) || is_float(depth)) return convert(x, depth);
    if (depth == Depth::u8 || depth == Depth::u16) return floor(x, depth);
    return convert(without_fraction(x), depth);
}

Lazy as_type(Self self, Given<Depth> dtype) {
    Call call("astype", Tenure::lasting);
    if (self.p->is_int64() && is_int64_dtype(dtype.object)) return call.lazy(call.whole_term(self.h));
    const Term x = real_term(call, self);
    if (is_int64_dtype(dtype.object)) {
        Term wide = call.result(x.expr, Kind::int64);
        wide.expr = halves_of(is_float(x.expr.depth()) ? without_fraction(x.expr) : x.expr);
        return call.lazy(std::move(wide));
    }
    if (is_bool_dtype(dtype.object)) return call.lazy(as_bool(x));
    return call.lazy(call.result(toward_zero(x.expr, dtype.read(call))));
}

Lazy clipped(Self self, Given<Expr> low, Given<Expr> high, nb::handle out) {
    Call call("clip", Call::tenure_for(out));
    call.broadcasts = true;
    call.look_at(self.h);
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

/// Which axes a reduction covers.
struct Over {
    bool items;
    bool pixels;
    bool channels;
};

Expr total(const Expr& x, Over over) {
    const bool is_long =
        over.pixels || over.items || x.is_scalar() || x.depth() == Depth::s32 || x.depth() == Depth::f64;
    const Depth wide = is_long ? Depth::f64 : is_float(x.depth()) ? Depth::f32 : Depth::s32;
    Expr sums = over.pixels ? sum(x) : x;
    sums = over.items ? reduce_items(sums, Reduction::sum) : convert(sums, wide);
    return over.channels ? sum_of_channels(sums) : sums;
}

Expr average(const Expr& x, Over over) {
    const double count = (over.pixels ? static_cast<double>(x.size().area()) : 1) *
                         (over.channels ? x.channels() : 1) * (over.items ? x.items() : 1);
    const Expr sums = total(x, over);
    return divide(sums, count, is_float(sums.depth()) ? sums.depth() : Depth::f32);
}

/// Unlike pixfuse's own extrema, NumPy's are NaN if any element is.
template <bool least>
Expr extreme(const Expr& x, Over over) {
    if ((over.pixels && x.size().empty()) || (over.items && x.items() == 0))
        refuse_value(least ? "min" : "max", "the image is empty");
    const Expr nan = convert(std::numeric_limits<double>::quiet_NaN(), x.depth());
    if (over.items) {
        const Expr each =
            over.pixels || over.channels ? extreme<least>(x, {false, over.pixels, over.channels}) : x;
        Expr found = reduce_items(each, least ? Reduction::min : Reduction::max);
        if (!is_float(x.depth())) return found;
        return pixfuse::select(reduce_items(compare(each, each, Comparison::not_equal), Reduction::max), nan,
                               found);
    }
    if (!over.channels && x.channels() > 1) {
        std::vector<Expr> parts = split(x);
        for (Expr& part : parts) part = extreme<least>(part, {false, over.pixels, true});
        return merge(parts);
    }
    Expr found = least ? channel_min(x) : channel_max(x);
    if (over.pixels) found = convert(least ? min_max(found).min : min_max(found).max, x.depth());
    if (!is_float(x.depth())) return found;
    const Expr is_nan = channel_max(compare(x, x, Comparison::not_equal));
    return pixfuse::select(over.pixels ? count_non_zero(is_nan) > 0 : is_nan, nan, found);
}

/// Nothing for a reduction that NumPy must compute.
std::optional<Over> covered_by(const Shape& shape, nb::handle axis, const nb::kwargs& options) {
    const nb::object axes = support("reduced_axes")(shape.rank, axis, options);
    if (axes.is_none()) return {};
    std::array<bool, max_rank> covers{};
    for (const nb::handle index : axes) covers[shape.roles[nb::cast<int>(index)]] = true;
    if (covers[row_axis] != covers[column_axis]) return {};
    return Over{covers[item_axis], covers[row_axis], covers[channel_axis]};
}

void drop_axes(Axes& axes, Over over) {
    if (over.channels) axes = {axes.has_items};
    axes.has_items &= !over.items;
}

nb::object arg_max(Self self, nb::handle axis, const nb::kwargs& options) {
    const std::optional<Over> over = covered_by(Shape(*self.p), axis, options);
    if (!over || over->items || over->pixels || !over->channels)
        return support("reduce_on_host")("argmax", self.h, axis, options);
    Call call("argmax", Tenure::lasting);
    const Expr x = real_term(call, self).expr;
    // To NumPy a NaN is the greatest.
    const Expr is_nan = compare(x, x, Comparison::not_equal);
    const Expr index = is_float(x.depth())
                           ? pixfuse::select(channel_max(is_nan), channel_argmax(is_nan), channel_argmax(x))
                           : channel_argmax(x);
    drop_axes(call.axes, *over);
    Term wide = call.result(index, Kind::int64);
    wide.expr = halves_of(index);
    return call.lazy(std::move(wide));
}

void define_reduction(nb::class_<Value>& expr, const char* name, Expr (*reduce)(const Expr&, Over),
                      bool keeps_kind) {
    const auto run = [=](Self self, nb::handle axis, const nb::kwargs& options) {
        const std::optional<Over> over = covered_by(Shape(*self.p), axis, options);
        if (!over) return support("reduce_on_host")(name, self.h, axis, options);
        Call call(name, Tenure::lasting);
        const Term x = real_term(call, self);
        const Expr result = reduce(x.expr, *over);
        drop_axes(call.axes, *over);
        return call.lazy(call.result(result, keeps_kind ? stored_traits(x.traits).kind : Kind::plain));
    };
    const std::string signature =
        "def " + std::string(name) +
        "(self, axis: int | tuple[int, ...] | None = None, **options: typing.Any) -> typing.Any";
    expr.def(name, run, "axis"_a = nb::none(), "options"_a, nb::sig(signature.c_str()),
             "As NumPy's. It is an Expr, unless it covers the rows without the columns or the reverse: NumPy "
             "computes that.");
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
    expr.def("argmax", arg_max, "axis"_a = nb::none(), "options"_a,
             nb::sig("def argmax(self, axis: int | None = None, **options: typing.Any) -> typing.Any"),
             "As NumPy's. Over the channels it is an Expr. NumPy computes any other.");
    define_reduction(expr, "sum", total, false);
    define_reduction(expr, "mean", average, false);
    define_reduction(expr, "min", extreme<true>, true);
    define_reduction(expr, "max", extreme<false>, true);
}

}  // namespace pixfuse::python
