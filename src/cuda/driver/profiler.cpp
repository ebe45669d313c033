#include "cuda/driver/profiler.hpp"

#include "cuda/driver/api.hpp"
#include "cuda/driver/loader.hpp"

namespace pixfuse::cuda {
namespace {

api::Nvtx load_nvtx() {
    if (!os::environment("NVTX_INJECTION64_PATH")) return {};  // Profilers attach through this.
    // CUDA 13's library, then CUDA 12's.
    for (const char* name : {"nvtx3interop", "nvToolsExt"}) {
        if (const Loaded<api::Nvtx> library(name, {1}); library.problem.empty())
            return static_cast<const api::Nvtx&>(library);
    }
    return {};
}

const api::Nvtx& nvtx() {
    static const api::Nvtx functions = load_nvtx();
    return functions;
}

}  // namespace

ProfilerRange::ProfilerRange(const char* name) {
    if (nvtx().nvtxRangePushA != nullptr) nvtx().nvtxRangePushA(name);
}

ProfilerRange::~ProfilerRange() {
    if (nvtx().nvtxRangePop != nullptr) nvtx().nvtxRangePop();
}

}  // namespace pixfuse::cuda
