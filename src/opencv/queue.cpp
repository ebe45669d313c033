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
    NameWithOutput(const Call& call, const Mat& output)
        : words_(call.words.size()), images_(call.images.size()) {
        std::copy(call.words.begin(), call.words.end(), all_words_.begin());
        all_words_[words_++] = static_cast<std::uint64_t>(output.width()) << 32 | output.height();
        all_words_[words_++] =
            static_cast<std::uint64_t>(output.channels()) << 8 | static_cast<int>(output.depth());
        std::copy(call.images.begin(), call.images.end(), all_images_.begin());
        all_images_[0] = &output;
    }

    core::CallName name() const { return {{all_words_.data(), words_}, {all_images_.data(), images_}}; }

private:
    static_assert(Call::max_words + 2 <= core::CallName::max_words &&
                  Call::max_images <= core::CallName::max_images);

    std::array<std::uint64_t, core::CallName::max_words> all_words_{};
    std::array<const Mat*, Call::max_images> all_images_{};
    std::size_t words_;
    std::size_t images_;
};

/// What such a call made last time. A wrong guess only makes a name that no stream knows.
struct OutputGuess {
    static std::uint64_t hash_of(const Call& call) noexcept {
        std::uint64_t hash = 0;
        for (const std::uint64_t word : call.words) hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
        return hash;
    }
    static OutputGuess& slot_for(std::uint64_t hash) noexcept {
        constexpr int slot_bits = 6;
        static thread_local std::array<OutputGuess, 1 << slot_bits> slots;
        return slots[hash >> (64 - slot_bits)];
    }

    std::uint64_t hash = 0;
    Size size;
    Type type;
};

bool await_users(const null_stream::Call& call, std::span<const Assignment> assignments) {
    std::vector<const Mat*> targets;
    std::vector<const ir::Node*> roots;
    for (const Assignment& assignment : assignments) {
        targets.push_back(&Access::target(assignment));
        roots.push_back(Access::node(Access::value(assignment)));
        if (const ir::Node* mask = Access::node(Access::mask(assignment))) roots.push_back(mask);
    }
    return call.await_users(targets, roots);
}

/// For an upload, a download or a plain copy, cv::cuda runs no kernel.
bool is_transfer(std::span<const Output> outputs) {
    return std::all_of(outputs.begin(), outputs.end(), [](const Output& output) {
        return ir::node_of(output.result->value).op == ir::Op::load && !output.result->mask.defined();
    });
}

const Stream& own_null_stream() {
    return null_stream::of_this_thread(current_device());
}

