#include "core/waiting.hpp"

#include <pixfuse/detail/interruption.hpp>

namespace pixfuse::detail {
namespace {

thread_local InterruptionCheck threads_check = nullptr;

}  // namespace

InterruptionCheck interruption_check() noexcept {
    return threads_check;
}

void make_waits_interruptible(InterruptionCheck check) noexcept {
    threads_check = check;
}

}  // namespace pixfuse::detail
