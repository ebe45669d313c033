#include <pixfuse/channels.hpp>
#include <pixfuse/logic.hpp>
#include <pixfuse/opencv/detail/queue.hpp>

#include <algorithm>

#include "core/fail.hpp"
#include "opencv/pitched.hpp"
#include "runtime/null_stream.hpp"

namespace pixfuse::opencv::rules {
namespace {

namespace core = pixfuse::detail;
namespace null_stream = core::null_stream;
using core::Access;
using core::fail;
using core::StreamAccess;

constexpr unsigned event_without_timing = 2;

Mat reinterpreted(const Mat& target, Size size, Type type) {
    const std::size_t step = size.height == 1 ? core::row_bytes(size, type) : target.step();
    return Access::alias(target, {core::address_of(target), step, size, type}, target.memory());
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

/// The name of a call that makes its output: its own words, and the output's size and type.
class NameWithOutput {
public:
    NameWithOutput(const CallName& call, const Mat& output)
        : words_(call.words.size()), images_(call.images.size()) {
        std::copy(call.words.begin(), call.words.end(), all_words_.begin());
        all_words_[words_++] = static_cast<std::uint64_t>(output.width()) << 32 | output.height();
        all_words_[words_++] =
            static_cast<std::uint64_t>(output.channels()) << 8 | static_cast<int>(output.depth());
        std::copy(call.images.begin(), call.images.end(), all_images_.begin());
        all_images_[0] = &output;
    }

    CallName name() const { return {{all_words_.data(), words_}, {all_images_.data(), images_}}; }

private:
    std::array<std::uint64_t, CallName::max_words> all_words_{};
    std::array<const Mat*, CallName::max_images> all_images_{};
    std::size_t words_;
    std::size_t images_;
};

/// A call that this thread has had a stream keep, and what it made. A wrong one only leads to a name that no
/// stream knows.
class NotedCall {
public:
    static const NotedCall* find(const CallName& call) noexcept {
        const std::uint64_t hash = hash_of(call);
        const NotedCall& slot = slot_for(hash);
        return slot.hash_ == hash && !slot.size.empty() ? &slot : nullptr;
    }
    static void note(const CallName& call, const Result& result) noexcept {
        const std::uint64_t hash = hash_of(call);
        NotedCall& slot = slot_for(hash);
        slot.hash_ = hash, slot.size = result.size, slot.type = result.type;
    }

    Size size;
    Type type;

private:
    static std::uint64_t hash_of(const CallName& call) noexcept {
        std::uint64_t hash = 0;
        for (const std::uint64_t word : call.words) hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
        return hash;
    }
    static NotedCall& slot_for(std::uint64_t hash) noexcept {
        constexpr int slot_bits = 8;
        static thread_local std::array<NotedCall, 1 << slot_bits> slots;
        return slots[hash >> (64 - slot_bits)];
    }

    std::uint64_t hash_ = 0;
};

bool await_users(const null_stream::BlockingCall& call, std::span<const Assignment> assignments) {
    std::vector<const Mat*> targets;
    std::vector<const ir::Node*> roots;
    for (const Assignment& assignment : assignments) {
        targets.push_back(&StreamAccess::target(assignment));
        roots.push_back(Access::node(StreamAccess::value(assignment)));
        if (const ir::Node* mask = Access::node(StreamAccess::mask(assignment))) roots.push_back(mask);
    }
    return call.await_users(targets, roots);
}

/// For an upload, a download or a plain copy, cv::cuda runs no kernel.
bool is_transfer(std::span<const Output> outputs) {
    return std::all_of(outputs.begin(), outputs.end(), [](const Output& output) {
        return ir::node_of(output.result->value).op == ir::Op::load && !output.result->mask.defined();
    });
}

/// In a scope, only a call whose memory the host may touch next has to block.
void finish_unless_deferred(const null_stream::BlockingCall& call, const Stream& stream,
                            std::span<const Output> outputs, bool uses_host) {
    if (!StreamAccess::state(stream).deferring() || uses_host) call.finish(!is_transfer(outputs));
}

const Stream& own_null_stream() {
    return null_stream::of_this_thread(current_device());
}

/// Lets a temporary that a scope never writes be used again at once.
void note_unwritten(std::span<const Output> outputs, const Stream& stream) {
    if (!StreamAccess::state(stream).deferring()) return;
    for (const Output& output : outputs) {
        if (core::Storage* storage = output.fresh ? Access::storage(output.target) : nullptr)
            storage->awaits_first_write = true;
    }
}

}  // namespace

struct CvEvent::State {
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

CvStream CvStream::enlisted(const Stream& stream) {
    if (!StreamAccess::state(stream).blocks) null_stream::enlist(stream);
    return CvStream(stream);
}

CvStream CvStream::create(std::size_t cuda_flags) {
    if (cuda_flags > 1) fail("Stream", "unknown flags ", cuda_flags);
    const Device device = current_device();
    core::backend_of(device);  // This refuses a GPU inside a callback.
    const bool is_blocking = cuda_flags == 0 && device.is_cuda();
    return enlisted(is_blocking ? core::StreamState::open(cuda::make_blocking_queue(device.index()))
                                : Stream(device));
}

CvStream CvStream::wrap(void* cuda_stream, std::shared_ptr<void> owner) {
    if (cuda_stream == nullptr) return {};
    return enlisted(core::StreamState::open(core::backend_of(current_device()).wrap_queue(cuda_stream),
                                            std::move(owner)));
}

const Stream& CvStream::named_stream() const {
    null_stream::finish_scope();
    return *stream_;
}

Stream CvStream::native() const {
    return stream_ ? named_stream() : own_null_stream();
}

void* CvStream::handle() const {
    null_stream::finish_scope();
    return stream_ ? StreamAccess::state(*stream_).flushed_queue_for("cudaPtr").native_handle() : nullptr;
}

Mat CvStream::allocate(Size size, Type type, bool continuous) const {
    core::StreamState& state = StreamAccess::state(stream_ ? *stream_ : own_null_stream());
    const Device device = state.queue_for("create").device;
    return allocate_pitched(size, type, continuous, [&](Size padded, Type element) {
        if (padded.empty()) return Mat(padded, element, Memory::device, device);
        core::check_shape("create", padded, element);
        return state.allocate(padded, element, stream_.has_value());
    });
}

void CvStream::write(Span<const Output> outputs) const {
    // The usual call needs no list.
    if (outputs.size() == 1 && is_plain(outputs[0]) && !outputs[0].result->mask.defined()) {
        write_plain(outputs[0], outputs[0].result->value, nullptr);
        return;
    }
    const Stream& stream = stream_ ? named_stream() : own_null_stream();
    note_unwritten(outputs, stream);
    std::vector<Assignment> assignments;
    for (const Output& output : outputs) add_assignments(output, assignments);
    if (stream_) return eval(assignments, stream);
    const null_stream::BlockingCall call(stream);
    const bool uses_host = await_users(call, assignments);
    eval(assignments, stream);
    finish_unless_deferred(call, stream, outputs, uses_host);
}

bool CvStream::write_plain(const Output& output, const Expr& value, const CallName* name) const {
    const Stream& stream = stream_ ? named_stream() : own_null_stream();
    note_unwritten({&output, 1}, stream);
    if (stream_) return StreamAccess::state(stream).write(output.target, value, name);
    const null_stream::BlockingCall call(stream);
    const bool uses_host = call.await_users(std::array{&output.target}, std::array{Access::node(value)});
    const bool is_kept = StreamAccess::state(stream).write(output.target, value, name);
    finish_unless_deferred(call, stream, {&output, 1}, uses_host);
    return is_kept;
}

void CvStream::write(const Output& output, const CallName& call) const {
    const Result& result = *output.result;
    const bool makes_output = call.images[0] == nullptr;
    const bool is_as_named = makes_output ? output.fresh && !result.mask.defined()
                                          : core::View::of(*call.images[0]) == core::View::of(output.target);
    // A plain copy has next to no expression, and without a stream it waits for less than a repeat would.
    if (!is_as_named || result.continuous || !is_plain(output) || is_transfer({&output, 1}))
        return write({&output, 1});
    const Expr value =
        result.mask.defined() ? select(result.mask, result.value, output.target) : result.value;
    std::optional<NameWithOutput> full;
    if (makes_output) full.emplace(call, output.target);
    const CallName name = full ? full->name() : call;
    if (write_plain(output, value, &name)) NotedCall::note(call, result);
}

// Without a stream a call waits, which takes far longer than its expression.
void CvStream::write_all(Span<const Output> outputs, const CallName& call) const {
    if (!stream_ || is_transfer(outputs) || !core::has_outputs_apart(call)) return write(outputs);
    std::array<const ir::Node*, CallName::max_images> roots{};
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const Output& output = outputs[i];
        if (output.fresh || !is_plain(output) || output.result->mask.defined() || output.result->continuous ||
            core::View::of(*call.images[i]) != core::View::of(output.target))
            return write(outputs);
        roots[i] = Access::node(output.result->value);
    }
    StreamAccess::state(named_stream())
        .write({roots.data(), outputs.size()}, {call.images.data(), outputs.size()}, &call);
}

bool CvStream::may_repeat(const CallName& call) noexcept {
    return NotedCall::find(call) != nullptr;
}

Mat CvStream::repeat_into_new(const CallName& call) const {
    const NotedCall* noted = NotedCall::find(call);
    if (noted == nullptr || StreamAccess::state(stream_ ? *stream_ : own_null_stream()).deferring())
        return {};
    Mat made = allocate(noted->size, noted->type, false);
    return repeat_named(NameWithOutput(call, made).name()) ? made : Mat();
}

bool CvStream::repeat(const CallName& call) const {
    return (stream_ || may_repeat(call)) && repeat_named(call);
}

bool CvStream::repeat_named(const CallName& name) const {
    if (stream_) return StreamAccess::state(named_stream()).repeat(name);
    const Stream& own = own_null_stream();
    if (StreamAccess::state(own).deferring()) return false;
    const null_stream::BlockingCall call(own);
    call.await_users(name);
    if (!StreamAccess::state(own).repeat(name)) return false;
    call.finish(true);
    return true;
}

Scalar CvStream::fetch(const Expr& value) const {
    if (stream_) return pixfuse::fetch(value, named_stream());
    const Stream& own = own_null_stream();
    const null_stream::BlockingCall call(own);
    call.await_users({}, std::array{Access::node(value)});
    Scalar numbers = pixfuse::fetch(value, own);
    call.finish(true);
    return numbers;
}

bool CvStream::done() const {
    if (stream_) return stream_->done();
    const Stream& own = own_null_stream();
    return null_stream::earlier_streams(own.device()).done() && own.done();
}

void CvStream::synchronize() const {
    if (stream_) return stream_->synchronize();
    null_stream::BlockingCall(own_null_stream()).finish(false);
}

void CvStream::call(std::function<void(int)> callback) const {
    if (stream_) return named_stream().call(std::move(callback));
    const Stream& own = own_null_stream();
    const null_stream::BlockingCall call(own);
    own.call(std::move(callback));
    call.finish(false);
}

void CvStream::wait(const CvEvent& marker) const {
    const auto latest = marker.state_->latest();
    if (!latest) return;
    if (!stream_) return latest->synchronize();
    StreamAccess::state(named_stream()).event_queue_for("waitEvent").wait(latest);
}

void CvStream::record(CvEvent& marker) const {
    const Stream& stream = stream_ ? named_stream() : own_null_stream();
    std::optional<null_stream::BlockingCall> call;
    if (!stream_) call.emplace(stream);
    core::Queue& queue = StreamAccess::state(stream).event_queue_for("record");
    const auto latest = marker.state_->latest();
    if (latest && latest->device != queue.device)
        fail("record", "the event is for ", latest->device, ", and the stream for ", queue.device);
    if (latest && latest->device.is_cuda()) return cuda::record_again(*latest, queue);
    auto recorded = queue.record();
    const std::lock_guard lock(marker.state_->mutex);
    marker.state_->marker = std::move(recorded);
}

Graph CvStream::capture(const std::function<void()>& calls) const {
    if (!stream_) fail("capture", "the null stream can't be captured");
    return Graph::capture(named_stream(), calls);
}

void CvStream::replay(const Graph& graph) const {
    if (stream_) return graph.replay(named_stream());
    const Stream& own = own_null_stream();
    const null_stream::BlockingCall call(own);
    call.await_users(graph);
    graph.replay(own);
    call.finish(true);
}

void as_null_call(const Stream& stream, const std::vector<Output>& outputs,
                  const std::function<void()>& work) {
    const null_stream::BlockingCall call(stream);
    work();
    call.finish(outputs.empty() || !is_transfer(outputs));
}

CvEvent::CvEvent(unsigned cuda_flags, void* borrowed) : state_(std::make_shared<State>()) {
    state_->flags = cuda_flags;
    if (const Device device = current_device(); device.is_cuda()) {
        state_->marker = cuda::make_marker(device.index(), cuda_flags, borrowed);
    } else if (borrowed != nullptr) {
        fail("wrapEvent", "the CPU has no native events");
    }
}

void* CvEvent::handle() const noexcept {
    const std::lock_guard lock(state_->mutex);
    return state_->marker && state_->marker->device.is_cuda() ? cuda::event_handle(*state_->marker) : nullptr;
}

bool CvEvent::done() const {
    const auto latest = state_->latest();
    return !latest || latest->done();
}

void CvEvent::synchronize() const {
    if (const auto latest = state_->latest()) latest->synchronize();
}

double CvEvent::milliseconds_since(const CvEvent& start) const {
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

Scope::Scope(const CvStream& queue) : stream_(queue.native()), blocks_(queue.is_null()), scope_(stream_) {}

Scope::~Scope() {
    scope_.reset();
    core::StreamState& state = StreamAccess::state(stream_);
    if (!blocks_ || state.deferring()) return;
    try {
        flush();
    } catch (...) {
        state.keep_current_error();
    }
}

void Scope::flush() const {
    blocks_ ? null_stream::BlockingCall(stream_).finish(true) : scope_->flush();
}

void finish_null_scope() {
    null_stream::finish_scope();
}

bool is_any_scope_open() noexcept {
    return core::is_any_scope_open();
}

void show(const Mat& pixels) {
    core::flush_scopes_for(pixels);
    if (core::Storage* storage = Access::storage(pixels)) storage->throw_failure();
}

void retire(const Mat& memory) noexcept {
    core::Storage* storage = Access::storage(memory);
    if (storage != nullptr && !storage->awaits_first_write) storage->lend();
}

}  // namespace pixfuse::opencv::rules
