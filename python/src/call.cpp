#include "call.hpp"

#include <pixfuse/arithmetic.hpp>

#include <algorithm>

#include "kinds.hpp"
#include "laziness.hpp"
#include "submission.hpp"
#include "wide_integers.hpp"

namespace pixfuse::python {
namespace {

bool is_zero_or_one(nb::handle object) {
    int overflow = 0;
    const long number = PyLong_Check(object.ptr()) ? PyLong_AsLongAndOverflow(object.ptr(), &overflow) : -1;
    return number == 0 || number == 1;
}

bool is_missing(const nb::object& output) {
    return !output.is_valid() || output.is_none();
}

std::vector<Expr> expressions_of(std::span<const Term> terms) {
    std::vector<Expr> expressions;
    expressions.reserve(terms.size());
    for (const Term& term : terms) expressions.push_back(term.expr);
    return expressions;
}

Naming naming_of_output(const Term& value) {
    if (!value.traits.axes.is_named() || value.layout() == Layout::hwc) return {};
    return {value.layout(), false, value.traits.axes.has_items && value.channels() == 1};
}

/// An empty Mat, which eval() replaces with one for the value in that memory.
Mat wish_for(const Term& value, Memory memory) {
    const bool is_planar = value.traits.axes.is_planar && !value.expr.is_scalar() && !value.is_int64();
    if (!is_planar && memory == Memory::device) return {};
    return Mat::batch(1, {}, {}, is_planar ? Channels::planar : Channels::interleaved, memory, Device::cpu());
}

/// An expression that a call computes as a whole, into a Mat that can then stand for it.
struct Keeper {
    nb::handle value;
    Target output;
};

/// Null for anything but an expression that has operands to let go of.
Value* lazy_value_in(nb::handle object) {
    Value* value = instance<Value>(object);
    if (value == nullptr || value->buffer || value->history.length == 0) return nullptr;
    return value->sources.empty() && value->expr.is_scalar() ? nullptr : value;
}

/// An output that the program gave is likely to be written again, so the expression falls back on it only
/// when its operands are gone.
void note_copy(const Keeper& keeper) {
    Value& value = *instance<Value>(keeper.value);
    const Target& output = keeper.output;
    if (!std::ranges::all_of(value.sources, &Source::is_current))
        return keep_result(keeper.value, output.mat, output.buffer);
    value.copy = std::make_shared<Value::Copy>(Value::Copy{output.mat, Source(output.buffer)});
}

}  // namespace

Expr as_stored_in(const Target& output, const Term& value) {
    if (output.traits.kind == Kind::int64) return value.is_int64() ? value.expr : halves_of(value.expr);
    const Term number = narrowed(value);
    if (output.is_bool()) return as_bool(number).expr;
    const Depth depth = output.mat.depth();
    return number.expr.depth() == depth ? number.expr : convert(number.expr, depth);
}

void Call::look_at(nb::handle object) {
    const Value* value = instance<Value>(object);
    if (value == nullptr || !value->traits.axes.is_named() || value->expr.is_scalar()) return;
    if (!naming.layout) naming.layout = value->layout();
    has_named_image_ |= value->expr.size().area() > 1;
}

void Call::read(const BufferRef& buffer) {
    if (tenure_ != Tenure::lasting) return add_once(uses.reads, buffer);
    if (buffer->has_mat && buffer->tensor) {
        buffer->tensor.look_for_sharing();
        buffer->poll();
    }
    if (sources_.empty()) sources_.reserve(4);
    if (sources_.empty() || sources_.back().buffer != buffer || !sources_.back().is_current())
        sources_.emplace_back(buffer);
}

Term Call::lazy_term(nb::handle object, const Value& value) {
    if (tenure_ == Tenure::lasting) {
        inherit(name, object, sources_, history_);
        return static_cast<const Term&>(value);
    }
    Tracing::check_not_tracing();
    check_current(name, value, polled_);
    for (const Source& source : value.sources) {
        add_once(uses.reads, source.buffer);
        // A long list would take longer to search than its tensors to ask.
        if (source.buffer->tensor && polled_.size() < 8) add_once(polled_, source.buffer);
    }
    if (is_temporary(object)) uses.spared.push_back(nb::borrow(object));
    return static_cast<const Term&>(value);
}

Term Call::term_of(nb::handle object, Purpose purpose) {
    if (const Value* value = instance<Value>(object)) {
        if (!value->buffer) return lazy_term(object, *value);
        read(value->buffer);
        return static_cast<const Term&>(*value);
    }
    if (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr())) return numbers_of(name, object);
    if (is_sequence(object))
        return has_layout(purpose) ? numbers_of(name, object) : term_of(support("as_table")(object), purpose);
    if (auto array = purpose == Purpose::operand ? take_at_home(object, false) : std::nullopt)
        return {read_of(array->pixels, array->is_scalar), array->traits};
    Imported imported = import(object, purpose);
    if (imported.image) {
        read(imported.image->buffer);
        return {std::move(imported.image->expr), imported.image->traits};
    }
    if (const Traits traits = imported.traits_of_numbers; imported.numbers)
        return {traits.kind == Kind::boolean ? convert(*imported.numbers, Depth::u8) : *imported.numbers,
                traits};
    throw NotAnOperand{nb::borrow(object),
                       std::string(name) + ": " + text_of(support("explain_operand")(object))};
}

