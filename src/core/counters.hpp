#pragma once

#include <pixfuse/diagnostics.hpp>

namespace pixfuse::detail {

/// The calling thread's counters, to add to.
Counters& tally() noexcept;

}  // namespace pixfuse::detail
