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
        line("static constexpr Access access = Access::",
             !shifted            ? "aligned"
             : shape_.by_tiles() ? "elements"
                                 : "shifted",
             ";");
        if (shifted) {
            line("static constexpr int anchor = ", shape_.streamed[0].view,
                 ", anchor_pixel_bytes = ", shape_.streamed[0].pixel_bytes, ";");
        }
        write_totals();
        write_begin();
        write_load();
        if (shape_.by_tiles()) write_filters();
        write_apply();
        write_finish();
        return std::move(code_);
    }

private:
    /// The members of a struct whose `at` gives one pixel of a stencil's source.
    std::string write_source() && {
        write_begin();
        write_load();
        line("__forceinline__ auto at(int x, int y) const {");
        line("constexpr int P = 1; Loaded<1> loaded; load<1, Access::elements>(loaded, x, y);");
        write_computed();
        line("return ", value(program_.stores[0].value), ";\n}");
        return std::move(code_);
    }

    static std::string sampler(const Instruction& stencil) {
        return text("[&](int x, int y) { return source", stencil.source, ".at(x, y); }");
    }

    template <class Visit>
    void for_each(Stage stage, Visit visit) {
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            if (program_.code[index].stage == stage) visit(index, program_.code[index]);
        }
    }

    std::string value(int index) const {
        const Instruction& i = program_.code[index];
        return text(i.fetches() && i.stage == Stage::pixel ? "loaded.v" : "v", index);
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
        if (ir::family(i.op) == Family::reduction) return result(index);
        if (ir::family(i.op) == Family::window)
            return window(i, "P", bordered(i, channels, "0", value(i.in[0])));
        switch (i.op) {
            case Op::constant:
                return text("constant<", element, ", ", channels, ">(", payload(i.payload), ")");
            case Op::inside:
                return text("inside<P>(source_rect(", payload(i.payload), "), x, y, ", follower(i.map), ")");
            case Op::position:
                return text("position<P, ", i.variant.axis(), ">(x, y, ", follower(i.map), ")");
            case Op::sample:
                return sample(i, "P", bordered(i, channels, "0", value(i.in[1])), value(i.in[0]));
            case Op::resize: return resize(i, "P", channels, sampler(i));
            case Op::lookup:
                return text("lookup<", element, ", ", i.variant.table_channels(), ">(", plane(i.view), ", ",
                            operands(i), ")");
            case Op::load:
                if (i.map < 0)
                    return text("cuda::load<", element, ", P * ", channels, ", A>(", plane(i.view), ", x * ",
                                channels, ", y)");
                return text("load_mapped<", element, ", P, ", channels, ", ", program_.reverses_x(i.map),
                            ">(", plane(i.view), ", x, y, ", follower(i.map), ")");
            default:
                return text("op::", ir::name(i.op), "<P, ", channels, ">(", operands(i),
                            i.op == Op::pick ? text(", ", i.variant.first_channel()) : "", ")");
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
        for (std::size_t index = 0; index < program_.sources.size(); ++index) {
            line("struct Source", index, "_", depth_, " {\nconst Arguments& arguments;");
            GroupBodyWriter inner(program_.sources[index], shape_);
            inner.depth_ = depth_ + 1;
            line(std::move(inner).write_source(), "} source", index, "{arguments};");
        }
        open_scalar_function("begin");
        if (depth_ == 0) line("totals.reset();");
        for (std::size_t index = 0; index < program_.sources.size(); ++index)
            line("source", index, ".begin();");
        for_each(Stage::before, [&](int index, const Instruction& /*i*/) {
            line("v", index, " = ", expression(index), ";");
        });
        if (depth_ == 0) write_tables();
        line("}");
    }

    void write_tables() {
        for (const ByteTables::Table& table : shape_.byte_tables.tables) {
            const Instruction& byte = program_.code[table.byte];
            const std::string type = text("Vec<", type_name(byte.type.depth), ", ", byte.type.channels, "> ");
            line(table_type(table), "::fill<", type, ">([&](", type, "byte) {");
            line(byte.fetches() ? "Loaded<1> loaded; " : type, value(table.byte), " = byte;");
            for (const int index : table.code) line("const auto v", index, " = ", expression(index), ";");
            line("return v", table.code.back(), ";\n});");
        }
        if (!shape_.byte_tables.tables.empty()) line("__syncthreads();");
    }

    std::string table_type(const ByteTables::Table& table) const {
        return text("ByteTable<", type_name(program_.code[table.code.back()].type.depth), ", ",
                    table.code.back(), ">");
    }

    void write_load() {
        line("template <int P> struct Loaded {");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.fetches())
                line("Vec<", type_name(i.type.depth), ", P * ", i.type.channels, "> v", index, ";");
        });
        line("};");
        line("template <int P, Access A> __forceinline__ void load(Loaded<P>& loaded, int x, int y) const {");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.fetches() && i.op != Op::filter) line(value(index), " = ", expression(index), ";");
        });
        line("}");
    }

    void write_filters() {
        line("static constexpr int tile_width = ", shape_.tile.width, ", tile_rows = ", shape_.tile.height,
             ", tile_groups = (tile_rows + tile_group - 1) / tile_group, tile_bytes = ", shape_.tile_bytes,
             ";");
        std::string pops;
        line("__forceinline__ void filter(Tile tile, Loaded<tile_group>* groups) const {");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.op != Op::filter) return;
            line("filter_tile<Body, ", type_name(i.type.depth), ", ", i.type.channels, ", ",
                 i.variant.filter_form().packed(), ">(tile, ", sampler(i), ", ", filter_arguments(i),
                 ", [&](int g, const auto& v) { groups[g].v", index, " = v; });");
            pops += text("pixel.v", index, " = pop_pixel<", i.type.channels, ">(group.v", index, ");\n");
        });
        line("}\n__forceinline__ void pop(Loaded<tile_group>& group, Loaded<1>& pixel) const {\n", pops, "}");
    }

    void write_computed() {
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.fetches() || (depth_ == 0 && shape_.byte_tables.skips(index))) return;
            const ByteTables::Table* table = depth_ == 0 ? shape_.byte_tables.of(index) : nullptr;
            line("const auto v", index, " = ",
                 table != nullptr ? text(table_type(*table), "::look_up(", value(table->byte), ")")
                                  : expression(index),
                 ";");
        });
    }

    void write_apply() {
        line(
            "template <int P, Access A> __forceinline__ void apply(const Loaded<P>& loaded, int x, int y) {");
        write_computed();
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

    int depth_ = 0;  ///< Among sources of sources.
};

}  // namespace

std::string write_group_body(const ir::Program& program, const KernelShape& shape, bool shifted) {
    return GroupBodyWriter(program, shape).write(shifted);
}

}  // namespace pixfuse::cuda
