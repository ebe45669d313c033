#include "call.hpp"

#include "submission.hpp"

namespace pixfuse::python {

void Call::refuse_operand(nb::handle object) const {
    throw NotAnOperand{nb::borrow(object),
                       std::string(name) + ": " + text_of(support("explain_operand")(object))};
}

Expr Call::operand(const Value& value) {
    add_once(uses.reads, value.sources);
    return value.expr;
}

Expr Call::operand(nb::handle object, Role role) {
    if (const Value* value = instance<Value>(object)) return operand(*value);
    if (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr())) return scalar_of(name, object);
    if (is_sequence(object))
        return role == Role::table ? operand(support("as_table")(object), role) : scalar_of(name, object);
    Imported imported = import_array(name, object, role);
    if (imported.image) return operand(*imported.image);
    if (!imported.numbers) refuse_operand(object);
    return *imported.numbers;
}

Image Call::output(nb::handle object) {
    std::optional<Image> image = import_array(name, object, Role::output).image;
    if (!image) refuse_type(name, "an output is a Mat or an array, not " + type_name_of(object));
    if (image->buffer()->read_only && !image->mat.empty()) refuse_value(name, "the output is read-only");
    add_once(uses.writes, image->buffer());
    return std::move(*image);
}

nb::object Call::lazy(Expr expr) const& {
    return nb::cast(Value{std::move(expr), uses.reads});
}

nb::object Call::lazy(Expr expr) && {
    return nb::cast(Value{std::move(expr), std::move(uses.reads)});
}

void Call::evaluate(std::span<const Expr> values, std::span<nb::object> outputs, const Expr& mask,
                    LaneRef lane) {
    const auto is_new = [&](std::size_t index) {
        return !outputs[index].is_valid() || outputs[index].is_none();
    };
    std::vector<Mat> targets(values.size());
    std::vector<Assignment> assignments;
    std::vector<Image> given;
    assignments.reserve(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (is_new(index)) {
            assignments.emplace_back(targets[index], values[index], mask);
        } else {
            const Image image = output(outputs[index]);
            assignments.emplace_back(image.mat, values[index], mask);
            if (values.size() > 1) given.push_back(image);
        }
    }
    check_apart(name, given);
    if (mask.defined()) add_once(uses.reads, uses.writes);
    if (!lane) lane = lane_for(uses);

    Submission::run(lane, uses, [&] { eval(assignments, lane->stream); });
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (!is_new(index)) continue;
        const Mat& fresh = targets[index];
        outputs[index] = nb::cast(Image(fresh, Submission::adopt(lane, fresh), values[index].is_scalar()));
    }
}

nb::object Call::evaluate(const Expr& value, nb::handle output, const Expr& mask, LaneRef lane) {
    nb::object result = nb::borrow(output);
    evaluate({&value, 1}, {&result, 1}, mask, std::move(lane));
    return result;
}

nb::tuple Call::evaluate_all(std::span<const Expr> values, nb::handle outputs, const Expr& mask,
                             LaneRef lane) {
    std::vector<nb::object> results;
    results.reserve(values.size());
    if (outputs.is_none()) {
        results.resize(values.size());
    } else {
        if (!has_items(outputs))
            refuse_type(name, "several values need a sequence of outputs, not " + type_name_of(outputs));
        for (const nb::handle item : outputs) results.push_back(nb::borrow(item));
        if (results.size() != values.size()) {
            refuse_value(name, "there are " + std::to_string(values.size()) + " values and " +
                                   std::to_string(results.size()) + " outputs");
        }
    }
    evaluate(values, results, mask, std::move(lane));
    nb::list list;
    for (const nb::object& result : results) list.append(result);
    return nb::tuple(list);
}

Image Call::download(const Expr& value) {
    const LaneRef lane = lane_for(uses);
    Mat pixels;
    Submission::run(lane, uses, [&] { pixels = pixfuse::download(value, lane->stream); });
    return {pixels, std::make_shared<Buffer>(pixels), value.is_scalar()};
}

}  // namespace pixfuse::python
