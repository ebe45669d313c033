#include "cuda/cuda_queue.hpp"

#include "cuda/fused_kernel.hpp"

namespace pixfuse::cuda {
namespace {

using detail::Marker;

api::Handle create_stream(const Gpu& gpu, CudaQueue::Kind kind) {
    const ContextScope scope(gpu.context.handle);
    api::Handle stream = nullptr;
    check(driver().cuStreamCreate(&stream, kind == CudaQueue::Kind::blocking ? 0 : api::stream_non_blocking),
          "Stream");
    return stream;
}

}  // namespace

CudaQueue::CudaQueue(Gpu& gpu, Kind kind, api::Handle borrowed)
    : Queue(gpu.device, gpu.context.reclaimer),
      gpu_(gpu),
      kind_(kind),
      shared_(kind >= Kind::borrowed),
      launcher_(gpu, kind >= Kind::borrowed ? borrowed : create_stream(gpu, kind), *this),
      staging_(std::make_shared<Staging>(launcher_)),
      primitives_(std::make_shared<Primitives>(launcher_)) {
    if (kind == Kind::visited) return;
    if (api::pointer(stream()) == api::stream_per_thread) relay_.emplace(device, gpu.context);
    encloses_calls = relay_.has_value();
    take_over();  // The work of the thread that wraps the handle comes first.
    if (!is_null_stream()) gpu.whole->watch(*this);
}

void CudaQueue::close() noexcept {
    if (kind_ == Kind::visited) {
        closed_ = true;
        return;
    }
    gpu_.context.dispose([this, self = shared_from_this()] {
        if (capturing()) gpu_.whole->lose_sight_of_capture();
        gpu_.whole->forget(*this);
        launcher_.set_capture(nullptr);
        gpu_.memory.free_spares(this);
        const bool was_idle = idle();
        std::unique_lock lock(state_mutex_);
        // No event can tell when the work from before a capture is done, but the graph comes after it.
        if (capturing()) successor_ = last_capture();
        if (!successor_ && !was_idle) end_ = mark_open_stream();
        if (!successor_ && !was_idle && !end_) successor_ = gpu_.whole;
        closed_ = true;
        if (kind_ != Kind::borrowed) driver().cuStreamDestroy(stream());
        lock.unlock();
        callback_error_->print_once();
        pass_on_held();
        keep_until_done({std::move(staging_)});
        keep_until_done({std::move(primitives_)});
    });
    if (!driver().forked() && !detail::CallbackScope::active()) reclaimer.collect();
}

std::shared_ptr<Capture> CudaQueue::last_capture() noexcept {
    try {
        return is_null_stream() ? nullptr : Capture::of(gpu_, stream(), nullptr);
    } catch (const std::exception&) {
        return nullptr;
    }
}

void CudaQueue::keep_until_done(detail::Held held) noexcept {
    if (driver().forked()) return;
    reclaimer.hold(*this, std::move(held));
    if (closed_) pass_on_held();
}

void CudaQueue::pass_on_held() noexcept {
    if (successor_) return reclaimer.hand_over(*this, *successor_);
    if (!end_) reclaimer.release(*this, reclaimer.ticket(*this));
}

template <class Use>
void CudaQueue::unless_captured(const Use& use) noexcept {
    const ContextScope scope(gpu_.context.handle);
    const BesideCapture beside_capture;
    if (is_null_stream() && !gpu_.whole->try_begin_turn()) return;
    try {
        if (!capturing()) use();
    } catch (const Error&) {  // The stream's next call reports it.
    }
    if (is_null_stream()) gpu_.whole->end_turn();
}

std::shared_ptr<Marker> CudaQueue::mark_open_stream() noexcept {
    if (relay_) return relay_->tail();
    std::shared_ptr<CudaMarker> recorded;
    unless_captured([&] {
        auto marker = std::make_shared<CudaMarker>(device, gpu_.context, api::event_without_timing);
        check(driver().cuEventRecord(marker->event, stream()), "record");
        recorded = std::move(marker);
    });
    return recorded;
}

std::shared_ptr<Marker> CudaQueue::mark() noexcept {
    const std::lock_guard lock(state_mutex_);
    return closed_ ? end_ : mark_open_stream();
}

// Any error means that the context is lost, and with it the work.
bool CudaQueue::idle() noexcept {
    std::unique_lock lock(state_mutex_);
    bool is_idle = closed_ && !end_ && !successor_;
    if (!closed_ && !relay_) {
        unless_captured([&] { is_idle = driver().cuStreamQuery(stream()) != api::not_ready; });
    } else if (const auto last = closed_ ? end_ : relay_->tail()) {
        const BesideCapture beside_capture;
        is_idle = driver().cuEventQuery(static_cast<CudaMarker&>(*last).event) != api::not_ready;
    }
    return is_idle;
}

bool CudaQueue::ended() noexcept {
    if (driver().forked()) return true;
    if (!closed_ || detail::CallbackScope::active()) return false;
    return successor_ ? successor_->ended() : idle();
}

bool CudaQueue::capturing() noexcept {
    if (!shared_.load(std::memory_order_relaxed)) return captured_by_us_;
    std::optional<ContextScope> scope;
    if (is_default_stream()) scope.emplace(gpu_.context.handle);
    int status = api::capture_none;
    // The null stream is out of use while any stream that is ordered with it is being captured.
    return driver().cuStreamIsCapturing(stream(), &status) == api::capture_implicit ||
           status != api::capture_none;
}

bool CudaQueue::precedes(const Queue& later) const noexcept {
    if (this == &later) return true;
    if (later.device != device || closed_ || relay_) return false;
    const auto& other = static_cast<const CudaQueue&>(later);
    if (other.is_null_stream()) return is_null_stream() || kind_ == Kind::blocking;
    return stream() == other.stream();
}

std::shared_ptr<detail::Timeline> CudaQueue::follow_capture() {
    auto capture = capturing() ? Capture::of(gpu_, stream(), launcher_.capture()) : nullptr;
    if (capture != launcher_.capture()) launcher_.set_capture(capture);
    if (!capture) gpu_.whole->note_live_work();
    return capture;
}

void CudaQueue::begin_capture() {
    const ContextScope scope(gpu_.context.handle);
    const std::lock_guard lock(state_mutex_);
    check(driver().cuStreamBeginCapture(stream(), api::capture_mode_relaxed), "capture");
    captured_by_us_ = true;
}

std::shared_ptr<detail::Replayer> CudaQueue::end_capture() {
    const ContextScope scope(gpu_.context.handle);
    struct Ending {
        std::atomic<bool>& captured;
        ~Ending() { captured = false; }
    } const ending{captured_by_us_};
    return instantiate_capture(gpu_, stream());
}

void* CudaQueue::native_handle() noexcept {
    shared_ = true;
    return stream();
}

bool CudaQueue::done() {
    const ContextScope scope(gpu_.context.handle);
    if (const auto tail = relay_ ? relay_->tail() : nullptr; relay_ && !(tail && tail->done())) return false;
    return is_done(driver().cuStreamQuery(stream()));
}

void CudaQueue::synchronize() {
    constexpr std::string_view doing = "synchronize";
    const ContextScope scope(gpu_.context.handle);
    const std::uint64_t ticket = reclaimer.ticket(*this);
    take_over();
    detail::wait_interruptibly([&] { return is_done(driver().cuStreamQuery(stream()), doing); },
                               [&] { check(driver().cuStreamSynchronize(stream()), doing); });
    gpu_.whole->note_live_work();
    reclaimer.release(*this, ticket);
    reclaimer.collect();
    callback_error_->throw_once();
}

std::shared_ptr<Marker> CudaQueue::record() {
    const ContextScope scope(gpu_.context.handle);
    auto marker = std::make_shared<CudaMarker>(device, gpu_.context, 0);
    record(marker->event);
    return marker;
}

void CudaQueue::record(api::Handle event) {
    const ContextScope scope(gpu_.context.handle);
    const auto taken = take_over();
    check(driver().cuEventRecord(event, stream()), "record");
}

void CudaQueue::wait(const std::shared_ptr<Marker>& marker) {
    // What the CPU wrote is staged when a call is made, not in stream order, so the caller must wait.
    if (!marker->device.is_cuda()) return marker->synchronize();
    const ContextScope scope(gpu_.context.handle);
    const auto taken = take_over();
    shared_ = true;
    check(driver().cuStreamWaitEvent(stream(), static_cast<CudaMarker&>(*marker).event, 0), "wait");
}

void CudaQueue::call(std::function<void(int)> callback) {
    struct Callback {
        std::function<void(int)> callback;
        std::shared_ptr<detail::PendingError> error;

        static void run(api::Handle /*stream*/, api::Status status, void* erased) {
            const detail::CallbackScope scope;
            const std::unique_ptr<Callback> call(static_cast<Callback*>(erased));
            try {
                call->callback(status);
            } catch (...) {
                call->error->keep_current();
            }
        }
    };
    auto pending = std::make_unique<Callback>(Callback{std::move(callback), callback_error_});
    const ContextScope scope(gpu_.context.handle);
    const auto taken = take_over();
    // Not cuLaunchHostFunc, whose functions are skipped after a device error.
    check(driver().cuStreamAddCallback(stream(), Callback::run, pending.get(), 0), "call");
    static_cast<void>(pending.release());
}

std::shared_ptr<detail::Block> CudaQueue::allocate(std::size_t bytes) {
    // In the order of a stream that is being captured, the memory would be the graph's own.
    return gpu_.memory.allocate_device(bytes, launcher_.capture() ? nullptr : this);
}

void CudaQueue::expect(const detail::Forecast& forecast) {
    Gpu::Loads loads;
    for (const auto& [kernel, domain, views, payloads, items] : forecast.launches)
        static_cast<const FusedKernel&>(*kernel).list_missing(launcher_,
                                                              {domain, views, payloads, false, items}, loads);
    for (const detail::PrimitiveCall& call : forecast.primitives) primitives_->list_missing(call, loads);
    if (!loads.empty()) gpu_.ask_to_load(std::move(loads));
}

void CudaQueue::launch(const detail::KernelRef& kernel, const detail::Arguments& arguments,
                       bool /*on_host*/) {
    const ContextScope scope(gpu_.context.handle);
    std::optional<BesideCapture> beside_capture;
    if (launcher_.capture()) beside_capture.emplace();
    static_cast<const FusedKernel&>(*kernel).launch(launcher_, arguments);
}

void CudaQueue::launch_batch(const detail::KernelRef& kernel, std::span<const detail::Arguments> items) {
    const ContextScope scope(gpu_.context.handle);
    const BesideCapture beside_capture;
    static_cast<const FusedKernel&>(*kernel).launch_batch(launcher_, items);
}

void CudaQueue::run(const detail::PrimitiveCall& call, bool /*on_host*/) {
    const ContextScope scope(gpu_.context.handle);
    const BesideCapture beside_capture;
    primitives_->run(call);
}

}  // namespace pixfuse::cuda
