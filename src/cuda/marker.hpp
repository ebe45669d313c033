#pragma once

#include <optional>

#include "cuda/gpu.hpp"

namespace pixfuse::cuda {

/// A CUDA event.
class CudaMarker final : public detail::Marker {
public:
    /// Makes an event with these flags, unless it is given one. The context must be current.
    CudaMarker(Gpu& gpu, unsigned flags, api::Handle borrowed = nullptr)
        : Marker(gpu.device), event(borrowed), gpu_(gpu), owns_event_(borrowed == nullptr) {
        if (owns_event_) check(driver().cuEventCreate(&event, flags), "record");
    }

    ~CudaMarker() override {
        if (owns_event_) gpu_.janitor.dispose([event = event] { driver().cuEventDestroy(event); });
    }

    bool done() override { return is_done(driver().cuEventQuery(event)); }

    void synchronize() override {
        check(driver().cuEventSynchronize(event), "synchronize");
        gpu_.janitor.collect();
    }

    double milliseconds_since(Marker& start) override {
        float milliseconds = 0;
        const ContextScope scope(gpu_.context);
        check(driver().cuEventElapsedTime(&milliseconds, static_cast<CudaMarker&>(start).event, event),
              "milliseconds_since");
        return milliseconds;
    }

    api::Handle event;

private:
    Gpu& gpu_;
    const bool owns_event_;
};

}  // namespace pixfuse::cuda
