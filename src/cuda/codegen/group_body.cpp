#include "cuda/codegen/body_writer.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Family;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// One line per instruction. A value is a Vec of P pixels, where P is 1 for scalars and at a row's edges.
class GroupBodyWriter : BodyWriter {
public:
    using BodyWriter::BodyWriter;

    std::string write(bool shifted) && {
        line("static constexpr int pixels = ", shape_.pixels, ", unroll = ", shape_.unroll, ";");
        line("static constexpr Access access = Access::", shifted ? "shifted" : "aligned", ";");
        if (shifted) {
            line("static constexpr int anchor = ", shape_.streamed[0].view,
                 ", anchor_pixel_bytes = ", shape_.streamed[0].pixel_bytes, ";");
        }
        write_totals();
        write_begin();
        write_load();
        write_apply();
        write_finish();
        return std::move(code_);
    }

private:
    template <class Visit>
    void for_each(Stage stage, Visit visit) {
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            if (program_.code[index].stage == stage) visit(index, program_.code[index]);
        }
    }

    std::string value(int index) const {
        const Instruction& i = program_.code[index];
        return text(i.op == Op::load && i.stage == Stage::pixel ? "loaded.v" : "v", index);
    }

    std::string operands(const Instruction& i) const {
        std::string list;
        for (const int operand : i.in) {
            if (operand >= 0) list += (list.empty() ? "" : ", ") + value(operand);
        }
        return list;
    }

    std::string expression(int index) const {
        const Instruction& i = program_.code[index];
        const char* element = type_name(i.type.depth);
        const int channels = i.type.channels;
        if (ir::family(i.op) == Family::elementwise) return elementwise(i, operands(i));
        if (ir::family(i.op) == Family::reduction) return text("totals.r", index, ".result()");
        switch (i.op) {
            case Op::constant:
                return text("constant<", element, ", ", channels, ">(", payload(i.payload), ")");
            case Op::inside:
                return text("inside<P>(window(", payload(i.payload), "), x, y, ", follower(i.map), ")");
            case Op::lookup:
                return text("lookup<", element, ", ", i.detail, ">(", plane(i.view), ", ", operands(i), ")");
            case Op::load:
                if (i.map < 0)
                    return text("cuda::load<", element, ", P * ", channels, ", A>(", plane(i.view), ", x * ",
                                channels, ", y)");
                return text("load_mapped<", element, ", P, ", channels, ", ", program_.reverses_x(i.map),
                            ">(", plane(i.view), ", x, y, ", follower(i.map), ")");
            default:
                return text("op::", ir::name(i.op), "<P, ", channels, ">(", operands(i),
                            i.op == Op::pick ? text(", ", i.detail) : "", ")");
        }
    }

    void write_stores(Stage stage) {
        for (const ir::Store& store : program_.stores) {
            const Instruction& stored = program_.code[store.value];
            if (stored.stage == stage)
                line("store<A>(", plane(store.view), ", x * ", stored.type.channels, ", y, ",
                     value(store.value), ");");
        }
    }

    void open_scalar_function(const char* name) {
        line("__forceinline__ void ", name, "() {");
        line("constexpr int P = 1, x = 0, y = 0; constexpr Access A = Access::elements;");
    }

    void write_begin() {
        for_each(Stage::before, [&](int index, const Instruction& i) {
            line("Vec<", type_name(i.type.depth), ", ", i.type.channels, "> v", index, ";");
        });
        open_scalar_function("begin");
        line("totals.reset();");
        for_each(Stage::before, [&](int index, const Instruction& /*i*/) {
            line("v", index, " = ", expression(index), ";");
        });
        line("}");
    }

    void write_load() {
        line("template <int P> struct Loaded {");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.op == Op::load)
                line("Vec<", type_name(i.type.depth), ", P * ", i.type.channels, "> v", index, ";");
        });
        line("};");
        line("template <int P, Access A> __forceinline__ Loaded<P> load(int x, int y) const {");
        line("Loaded<P> loaded;");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.op == Op::load) line(value(index), " = ", expression(index), ";");
        });
        line("return loaded;\n}");
    }

    void write_apply() {
        line(
            "template <int P, Access A> __forceinline__ void apply(const Loaded<P>& loaded, int x, int y) {");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.op != Op::load) line("const auto v", index, " = ", expression(index), ";");
        });
        write_stores(Stage::pixel);
        for_each(Stage::after, [&](int index, const Instruction& i) {
            if (ir::family(i.op) == Family::reduction)
                line("totals.r", index, ".add(", operands(i), ", x, y);");
        });
        line("}");
    }

    void write_finish() {
        open_scalar_function("finish");
        for_each(Stage::after, [&](int index, const Instruction& /*i*/) {
            line("const auto v", index, " = ", expression(index), ";");
        });
        write_stores(Stage::after);
        line("}");
    }
};

}  // namespace

std::string write_group_body(const ir::Program& program, const KernelShape& shape, bool shifted) {
    return GroupBodyWriter(program, shape).write(shifted);
}

}  // namespace pixfuse::cuda
