#pragma once

#include "core/view.hpp"

namespace pixfuse::cuda {

/// Copies an image on the calling thread, with writes that pass the caches by. They need not read the target
/// first, and another device need not fetch them from a core. All are visible when it returns.
void copy_past_cache(const detail::View& source, const detail::View& target) noexcept;

}  // namespace pixfuse::cuda
