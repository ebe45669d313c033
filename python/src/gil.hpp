#pragma once

#include <nanobind/nanobind.h>

#include <memory>

// Letting go of the GIL: what may be interrupted meanwhile, and what happens if Python exits.
namespace pixfuse::python {

/// Call it as the module loads, and in a forked child.
void adopt_interpreter();

/// While it lives the thread is without the GIL, and Ctrl-C ends its waits.
class WithoutGil {
public:
    WithoutGil() noexcept;
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil();
};

/// Has the GIL again, inside a WithoutGil.
class WithGil {
public:
    WithGil() noexcept;
    WithGil(const WithGil&) = delete;
    WithGil& operator=(const WithGil&) = delete;
    ~WithGil();
};

template <class Work>
auto without_gil(const Work& work) {
    const WithoutGil released;
    return work();
}

/// Goes around anything that may ask for the GIL. An exiting Python ends a daemon thread that asks, by an
/// unwinding that C++ does not survive. This stops the thread for good instead, as Python 3.14 does.
class ParkAtExit {
public:
    ParkAtExit() noexcept = default;
    ParkAtExit(const ParkAtExit&) = delete;
    ParkAtExit& operator=(const ParkAtExit&) = delete;
    ~ParkAtExit();
};

/// Holds something whose destructor needs the GIL, for the library to let go of on any thread.
std::shared_ptr<void> for_any_thread(std::shared_ptr<void> needs_gil);

}  // namespace pixfuse::python
