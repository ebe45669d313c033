#include <pixfuse/channels.hpp>
#include <pixfuse/logic.hpp>
#include <pixfuse/opencv/detail/queue.hpp>

#include "core/fail.hpp"
#include "opencv/null_stream.hpp"
#include "opencv/pitched.hpp"
#include "runtime/cuda_interop.hpp"

namespace pixfuse::opencv::rules {
namespace {

namespace core = pixfuse::detail;
using core::Access;
using core::fail;

constexpr unsigned event_without_timing = 2;

Mat reinterpreted(const Mat& target, Size size, Type type) {
    const std::size_t step = size.height == 1 ? core::row_bytes(size, type) : target.step();
    return Access::alias(target, {target.row<std::byte>(0), step, size, type}, target.memory());
}

void add_assignments(const Output& output, std::vector<Assignment>& assignments) {
    const Result& result = *output.result;
    const Mat& target = output.target;
    if (result.size.empty()) return;
    if (result.mask.defined() && output.fresh) {
        assignments.emplace_back(target, select(result.mask, result.value, 0));
    } else if (result.value.type() == result.type) {
        assignments.emplace_back(target, result.value, result.mask);
    } else if (!result.value.is_scalar() || target.continuous()) {
        assignments.emplace_back(reinterpreted(target, result.value.size(), result.value.type()),
                                 result.value);
    } else {
        const int per_row = result.value.channels() / target.height();
        for (int y = 0; y < target.height(); ++y) {
            const Mat row = target.view({0, y, target.width(), 1});
            assignments.emplace_back(reinterpreted(row, {1, 1}, {result.type.depth, per_row}),
                                     channel(result.value, y * per_row, per_row));
        }
    }
}

/// Whether the result goes to the target as it is.
bool is_plain(const Output& output) {
    const ir::Node& value = ir::node_of(output.result->value);
    return value.type == output.target.type() && value.size == output.target.size() && !output.target.empty();
}

static_assert(Call::max_words <= core::CallName::max_words && Call::max_images <= core::CallName::max_images);

bool settle_for(std::span<const Assignment> assignments) {
    std::vector<const Mat*> targets;
    std::vector<const ir::Node*> roots;
    for (const Assignment& assignment : assignments) {
        targets.push_back(&Access::target(assignment));
        roots.push_back(Access::node(Access::value(assignment)));
        if (const ir::Node* mask = Access::node(Access::mask(assignment))) roots.push_back(mask);
    }
    return null_stream::settle(targets, roots);
}

}  // namespace

struct Marker::State {
    unsigned flags;
    std::mutex mutex;
    std::shared_ptr<core::Marker> marker;  ///< A GPU's stays the same; the CPU's is that of the last record.

