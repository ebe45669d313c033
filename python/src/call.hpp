#pragma once

#include <pixfuse/eval.hpp>

#include <span>

#include "import.hpp"

namespace pixfuse::python {

/// Thrown for an object that is no expression, number or array. It becomes a TypeError, unless it is caught
/// to let that object handle the call.
struct NotAnOperand {
    nb::object object;
    std::string message;
};

/// One call from Python: its name for errors, and the memory that its arguments stand for.
class Call {
public:
    explicit Call(const char* operation) : name(operation) {}

    Expr operand(nb::handle object, Role role = Role::operand);
    Expr operand(const Value& value);
    /// A Mat or an array, to be written.
    Image output(nb::handle object);

    /// An Expr of what has been read so far.
    nb::object lazy(Expr expr) const&;
    nb::object lazy(Expr expr) &&;

    /// Computes each value into its output, and returns those. Null and None stand for a new Mat.
    /// `outputs` is overwritten with the results.
    void evaluate(std::span<const Expr> values, std::span<nb::object> outputs, const Expr& mask = {},
                  LaneRef lane = {});
    nb::object evaluate(const Expr& value, nb::handle output = {}, const Expr& mask = {}, LaneRef lane = {});
    /// Likewise, with a sequence of outputs or None.
    nb::tuple evaluate_all(std::span<const Expr> values, nb::handle outputs, const Expr& mask = {},
                           LaneRef lane = {});

    /// A new Mat in host memory. Blocks.
    Image download(const Expr& value);

    const char* const name;
    Uses uses;

private:
    [[noreturn]] void refuse_operand(nb::handle object) const;
};

}  // namespace pixfuse::python
