#pragma once

#include <exception>
#include <mutex>
#include <string_view>

namespace pixfuse::detail {

/// Writes "pixfuse: <message>" to standard error, for what no call can throw.
void warn(std::string_view message) noexcept;

/// An error that arose where nobody could catch it, and waits for a call that can throw it. If none comes,
/// it is printed.
class PendingError {
public:
    PendingError() = default;
    PendingError(const PendingError&) = delete;
    PendingError& operator=(const PendingError&) = delete;
    ~PendingError() { print_once(); }

    /// Keeps the exception that is being handled, unless an earlier one is waiting.
    void keep_current() noexcept;
    bool is_waiting() noexcept;
    /// Throws the waiting error, if there is one, and forgets it.
    void throw_once();
    void print_once() noexcept;

private:
    std::mutex mutex_;
    std::exception_ptr error_;
};

}  // namespace pixfuse::detail
