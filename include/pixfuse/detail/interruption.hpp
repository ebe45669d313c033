#pragma once

#include <pixfuse/export.hpp>

// Not for users: it may change in any release.
namespace pixfuse::detail {

/// The calling thread's long waits call `check` now and then, and end with what it throws.
PIXFUSE_API void make_waits_interruptible(void (*check)()) noexcept;

}  // namespace pixfuse::detail
