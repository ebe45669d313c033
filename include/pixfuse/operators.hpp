#pragma once

#include <pixfuse/arithmetic.hpp>
#include <pixfuse/logic.hpp>

// Operators on expressions, Mats and numbers. All are element-wise, `*` too.
namespace pixfuse {

// clang-format off
inline Expr operator+(const Expr& a, const Expr& b) { return add(a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return subtract(a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return multiply(a, b); }
inline Expr operator/(const Expr& a, const Expr& b) { return divide(a, b); }
inline Expr operator&(const Expr& a, const Expr& b) { return bitwise_and(a, b); }
inline Expr operator|(const Expr& a, const Expr& b) { return bitwise_or(a, b); }
inline Expr operator^(const Expr& a, const Expr& b) { return bitwise_xor(a, b); }
inline Expr operator<<(const Expr& a, const Expr& b) { return shift_left(a, b); }
inline Expr operator>>(const Expr& a, const Expr& b) { return shift_right(a, b); }
inline Expr operator-(const Expr& x) { return negate(x); }
inline Expr operator~(const Expr& x) { return bitwise_not(x); }

inline Expr operator==(const Expr& a, const Expr& b) { return compare(a, b, Comparison::equal); }
inline Expr operator!=(const Expr& a, const Expr& b) { return compare(a, b, Comparison::not_equal); }
inline Expr operator<(const Expr& a, const Expr& b) { return compare(a, b, Comparison::less); }
inline Expr operator<=(const Expr& a, const Expr& b) { return compare(a, b, Comparison::less_equal); }
inline Expr operator>(const Expr& a, const Expr& b) { return compare(a, b, Comparison::greater); }
inline Expr operator>=(const Expr& a, const Expr& b) { return compare(a, b, Comparison::greater_equal); }

// These extend the expression on the left; they write no pixels.
inline Expr& operator+=(Expr& a, const Expr& b) { return a = a + b; }
inline Expr& operator-=(Expr& a, const Expr& b) { return a = a - b; }
inline Expr& operator*=(Expr& a, const Expr& b) { return a = a * b; }
inline Expr& operator/=(Expr& a, const Expr& b) { return a = a / b; }
inline Expr& operator&=(Expr& a, const Expr& b) { return a = a & b; }
inline Expr& operator|=(Expr& a, const Expr& b) { return a = a | b; }
inline Expr& operator^=(Expr& a, const Expr& b) { return a = a ^ b; }
inline Expr& operator<<=(Expr& a, const Expr& b) { return a = a << b; }
inline Expr& operator>>=(Expr& a, const Expr& b) { return a = a >> b; }
// clang-format on

}  // namespace pixfuse
