#pragma once

#include <list>

#include "cuda/launcher.hpp"
#include "cuda/primitives/spares.hpp"

namespace pixfuse::cuda {

/// Loaded on first use. Call nothing in it unless `problem` is empty.
const Loaded<api::Cufft>& cufft();

/// One stream's cuFFT plans. Their work areas come from the pool for each call, so a plan is small.
class Fft {
public:
    static constexpr std::size_t max_plans = 32;

    explicit Fft(Gpu& gpu) : gpu_(gpu) {}

    void list_missing(const detail::PrimitiveCall& call, Gpu::Loads& loads) const;
    void transform(Launcher& launcher, const detail::PrimitiveCall& call);

private:
    struct FftShape {
        Size size;  ///< Of the signal.
        int kind;
        bool by_rows;
        int items;

        friend bool operator==(const FftShape&, const FftShape&) = default;
    };
    struct CufftPlan {
        FftShape shape;
        int handle;
        std::size_t work_bytes;
        void* work_area = nullptr;  ///< The one that cuFFT was given last.
    };

    const std::shared_ptr<CufftPlan>& plan_for(Launcher& launcher, const FftShape& shape);
    static FftShape shape_of(const detail::PrimitiveCall& call);
    static CufftPlan make_plan(const FftShape& shape, Spares<CufftPlan>& spares);

    Gpu& gpu_;
    /// The most recently used first. A plan becomes a spare when its last owner is gone.
    std::list<std::shared_ptr<CufftPlan>> plans_;
};

}  // namespace pixfuse::cuda
