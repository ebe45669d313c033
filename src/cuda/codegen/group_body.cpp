#include "cuda/codegen/group_body.hpp"

#include <algorithm>

namespace pixfuse::cuda {

using ir::Family;
using ir::Instruction;
using ir::Op;
using ir::Stage;

std::string GroupBodyWriter::write(bool shifted) && {
    line("static constexpr int pixels = ", shape_.pixels, ", unroll = ", shape_.unroll,
         ", band_rows = ", shape_.band_rows, ", margin = ", shape_.margin(shifted),
         ", rim_rows = ", shape_.rim_rows, ";");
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

// The members of a source. `of` computes it from pixels that have been loaded.
std::string GroupBodyWriter::write_source() && {
    is_body_ = false;
    const auto only_reads = [](const Instruction& i) {
        return (i.op == Op::load && i.map < 0 && i.on_chip < 0 && size_of(i.type.depth) < 4) ||
               i.op == Op::convert;
    };
    line("static constexpr bool reads_runs = ", std::ranges::all_of(program_.code, only_reads), ";");
    line("static constexpr bool widens_bytes = ", widens_bytes(program_), ";");
    const bool is_image =
        (program_.code.size() == 1 || widens_bytes(program_)) && only_reads(program_.code[0]);
    line("static constexpr bool is_image = ", is_image, ";");
    if (is_image) line("const Plane& image() const { return ", plane(program_.code[0].view), "; }");
    if (!shape_.tiling.on_chip.empty()) line("const Tile* tile;");
    write_begin();
    write_load();
    line("template <int P> auto of(const Loaded<P>& loaded, int x = 0, int y = 0) const {");
    write_computed();
    line("return ", value(program_.stores[0].value), ";\n}");
    line("void prefetch(int x, int y) const {");
    for_each(Stage::pixel, [&](int /*index*/, const Instruction& i) {
        if (i.op == Op::load && i.map < 0 && i.view >= 0)
            line("prefetch_bytes(pixel_address<u8, ", size_of(i.type), ">(", plane(i.view), ", x, y));");
    });
    line("}");
    line("template <int P, Access A> __forceinline__ auto at(int x, int y) const {");
    line("Loaded<P> loaded; load<P, A>(loaded, x, y); return of<P>(loaded, x, y);\n}");
    return std::move(code_);
}

std::string GroupBodyWriter::value(int index) const {
    const Instruction& i = program_.code[index];
    return text(i.fetches() && i.stage == Stage::pixel ? "loaded.v" : "v", index);
}

std::string GroupBodyWriter::on_chip(int image, const char* tile) const {
    const auto& [type, halo, rows, offset] = shape_.tiling.on_chip[image];
    return text("OnChip<", type_name(type.depth), ", ", shape_.pixels, ", ", type.channels, ">(", tile, ", ",
                offset, ", ", halo, ", ", rows, ')');
}

std::string GroupBodyWriter::operands(const Instruction& i) const {
    std::string list;
    for (const int operand : i.in) {
        if (operand >= 0) list += (list.empty() ? "" : ", ") + value(operand);
    }
    return list;
}

std::string GroupBodyWriter::floats_of_joined_bytes(const Instruction& i) const {
    if (i.op != Op::join || i.stage != Stage::pixel || i.type.depth != Depth::u8) return "";
    std::string list;
    for (const int operand : i.in) {
        if (operand < 0) break;
        const Instruction& part = program_.code[operand];
        if (part.op != Op::convert || program_.code[part.in[0]].type.depth != Depth::f32) return "";
        if (is_body_ && shape_.byte_tables.of(operand) != nullptr) return "";
        list += (list.empty() ? "" : ", ") + value(part.in[0]);
    }
    return list;
}

std::string GroupBodyWriter::as_floats(int index) const {
    const Instruction& i = program_.code[index];
    if (i.op == Op::pick)
        return text("op::pick_as_floats<P, ", i.type.channels, ">(", operands(i), ", ",
                    i.variant.first_channel(), ')');
    if (i.op != Op::join) return text("op::convert<f32>(", value(index), ')');
    std::string parts;
    for (const int operand : i.in) {
        if (operand >= 0) parts += (parts.empty() ? "" : ", ") + as_floats(operand);
    }
    return text("op::join<P, ", i.type.channels, ">(", parts, ')');
}

// As expression(), but with the short ways that a table's own code lacks the values for.
std::string GroupBodyWriter::pixel_expression(int index) const {
    if (const ByteTables::Table* table = is_body_ ? shape_.byte_tables.of(index) : nullptr)
        return text(table_type(*table), "::look_up(", value(table->byte), ")");
    const Instruction& i = program_.code[index];
    if (i.op != Op::convert || i.type.depth != Depth::f32) return expression(index);
    const Depth from = program_.code[i.in[0]].type.depth;
    return size_of(from) < 4 && !is_float(from) ? as_floats(i.in[0]) : expression(index);
}

std::string GroupBodyWriter::expression(int index) const {
    const Instruction& i = program_.code[index];
    const char* element = type_name(i.type.depth);
    const int channels = i.type.channels;
    if (i.op == Op::divide && i.type.depth == Depth::f32 && shape_.by_tiles()) {
        const Instruction& divisor = program_.code[i.in[1]];
        if (divisor.op == Op::splat && program_.code[divisor.in[0]].type.channels == 1)
            return text("divide_all(", value(i.in[0]), ", ", value(divisor.in[0]), "[0])");
    }
    // Rounding packs bytes anyway, so floats are put in order first, which is free.
    if (const std::string floats = floats_of_joined_bytes(i); !floats.empty())
        return text("op::convert<u8>(op::join<P, ", channels, ">(", floats, "))");
    if (ir::family(i.op) == Family::elementwise) return elementwise(i, operands(i));
    if (ir::family(i.op) == Family::reduction) return result(index);
    if (ir::family(i.op) == Family::window)
        return window(i, "P", bordered(i, channels, "0", value(i.in[0])), bilateral_tables(index));
    switch (i.op) {
        case Op::constant: return text("constant<", element, ", ", channels, ">(", payload(i.payload), ")");
        case Op::inside:
            return text("inside<P>(source_rect(", payload(i.payload), "), x, y, ", follower(i), ")");
        case Op::position: return text("position<P, ", i.variant.axis(), ">(x, y, ", follower(i), ")");
        case Op::sample: return sample(i, "P", bordered(i, channels, "0", value(i.in[1])), value(i.in[0]));
        case Op::resize: return resize(i, "P", channels, text("source", i.source));
        case Op::lookup:
            return text("lookup<", element, ", ", i.variant.table_channels(), ">(", plane(i.view), ", ",
                        operands(i), ")");
        case Op::load:
            if (i.on_chip >= 0) return on_chip(i.on_chip, "*tile") + ".pixel(x, y)";
            if (i.map < 0 && depth_ > 0)
                return text("read_as<", element, ", P * ", channels, ", A>(pixel_address<", element, ", ",
                            channels, ">(", plane(i.view), ", x, y))");
            if (i.map < 0)
                return text("cuda::load<", element, ", P * ", channels, ", A>(", plane(i.view), ", x * ",
                            channels, ", y)");
            return text("load_mapped<", element, ", P, ", channels, ", ", program_.reverses_x(i.map), ">(",
                        plane(i.view), ", x, y, ", follower(i), ")");
        default:
            return text("op::", ir::name(i.op), "<P, ", channels, ">(", operands(i),
                        i.op == Op::pick ? text(", ", i.variant.first_channel()) : "", ")");
    }
}

void GroupBodyWriter::write_stores(Stage stage) {
    for (const ir::Store& store : program_.stores) {
        const Instruction& stored = program_.code[store.value];
        if (stored.stage == stage)
            line(shape_.band_rows > 1 ? "store<A, true>(" : "store<A>(", plane(store.view), ", x * ",
                 stored.type.channels, ", y, ", value(store.value), ");");
    }
}

void GroupBodyWriter::open_scalar_function(const char* name) {
    line("__forceinline__ void ", name, "() {");
    line("constexpr int P = 1, x = 0, y = 0; constexpr Access A = Access::elements;");
}

void GroupBodyWriter::write_begin(const std::string& more) {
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
    if (is_body_) line(more, "totals.reset();");
    for (std::size_t index = 0; index < program_.sources.size(); ++index) line("source", index, ".begin();");
    for_each(Stage::before,
             [&](int index, const Instruction& /*i*/) { line("v", index, " = ", expression(index), ";"); });
    if (is_body_) write_tables();
    line("}");
}

void GroupBodyWriter::write_tables() {
    for (const ByteTables::Table& table : shape_.byte_tables.tables) {
        const Instruction& byte = program_.code[table.byte];
        const std::string type = text("Vec<", type_name(byte.type.depth), ", ", byte.type.channels, "> ");
        line(table_type(table), "::fill<threads, ", type, ">([&](", type, "byte) {");
        line(byte.fetches() ? "Loaded<1> loaded; " : type, value(table.byte), " = byte;");
        for (const int index : table.code) line("const auto v", index, " = ", expression(index), ";");
        line("return v", table.code.back(), ";\n});");
    }
    bool has_tables = !shape_.byte_tables.tables.empty();
    for_each(Stage::pixel, [&](int index, const Instruction& /*i*/) {
        const std::string tables = bilateral_tables(index);
        if (!tables.empty()) line(tables, ".fill<threads>();");
        has_tables |= !tables.empty();
    });
    if (has_tables) line("__syncthreads();");
}

std::string GroupBodyWriter::bilateral_tables(int index) const {
    // Tiles and reductions need the shared memory for themselves.
    constexpr int most_tables = 4;
    const Instruction& i = program_.code[index];
    if (i.op != Op::bilateral || size_of(i.view_depth) > 1 || shape_.build == Build::quick) return "";
    const auto count = std::ranges::count(program_.code, Op::bilateral, &Instruction::op);
    if (shape_.by_tiles() || shape_.reduces || count > most_tables) return "";
    const int room = count == 1 && shape_.byte_tables.tables.empty() ? 8192 : 1024;
    return text("BilateralTables<", i.type.channels, ", ", index, ", ", room, ">{", payload(i.payload), ", ",
                payload(i.weights), '}');
}

std::string GroupBodyWriter::table_type(const ByteTables::Table& table) const {
    return text("ByteTable<", type_name(program_.code[table.code.back()].type.depth), ", ", table.code.back(),
                ">");
}

void GroupBodyWriter::write_load() {
    line("template <int P> struct Loaded {");
    for_each(Stage::pixel, [&](int index, const Instruction& i) {
        if (i.fetches()) line("Vec<", type_name(i.type.depth), ", P * ", i.type.channels, "> v", index, ";");
    });
    line("};");
    line("template <int P, Access A> __forceinline__ void load(Loaded<P>& loaded, int x, int y) const {");
    for_each(Stage::pixel, [&](int index, const Instruction& i) {
        if (loads(i)) line(value(index), " = ", expression(index), ";");
    });
    line("}");
}

void GroupBodyWriter::write_computed() {
    for_each(Stage::pixel, [&](int index, const Instruction& i) {
        if (i.fetches() || (is_body_ && shape_.byte_tables.skips(index))) return;
        line("const auto v", index, " = ", pixel_expression(index), ";");
    });
}

void GroupBodyWriter::write_apply() {
    line("template <int P, Access A> __forceinline__ void apply(const Loaded<P>& loaded, int x, int y) {");
    write_computed();
    write_stores(Stage::pixel);
    for_each(Stage::after, [&](int index, const Instruction& i) {
        if (ir::family(i.op) == Family::reduction) line("totals.r", index, ".add(", operands(i), ", x, y);");
    });
    line("}");
}

void GroupBodyWriter::write_finish() {
    open_scalar_function("finish");
    for_each(Stage::after, [&](int index, const Instruction& /*i*/) {
        line("const auto v", index, " = ", expression(index), ";");
    });
    write_stores(Stage::after);
    line("}");
}

std::string write_group_body(const ir::Program& program, const KernelShape& shape, bool shifted) {
    return GroupBodyWriter(program, shape).write(shifted);
}

std::string write_source_body(const ir::Program& program, const KernelShape& shape) {
    return GroupBodyWriter(program, shape).write_source();
}

}  // namespace pixfuse::cuda
