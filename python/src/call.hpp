#pragma once

#include <pixfuse/eval.hpp>

#include <span>

#include "channel_guess.hpp"
#include "import.hpp"

namespace pixfuse::python {

/// Thrown for an object that is no expression, number or array. It becomes a TypeError, unless it is caught
/// to let that object handle the call.
struct NotAnOperand {
    nb::object object;
    std::string message;
};

/// An output.
struct Target {
    bool is_bool() const { return traits.kind == Kind::boolean; }

    Mat mat;
    Traits traits;
    BufferRef buffer;  ///< Null for one of the HomeArrays.
};

/// One call from Python: its name for errors, and the memory that its arguments stand for.
///
/// With Tenure::lasting it makes expressions, by lazy(). With any other it computes.
class Call {
public:
    explicit Call(std::string_view operation, Tenure tenure = Tenure::queued)
        : name(operation), tenure_(tenure) {}
    /// For an operation, which is lazy unless it has an output.
    static Tenure tenure_for(nb::handle out) { return out.is_none() ? Tenure::lasting : Tenure::brief; }

    /// Bare arrays take the layout of an operand that has a name for it, so show all operands before any is
    /// read.
    void look_at(nb::handle object);
    /// As an operation reads it.
    Term term(nb::handle object, Purpose purpose = Purpose::operand);
    /// As term(), but an int64 value stays that.
    Term whole_term(nb::handle object, Purpose purpose = Purpose::operand);
    Expr operand(nb::handle object, Purpose purpose = Purpose::operand) { return term(object, purpose).expr; }
    /// A Mat or an array, which the caller then passes to read() if it does.
    Imported import(nb::handle object, Purpose purpose) const {
        return import_array(name, object, purpose, tenure_, has_layout(purpose) ? naming : Naming());
    }
    void read(const BufferRef& buffer);
    /// The quick way to a PyTorch or CuPy array, if it and the call allow that.
    std::optional<HomeArrays::Array> take_at_home(nb::handle object, bool is_output) {
        return tenure_ == Tenure::brief ? home_arrays_.take(name, object, is_output, naming, uses)
                                        : std::nullopt;
    }
    /// A Mat or an array, to be written. A bare array has the value's layout, if its rank allows.
    Target output(nb::handle object, const Term& value = {});
    /// Keeps an operand alive that only a sequence's iterator has.
    void hold(std::vector<nb::object> operands) { held_ = std::move(operands); }

    const Sources& sources() const { return sources_; }

    /// What an operation made of the operands so far, with the traits that follow from theirs.
    Term result(Expr expr, Kind kind = Kind::plain) const;
    /// The kind of a result that holds only values of the operands. A 0 suits any, and a 1 suits bools.
    Kind shared_kind() const;

    void set_has_parts(bool has_parts) { history_.has_parts = has_parts; }

    /// Exprs of what has been read. They end the call.
    nb::object lazy(Term term);
    nb::tuple lazy_all(std::span<const Term> terms);

    /// Computes each value into its output, in that one's depth. Null and None stand for a new Mat, which is
    /// put in their place. `objects`, if given, are where the values came from, and keep their results.
    void evaluate(std::span<const Term> values, std::span<nb::object> outputs, const Expr& mask = {},
                  StreamRef bound = {}, std::span<const nb::object> objects = {});
    nb::object evaluate(const Term& value, nb::handle output = {}, const Expr& mask = {},
                        StreamRef bound = {}, nb::handle object = {});
    /// As evaluate(), with a sequence of outputs or None.
    nb::tuple evaluate_all(std::span<const Term> values, nb::handle outputs, const Expr& mask = {},
                           StreamRef bound = {}, std::span<const nb::object> objects = {});

    const std::string_view name;
    Uses uses;
    ChannelGuess channels;
    Naming naming;
    bool broadcasts = false;     ///< Beside a larger image that has a named layout, one pixel is a scalar.
    Axes axes;                   ///< Of the result.
    bool reads_gpu_mat = false;  ///< On the CPU, one may be in host memory that it shares.
    /// Of new Mats. Without a value: host memory if all else that the call touches is, and else the device's.
    std::optional<Memory> fresh_memory = Memory::device;

private:
    static bool has_layout(Purpose purpose) { return purpose < Purpose::table; }

    Term lazy_term(nb::handle object, const Value& value);
    Term term_of(nb::handle object, Purpose purpose);

    const Tenure tenure_;
    HomeArrays home_arrays_;
    std::vector<nb::object> held_;
    Buffers polled_;  ///< Tensors that this call has asked about writes.
    Sources sources_;
    History history_;
    std::optional<Kind> shared_kind_;
    bool has_one_ = false;
    bool has_named_image_ = false;  ///< Of more than one pixel.
};

/// The value as `output` holds it.
Expr as_stored_in(const Target& output, const Term& value);

}  // namespace pixfuse::python
