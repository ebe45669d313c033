#include "cuda/capture.hpp"

#include "core/counters.hpp"
#include "cuda/cuda_queue.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::string_view capturing = "capture";

class CudaGraph final : public detail::Replayer {
public:
    explicit CudaGraph(Gpu& gpu) : gpu_(gpu) {}

    ~CudaGraph() override {
        if (executable != nullptr)
            gpu_.context.dispose([executable = executable] { driver().cuGraphExecDestroy(executable); });
    }

    void replay(detail::Queue& queue) override {
        const ContextScope scope(gpu_.context.handle);
        const std::lock_guard lock(mutex_);  // The driver does not guard a graph against threads.
        check(driver().cuGraphLaunch(executable, static_cast<CudaQueue&>(queue).stream()), "replay");
        ++detail::tally().launches;
    }

    api::Handle executable = nullptr;

private:
    Gpu& gpu_;
    std::mutex mutex_;
};

}  // namespace

std::shared_ptr<Capture> Capture::of(Gpu& gpu, api::Handle stream, const std::shared_ptr<Capture>& known) {
    const ContextScope scope(gpu.context.handle);
    int status = api::capture_none;
    std::uint64_t sequence = 0;
    api::Handle graph = nullptr;
    check(driver().cuStreamGetCaptureInfo(stream, &status, &sequence, &graph, nullptr, nullptr), capturing);
    if (status == api::capture_none) return nullptr;
    if (status != api::capture_active) throw_driver_error(api::capture_invalidated, capturing);
    if (known && known->sequence_ == sequence) return known;

    struct Claim {
        Gpu& gpu;
        std::shared_ptr<Capture> capture;

        static void drop(void* erased) {
            const detail::CallbackScope callback;  // The driver's thread may not call CUDA.
            const std::unique_ptr<Claim> claim(static_cast<Claim*>(erased));
            claim->gpu.context.dispose([capture = claim->capture] { capture->release(); });
        }
    };
    auto capture = std::make_shared<Capture>(sequence);
    auto claim = std::make_unique<Claim>(Claim{gpu, capture});
    api::Handle object = nullptr;
    check(driver().cuUserObjectCreate(&object, claim.get(), Claim::drop, 1, api::user_object_without_sync),
          capturing);
    static_cast<void>(claim.release());
    const api::Status retained = driver().cuGraphRetainUserObject(graph, object, 1, 0);
    driver().cuUserObjectRelease(object, 1);
    check(retained, capturing);
    return capture;
}

void Capture::keep_until_done(detail::Held held) noexcept {
    if (driver().forked()) return;
    const std::lock_guard lock(mutex_);
    if (!ended_) held_.push_back(std::move(held.resource));
}

bool Capture::ended() noexcept {
    if (driver().forked()) return true;
    const std::lock_guard lock(mutex_);
    return ended_;
}

void Capture::release() noexcept {
    std::vector<std::shared_ptr<void>> released;  // They die after the lock: they may come back here.
    const std::lock_guard lock(mutex_);
    ended_ = true;
    released.swap(held_);
}

std::shared_ptr<detail::Replayer> instantiate_capture(Gpu& gpu, api::Handle stream) {
    api::Handle graph = nullptr;
    check(driver().cuStreamEndCapture(stream, &graph), capturing);
    auto replayer = std::make_shared<CudaGraph>(gpu);
    const api::Status status = driver().cuGraphInstantiateWithFlags(&replayer->executable, graph, 0);
    driver().cuGraphDestroy(graph);
    check(status, capturing);
    return replayer;
}

}  // namespace pixfuse::cuda
