#pragma once

#include <pixfuse/error.hpp>

#include "backend/backend.hpp"
#include "cuda/driver/driver.hpp"

namespace pixfuse::cuda {

/// A GPU's primary context, and what waits there to be freed.
class Context {
public:
    explicit Context(api::Handle primary) noexcept : handle(primary) {}

    /// Runs a destructor's CUDA calls, in the context. In a callback, where CUDA is off limits, it leaves
    /// them for later; in a forked child it drops them.
    template <class Calls>
    void dispose(Calls calls) noexcept {
        if (driver().forked()) return;
        if (detail::CallbackScope::active())
            return reclaimer.postpone([this, calls = std::move(calls)] { run(calls); });
        run(calls);
    }

    const api::Handle handle;
    detail::Reclaimer reclaimer;

private:
    template <class Calls>
    void run(const Calls& calls) const {
        const ContextScope scope(handle);
        const BesideCapture beside_capture;
        calls();
    }
};

}  // namespace pixfuse::cuda
