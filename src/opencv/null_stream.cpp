#include "opencv/null_stream.hpp"

#include <pixfuse/opencv/detail/platform.hpp>

#include <algorithm>
#include <list>

#include "runtime/cuda_interop.hpp"

namespace pixfuse::opencv::null_stream {
namespace {

using pixfuse::detail::Access;
using pixfuse::detail::Queue;
using pixfuse::detail::Role;
using pixfuse::detail::Storage;
using pixfuse::detail::StreamState;
using Queues = std::vector<std::shared_ptr<Queue>>;

void add_once(Queues& queues, const std::shared_ptr<Queue>& queue) {
    if (std::find(queues.begin(), queues.end(), queue) != queues.end()) return;
    std::erase_if(queues, [](const auto& known) { return known->ended(); });
    queues.push_back(queue);
}

struct ThreadState {
    std::list<Stream> own;  ///< One for each device.
    Queues used;
    std::uint64_t last_used = 0;
    ir::Graph graph;
};

/// Never destroyed: exit may not call CUDA. A forked child starts with a new one.
struct Process {
    std::mutex mutex;
    Queues exposed;
    std::atomic<bool> any_exposed = false;
    std::vector<ThreadState*> spare_states;  ///< Of threads that have ended, with their warm streams.
    const unsigned fork_generation = os::fork_generation();

    static Process& get() {
        static std::atomic<Process*> current = new Process;
        Process* known = current;
        if (known->fork_generation == os::fork_generation()) return *known;
        auto fresh = std::make_unique<Process>();
        return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
    }

    Queues exposed_queues() {
        if (!any_exposed) return {};
        const std::lock_guard lock(mutex);
        std::erase_if(exposed, [](const auto& known) { return known->ended(); });
        any_exposed = !exposed.empty();
        return exposed;
    }
};

ThreadState& mine() {
    // Trivial, so that it still serves the destructors that run after Return's.
    static thread_local struct {
        ThreadState* state;
        Process* process;
    } slot{};
    struct Return {
        ~Return() {
            if (process != &Process::get()) return;
            const std::lock_guard lock(process->mutex);
            state->used.clear();
            state->last_used = 0;
            process->spare_states.push_back(state);
            slot = {};
        }

        ThreadState* state = slot.state;
        Process* process = slot.process;
    };
    Process& process = Process::get();
    if (slot.process == &process) return *slot.state;
    const std::lock_guard lock(process.mutex);
    if (process.spare_states.empty()) process.spare_states.push_back(new ThreadState);
    slot = {process.spare_states.back(), &process};
    process.spare_states.pop_back();
    os::new_for_thread<Return>();
    return *slot.state;
}

void await(Queue& queue) {
    const std::shared_ptr<StreamState> state = queue.owner.lock();
    if (!state) return queue.await_end();
    if (!state->capturing()) state->flushed_queue_for("synchronize").synchronize();
}

}  // namespace

Stream make_blocking(Device device) {
    if (!device.is_cuda()) return Stream(device);
    pixfuse::detail::backend_of(device);  // It refuses a GPU inside a callback.
    return StreamState::open(cuda::make_blocking_queue(device.index()));
}

const Stream& own() {
    std::list<Stream>& streams = mine().own;
    const Device device = rules::current_device();
    const auto found = std::find_if(streams.begin(), streams.end(),
                                    [&](const Stream& stream) { return stream.device() == device; });
    return found != streams.end() ? *found : streams.emplace_back(make_blocking(device));
}

void before_work_on(const Stream& stream) {
    ThreadState& thread = mine();
    for (const Stream& blocking : thread.own) {
        if (Access::state(blocking).deferring()) blocking.synchronize();
    }
    const std::shared_ptr<Queue>& queue = Access::state(stream).queue;
    if (std::exchange(thread.last_used, queue->id) != queue->id) add_once(thread.used, queue);
}

void expose(const Stream& stream) {
    Process& process = Process::get();
    const std::lock_guard lock(process.mutex);
    add_once(process.exposed, Access::state(stream).queue);
    process.any_exposed = true;
}

bool settle(std::span<const Mat* const> targets, std::span<const ir::Node* const> roots) {
    ThreadState& thread = mine();
    const Queue* own_queue = Access::state(own()).queue.get();
    std::vector<std::shared_ptr<pixfuse::detail::Timeline>> rivals;
    bool uses_host = false;
    const auto add_rivals = [&](const Mat& mat, Role role) {
        uses_host |= mat.memory() != Memory::device;
        if (Storage* storage = Access::storage(mat)) storage->append_rivals(role, rivals);
    };
    for (const Mat* target : targets) add_rivals(*target, Role::writer);
    thread.graph.read(roots, own_queue->device.is_cuda());
    for (const ir::Node* node : thread.graph.nodes()) {
        if (node->op == ir::Op::load) add_rivals(node->mat, Role::reader);
    }

    Queues earlier = Process::get().exposed_queues();
    for (const auto& queue : thread.used) add_once(earlier, queue);
    for (const auto& rival : rivals) {
        const auto queue = std::dynamic_pointer_cast<Queue>(rival);
        if (queue && queue.get() != own_queue) add_once(earlier, queue);
    }
    for (const auto& queue : earlier) await(*queue);
    // Only what the thread queues from now on is new, unless a capture kept a stream from being waited for.
    std::erase_if(thread.used, [](const auto& queue) {
        const auto state = queue->owner.lock();
        return !state || !state->capturing();
    });
    thread.last_used = 0;
    return uses_host;
}

bool settled() {
    Queues earlier = Process::get().exposed_queues();
    for (const auto& queue : mine().used) add_once(earlier, queue);
    return std::all_of(earlier.begin(), earlier.end(), [](const auto& queue) {
        const auto state = queue->owner.lock();
        return state ? state->capturing() || state->flushed_queue_for("queryIfComplete").done()
                     : queue->ended();
    });
}

void guard(Storage& storage) {
    for (const auto& queue : Process::get().exposed_queues()) storage.used_by(queue, Role::reader);
    // Any of our streams is behind CUDA's null stream.
    if (!storage.ever_used()) storage.used_by(Access::state(own()).queue, Role::reader);
}

}  // namespace pixfuse::opencv::null_stream
