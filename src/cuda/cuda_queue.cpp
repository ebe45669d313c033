#include "cuda/cuda_queue.hpp"

#include <thread>

#include "cuda/fused_kernel.hpp"
#include "cuda/marker.hpp"
#include "cuda/primitives/kernel_choice.hpp"

namespace pixfuse::cuda {
namespace {

using detail::Marker;

api::Handle create_stream(const Gpu& gpu, CudaQueue::Kind kind) {
    const ContextScope scope(gpu.context);
    api::Handle stream = nullptr;
    check(driver().cuStreamCreate(&stream, kind == CudaQueue::Kind::blocking ? 0 : api::stream_non_blocking),
          "Stream");
    return stream;
}

}  // namespace

CudaQueue::CudaQueue(Gpu& gpu, Kind kind, api::Handle borrowed)
    : Queue(gpu.device),
      gpu_(gpu),
      kind_(kind),
      shared_(kind == Kind::borrowed),
      launcher_(gpu, kind == Kind::borrowed ? borrowed : create_stream(gpu, kind), *this),
      staging_(std::make_shared<Staging>(launcher_)),
      primitives_(std::make_shared<Primitives>(launcher_)) {}

void CudaQueue::close() noexcept {
    gpu_.janitor.dispose([this, self = shared_from_this()] {
        launcher_.set_capture(nullptr);
        gpu_.memory.free_spares(this);
        // Declared first, so that it is not the last owner while the lock is held.
        const auto leftovers =
            std::make_shared<Leftovers>(Leftovers{std::move(staging_), std::move(primitives_)});
        const std::lock_guard lock(closing_mutex_);
        if (capturing()) {
            // No event can tell when the work from before the capture is done, but the graph comes after it.
            if (const auto capture = last_capture()) capture->keep_until_done(leftovers);
        } else {
            hold(leftovers);
        }
        std::move(stalled_.begin(), stalled_.end(), std::back_inserter(*leftovers));
        stalled_.clear();
        leftovers_ = leftovers;
        held_by_graph_ = capturing();
        closed_ = true;
        if (kind_ != Kind::borrowed) driver().cuStreamDestroy(launcher_.stream);
    });
    if (!driver().forked() && !detail::CallbackScope::active()) gpu_.janitor.collect();
}

std::shared_ptr<Capture> CudaQueue::last_capture() noexcept {
    try {
        return Capture::of(gpu_, launcher_.stream, nullptr);
    } catch (const std::exception&) {
        return nullptr;
    }
}

void CudaQueue::hold(std::shared_ptr<void> resource) noexcept {
    // An idle blocking stream may still be behind a kernel on the null stream. Any error means that the
    // context is lost, and with it the work.
    if (kind_ == Kind::blocking || driver().cuStreamQuery(launcher_.stream) == api::not_ready)
        gpu_.janitor.hold(launcher_.stream, id, std::move(resource));
}

void CudaQueue::keep_until_done(std::shared_ptr<void> resource) noexcept {
    gpu_.janitor.dispose([this, self = shared_from_this(), resource = std::move(resource)] {
        gpu_.janitor.collect();
        std::shared_ptr<Leftovers> leftovers;
        const std::lock_guard lock(closing_mutex_);
        if (closed_) {
            leftovers = leftovers_.lock();
            if (leftovers) leftovers->push_back(resource);
        } else if (capturing()) {
            stalled_.push_back(resource);
            has_stalled_ = true;
        } else {
            hold(resource);
        }
    });
}

void CudaQueue::resume_stalled() noexcept {
    if (!has_stalled_.load(std::memory_order_relaxed) || !has_stalled_.exchange(false)) return;
    std::unique_lock lock(closing_mutex_);
    auto stalled = std::make_shared<Leftovers>(std::exchange(stalled_, {}));
    lock.unlock();
    keep_until_done(std::move(stalled));
}

bool CudaQueue::capturing() noexcept {
    if (!shared_.load(std::memory_order_relaxed)) return captured_by_us_;
    // Only the null stream and its kin, whose handles are 0 to 2, depend on the current context.
    std::optional<ContextScope> scope;
    if (api::pointer(launcher_.stream) <= 2) scope.emplace(gpu_.context);
    int status = api::capture_none;
    driver().cuStreamIsCapturing(launcher_.stream, &status);
    return status != api::capture_none;
}

std::shared_ptr<detail::Timeline> CudaQueue::follow_capture() {
    auto capture = capturing() ? Capture::of(gpu_, launcher_.stream, launcher_.capture()) : nullptr;
    if (capture != launcher_.capture()) launcher_.set_capture(capture);
    if (!capture) resume_stalled();
    return capture;
}

void CudaQueue::begin_capture() {
    const ContextScope scope(gpu_.context);
    const std::lock_guard lock(closing_mutex_);
    check(driver().cuStreamBeginCapture(launcher_.stream, api::capture_mode_relaxed), "capture");
    captured_by_us_ = true;
}

std::shared_ptr<detail::Replayer> CudaQueue::end_capture() {
    const ContextScope scope(gpu_.context);
    struct Ending {
        std::atomic<bool>& captured;
        ~Ending() { captured = false; }
    } const ending{captured_by_us_};
    return instantiate_capture(gpu_, launcher_.stream);
}

void CudaQueue::await_end() {
    while (!held_by_graph_ && !ended()) {
        gpu_.janitor.collect();
        std::this_thread::yield();
    }
}

bool CudaQueue::ended() noexcept {
    if (driver().forked()) return true;
    const std::lock_guard lock(closing_mutex_);
    return closed_ && leftovers_.expired();
}

bool CudaQueue::free_in_order(void* data) noexcept {
    if (driver().forked() || detail::CallbackScope::active()) return false;
    const ContextScope scope(gpu_.context);
    const BesideCapture beside_capture;
    const std::lock_guard lock(closing_mutex_);
    return !closed_ && !capturing() &&
           driver().cuMemFreeAsync(api::pointer(data), launcher_.stream) == api::success;
}

void* CudaQueue::native_handle() noexcept {
    shared_ = true;
    return launcher_.stream;
}

bool CudaQueue::done() {
    const ContextScope scope(gpu_.context);
    return is_done(driver().cuStreamQuery(launcher_.stream));
}

void CudaQueue::synchronize() {
    const ContextScope scope(gpu_.context);
    check(driver().cuStreamSynchronize(launcher_.stream), "synchronize");
    resume_stalled();
    gpu_.janitor.collect();
    const std::lock_guard lock(callback_error_->mutex);
    if (callback_error_->first) std::rethrow_exception(std::exchange(callback_error_->first, nullptr));
}

std::shared_ptr<Marker> CudaQueue::record() {
    const ContextScope scope(gpu_.context);
    auto marker = std::make_shared<CudaMarker>(gpu_, 0);
    record(marker->event);
    return marker;
}

void CudaQueue::record(api::Handle event) {
    const ContextScope scope(gpu_.context);
    check(driver().cuEventRecord(event, launcher_.stream), "record");
}

void CudaQueue::wait(const std::shared_ptr<Marker>& marker) {
    // What the CPU wrote is staged when a call is made, not in stream order, so the caller must wait.
    if (!marker->device.is_cuda()) return marker->synchronize();
    const ContextScope scope(gpu_.context);
    shared_ = true;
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
    if (!launcher_.capture()) return gpu_.memory.allocate_device(bytes, *this);
    return gpu_.allocate(Memory::device, bytes);  // In the stream's order it would be the graph's own.
}

std::shared_ptr<detail::Kernel> CudaQueue::prepare(const ir::Program& program) {
    return std::make_shared<FusedKernel>(program);
}

void CudaQueue::expect(const detail::Forecast& forecast) {
    std::vector<KernelSource> sources;
    sources.reserve(forecast.launches.size() + forecast.primitives.size());
    for (const auto& [kernel, domain, views] : forecast.launches)
        sources.push_back(static_cast<const FusedKernel*>(kernel)->source({domain, views, {}}));
    for (const detail::PrimitiveCall& call : forecast.primitives) {
        for (const PrimitiveKernel& kernel : kernels_of(call)) sources.push_back(kernel.source());
    }
    if (sources.size() > 1) gpu_.kernels.compile_together(sources);
}

void CudaQueue::launch(const std::shared_ptr<detail::Kernel>& kernel, const detail::Arguments& arguments,
                       bool /*on_host*/) {
    const ContextScope scope(gpu_.context);
    std::optional<BesideCapture> beside_capture;
    if (launcher_.capture()) beside_capture.emplace();
    static_cast<FusedKernel&>(*kernel).launch(launcher_, arguments);
}

void CudaQueue::launch_batch(const std::shared_ptr<detail::Kernel>& kernel,
                             std::span<const detail::Arguments> items) {
    const ContextScope scope(gpu_.context);
    const BesideCapture beside_capture;
    static_cast<FusedKernel&>(*kernel).launch_batch(launcher_, items);
}

void CudaQueue::run(const detail::PrimitiveCall& call, bool /*on_host*/) {
    const ContextScope scope(gpu_.context);
    const BesideCapture beside_capture;
    primitives_->run(call);
}

}  // namespace pixfuse::cuda