    std::shared_ptr<core::Marker> latest() {
        if (core::CallbackScope::active()) fail("Event", "an event can't be used inside a stream's callback");
        const std::lock_guard lock(mutex);
        if (marker && marker->fork_generation != os::fork_generation())
            fail<DeviceError>("Event", "the event was made before this process forked");
        return marker;
    }
};

std::uint64_t new_rule_number() noexcept {
    static std::atomic<std::uint64_t> made = 0;
    return ++made;
}

Queue Queue::create(std::size_t cuda_flags) {
    if (cuda_flags > 1) fail("Stream", "unknown flags ", cuda_flags);
    const Device device = current_device();
    return Queue(cuda_flags == 0 ? null_stream::make_blocking(device) : Stream(device));
}

Queue Queue::wrap(void* cuda_stream, std::shared_ptr<void> owner) {
    if (cuda_stream == nullptr) return {};
    const Stream stream =
        core::StreamState::open(core::backend_of(current_device()).wrap_queue(cuda_stream), std::move(owner));
    null_stream::expose(stream);
    return Queue(stream);
}

Stream Queue::native() const {
    if (!stream_) return null_stream::own();
    null_stream::before_work_on(*stream_);
    return *stream_;
}

void* Queue::handle() const {
    if (!stream_) {
        null_stream::finish_scope();
        return nullptr;
    }
    null_stream::before_work_on(*stream_);
    void* handle = Access::state(*stream_).flushed_queue_for("cudaPtr").native_handle();
    if (handle != nullptr) null_stream::expose(*stream_);
    return handle;
}

Mat Queue::allocate(Size size, Type type, bool continuous) const {
    core::StreamState& state = Access::state(stream_ ? *stream_ : null_stream::own());
    const Device device = state.queue_for("create").device;
    return allocate_pitched(size, type, continuous, [&](Size padded, Type element) {
        if (padded.empty()) return Mat(padded, element, Memory::device, device);
        core::check_shape("create", padded, element);
        const std::lock_guard lock(state.mutex);
        state.begin_call();
        return state.evaluator.allocate(padded, element);
    });
}

void Queue::write(std::span<const Output> outputs) const {
    if (stream_ && outputs.size() == 1 && is_plain(outputs[0]) && !outputs[0].result->mask.defined()) {
        null_stream::before_work_on(*stream_);  // The usual call, without a list.
        return Access::state(*stream_).write(outputs[0].target, outputs[0].result->value);
    }
    std::vector<Assignment> assignments;
    for (const Output& output : outputs) add_assignments(output, assignments);
    if (stream_) {
        null_stream::before_work_on(*stream_);
        return eval(assignments, *stream_);
    }
    const Stream& own = null_stream::own();
    const bool uses_host = settle_for(assignments);
    eval(assignments, own);
    // In a scope, only a call whose memory the host may touch next has to block.
    if (!Access::state(own).deferring() || uses_host) own.synchronize();
}

void Queue::write(const Output& output, const Call& call) const {
    const Result& result = *output.result;
    if (!stream_ || output.fresh || result.continuous || !is_plain(output)) return write({&output, 1});
    const Expr value =
        result.mask.defined() ? select(result.mask, result.value, output.target) : result.value;
    const core::CallName name{call.words, call.images};
    null_stream::before_work_on(*stream_);
    Access::state(*stream_).write(output.target, value, &name);
}

bool Queue::repeat(const Call& call) const {
    if (!stream_) return false;
    null_stream::before_work_on(*stream_);
    return Access::state(*stream_).repeat({call.words, call.images});
}

Scalar Queue::fetch(const Expr& value) const {
    if (stream_) {
        null_stream::before_work_on(*stream_);
    } else {
        null_stream::settle({}, std::array{Access::node(value)});
    }
    return pixfuse::fetch(value, stream_ ? *stream_ : null_stream::own());
}

bool Queue::done() const {
    return stream_ ? stream_->done() : null_stream::settled() && null_stream::own().done();
}

void Queue::synchronize() const {
    if (stream_) return stream_->synchronize();
    null_stream::settle();
    // Only new work on a stream is put behind the program's own on CUDA's null stream.
    null_stream::own().record();
    null_stream::own().synchronize();
}

void Queue::call(std::function<void()> callback) const {
    if (stream_) {
        null_stream::before_work_on(*stream_);
        return stream_->call(std::move(callback));
    }
    null_stream::settle();
    null_stream::own().call(std::move(callback));
    null_stream::own().synchronize();
}

void Queue::wait(const Marker& marker) const {
    const auto latest = marker.state_->latest();
    if (!latest) return;
    if (!stream_) return latest->synchronize();
    null_stream::before_work_on(*stream_);
    Access::state(*stream_).event_queue_for("waitEvent").wait(latest);
}

void Queue::record(Marker& marker) const {
    if (stream_) {
        null_stream::before_work_on(*stream_);
    } else {
        null_stream::settle();
    }
    core::Queue& queue = Access::state(stream_ ? *stream_ : null_stream::own()).event_queue_for("record");
    const auto latest = marker.state_->latest();
    if (latest && latest->device != queue.device)
        fail("record", "the event is for ", latest->device, ", and the stream for ", queue.device);
    if (latest && latest->device.is_cuda()) return cuda::record_again(*latest, queue);
    auto recorded = queue.record();
    const std::lock_guard lock(marker.state_->mutex);
    marker.state_->marker = std::move(recorded);
}

Graph Queue::capture(const std::function<void()>& calls) const {
    if (!stream_) fail("capture", "the null stream can't be captured");
    return null_stream::capture(*stream_, calls);
}

void Queue::replay(const Graph& graph) const {
    if (stream_) {
        null_stream::before_work_on(*stream_);
        return graph.replay(*stream_);
    }
    null_stream::settle(graph);
    graph.replay(null_stream::own());
    null_stream::own().synchronize();
}

Marker::Marker(unsigned cuda_flags, void* borrowed) : state_(std::make_shared<State>()) {
    state_->flags = cuda_flags;
    if (const Device device = current_device(); device.is_cuda()) {
        state_->marker = cuda::make_marker(device.index(), cuda_flags, borrowed);
    } else if (borrowed != nullptr) {
        fail("wrapEvent", "the CPU has no native events");
    }
}

void* Marker::handle() const noexcept {
    const std::lock_guard lock(state_->mutex);
    return state_->marker && state_->marker->device.is_cuda() ? cuda::event_handle(*state_->marker) : nullptr;
}

bool Marker::done() const {
    const auto latest = state_->latest();
    return !latest || latest->done();
}

void Marker::synchronize() const {
    if (const auto latest = state_->latest()) latest->synchronize();
}

double Marker::milliseconds_since(const Marker& start) const {
    constexpr std::string_view operation = "elapsedTime";
    const auto first = start.state_->latest();
    const auto last = state_->latest();
    if (!first || !last) fail(operation, "an event was never recorded");
    if (((state_->flags | start.state_->flags) & event_without_timing) != 0)
        fail(operation, "an event was made with DISABLE_TIMING");
    if (first->device != last->device) fail(operation, "the events are on different devices");
    first->synchronize();
    last->synchronize();
    return last->milliseconds_since(*first);
}

Scope::Scope(const Queue& queue) : stream_(queue.native()), blocks_(queue.is_null()), scope_(stream_) {}

Scope::~Scope() {
    scope_.reset();
    core::StreamState& state = Access::state(stream_);
    if (!blocks_ || state.deferring()) return;
    try {
        stream_.synchronize();
    } catch (...) {
        state.keep_error(std::current_exception());
    }
}

void Scope::flush() const {
    blocks_ ? stream_.synchronize() : scope_->flush();  // NOLINT(bugprone-unchecked-optional-access)
}

void finish_null_scope() {
    null_stream::finish_scope();
}

void retire(const Mat& memory) noexcept {
    core::Storage* storage = Access::storage(memory);
    if (storage == nullptr || !memory.device().is_cuda() || core::CallbackScope::active()) return;
    try {
        null_stream::guard(*storage);
    } catch (const std::exception&) {  // With no stream to be had, the device runs nothing either.
    }
}

}  // namespace pixfuse::opencv::rules
