#include "laziness.hpp"

#include <pixfuse/arithmetic.hpp>
#include <pixfuse/detail/formula.hpp>

#include <algorithm>

#include "call.hpp"
#include "submission.hpp"

namespace pixfuse::python {
namespace {

// Past either of these, an expression would hardly be one kernel anyway.
constexpr int max_length = 64;
constexpr std::size_t max_sources = 24;
// Past this many bytes it may hold only a few images. The program may well hold all but the copies itself.
constexpr std::size_t max_held_bytes = std::size_t{64} << 20;
constexpr std::size_t max_large_sources = 8;
constexpr std::size_t max_large_copies = 3;

// Sums that are kept in a list, to be read later, may hold this much between them.
constexpr std::size_t max_bytes_under_scalars = std::size_t{256} << 20;

using Values = std::span<const nb::object>;

Value& value_in(nb::handle object) {
    return *nb::inst_ptr<Value>(object);
}

template <class Pixels>
std::size_t bytes_in(const Pixels& pixels) {
    return static_cast<std::size_t>(pixels.size().area()) * size_of(pixels.type()) * pixels.items();
}

std::size_t bytes_of(const Buffer& buffer) {
    return bytes_in(buffer.pixels);
}

bool has_outgrown(const Value& value) {
    if (value.history.length > max_length || value.sources.size() > max_sources) return true;
    if (value.sources.size() <= max_large_copies) return false;
    std::size_t bytes = 0;
    std::size_t copies = 0;
    for (const Source& source : value.sources) {
        bytes += bytes_of(*source.buffer);
        copies += source.buffer->is_private ? 1 : 0;
    }
    return bytes > max_held_bytes && (value.sources.size() > max_large_sources || copies > max_large_copies);
}

/// What a scalar's operands take; 0 for an image.
std::size_t bytes_under_scalar(const Value& value) {
    if (!value.expr.is_scalar()) return 0;
    std::size_t bytes = 0;
    for (const Source& source : value.sources) bytes += bytes_of(*source.buffer);
    return bytes;
}

bool is_current(const Value& value) {
    return std::ranges::all_of(value.sources, [](const Source& source) {
        source.buffer->poll();
        return source.is_current();
    });
}

void add_source(Sources& sources, const Source& source) {
    const auto is_same = [&](const Source& known) {
        return known.buffer == source.buffer && known.writes == source.writes;
    };
    if (sources.size() <= max_sources && std::ranges::any_of(sources, is_same)) return;
    if (sources.empty()) sources.reserve(4);
    sources.push_back(source);
    sources.back().reads = source.buffer->reads;
}

/// Where the result of a call that nobody asked for goes.
Memory memory_for(const Uses& uses) {
    return stays_on_host(uses) && !is_gpu_named() ? Memory::host : Memory::device;
}

BufferRef made_private(const nb::object& fresh) {
    const BufferRef& buffer = value_in(fresh).buffer;
    buffer->has_mat = false;
    buffer->is_private = true;
    return buffer;
}

/// Gives the values copies of these buffers in place of them.
void copy_sources(std::string_view operation, Values values, const Buffers& buffers) {
    Uses all;
    for (const nb::object& value : values) {
        for (const Source& source : value_in(value).sources) add_once(all.reads, source.buffer);
    }
    const Memory memory = memory_for(all);
    const StreamRef bound = memory == Memory::host ? default_stream(Device::cpu()) : stream_for(all);
    std::vector<Mat> originals;
    std::vector<Mat> copies;
    Buffers copied;
    for (const BufferRef& buffer : buffers) {
        Call call(operation);
        call.read(buffer);
        call.fresh_memory = memory;
        copied.push_back(made_private(call.evaluate(
            {buffer->pixels, {.axes = {.is_planar = buffer->pixels.planar()}}}, {}, {}, bound)));
        originals.push_back(buffer->pixels);
        copies.push_back(copied.back()->pixels);
    }
    for (const nb::object& object : values) {
        Value& value = value_in(object);
        value.expr = detail::Formula({&value.expr, 1}, originals).of(copies).front();
        for (Source& source : value.sources) {
            const auto found = std::ranges::find(buffers, source.buffer);
            if (found != buffers.end()) source = Source(copied[found - buffers.begin()]);
        }
    }
}

/// Makes the values independent of the buffers. A sum or a small crop is computed, which is less work than a
/// copy.
void detach(std::string_view operation, Values values, const Buffers& buffers) {
    std::size_t results = 0;
    std::size_t copies = 0;
    for (const nb::object& value : values) results += bytes_in(value_in(value).expr);
    for (const BufferRef& buffer : buffers) copies += bytes_of(*buffer);
    results <= copies / 4 ? compute(operation, values) : copy_sources(operation, values, buffers);
}

void detach_readers(const BufferRef& buffer, Values spared, bool only_recorded) {
    const auto is_it = [&](const Source& source) { return source.buffer == buffer; };
    std::vector<nb::object> readers;
    for (const nb::object& reader : buffer->readers()) {
        const Value& value = value_in(reader);
        if (std::ranges::none_of(value.sources, is_it) || value.history.is_traced ||
            (only_recorded && !value.history.is_recorded) ||
            std::ranges::any_of(spared, [&](nb::handle other) { return other.is(reader); }))
            continue;
        const std::shared_ptr<Value::Copy> copy = value.copy;
        if (copy && copy->source.is_current() && !is_it(copy->source)) {
            keep_result(reader, copy->pixels, copy->source.buffer);
        } else if (is_current(value)) {
            readers.push_back(reader);
        }
    }
    if (!readers.empty()) detach("eval", readers, {buffer});
}

/// Lets the thread compute what a recording must not hold.
struct Pause {
    ~Pause() { Tracing::current() = paused; }
    Tracing* paused = std::exchange(Tracing::current(), nullptr);
};

}  // namespace

void enrol(nb::handle value) {
    for (Source& source : value_in(value).sources) {
        if (source.buffer->has_mat) source.enrol(value);
    }
}

void settle(std::string_view operation, Values fresh) {
    if (fresh.empty() || value_in(fresh.front()).history.has_parts) return;
    Buffers unwatched;
    for (const Source& source : value_in(fresh.front()).sources) {
        if (!source.buffer->shows_writes() && source.is_current()) add_once(unwatched, source.buffer);
    }
    if (Tracing* recording = Tracing::current()) {
        add_once(recording->uncopied, unwatched);
        for (const nb::object& value : fresh) {
            value_in(value).history.is_recorded = true;
            value_in(value).history.is_traced = Tracing::is_tracing();
        }
    } else if (const Value& first = value_in(fresh.front());
               has_outgrown(first) ||
               (Weight::total > max_bytes_under_scalars && bytes_under_scalar(first) > 0)) {
        compute(operation, fresh);
    } else if (!unwatched.empty()) {
        detach(operation, fresh, unwatched);
    }
    for (const nb::object& value : fresh) enrol(value);
    if (Value& first = value_in(fresh.front()); Tracing::current() == nullptr && first.history.length > 0)
        first.weight = Weight(bytes_under_scalar(first));
}

void inherit(std::string_view operation, nb::handle operand, Sources& sources, History& history) {
    const Value& value = value_in(operand);
    const auto was_read = [](const Source& source) { return source.buffer->reads != source.reads; };
    bool was_computed =
        value.history.length > 0 && !value.sources.empty() && std::ranges::all_of(value.sources, was_read);
    // A fused function reads its Mats anew in each call, and this must keep its meaning.
    const bool is_captured = Tracing::is_tracing() && !value.history.is_traced && !value.sources.empty() &&
                             !value.has_own_result();
    // A running average that is shown in each frame would otherwise be a new kernel in each.
    const bool keeps_growing = was_computed && value.history.is_extension && Tracing::current() == nullptr;
    history.has_parts |= value.history.has_parts;
    if ((is_captured || keeps_growing) && !value.history.has_parts) {
        const Pause pause;
        compute(operation, std::array{nb::borrow(operand)});
        was_computed = false;
    }
    for (const Source& source : value.sources) add_source(sources, source);
    history.length = std::max(history.length, value.history.length);
    history.is_extension |= was_computed || value.history.is_extension;
}

void check_current(std::string_view operation, const Value& value, const Buffers& polled) {
    for (const Source& source : value.sources) {
        if (std::ranges::find(polled, source.buffer) == polled.end()) source.buffer->poll();
    }
    if (std::ranges::all_of(value.sources, &Source::is_current)) return;
    const Buffer& changed = *std::ranges::find_if_not(value.sources, &Source::is_current)->buffer;
    const char* cause =
        changed.tensor.counts_writes()
            ? "a tensor was changed in place after the expression was written; compute the expression first, "
              "or build it on a clone"
        : changed.shows_writes()
            ? "a Mat was changed by a call that used the expression; compute the expression first"
            : "the expression was written in a fused function or a capture, and its arrays may have changed "
              "since";
    refuse_value(operation, cause);
}

void protect_readers(const BufferRef& buffer, Values spared) {
    if (buffer->has_readers()) {
        detach_readers(buffer, spared, false);
        buffer->forget_readers();
    }
    ++buffer->writes;
}

void protect_recorded_readers(const BufferRef& buffer, Values spared) {
    detach_readers(buffer, spared, true);
    if (const Tracing* recording = Tracing::current()) {
        for (const BufferRef& other : recording->uncopied)
            other->writes += other->may_overlap(*buffer) ? 1 : 0;
    }
}

void compute(std::string_view operation, Values values) {
    constexpr std::size_t most_together = 512;
    for (; !values.empty(); values = values.subspan(std::min(most_together, values.size()))) {
        const Values some = values.first(std::min(most_together, values.size()));
        Call call(operation);
        std::vector<Term> terms;
        for (const nb::object& value : some) terms.push_back(call.whole_term(value));
        call.fresh_memory = memory_for(call.uses);
        std::vector<nb::object> results(some.size());
        call.evaluate(terms, results);
        for (std::size_t index = 0; index < some.size(); ++index) {
            const BufferRef buffer = made_private(results[index]);
            keep_result(some[index], buffer->pixels, buffer);
        }
    }
}

void keep_result(nb::handle value, const Mat& pixels, const BufferRef& buffer) {
    Value& kept = value_in(value);
    const bool is_slice = kept.history.is_slice_of_mat;
    // The old operands die last, as that may run any Python code.
    const Value old = std::exchange(
        kept, {{read_of(pixels, kept.expr.is_scalar()), kept.traits}, nullptr, {Source(buffer)}});
    kept.history.is_slice_of_mat = is_slice;
    enrol(value);
}

void keep_result(Value& value, const Scalar& numbers) {
    Value old;
    if (const Expr& expr = value.expr; !value.sources.empty() && !value.is_int64()) {
        const Expr known =
            expr.is_scalar() ? convert(numbers, expr.depth()) : fill(expr.size(), expr.type(), numbers);
        old = std::exchange(value, {{known, value.traits}});
    }
    value.numbers = std::make_shared<Scalar>(numbers);
}

Tracing::Tracing(Of what) : what_(what), outer_(std::exchange(current(), this)) {}

Tracing::~Tracing() {
    current() = outer_;
    for (const BufferRef& buffer : uncopied) ++buffer->writes;
}

Tracing*& Tracing::current() {
    static thread_local Tracing* innermost = nullptr;
    return innermost;
}

void Tracing::check_not_tracing() {
    if (!is_tracing()) return;
    refuse_value(
        "fuse",
        "the function's body runs without pixels, so it can't read or write any. Return expressions: "
        "use pixfuse's functions in place of NumPy's, select() in place of `if`, and `x = x + y` in place "
        "of `x += y`.");
}

}  // namespace pixfuse::python
