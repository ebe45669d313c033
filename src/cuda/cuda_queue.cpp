#include "cuda/cuda_queue.hpp"

#include "cuda/fused_kernel.hpp"

namespace pixfuse::cuda {
namespace {

using detail::Marker;

class CudaMarker final : public Marker {
public:
    explicit CudaMarker(Gpu& gpu) : Marker(gpu.device), gpu_(gpu) {
        check(driver().cuEventCreate(&event, 0), "record");
    }
    ~CudaMarker() override {
        gpu_.janitor.dispose([event = event] { driver().cuEventDestroy(event); });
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

    api::Handle event = nullptr;

private:
    Gpu& gpu_;
};

api::Handle create_stream(const Gpu& gpu) {
    const ContextScope scope(gpu.context);
    api::Handle stream = nullptr;
    check(driver().cuStreamCreate(&stream, api::stream_non_blocking), "Stream");
    return stream;
}

}  // namespace

CudaQueue::CudaQueue(Gpu& gpu, std::optional<api::Handle> borrowed)
    : Queue(gpu.device),
      gpu_(gpu),
      owns_stream_(!borrowed),
      launcher_(gpu, borrowed ? *borrowed : create_stream(gpu), *this),
      staging_(std::make_shared<Staging>(gpu, launcher_.stream)),
      primitives_(std::make_shared<Primitives>(launcher_)) {}

void CudaQueue::close() noexcept {
    gpu_.janitor.dispose([this, self = shared_from_this()] {
        launcher_.release_memory();
        // Declared first, so that it is not the last owner while the lock is held.
        const auto leftovers =
            std::make_shared<Leftovers>(Leftovers{std::move(staging_), std::move(primitives_)});
        const std::lock_guard lock(closing_mutex_);
        gpu_.janitor.hold(launcher_.stream, id, leftovers);
        leftovers_ = leftovers;
        closed_ = true;
        if (owns_stream_) driver().cuStreamDestroy(launcher_.stream);
    });
    if (!driver().forked() && !detail::CallbackScope::active()) gpu_.janitor.collect();
}

void CudaQueue::keep_until_done(std::shared_ptr<void> resource) noexcept {
    gpu_.janitor.dispose([this, self = shared_from_this(), resource = std::move(resource)] {
        gpu_.janitor.collect();
        std::shared_ptr<Leftovers> leftovers;
        const std::lock_guard lock(closing_mutex_);
        if (!closed_) return gpu_.janitor.hold(launcher_.stream, id, resource);
        leftovers = leftovers_.lock();
        if (leftovers) leftovers->push_back(resource);
    });
}

bool CudaQueue::ended() noexcept {
    if (driver().forked()) return true;
    const std::lock_guard lock(closing_mutex_);
    return closed_ && leftovers_.expired();
}

bool CudaQueue::free_in_order(void* data) noexcept {
    if (driver().forked() || detail::CallbackScope::active()) return false;
    const ContextScope scope(gpu_.context);
    const std::lock_guard lock(closing_mutex_);
    return !closed_ && driver().cuMemFreeAsync(api::pointer(data), launcher_.stream) == api::success;
}

void* CudaQueue::native_handle() noexcept {
    return launcher_.stream;
}

bool CudaQueue::done() {
    const ContextScope scope(gpu_.context);
    return is_done(driver().cuStreamQuery(launcher_.stream));
}

void CudaQueue::synchronize() {
    const ContextScope scope(gpu_.context);
    check(driver().cuStreamSynchronize(launcher_.stream), "synchronize");
    gpu_.janitor.collect();
    const std::lock_guard lock(callback_error_->mutex);
    if (callback_error_->first) std::rethrow_exception(std::exchange(callback_error_->first, nullptr));
}

std::shared_ptr<Marker> CudaQueue::record() {
    const ContextScope scope(gpu_.context);
    auto marker = std::make_shared<CudaMarker>(gpu_);
    check(driver().cuEventRecord(marker->event, launcher_.stream), "record");
    return marker;
}

void CudaQueue::wait(const std::shared_ptr<Marker>& marker) {
    // What the CPU wrote is staged when a call is made, not in stream order, so the caller must wait.
    if (!marker->device.is_cuda()) return marker->synchronize();
    const ContextScope scope(gpu_.context);
    check(driver().cuStreamWaitEvent(launcher_.stream, static_cast<CudaMarker&>(*marker).event, 0), "wait");
}

void CudaQueue::call(std::function<void()> callback) {
    struct Call {
        std::function<void()> callback;
        std::shared_ptr<CallbackError> error;

        static void run(void* erased) {
            const detail::CallbackScope scope;
            const std::unique_ptr<Call> call(static_cast<Call*>(erased));
            try {
                call->callback();
            } catch (...) {
                const std::lock_guard lock(call->error->mutex);
                if (!call->error->first) call->error->first = std::current_exception();
            }
        }
    };
    auto pending = std::make_unique<Call>(Call{std::move(callback), callback_error_});
    const ContextScope scope(gpu_.context);
    check(driver().cuLaunchHostFunc(launcher_.stream, Call::run, pending.get()), "call");
    static_cast<void>(pending.release());
}

std::shared_ptr<detail::Block> CudaQueue::allocate(std::size_t bytes) {
    const ContextScope scope(gpu_.context);
    return gpu_.memory.allocate_device(bytes, launcher_.stream);
}

std::shared_ptr<detail::Kernel> CudaQueue::prepare(const ir::Program& program) {
    return std::make_shared<FusedKernel>(program);
}

void CudaQueue::launch(const std::shared_ptr<detail::Kernel>& kernel, const detail::Arguments& arguments,
                       bool /*on_host*/) {
    const ContextScope scope(gpu_.context);
    static_cast<FusedKernel&>(*kernel).launch(launcher_, arguments);
}

void CudaQueue::run(const detail::PrimitiveCall& call, bool /*on_host*/) {
    const ContextScope scope(gpu_.context);
    primitives_->run(call);
}

}  // namespace pixfuse::cuda
