#pragma once

#include <tuple>

#include "parameters.hpp"

// Binds a function of the catalogue: it gives a lazy Expr, or with `out=` computes at once.
namespace pixfuse::python {

/// Has `name`, for stubs, and `give`.
template <class T>
struct Result;

template <>
struct Result<Expr> {
    static constexpr auto name = nb::detail::const_name("Expr");
    static nb::object give(Call& call, Expr value, nb::handle out, Kind kind = Kind::plain) {
        Term term = call.result(std::move(value), kind);
        return out.is_none() ? call.lazy(std::move(term)) : call.evaluate(term, out);
    }
};

template <>
struct Result<Term> : Result<Expr> {
    static nb::object give(Call& call, Term value, nb::handle out, Kind /*kind*/) {
        return Result<Expr>::give(call, std::move(value.expr), out, value.traits.kind);
    }
};

struct AnyMat {
    static constexpr auto name = nb::detail::const_name("Mat");
};

template <>
struct Result<std::vector<Expr>> {
    static constexpr auto name = nb::detail::const_name("tuple[Expr, ...]");
    static nb::object give(Call& call, const std::vector<Expr>& values, nb::handle out, Kind kind);
};

/// A struct of expressions as the named tuple of that name in pixfuse._support.
#define PIXFUSE_NAMED_RESULT(Struct, ...)                                                              \
    template <>                                                                                        \
    struct Result<Struct> {                                                                            \
        static constexpr auto name = nb::detail::const_name(#Struct);                                  \
        static nb::object give(Call& call, const Struct& parts, nb::handle out, Kind kind) {           \
            const auto& [__VA_ARGS__] = parts;                                                         \
            return support(#Struct)(*Result<std::vector<Expr>>::give(call, {__VA_ARGS__}, out, kind)); \
        }                                                                                              \
    }

PIXFUSE_NAMED_RESULT(Cartesian, x, y);
PIXFUSE_NAMED_RESULT(Extrema, low, high, low_at, high_at);
PIXFUSE_NAMED_RESULT(MeanStddev, average, deviation);
PIXFUSE_NAMED_RESULT(Polar, length, angle);
PIXFUSE_NAMED_RESULT(Components, labels, count);
PIXFUSE_NAMED_RESULT(Features, keypoints, descriptors, count);
PIXFUSE_NAMED_RESULT(Found, entries, count);
PIXFUSE_NAMED_RESULT(Nearest, index, distance);
PIXFUSE_NAMED_RESULT(Nv12, luma, chroma);
PIXFUSE_NAMED_RESULT(Regions, area, box, centroid);
PIXFUSE_NAMED_RESULT(Segmented, mask, model);
PIXFUSE_NAMED_RESULT(Tracked, points, found, error);

/// One expression from one operand, and a pair from two.
template <class Pair>
struct OneOr {
    Expr one;
    Pair pair;
};

template <class Pair>
struct Result<OneOr<Pair>> {
    static constexpr auto name = nb::detail::const_name("typing.Any");
    static nb::object give(Call& call, const OneOr<Pair>& value, nb::handle out, Kind kind) {
        return value.one.defined() ? Result<Expr>::give(call, value.one, out, kind)
                                   : Result<Pair>::give(call, value.pair, out, kind);
    }
};

/// Lets a Dask image take over a call, and rethrows for any other object.
nb::object delegate(const NotAnOperand& refusal, std::string_view name,
                    std::initializer_list<nb::handle> arguments, nb::handle out);

/// Where an operation is defined, and what Python must know of it besides its signature.
struct Section {
    Section(nb::module_& where) : module(where) {}

    /// Of operations on each element by itself, or on all together. They need not know what the axes mean.
    Section in_any_layout() const {
        Section family = *this;
        family.treats_axes_alike = true;
        return family;
    }
    /// Of operations whose result holds only values of their operands, so that bools give bools.
    Section keeping_kinds() const {
        Section family = *this;
        family.keeps_kinds = true;
        return family;
    }
    Section giving_masks() const {
        Section family = *this;
        family.kind = Kind::mask;
        return family;
    }
    /// Of operations whose result has an axis for items, or has none, whatever their operands have.
    Section with_item_axis(bool has_one) const {
        Section family = *this;
        family.has_items = has_one;
        return family;
    }

    nb::module_& module;
    std::optional<bool> has_items;
    Kind kind = Kind::plain;
    bool treats_axes_alike = false;
    bool keeps_kinds = false;
};

template <class R, class... Parameters, class... Names>
void define(Section family, const char* name, R (*function)(Parameters...), const char* doc,
            const Names&... names) {
    const auto run = [name = std::string_view(name), function, treats_axes_alike = family.treats_axes_alike,
                      keeps_kinds = family.keeps_kinds, kind = family.kind, has_items = family.has_items](
                         Given<std::decay_t<Parameters>>... given, Given<Output> out) -> Returned<Result<R>> {
        Call call(name, Call::tenure_for(out.object));
        try {
            call.broadcasts = treats_axes_alike;
            (call.look_at(given.object), ...);
            // Braces, so that arguments are read and refused from left to right.
            const std::tuple<std::decay_t<Parameters>...> arguments{given.read(call)...};
            call.channels.check(name, treats_axes_alike);
            call.axes.has_items = has_items.value_or(call.axes.has_items);
            return Result<R>::give(call, std::apply(function, arguments), out.object,
                                   keeps_kinds ? call.shared_kind() : kind);
        } catch (const NotAnOperand& refusal) {
            return delegate(refusal, name, {given.object...}, out.object);
        }
    };
    family.module.def(name, run, names..., nb::kw_only(), nb::arg("out") = nb::none(), doc);
}

}  // namespace pixfuse::python
