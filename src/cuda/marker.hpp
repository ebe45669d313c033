#pragma once

#include "core/waiting.hpp"
#include "cuda/context.hpp"

namespace pixfuse::cuda {

inline void await_event(api::Handle event, std::string_view doing) {
    detail::wait_interruptibly([&] { return is_done(driver().cuEventQuery(event), doing); },
                               [&] { check(driver().cuEventSynchronize(event), doing); });
}

/// A CUDA event.
class CudaMarker final : public detail::Marker {
public:
    /// Makes an event with these flags, unless it is given one. The context must be current.
    CudaMarker(Device where, Context& context, unsigned flags, api::Handle borrowed = nullptr)
        : Marker(where), event(borrowed), context_(context), owns_event_(borrowed == nullptr) {
        if (owns_event_) check(driver().cuEventCreate(&event, flags), "record");
    }

    ~CudaMarker() override {
        if (owns_event_) context_.dispose([event = event] { driver().cuEventDestroy(event); });
    }

    bool done() override {
        const BesideCapture beside_capture;
        return is_done(driver().cuEventQuery(event));
    }

    void synchronize() override {
        const BesideCapture beside_capture;
        await_event(event, "synchronize");
    }

    double milliseconds_since(Marker& start) override {
        float milliseconds = 0;
        const ContextScope scope(context_.handle);
        check(driver().cuEventElapsedTime(&milliseconds, static_cast<CudaMarker&>(start).event, event),
              "milliseconds_since");
        return milliseconds;
    }

    api::Handle event;

private:
    Context& context_;
    const bool owns_event_;
};

}  // namespace pixfuse::cuda