Term Call::whole_term(nb::handle object, Purpose purpose) {
    Term found = term_of(object, purpose);
    const Axes& own = found.traits.axes;
    if (purpose == Purpose::rows || !own.is_named()) return found;
    const bool has_items = axes.has_items || own.has_items;
    if (own.keeps_channels && !axes.keeps_channels && has_layout(purpose) && !found.expr.is_scalar())
        axes = own;
    axes.has_items = has_items;
    return found;
}

Term Call::term(nb::handle object, Purpose purpose) {
    Term found = whole_term(object, purpose);
    if (found.is_int64()) found = narrowed(std::move(found));
    if (purpose == Purpose::rows) return found;
    // As PyTorch's users write a mean or a gain: (1, 3, 1, 1).
    if (broadcasts && has_named_image_ && has_layout(purpose) && found.expr.size().area() == 1)
        found.expr = as_scalar(found.expr);
    if (purpose != Purpose::table) channels.add(found);
    if (!found.is_bool() && is_zero_or_one(object)) {
        has_one_ |= PyLong_AsLong(object.ptr()) == 1;
    } else {
        shared_kind_ =
            shared_kind_.value_or(found.traits.kind) == found.traits.kind ? found.traits.kind : Kind::plain;
    }
    return found;
}

Target Call::output(nb::handle object, const Term& value) {
    naming = naming_of_output(value);
    Target target;
    if (const Image* mat = instance<Image>(object)) {
        target = {mat->mat, mat->traits, mat->buffer};
    } else if (auto array = take_at_home(object, true)) {
        return {std::move(array->pixels), array->traits};
    } else {
        std::optional<Image> image = import(object, Purpose::output).image;
        if (!image) refuse_type(name, "an output is a Mat or an array, not " + type_name_of(object));
        target = {std::move(image->mat), image->traits, std::move(image->buffer)};
    }
    if (target.buffer->read_only && !target.mat.empty()) refuse_value(name, "the output is read-only");
    add_once(uses.writes, target.buffer);
    return target;
}

Kind Call::shared_kind() const {
    const Kind kind = stored_traits({shared_kind_.value_or(Kind::plain)}).kind;
    return kind != Kind::boolean && has_one_ ? Kind::plain : kind;
}

Term Call::result(Expr expr, Kind kind) const {
    const bool guessed = channels.applies_to(expr);
    if ((kind == Kind::boolean || kind == Kind::mask) && expr.depth() != Depth::u8) kind = Kind::plain;
    if (kind == Kind::complex && expr.channels() != 2) kind = Kind::plain;
    Axes shown = axes;
    shown.has_items |= expr.items() != 1;
    return {std::move(expr), {kind, guessed, {}, shown}};
}

nb::object Call::lazy(Term term) {
    ++history_.length;
    nb::object value = nb::cast(Value{std::move(term), nullptr, std::move(sources_), history_});
    settle(name, {&value, 1});
    return value;
}

nb::tuple Call::lazy_all(std::span<const Term> terms) {
    ++history_.length;
    std::vector<nb::object> values;
    values.reserve(terms.size());
    for (const Term& term : terms) values.push_back(nb::cast(Value{term, nullptr, sources_, history_}));
    settle(name, values);
    return tuple_of(values);
}

