#include <algorithm>
#include <chrono>
#include <future>

#include "backend/entry_points.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/os.hpp"
#include "core/parallel.hpp"
#include "core/per_process.hpp"
#include "core/waiting.hpp"
#include "cpu/pool.hpp"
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
    void synchronize() override {
        const detail::InterruptionCheck check = detail::interruption_check();
        if (check == nullptr) return time_.wait();
        while (time_.wait_for(detail::interruption_period) != std::future_status::ready) check();
    }
    double milliseconds_since(Marker& start) override {
        return std::chrono::duration<double, std::milli>(time_.get() -
                                                         static_cast<CpuMarker&>(start).time_.get())
            .count();
    }

private:
    std::promise<Clock::time_point> reached_;
    std::shared_future<Clock::time_point> time_;
};

detail::Reclaimer& cpu_reclaimer() {
    return detail::per_process<detail::Reclaimer>();
}

std::shared_ptr<Block> allocate_with_room(std::size_t bytes) {
    try {
        return allocate_pooled(bytes);
    } catch (const OutOfMemoryError&) {
        if (!detail::CallbackScope::active()) cpu_reclaimer().drain();
        empty_pool();
        return allocate_pooled(bytes);
    }
}

class CpuQueue final : public detail::Queue {
public:
    CpuQueue() : Queue(Device::cpu(), cpu_reclaimer()) {}

    void keep_until_done(detail::Held held) noexcept override {
        if (forked() || worker_->idle()) return;
        reclaimer.hold(*this, std::move(held));
        // The worker knows first, so the memory does not wait for the program's next call.
        worker_->push([this, self = shared_from_this(), ticket = reclaimer.ticket(*this)] {
            reclaimer.release(*this, ticket);
        });
    }
    bool ended() noexcept override { return forked() ? was_idle_at_fork() : closed_ && worker_->idle(); }
    bool was_idle_at_fork() const noexcept override { return worker_->was_idle_at_fork(); }

    std::shared_ptr<Marker> mark() noexcept override { return record(); }
    bool idle() noexcept override { return worker_->idle(); }

    void* native_handle() noexcept override { return nullptr; }
    bool done() override { return worker_->idle(); }

    void synchronize() override {
        worker_->drain();
        worker_->error.throw_once();
    }

    std::shared_ptr<Marker> record() override {
        auto marker = std::make_shared<CpuMarker>();
        worker_->mark([marker] { marker->reach(); });
        return marker;
    }

    void wait(const std::shared_ptr<Marker>& marker) override {
        if (!marker->done()) worker_->push([marker] { marker->synchronize(); });
    }

    void call(std::function<void(int)> callback) override {
        worker_->wait_for_room();
        worker_->push([callback = std::move(callback), &error = worker_->error] {
            constexpr int unknown_error = 999;
            const detail::CallbackScope scope;
            callback(error.is_waiting() ? unknown_error : 0);
        });
    }

    void close() noexcept override {
        closed_ = true;
        if (forked()) return;
        worker_->close();
        worker_->error.print_once();
    }

    std::shared_ptr<Block> allocate(std::size_t bytes) override { return allocate_with_room(bytes); }
    bool reaches(const Mat& mat) const noexcept override {
        return mat.memory() != Memory::device || !mat.device().is_cuda();
    }

    void launch(const detail::KernelRef& kernel, const Arguments& arguments, bool on_host) override {
        ++detail::tally().launches;
        if (runs_here(are_small(arguments.views), on_host,
                      [&] { static_cast<const TileProgram&>(*kernel).run(arguments); }))
            return;
        worker_->wait_for_room();
        worker_->push([kernel, arguments, views = std::vector(arguments.views.begin(), arguments.views.end()),
                       payloads = std::vector(arguments.payloads.begin(), arguments.payloads.end())] {
            const ExitGuard guard;
            static_cast<const TileProgram&>(*kernel).run(
                {arguments.domain, views, payloads, arguments.in_place, arguments.items});
        });
    }

    void run(const detail::PrimitiveCall& call, bool on_host) override {
        ++detail::tally().launches;
        if (runs_here(are_small(call.operands) && are_small(call.results), on_host,
                      [&] { run_primitive(call); }))
            return;
        worker_->wait_for_room();
        worker_->push([call] {
            const ExitGuard guard;
            run_primitive(call);
        });
    }

private:
    static bool are_small(std::span<const View> views) {
        return std::ranges::all_of(
            views, [](const View& view) { return view.bytes() < detail::min_parallel_bytes / 2; });
    }

    template <class Work>
    bool runs_here(bool is_small, bool on_host, const Work& work) {
        return (on_host || is_small) && worker_->run_here(on_host, work);
    }

    // A forked child has the worker's lock in whatever state it was, and not its thread.
    bool forked() const noexcept { return fork_generation != os::fork_generation(); }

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
    detail::KernelRef prepare(const ir::Program& program, std::vector<ir::Program> /*elsewhere*/) override {
        return std::make_shared<TileProgram>(program);
    }
    detail::Reclaimer& reclaimer() noexcept override { return cpu_reclaimer(); }
    std::shared_ptr<Block> allocate(Memory /*memory*/, std::size_t bytes) override {
        return allocate_with_room(bytes);
    }
    void trim() override { empty_pool(); }
};

}  // namespace

detail::Backend& backend() {
    static CpuBackend instance;  // It has no state to destroy.
    return instance;
}

}  // namespace pixfuse::cpu
