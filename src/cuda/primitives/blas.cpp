#include "cuda/primitives/blas.hpp"

#include "core/counters.hpp"
#include "core/fail.hpp"
#include "cuda/primitives/spares.hpp"

namespace pixfuse::cuda {
namespace {

using detail::fail;
using detail::View;

void check_cublas(api::Status status) {
    if (status == api::cublas_out_of_memory) fail<OutOfMemoryError>("gemm", "cuBLAS is out of memory");
    if (status != api::success)
        fail<DeviceError>("gemm", "cuBLAS error ", status, " (", cublas().cublasGetStatusString(status), ")");
}

// cuBLAS is column-major, and sees each matrix transposed: so it computes B * A.
template <class Real, class Gemm>
void multiply(Gemm gemm, api::Handle handle, const detail::PrimitiveCall& call) {
    const auto how = call.payload.as<ir::Product>();
    const View& a = call.operand(0);
    const View& b = call.operand(1);
    const auto leading = [](const View& view) { return static_cast<int>(view.step / size_of(view.type)); };
    const auto stride = [](const View& view) {
        return static_cast<long long>(view.item_step / size_of(view.type));
    };
    const auto operation = [](bool transposed) {
        return transposed ? api::cublas_transposed : api::cublas_plain;
    };
    alignas(16) const std::array<Real, 2> alpha{static_cast<Real>(how.alpha), 0};
    alignas(16) const std::array<Real, 2> zero{};
    check_cublas(gemm(handle, operation(how.transpose_b), operation(how.transpose_a),
                      call.result().size.width, call.result().size.height,
                      how.transpose_a ? a.size.height : a.size.width, alpha.data(), b.row<Real>(0),
                      leading(b), stride(b), a.row<Real>(0), leading(a), stride(a), zero.data(),
                      call.result().row<Real>(0), leading(call.result()), stride(call.result()), call.items));
}

bool any_handle(api::Handle /*handle*/) {
    return true;
}

api::Handle make_handle() {
    if (!cublas().problem.empty()) fail<DeviceError>("gemm", "cuBLAS is missing: ", cublas().problem);
    api::Handle handle = nullptr;
    check_cublas(cublas().cublasCreate(&handle));
    return handle;
}

}  // namespace

const Loaded<api::Cublas>& cublas() {
    static const auto& library =
        *new auto(load_from_toolkit<api::Cublas>("cublas", 13, toolkits_for(driver().version)));
    return library;
}

Blas::~Blas() {
    if (handle_ != nullptr && !driver().forked()) Spares<api::Handle>::of(gpu_).give(handle_);
}

void Blas::list_missing(Gpu::Loads& loads) const {
    Spares<api::Handle>& spares = Spares<api::Handle>::of(gpu_);
    if (handle_ == nullptr && !spares.has(any_handle))
        loads.emplace_back([&spares] { spares.give(make_handle()); });
}

void Blas::gemm(Launcher& launcher, const detail::PrimitiveCall& call) {
    if (handle_ == nullptr) handle_ = Spares<api::Handle>::of(gpu_).take(any_handle).value_or(nullptr);
    if (handle_ == nullptr) handle_ = make_handle();
    if (!bound_) check_cublas(cublas().cublasSetStream(handle_, launcher.stream));
    bound_ = true;
    const bool real = call.result().type.channels == 1;
    if (call.result().type.depth == Depth::f32) {
        multiply<float>(real ? cublas().cublasSgemmStridedBatched : cublas().cublasCgemmStridedBatched,
                        handle_, call);
    } else {
        multiply<double>(real ? cublas().cublasDgemmStridedBatched : cublas().cublasZgemmStridedBatched,
                         handle_, call);
    }
    ++detail::tally().launches;
}

}  // namespace pixfuse::cuda
