#pragma once

#include <list>

#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// Loaded on first use. Call nothing in it unless `problem` is empty.
const Loaded<api::Cufft>& cufft();

/// One stream's cuFFT plans. Their work areas come from the pool for each call, so a plan is small.
class Fft {
public:
    static constexpr std::size_t max_plans = 32;

    explicit Fft(Gpu& gpu) : gpu_(gpu) {}
    Fft(const Fft&) = delete;
    Fft& operator=(const Fft&) = delete;
    ~Fft();

    void transform(Launcher& launcher, const detail::PrimitiveCall& call);

private:
    struct Shape {
        Size size;  ///< Of the signal.
        int kind;
        bool by_rows;

        friend bool operator==(const Shape&, const Shape&) = default;
    };
    struct Plan {
        Shape shape;
        int handle;
        std::size_t work_bytes;
    };

    const Plan& plan_for(Launcher& launcher, const Shape& shape);
    static Plan make_plan(const Shape& shape);

    Gpu& gpu_;
    std::list<Plan> plans_;  ///< The most recently used first.
};

}  // namespace pixfuse::cuda
