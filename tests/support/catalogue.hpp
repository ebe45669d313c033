#pragma once

#include <optional>

#include "support/images.hpp"

namespace pixfuse::test {

/// An element-wise operation, with its definition written out for one element.
struct Operation {
    enum Kind {
        exact,        ///< With integers throughout, exact; otherwise as `rounded`.
        rounded,      ///< Each step is rounded in the working depth.
        approximate,  ///< Within 4 ulp of the working depth.
        comparison,   ///< Exact, and 8U.
        selection,    ///< Exact, in the first operand's depth.
        bits,         ///< On the bits of operands in one depth.
        shift,        ///< Likewise, on integers only.
    };
    /// The operands' values, and the depths that the definition refers to.
    struct Element {
        Real a;
        Real b;
        Depth depth;  ///< Of the images.
        Depth result;
        std::optional<Depth> work;  ///< None where the result is exact.

        Real round(Real x) const { return work ? stored_as(*work, x) : x; }
        /// `function` in the hardware's own arithmetic for the working depth.
        template <class Function>
        Real in_work(Function function) const {
            if (!work) return function(a, b);
            if (work == Depth::f32) return function(static_cast<float>(a), static_cast<float>(b));
            return function(static_cast<double>(a), static_cast<double>(b));
        }
    };

    std::string name;
    int arity;
    Kind kind;
    bool takes_depth;
    Expr (*build)(const Expr& a, const Expr& b, std::optional<Depth> depth);
    Real (*define)(const Element& element);

    bool accepts(Depth depth) const { return kind != shift || !is_float(depth); }
};

inline void PrintTo(const Operation& operation, std::ostream* out) {
    *out << operation.name;
}

const std::vector<Operation>& catalogue();

}  // namespace pixfuse::test
