#include "core/pending_error.hpp"

#include <cstdio>
#include <string>
#include <utility>

namespace pixfuse::detail {

void warn(std::string_view message) noexcept {
    std::fprintf(stderr, "pixfuse: %.*s\n", static_cast<int>(message.size()), message.data());
}

void PendingError::print_once() noexcept {
    const auto preface = [] {
        return std::string("queued work failed, and no later call could throw this: ");
    };
    try {
        throw_once();
    } catch (const std::exception& error) {
        warn(preface() + error.what());
    } catch (...) {
        warn(preface() + "an exception that is no std::exception");
    }
}

void PendingError::keep_current() noexcept {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
}

bool PendingError::is_waiting() noexcept {
    const std::lock_guard lock(mutex_);
    return error_ != nullptr;
}

void PendingError::throw_once() {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

}  // namespace pixfuse::detail
