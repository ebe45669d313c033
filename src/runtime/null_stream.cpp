#include "runtime/null_stream.hpp"

#include <algorithm>
#include <list>

#include "core/fail.hpp"
#include "core/per_process.hpp"

namespace pixfuse::detail::null_stream {
namespace {

struct ThreadState {
    std::list<Stream> own;  ///< One for each device.
    ir::Dag dag;
};

struct Process {
    std::mutex mutex;
    std::vector<std::shared_ptr<Queue>> enlisted;
    std::vector<ThreadState*> spare_states;  ///< Of threads that have ended, with their warm streams.

    static Process& get() { return per_process<Process>(); }

    /// It needs the mutex.
    void forget_ended() {
        std::erase_if(enlisted, [](const auto& queue) { return queue->owner.expired() && queue->ended(); });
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
            // What a scope has left is not for the thread that takes these streams over.
            for (const Stream& stream : state->own) StreamAccess::state(stream).disown_error();
            const std::lock_guard lock(process->mutex);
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

void add_users(const Mat& mat, Role role, const Queue& own, Ordering& ordering) {
    const Storage* storage = Access::storage(mat);
    if (storage != nullptr && !storage->is_used_only_by(own)) ordering.add_users(mat, role);
}

bool add_users(std::span<const Mat* const> targets, std::span<const ir::Node* const> roots, const Queue& own,
               Ordering& ordering) {
    bool uses_host = false;
    const auto add = [&](const Mat& mat, Role role) {
        uses_host |= mat.memory() != Memory::device;
        add_users(mat, role, own, ordering);
    };
    for (const Mat* target : targets) add(*target, Role::writer);
    ir::Dag& dag = mine().dag;
    dag.read(roots, own.device.is_cuda());
    for (const ir::Node* node : dag.nodes()) {
        if (node->op == ir::Op::load) add(node->mat, Role::reader);
    }
    return uses_host;
}

}  // namespace

const Stream& of_this_thread(Device device) {
    std::list<Stream>& streams = mine().own;
    const auto found = std::find_if(streams.begin(), streams.end(),
                                    [&](const Stream& stream) { return stream.device() == device; });
    if (found != streams.end()) return *found;
    const Stream& made =
        streams.emplace_back(device.is_cuda() ? Stream::wrap(nullptr, device) : Stream(device));
    StreamAccess::state(made).blocks = true;
    return made;
}

void enlist(const Stream& stream) {
    const std::shared_ptr<Queue>& queue = StreamAccess::state(stream).queue;
    Process& process = Process::get();
    const std::lock_guard lock(process.mutex);
    process.forget_ended();
    if (std::find(process.enlisted.begin(), process.enlisted.end(), queue) == process.enlisted.end())
        process.enlisted.push_back(queue);
}

void finish_scope() {
    if (!is_any_scope_open()) return;
    for (const Stream& own : mine().own) {
        if (StreamAccess::state(own).deferring()) own.synchronize();
    }
}

Ordering earlier_streams(Device device) {
    Ordering ordering;
    Process& process = Process::get();
    const std::lock_guard lock(process.mutex);
    process.forget_ended();
    for (const auto& queue : process.enlisted) {
        if (queue->device == device) ordering.add(queue);
    }
    return ordering;
}

BlockingCall::BlockingCall(const Stream& stream) : stream_(stream) {
    constexpr std::string_view refusal =
        "a call without a stream, or one that returns a value, can't be recorded";
    Queue& queue = StreamAccess::state(stream).queue_for("a call without a stream");
    if (is_capturing_thread()) fail("capture", refusal);
    if (queue.device.is_cuda()) turn_.emplace(queue);
    if (queue.capturing())
        fail("capture", refusal, ", and a stream that it would wait for is being captured");
    earlier_streams(queue.device).await_beside(stream);
}

bool BlockingCall::await_users(std::span<const Mat* const> targets,
                               std::span<const ir::Node* const> roots) const {
    Ordering ordering;
    const bool uses_host = add_users(targets, roots, *StreamAccess::state(stream_).queue, ordering);
    ordering.await_beside(stream_);
    return uses_host;
}

void BlockingCall::await_users(const CallName& call) const {
    Ordering ordering;
    for (std::size_t i = 0; i < call.images.size(); ++i)
        add_users(*call.images[i], i < call.outputs ? Role::writer : Role::reader,
                  *StreamAccess::state(stream_).queue, ordering);
    ordering.await_beside(stream_);
}

void BlockingCall::await_users(const Graph& graph) const {
    const Recording& recording = StreamAccess::recording(graph);
    Ordering ordering;
    for (const auto& use : recording.uses) {
        if (auto storage = use.storage.lock())
            ordering.add_users(Access::make_mat(std::move(storage), {}, {}, Memory::device, recording.device),
                               use.role);
    }
    for (const auto& call : recording.calls) {
        for (std::size_t i = 0; i < call.targets.size(); ++i)
            add_users(std::array{&call.targets[i]}, std::array{Access::node(call.values[i])},
                      *StreamAccess::state(stream_).queue, ordering);
    }
    ordering.await_beside(stream_);
}

void BlockingCall::finish(bool with_whole_device) const {
    Queue& queue = StreamAccess::state(stream_).flushed_queue_for("synchronize");
    const std::uint64_t ticket = queue.reclaimer.ticket(queue);
    if (!with_whole_device || !turn_ || !turn_->await_all_streams()) return queue.synchronize();
    queue.reclaimer.release(queue, ticket);
}

}  // namespace pixfuse::detail::null_stream
