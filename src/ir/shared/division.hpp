#pragma once

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

// Python's // and % on floats. The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

#ifndef __CUDACC_RTC__
using std::copysign;
using std::fmod;
using std::rint;
#endif

/// Whether a quotient that was cut toward 0, leaving `rest`, is negative and so one too high.
template <class T>
bool is_cut_upward(T rest, T divisor) {
    return rest != 0 && (rest < 0) != (divisor < 0);
}

template <class T>
T floored_remainder(T dividend, T divisor) {
    const T rest = fmod(dividend, divisor);
    if (rest == 0) return copysign(rest, divisor);
    return is_cut_upward(rest, divisor) ? rest + divisor : rest;
}

// Not floor(a / b): that quotient may have been rounded up to a whole number, as 1 / 0.1 is.
template <class T>
T floored_quotient(T dividend, T divisor) {
    const T estimate = dividend / divisor;
    if (divisor == 0) return estimate;
    const T rest = fmod(dividend, divisor);
    const T nearly_whole = (dividend - rest) / divisor - static_cast<T>(is_cut_upward(rest, divisor));
    const T whole = rint(nearly_whole);
    if (nearly_whole == 0) return copysign(whole, estimate);
    return whole - nearly_whole == static_cast<T>(0.5) ? whole - 1 : whole;
}

}  // namespace pixfuse::ir