/// Lets a temporary that a scope never writes be used again at once.
void note_unwritten(std::span<const Output> outputs, const Stream& stream) {
    if (!Access::state(stream).deferring()) return;
    for (const Output& output : outputs) {
        if (core::Storage* storage = output.fresh ? Access::storage(output.target) : nullptr)
            storage->awaits_first_write = true;
    }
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

Queue Queue::enlisted(const Stream& stream) {
    if (!Access::state(stream).blocks) null_stream::enlist(stream);
    return Queue(stream);
}

Queue Queue::create(std::size_t cuda_flags) {
    if (cuda_flags > 1) fail("Stream", "unknown flags ", cuda_flags);
    const Device device = current_device();
    core::backend_of(device);  // It refuses a GPU inside a callback.
    const bool is_blocking = cuda_flags == 0 && device.is_cuda();
    return enlisted(is_blocking ? core::StreamState::open(cuda::make_blocking_queue(device.index()))
                                : Stream(device));
}

Queue Queue::wrap(void* cuda_stream, std::shared_ptr<void> owner) {
    if (cuda_stream == nullptr) return {};
    return enlisted(core::StreamState::open(core::backend_of(current_device()).wrap_queue(cuda_stream),
                                            std::move(owner)));
}

const Stream& Queue::named_stream() const {
    null_stream::finish_scope();
    return *stream_;
}

Stream Queue::native() const {
    return stream_ ? named_stream() : own_null_stream();
}

void* Queue::handle() const {
    null_stream::finish_scope();
    return stream_ ? Access::state(*stream_).flushed_queue_for("cudaPtr").native_handle() : nullptr;
}

Mat Queue::allocate(Size size, Type type, bool continuous) const {
    core::StreamState& state = Access::state(stream_ ? *stream_ : own_null_stream());
    const Device device = state.queue_for("create").device;
    return allocate_pitched(size, type, continuous, [&](Size padded, Type element) {
        if (padded.empty()) return Mat(padded, element, Memory::device, device);
        core::check_shape("create", padded, element);
        return state.call("create", [&] {
            if (stream_) state.evaluator.follow_capture();
            return state.evaluator.allocate(padded, element);
        });
    });
}

void Queue::write(Span<const Output> outputs) const {
    const Stream& stream = stream_ ? named_stream() : own_null_stream();
    note_unwritten(outputs, stream);
    // The usual call needs no list.
    const bool is_usual = outputs.size() == 1 && is_plain(outputs[0]) && !outputs[0].result->mask.defined();
    std::vector<Assignment> assignments;
    if (!is_usual) {
        for (const Output& output : outputs) add_assignments(output, assignments);
    }
    const auto queue_work = [&] {
        is_usual ? Access::state(stream).write(outputs[0].target, outputs[0].result->value)
                 : eval(assignments, stream);
    };
    if (stream_) return queue_work();
    const null_stream::Call call(stream);
    const bool uses_host = is_usual ? call.await_users(std::array{&outputs[0].target},
                                                       std::array{Access::node(outputs[0].result->value)})
                                    : await_users(call, assignments);
    queue_work();
    // In a scope, only a call whose memory the host may touch next has to block.
    if (!Access::state(stream).deferring() || uses_host) call.finish(!is_transfer(outputs));
}

void Queue::write(const Output& output, const Call& call) const {
    const Result& result = *output.result;
    const bool makes_output = call.images[0] == nullptr;
    if (!stream_ || output.fresh != makes_output || result.continuous || !is_plain(output) ||
        (makes_output && (result.mask.defined() || Access::state(*stream_).deferring())))
        return write({&output, 1});
    const Expr value =
        result.mask.defined() ? select(result.mask, result.value, output.target) : result.value;
    std::optional<NameWithOutput> full;
    if (makes_output) {
        const std::uint64_t hash = OutputGuess::hash_of(call);
        OutputGuess::slot_for(hash) = {hash, result.size, result.type};
        full.emplace(call, output.target);
    }
    const core::CallName name = full ? full->name() : core::CallName{call.words, call.images};
    Access::state(named_stream()).write(output.target, value, &name);
}

Mat Queue::repeat_into_new(const Call& call) const {
    const std::uint64_t hash = OutputGuess::hash_of(call);
    const OutputGuess guess = OutputGuess::slot_for(hash);
    if (!stream_ || guess.hash != hash || guess.size.empty() || Access::state(*stream_).deferring())
        return {};
    Mat made = allocate(guess.size, guess.type, false);
    if (!Access::state(named_stream()).repeat(NameWithOutput(call, made).name())) return {};
    return made;
}

bool Queue::repeat(const Call& call) const {
    return stream_ && Access::state(named_stream()).repeat({call.words, call.images});
}

Scalar Queue::fetch(const Expr& value) const {
    if (stream_) return pixfuse::fetch(value, named_stream());
    const Stream& own = own_null_stream();
    const null_stream::Call call(own);
    call.await_users({}, std::array{Access::node(value)});
    Scalar numbers = pixfuse::fetch(value, own);
    call.finish(true);
    return numbers;
}

bool Queue::done() const {
    if (stream_) return stream_->done();
    const Stream& own = own_null_stream();
    return null_stream::earlier_streams(own.device()).done() && own.done();
}

void Queue::synchronize() const {
    if (stream_) return stream_->synchronize();
    null_stream::Call(own_null_stream()).finish(false);
}

void Queue::call(std::function<void(int)> callback) const {
    if (stream_) return named_stream().call(std::move(callback));
    const Stream& own = own_null_stream();
    const null_stream::Call call(own);
    own.call(std::move(callback));
    call.finish(false);
}

void Queue::wait(const Marker& marker) const {
    const auto latest = marker.state_->latest();
    if (!latest) return;
    if (!stream_) return latest->synchronize();
    Access::state(named_stream()).event_queue_for("waitEvent").wait(latest);
}

void Queue::record(Marker& marker) const {
    const Stream& stream = stream_ ? named_stream() : own_null_stream();
    std::optional<null_stream::Call> call;
    if (!stream_) call.emplace(stream);
    core::Queue& queue = Access::state(stream).event_queue_for("record");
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
    return Graph::capture(named_stream(), calls);
}

void Queue::replay(const Graph& graph) const {
    if (stream_) return graph.replay(named_stream());
    const Stream& own = own_null_stream();
    const null_stream::Call call(own);
    call.await_users(graph);
    graph.replay(own);
    call.finish(true);
}

void as_null_call(const Stream& stream, const std::vector<Output>& outputs,
                  const std::function<void()>& work) {
    const null_stream::Call call(stream);
    work();
    call.finish(outputs.empty() || !is_transfer(outputs));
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
        flush();
    } catch (...) {
        state.keep_current_error();
    }
}

void Scope::flush() const {
    blocks_ ? null_stream::Call(stream_).finish(true) : scope_->flush();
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
