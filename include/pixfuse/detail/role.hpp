#pragma once

#include <cstdint>

// Not for users: it may change in any release.
namespace pixfuse::detail {

/// What a piece of work does with some memory.
enum class Role : std::uint8_t { reader, writer };

}  // namespace pixfuse::detail
