#pragma once

#include <pixfuse/device.hpp>
#include <pixfuse/error.hpp>
#include <pixfuse/types.hpp>

#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>

namespace pixfuse::detail {

/// The parts, written one after another.
template <class... Parts>
std::string text(const Parts&... parts) {
    std::ostringstream out;
    out.imbue(std::locale::classic());  // Kernel source must not get the user's digit grouping.
    const auto write = [&out]<class Part>(const Part& part) {
        if constexpr (requires { pixfuse::to_string(part); }) {
            out << pixfuse::to_string(part);
        } else if constexpr (std::is_same_v<Part, Rect>) {
            out << part.width << 'x' << part.height << " at (" << part.x << ", " << part.y << ')';
        } else {
            out << part;
        }
    };
    (write(parts), ...);
    return out.str();
}

/// Throws "operation: cause".
template <class Exception = ArgumentError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view operation, const Parts&... cause) {
    throw Exception(text(operation, ": ", cause...));
}

/// Refuses a value that was cast to an enumeration whose last member is `last`.
template <class Enum>
void check_enum(std::string_view operation, std::string_view what, Enum value, Enum last) {
    if (value > last) fail(operation, "unknown ", what, " ", static_cast<int>(value));
}

}  // namespace pixfuse::detail