void Call::evaluate(std::span<const Term> values, std::span<nb::object> outputs, const Expr& mask,
                    StreamRef bound, std::span<const nb::object> objects) {
    if (mask.defined() || Tracing::current() != nullptr || (bound && bound->captured != nullptr))
        objects = {};
    const auto is_kept = [&](std::size_t index) {
        return !objects.empty() && lazy_value_in(objects[index]) != nullptr;
    };
    std::vector<Assignment> assignments;
    std::vector<Mat> fresh;
    std::vector<Keeper> keepers;
    assignments.reserve(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
        const Term& value = values[index];
        const bool may_keep = is_kept(index);
        if (is_missing(outputs[index])) {
            fresh.reserve(values.size());  // The assignments point into it.
            assignments.emplace_back(fresh.emplace_back(wish_for(value, Memory::device)), value.expr, mask);
            if (values.size() > 1 && may_keep) uses.spared.push_back(objects[index]);
            continue;
        }
        const Target image = output(outputs[index], value);
        assignments.emplace_back(image.mat, as_stored_in(image, value), mask);
        if (may_keep && image.buffer && !image.buffer->owner && image.buffer->shows_writes() &&
            image.mat.type() == value.expr.type() && (value.is_bool() || !image.is_bool())) {
            keepers.push_back({objects[index], image});
            uses.spared.push_back(objects[index]);
        }
    }
    if (values.size() > 1 && std::ranges::any_of(uses.writes, &Buffer::is_staged)) {
        std::vector<Image> given;
        for (std::size_t index = 0; index < values.size(); ++index) {
            naming = naming_of_output(values[index]);
            if (!is_missing(outputs[index]))
                given.push_back(import(outputs[index], Purpose::output).image.value());
        }
        check_apart(name, given);
    }
    if (mask.defined()) add_once(uses.reads, uses.writes);

    const bool on_host = !bound && stays_on_host(uses);
    if (fresh_memory.value_or(on_host ? Memory::host : Memory::device) == Memory::host) {
        auto mat = fresh.begin();
        for (std::size_t index = 0; index < values.size(); ++index) {
            if (is_missing(outputs[index])) *mat++ = wish_for(values[index], Memory::host);
        }
    }
    const bool ends_on_host = on_host && (fresh.empty() || fresh.front().memory() == Memory::host);
    if (!bound) bound = ends_on_host ? stream_for_host_work(expressions_of(values)) : stream_for(uses);
    Submission::run(bound, uses, [&] { eval(assignments, bound->stream); });

    std::ranges::for_each(keepers, note_copy);
    auto pixels = fresh.begin();
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (!is_missing(outputs[index])) continue;
        const Image image(*pixels, Submission::adopt(bound, *pixels), values[index].expr.is_scalar(),
                          stored_traits(values[index].traits));
        ++pixels;
        outputs[index] = nb::cast(image);
        if (is_kept(index)) keep_result(objects[index], image.mat, image.buffer);
    }
}

nb::object Call::evaluate(const Term& value, nb::handle output, const Expr& mask, StreamRef bound,
                          nb::handle object) {
    nb::object result = nb::borrow(output);
    const nb::object held = nb::borrow(object);
    evaluate({&value, 1}, {&result, 1}, mask, std::move(bound), {&held, object.is_valid() ? 1U : 0U});
    return result;
}

nb::tuple Call::evaluate_all(std::span<const Term> values, nb::handle outputs, const Expr& mask,
                             StreamRef bound, std::span<const nb::object> objects) {
    std::vector<nb::object> results(outputs.is_none() ? values.size() : 0);
    if (!outputs.is_none()) {
        if (!has_items(outputs))
            refuse_type(name, "several values need a sequence of outputs, not " + type_name_of(outputs));
        results = items_of(outputs);
        if (results.size() != values.size()) {
            refuse_value(name, "there are " + std::to_string(values.size()) + " values and " +
                                   std::to_string(results.size()) + " outputs");
        }
    }
    evaluate(values, results, mask, std::move(bound), objects);
    return tuple_of(results);
}

}  // namespace pixfuse::python
