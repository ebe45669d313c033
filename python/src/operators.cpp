#include "bindings.hpp"
#include "operation.hpp"

namespace pixfuse::python {
namespace {

using E = const Expr&;
using Binary = Expr (*)(E, E);
using Lazy = Returned<Result<Expr>>;

struct SameMat {
    static constexpr auto name = nb::detail::const_name("Mat");
};

void define_binary(nb::class_<Value>& expr, const std::string& method, const char* name, Binary function,
                   bool reflected = false) {
    expr.def(
        method.c_str(),
        [=](const Value& self, Given<Expr> other) -> Lazy {
            Call call(name);
            try {
                const Expr mine = call.operand(self);
                const Expr theirs = other.read(call);
                return std::move(call).lazy(reflected ? function(theirs, mine) : function(mine, theirs));
            } catch (const NotAnOperand&) {
                return nb::borrow(nb::not_implemented());
            }
        },
        nb::is_operator());
}

void define_in_place(nb::class_<Image, Value>& mat, const std::string& method, const char* name,
                     Binary function) {
    mat.def(method.c_str(), [=](nb::pointer_and_handle<Image> self, Given<Expr> other) -> Returned<SameMat> {
        Call call(name);
        const Expr mine = call.operand(*self.p);
        return call.evaluate(function(mine, other.read(call)), self.h);
    });
}

void define_unary(nb::class_<Value>& expr, const char* method, Expr (*function)(E)) {
    expr.def(method, [=](const Value& self) { return Value{function(self.expr), self.sources}; });
}

}  // namespace

void bind_operators(nb::class_<Value>& expr, nb::class_<Image, Value>& mat) {
    const auto arithmetic = [&](const std::string& symbol, const char* name, Binary function) {
        define_binary(expr, "__" + symbol + "__", name, function);
        define_binary(expr, "__r" + symbol + "__", name, function, true);
        define_in_place(mat, "__i" + symbol + "__", name, function);
    };
    arithmetic("add", "add", operator+);
    arithmetic("sub", "subtract", operator-);
    arithmetic("mul", "multiply", operator*);
    arithmetic("truediv", "divide", operator/);
    arithmetic("and", "bitwise_and", operator&);
    arithmetic("or", "bitwise_or", operator|);
    arithmetic("xor", "bitwise_xor", operator^);
    arithmetic("lshift", "shift_left", operator<<);
    arithmetic("rshift", "shift_right", operator>>);
    arithmetic("pow", "pow", [](E a, E b) { return pow(a, b); });
    arithmetic("matmul", "gemm", [](E a, E b) { return gemm(a, b); });

    define_binary(expr, "__eq__", "compare", operator==);
    define_binary(expr, "__ne__", "compare", operator!=);
    define_binary(expr, "__lt__", "compare", operator<);
    define_binary(expr, "__le__", "compare", operator<=);
    define_binary(expr, "__gt__", "compare", operator>);
    define_binary(expr, "__ge__", "compare", operator>=);

    define_unary(expr, "__neg__", operator-);
    define_unary(expr, "__invert__", operator~);
    define_unary(expr, "__abs__", [](E x) { return abs(x); });

    expr.attr("__hash__") = nb::none();
    expr.attr("__array_priority__") = 1000.0;  // NumPy and CuPy then leave `array + expr` to us.
}

}  // namespace pixfuse::python
