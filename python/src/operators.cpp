#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "bindings.hpp"
#include "kinds.hpp"
#include "operation.hpp"

namespace pixfuse::python {
namespace {

using Lazy = Returned<Result<Expr>>;

Term applied(Call& call, const Operator& op, nb::handle left, nb::handle right, bool in_place) {
    call.broadcasts = op.treats_axes_alike;
    call.look_at(left);
    call.look_at(right);
    const Term a = call.term(left);
    const Term b = call.term(right);
    call.channels.check(call.name, op.treats_axes_alike);
    Term result = operate_on(op, a, b, in_place ? std::optional(a.expr.depth()) : std::nullopt);
    return call.result(std::move(result.expr), result.traits.kind);
}

nb::object operate(const Operator& op, nb::handle left, nb::handle right) {
    Call call(op.operation, Tenure::lasting);
    return call.lazy(applied(call, op, left, right, false));
}

nb::object update(const Operator& op, nb::handle target, nb::handle operand) {
    Call call(op.operation, Tenure::brief);
    if (const Value* value = instance<Value>(target); value != nullptr && value->is_int64())
        refuse_type(call.name,
                    "operations read int64 as int32, so they don't update it in place; write `x = x + y`");
    return call.evaluate(applied(call, op, target, operand, true), target);
}

const Operator& operator_named(std::string_view symbol) {
    const auto found = std::ranges::find(operators(), symbol, &Operator::symbol);
    if (found == operators().end()) refuse_value("operate", "there is no operator " + std::string(symbol));
    return *found;
}

void define_binary(nb::class_<Value>& expr, const std::string& method, const Operator& op, bool reflected) {
    expr.def(
        method.c_str(),
        [&op, reflected](nb::pointer_and_handle<Value> self, Given<Expr> other) -> Lazy {
            try {
                return reflected ? operate(op, other.object, self.h) : operate(op, self.h, other.object);
            } catch (const NotAnOperand&) {
                return nb::borrow(nb::not_implemented());
            }
        },
        nb::is_operator());
}

void define_unary(nb::class_<Value>& expr, const char* method, const char* name,
                  Term (*function)(const Term&)) {
    expr.def(method, [=](nb::pointer_and_handle<Value> self) -> Lazy {
        Call call(name, Tenure::lasting);
        Term result = function(call.term(self.h));
        return call.lazy(call.result(std::move(result.expr), result.traits.kind));
    });
}

/// The sign of a Python number leaves it one.
Traits after_sign_change(const Term& x) {
    return {x.is_truth() ? Kind::plain : x.traits.kind};
}

}  // namespace

void bind_operators(nb::module_& module, nb::class_<Value>& expr, nb::class_<Image, Value>& mat) {
    for (const Operator& op : operators()) {
        const std::string symbol = op.symbol;
        define_binary(expr, "__" + symbol + "__", op, false);
        if (op.is_comparison) continue;
        define_binary(expr, "__r" + symbol + "__", op, true);
        // Any other expression is a value, so Python falls back on making a new one.
        expr.def(("__i" + symbol + "__").c_str(), [&op](const Value& self, Given<Expr> /*other*/) -> Lazy {
            if (self.history.is_slice_of_mat) {
                refuse_type(op.operation,
                            "a channel or a flip of a Mat is no view, so the Mat would not be written; "
                            "assign to the whole Mat, or write `x = x + ...` for a new expression");
            }
            return nb::borrow(nb::not_implemented());
        });
        mat.def(("__i" + symbol + "__").c_str(),
                [&op](nb::pointer_and_handle<Image> self, Given<Expr> other) -> Returned<AnyMat> {
                    return update(op, self.h, other.object);
                });
    }
    define_unary(expr, "__neg__", "negate", [](const Term& x) {
        return Term{-x.expr, after_sign_change(x)};
    });
    define_unary(expr, "__pos__", "Expr", [](const Term& x) { return x; });
    define_unary(expr, "__abs__", "abs", [](const Term& x) {
        return x.is_complex() ? Term{magnitude(x.expr)} : Term{abs(x.expr), after_sign_change(x)};
    });
    define_unary(expr, "__invert__", "bitwise_not", logical_not);
    expr.attr("__hash__") = nb::none();

    // For the operators of other libraries' arrays, and for Dask.
    module.def("_operate", [](std::string_view symbol, nb::handle left, nb::handle right) -> Lazy {
        return operate(operator_named(symbol), left, right);
    });
    module.def("_update", [](std::string_view symbol, nb::handle target, nb::handle operand) {
        return update(operator_named(symbol), target, operand);
    });
}

}  // namespace pixfuse::python
