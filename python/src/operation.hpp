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
    static nb::object give(Call& call, Expr value, nb::handle out) {
        return out.is_none() ? std::move(call).lazy(std::move(value)) : call.evaluate(value, out);
    }
};

template <>
struct Result<std::vector<Expr>> {
    static constexpr auto name = nb::detail::const_name("tuple[Expr, ...]");
    static nb::object give(Call& call, const std::vector<Expr>& values, nb::handle out);
};

/// A struct of expressions as the named tuple of that name in pixfuse._support.
#define PIXFUSE_NAMED_RESULT(Struct, ...)                                                        \
    template <>                                                                                  \
    struct Result<Struct> {                                                                      \
        static constexpr auto name = nb::detail::const_name(#Struct);                            \
        static nb::object give(Call& call, const Struct& parts, nb::handle out) {                \
            const auto& [__VA_ARGS__] = parts;                                                   \
            return support(#Struct)(*Result<std::vector<Expr>>::give(call, {__VA_ARGS__}, out)); \
        }                                                                                        \
    }

PIXFUSE_NAMED_RESULT(Cartesian, x, y);
PIXFUSE_NAMED_RESULT(Extrema, low, high, low_at, high_at);
PIXFUSE_NAMED_RESULT(MeanStddev, average, deviation);
PIXFUSE_NAMED_RESULT(Polar, length, angle);

/// One expression from one operand, and a pair from two.
template <class Pair>
struct OneOr {
    Expr one;
    Pair pair;
};

template <class Pair>
struct Result<OneOr<Pair>> {
    static constexpr auto name = nb::detail::const_name("typing.Any");
    static nb::object give(Call& call, const OneOr<Pair>& value, nb::handle out) {
        return value.one.defined() ? Result<Expr>::give(call, value.one, out)
                                   : Result<Pair>::give(call, value.pair, out);
    }
};

/// Lets a Dask image take over a call, and rethrows for any other object.
nb::object delegate(const NotAnOperand& refusal, const char* name,
                    std::initializer_list<nb::handle> arguments, nb::handle out);

template <class R, class... Parameters, class... Names>
void define(nb::module_& module, const char* name, R (*function)(Parameters...), const char* doc,
            const Names&... names) {
    const auto run = [name, function](Given<std::decay_t<Parameters>>... given,
                                      Given<Output> out) -> Returned<Result<R>> {
        Call call(name);
        try {
            // Braces, so that arguments are read and refused from left to right.
            const std::tuple<std::decay_t<Parameters>...> arguments{given.read(call)...};
            return Result<R>::give(call, std::apply(function, arguments), out.object);
        } catch (const NotAnOperand& refusal) {
            return delegate(refusal, name, {given.object...}, out.object);
        }
    };
    module.def(name, run, names..., nb::kw_only(), nb::arg("out") = nb::none(), doc);
}

}  // namespace pixfuse::python
