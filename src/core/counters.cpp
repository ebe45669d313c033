#include "core/counters.hpp"

namespace pixfuse {

Counters& detail::tally() noexcept {
    static thread_local Counters counters;
    return counters;
}

Counters counters() noexcept {
    return detail::tally();
}

std::string version() {
    return PIXFUSE_VERSION;
}

}  // namespace pixfuse
