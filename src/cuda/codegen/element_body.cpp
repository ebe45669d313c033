#include <map>

#include "cuda/codegen/body_writer.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Family;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// Pulls one element at a time from the stores back to the loads. A value is a Vec of one element, and a
/// channel is a run-time number, so the code does not grow with the channel count.
class ElementBodyWriter : BodyWriter {
public:
    using BodyWriter::BodyWriter;

    std::string write() && {
        line("static constexpr int channels = ", shape_.channels, ";");
        write_totals();
        write_begin();
        write_apply();
        write_results("finish_channel(int c)", true);
        write_results("finish()", false);
        return std::move(code_);
    }

private:
    /// Arithmetic on single numbers, which is mostly in 64F, is done once and not for each element.
    void write_begin() {
        std::vector<int> numbers;
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            const Instruction& i = program_.code[index];
            if (i.stage != Stage::before || i.type.channels != 1 || ir::family(i.op) != Family::elementwise)
                continue;
            numbers.push_back(index);
            line("Vec<", type_name(i.type.depth), ", 1> number", index, ";");
        }
        line("__forceinline__ void begin() {\ntotals.reset();");
        for (const int index : numbers) {
            const std::string computed = value(index, "0");
            line("number", index, " = ", computed, ";");
        }
        line("}");
        known_.clear();
        for (const int index : numbers) known_[{index, "0"}] = text("number", index);
    }

    void write_apply() {
        line("__forceinline__ void apply(int x, int y, int c) {");
        for (const ir::Store& store : program_.stores) {
            if (program_.code[store.value].stage != Stage::pixel) continue;
            const int channels = program_.code[store.value].type.channels;
            const bool has_fewer = channels < shape_.channels;
            if (has_fewer) line("if (c < ", channels, ") {");
            const std::string stored = has_fewer ? scoped_value(store.value, "c") : value(store.value, "c");
            line("store<Access::elements>(", plane(store.view), ", x * ", channels, " + c, y, ", stored,
                 ");");
            if (has_fewer) line("}");
        }
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            if (ir::family(program_.code[index].op) != Family::reduction) continue;
            const std::string reduced = operands(program_.code[index], "c");
            line("totals.r", index, ".add(", reduced, ", x, y);");
        }
        line("}");
    }

    // The planner gives a wide kernel nothing to compute from its reductions.
    void write_results(const char* function, bool per_channel) {
        line("__forceinline__ void ", function, " {");
        for (const ir::Store& store : program_.stores) {
            const Instruction& i = program_.code[store.value];
            if (i.stage != Stage::after || per_channel != (i.type.channels > 1 && !ir::is_extremum(i.op)))
                continue;
            line("store<Access::elements>(", plane(store.view), per_channel ? ", c" : ", 0", ", 0, ",
                 result(store.value), ");");
        }
        line("}");
    }

    /// The name of a variable that holds the instruction's element in `channel`.
    std::string value(int index, std::string channel) {
        const Instruction& i = program_.code[index];
        if (i.type.channels == 1) channel = "0";
        if (i.op == Op::splat || i.op == Op::repeat) return value(i.in[0], channel);
        if (i.op == Op::pick)
            return value(i.in[0], text("(", channel, " + ", i.variant.first_channel(), ")"));
        if (const auto known = known_.find({index, channel}); known != known_.end()) return known->second;
        std::string name = text("v", variables_++);
        if (i.op == Op::join) {
            write_join(i, channel, name);
        } else if (i.op == Op::fold_min || i.op == Op::fold_max) {
            write_fold(i, name);
        } else {
            const std::string initial = expression(i, channel);
            line("const auto ", name, " = ", initial, ";");
        }
        return known_[{index, channel}] = name;
    }

    std::string operands(const Instruction& i, const std::string& channel) {
        std::string list;
        for (const int operand : i.in) {
            if (operand >= 0) list += (list.empty() ? "" : ", ") + value(operand, channel);
        }
        return list;
    }

    std::string expression(const Instruction& i, const std::string& channel) {
        const char* element = type_name(i.type.depth);
        const std::string at = i.stage == Stage::pixel ? "x, y" : "0, 0";
        switch (i.op) {
            case Op::constant:
                return text("constant_at<", element, ">(", payload(i.payload), ", ", channel, ")");
            case Op::inside:
                return text("inside<1>(source_rect(", payload(i.payload), "), ", at, ", ", follower(i), ")");
            case Op::load:
                return text("load_element<", element, ", ", i.type.channels, ">(", plane(i.view), ", ", at,
                            ", ", channel, ", ", follower(i), ")");
            case Op::position:
                return text("position<1, ", i.variant.axis(), ">(", at, ", ", follower(i), ")");
            case Op::sample: {
                const std::string source = bordered(i, 1, channel, value(i.in[1], channel));
                return sample(i, "1", source, whole_pixel(i.in[0]));
            }
            case Op::bilateral:
                return text("element_of(",
                            window(i, "1", bordered(i, i.type.channels, "0", whole_pixel(i.in[0]))), ", ",
                            channel, ")");
            case Op::resize: return resize(i, "1", 1, text("pixel_by_pixel(", sampler(i, channel), ")"));
            case Op::filter:
                return text("filter_element<", element, ", ", i.variant.filter_form().packed(), ", ",
                            i.variant.frame().packed(), ">(", sampler(i, channel), ", ", payload(i.weights),
                            ", arguments.geometry, x, y)");
            case Op::neighbour:
                return text("neighbour<", element, ", ", i.variant.frame().packed(), ">(",
                            bordered(i, 1, channel, value(i.in[0], channel)), ", x, y)");
            case Op::lookup:
                return text("lookup<", element, ", ", i.variant.table_channels(), ">(", plane(i.view), ", ",
                            operands(i, channel), ", ", channel, ")");
            default:
                if (ir::family(i.op) != Family::window) return elementwise(i, operands(i, channel));
                return window(i, "1", bordered(i, 1, channel, value(i.in[0], channel)));
        }
    }

    /// All the channels of a narrow value.
    std::string whole_pixel(int index) {
        const int channels = program_.code[index].type.channels;
        std::string elements;
        for (int c = 0; c < channels; ++c) elements += (c > 0 ? ", " : "") + value(index, std::to_string(c));
        return text("op::join<1, ", channels, ">(", elements, ")");
    }

    /// A function from coordinates to that channel of a stencil's source.
    std::string sampler(const Instruction& stencil, const std::string& channel) {
        ElementBodyWriter inner(program_.sources[stencil.source], shape_);
        inner.variables_ = variables_;  // Or its names could hide one in `channel`.
        const std::string sampled = inner.value(inner.program_.stores[0].value, channel);
        return text("[&](int x, int y) {\n", inner.code_, "return ", sampled, ";\n}");
    }

    /// As value(), inside braces that are already open: what it declares is forgotten afterwards.
    std::string scoped_value(int index, const std::string& channel) {
        auto outer = known_;
        std::string name = value(index, channel);
        known_ = std::move(outer);
        return name;
    }

    void write_join(const Instruction& join, const std::string& channel, const std::string& name) {
        line("Vec<", type_name(join.type.depth), ", 1> ", name, "{};");
        for (int first = 0; const int part : join.in) {
            if (part < 0) break;
            const int end = first + program_.code[part].type.channels;
            line("if (", channel, " >= ", first, " && ", channel, " < ", end, ") {");
            const std::string chosen = scoped_value(part, text("(", channel, " - ", first, ")"));
            line(name, " = ", chosen, ";\n}");
            first = end;
        }
    }

    void write_fold(const Instruction& fold, const std::string& name) {
        const std::string channel = name + "_channel";
        line("Vec<", type_name(fold.type.depth), ", 1> ", name, "{};");
        line("#pragma unroll 1\nfor (int ", channel, " = 0; ", channel, " < ",
             program_.code[fold.in[0]].type.channels, "; ++", channel, ") {");
        const std::string next = scoped_value(fold.in[0], channel);
        line(name, " = ", channel, " == 0 ? ", next, fold.op == Op::fold_min ? " : op::min(" : " : op::max(",
             name, ", ", next, ");\n}");
    }

    std::map<std::pair<int, std::string>, std::string> known_;
    int variables_ = 0;
};

}  // namespace

std::string write_element_body(const ir::Program& program, const KernelShape& shape) {
    return ElementBodyWriter(program, shape).write();
}

}  // namespace pixfuse::cuda
