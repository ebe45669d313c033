#include <algorithm>
#include <chrono>
#include <future>

#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/os.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/tile_program.hpp"
#include "cpu/worker.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using detail::Block;
using detail::Marker;
using detail::View;
using Clock = std::chrono::steady_clock;

class CpuMarker final : public Marker {
public:
    CpuMarker() : Marker(Device::cpu()), time_(reached_.get_future()) {}

    void reach() { reached_.set_value(Clock::now()); }

    bool done() override { return time_.wait_for(Clock::duration::zero()) == std::future_status::ready; }
    void synchronize() override { time_.wait(); }
    double milliseconds_since(Marker& start) override {
        return std::chrono::duration<double, std::milli>(time_.get() -
                                                         static_cast<CpuMarker&>(start).time_.get())
            .count();
    }

private:
    std::promise<Clock::time_point> reached_;
    std::shared_future<Clock::time_point> time_;
};

class CpuQueue final : public detail::Queue {
public:
    CpuQueue() : Queue(Device::cpu()) {}

    void keep_until_done(std::shared_ptr<void> resource) noexcept override {
        if (!forked() && !worker_->idle()) worker_->push([resource = std::move(resource)] {});
    }
    bool ended() noexcept override { return forked() || (closed_ && worker_->idle()); }

    void* native_handle() noexcept override { return nullptr; }
    bool done() override { return worker_->idle(); }

    void synchronize() override {
        worker_->drain();
        worker_->rethrow();
    }

    std::shared_ptr<Marker> record() override {
        auto marker = std::make_shared<CpuMarker>();
        worker_->mark([marker] { marker->reach(); });
        return marker;
    }

    void wait(const std::shared_ptr<Marker>& marker) override {
        if (!marker->done()) worker_->push([marker] { marker->synchronize(); });
    }

    void call(std::function<void()> callback) override {
        worker_->push([callback = std::move(callback)] {
            const detail::CallbackScope scope;
            callback();
        });
    }

    void close() noexcept override {
        closed_ = true;
        if (!forked()) worker_->close();
    }

    std::shared_ptr<Block> allocate(std::size_t bytes) override { return detail::allocate_host(bytes); }
    bool reaches(const Mat& mat) const noexcept override {
        return mat.memory() != Memory::device || !mat.device().is_cuda();
    }

    std::shared_ptr<detail::Kernel> prepare(const ir::Program& program) override {
        return std::make_shared<TileProgram>(program);
    }

    void launch(const std::shared_ptr<detail::Kernel>& kernel, const Arguments& arguments,
                bool on_host) override {
        ++detail::tally().launches;
        if (runs_here(arguments.views, on_host,
                      [&] { static_cast<const TileProgram&>(*kernel).run(arguments); }))
            return;
        worker_->push([kernel, arguments, views = std::vector(arguments.views.begin(), arguments.views.end()),
                       payloads = std::vector(arguments.payloads.begin(), arguments.payloads.end())] {
            const ExitGuard guard;
            static_cast<const TileProgram&>(*kernel).run(
                {arguments.domain, views, payloads, arguments.in_place});
        });
    }

    void run(const detail::PrimitiveCall& call, bool on_host) override {
        ++detail::tally().launches;
        if (runs_here(std::array{call.in[0], call.in[1], call.out}, on_host, [&] { run_primitive(call); }))
            return;
        worker_->push([call] {
            const ExitGuard guard;
            run_primitive(call);
        });
    }

private:
    template <class Work>
    bool runs_here(std::span<const View> views, bool on_host, const Work& work) {
        const auto is_small = [](const View& view) { return view.bytes() < detail::min_parallel_bytes / 2; };
        return (on_host || std::all_of(views.begin(), views.end(), is_small)) &&
               worker_->run_here(on_host, work);
    }

    // A forked child has the worker's lock in whatever state it was, and not its thread.
    bool forked() const noexcept { return fork_generation_ != os::fork_generation(); }

    const unsigned fork_generation_ = os::fork_generation();
    const std::shared_ptr<Worker> worker_ = std::make_shared<Worker>();
    std::atomic<bool> closed_ = false;
};

class CpuBackend final : public detail::Backend {
public:
    std::string description() const override {
        return detail::text(instruction_set(), ", ", detail::thread_count(), " threads");
    }
    std::shared_ptr<detail::Queue> make_queue() override { return std::make_shared<CpuQueue>(); }
    std::shared_ptr<detail::Queue> wrap_queue(void* /*native_handle*/) override {
        detail::fail("wrap", "the CPU has no native streams");
    }
    std::shared_ptr<Block> allocate(Memory /*memory*/, std::size_t bytes) override {
        return detail::allocate_host(bytes);
    }
    void trim() override {}
};

}  // namespace

detail::Backend& backend() {
    static CpuBackend instance;  // It has no state to destroy.
    return instance;
}

}  // namespace pixfuse::cpu
