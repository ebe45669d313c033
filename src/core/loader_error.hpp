#pragma once

namespace pixfuse::os {

/// Frees the calling thread's record of a library that failed to load, which oneTBB's start leaves behind.
/// LeakSanitizer reports that record if the thread ends just as the process does.
void forget_loader_error() noexcept;

}  // namespace pixfuse::os
