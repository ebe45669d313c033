#pragma once

#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// Loaded on first use. Call nothing in it unless `problem` is empty.
const Loaded<api::Cublas>& cublas();

/// One stream's cuBLAS handle, made when it is first needed.
class Blas {
public:
    explicit Blas(Gpu& gpu) : gpu_(gpu) {}
    Blas(const Blas&) = delete;
    Blas& operator=(const Blas&) = delete;
    ~Blas();

    void list_missing(Gpu::Loads& loads) const;
    void gemm(Launcher& launcher, const detail::PrimitiveCall& call);

private:
    Gpu& gpu_;
    api::Handle handle_ = nullptr;
    bool bound_ = false;
};

}  // namespace pixfuse::cuda
