#include <algorithm>
#include <map>

#include "core/geometry.hpp"
#include "cuda/codegen/group_body.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Frame;
using ir::Instruction;
using ir::Op;
using ir::Stage;

/// A thread reads so many words of its rows before it uses them.
constexpr int words_in_flight = 24;

/// One tier. Its warps stream the rows of their swaths through the nodes that have frames, and finish each
/// row of the result as soon as those can give it.
class TierWriter final : public GroupBodyWriter {
public:
    TierWriter(const ir::Program& tier, const KernelShape& shape, std::size_t number)
        : GroupBodyWriter(tier, shape), tier_(shape.tiling.tiers[number]) {
        is_body_ = number == shape.tiling.tiers.size() - 1;
        computes_outside_ = !tier.resizes_tiles();
        for_each(Stage::pixel, [&](int /*index*/, const Instruction& i) { note_reads(i); });
        for_each(Stage::pixel, [&](int /*index*/, const Instruction& i) {
            if (is_own_load(i)) input_for(i, {1, 1});
        });
    }

    std::string write_body(bool shifted) && {
        const ir::Tiling& tiling = shape_.tiling;
        line("static constexpr int pixels = ", tiling.pixels, ", margin_lanes = ", tiling.margin_lanes,
             ", warps_across = ", tiling.warps_across, ", shared_bytes = ", tiling.shared_bytes, ";");
        line("static constexpr Access access = Access::", shifted ? "shifted" : "aligned", ";");
        const auto is_extremum = [](const Instruction& i) { return ir::is_extremum(i.op); };
        line("static constexpr bool has_extrema = ", std::ranges::any_of(program_.code, is_extremum), ";");
        write_totals();
        std::string begins;
        std::string swaths;
        for (std::size_t number = 0; number < program_.tiers.size(); ++number) {
            line("struct Tier", number, " {\nconst Arguments& arguments;");
            TierWriter earlier(program_.tiers[number], shape_, number);
            if (number + 1 == program_.tiers.size()) earlier.needed_rows_ = rows_to_resize();
            earlier.write_members("");
            line(earlier.code_, "} tier", number, "{arguments};");
            begins += text("tier", number, ".begin();\n");
            swaths +=
                text(earlier.surroundings(), "tier", number, ".compute_swath(tile);\n__syncthreads();\n");
        }
        write_members(begins);
        swaths += surroundings() + "compute_swath(tile);\n";
        line("void compute(Tile tile) {\n", has_turns() ? in_turns(swaths) : swaths, "}");
        write_finish();
        return std::move(code_);
    }

private:
    /// The rows of an image, with a border, from `above` the swath to `below` it.
    struct Input {
        int view;
        int on_chip;
        Type type;
        int border_x;
        int border_y;
        bool is_apart;  ///< The pixels' own rows, where a loop takes the others.
        int above = 0;
        int below = 0;
        int beside = 0;  ///< The farthest that a frame reaches along a row.
    };

    /// An input with its constant border, and so many pixels of the neighbouring lanes. Windows share it.
    struct WideRow {
        std::size_t input;
        Frame borders;
        int outside;  ///< The instruction, or -1 for 0.
        int left = 0;
        int right = 0;
    };

    static bool is_own_load(const Instruction& i) {
        return i.op == Op::load && i.stage == Stage::pixel && i.map < 0;
    }
    bool trades() const { return shape_.tiling.warps_across > 1; }
    bool has_turns() const { return shape_.tiling.turns > 1; }
    bool walks_rows() const { return shape_.tiling.rows == 0; }
    bool loads(const Instruction& i) const override {
        if (program_.resizes_tiles()) return i.fetches();
        return i.fetches() && !is_own_load(i) && !i.has_frame() && !(i.op == Op::resize && walks_rows());
    }

    std::string in_turns(std::string swaths) const {
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            if (ir::family(program_.code[index].op) == ir::Family::reduction)
                swaths += text("totals.r", index, ".end_turn();\n");
        }
        // The barrier also keeps the warps together, so that they share the fetches of such long code.
        return text("#pragma unroll 1\nfor (; tile.channel < ", shape_.tiling.turns, "; ++tile.channel) {\n",
                    swaths, "__syncthreads();\n}\n");
    }

    /// The lines that write a border around each image on the chip. The planner has the reads agree on it.
    std::string surroundings() const {
        std::map<int, std::array<int, 3>> needs;
        for (const Input& input : inputs_) {
            if (input.on_chip < 0) continue;
            auto& [across, down, reach] = needs[input.on_chip];
            across = std::max(across, input.border_x);
            down = std::max(down, input.border_y);
            reach = std::max(reach, input.beside);
        }
        std::string lines;
        for (const auto& [image, own] : needs)
            lines +=
                text(on_chip(image), ".surround<threads, ", own[0], ", ", own[1], ", ", own[2], ">(tile);\n");
        return lines;
    }

    std::size_t input_for(const Instruction& read, Frame frame) {
        const bool is_apart = frame.height == 1 && tier_.looped_rows > 0;
        // Any border serves as a constant one, which with_outside() puts in later.
        const auto found = std::ranges::find_if(inputs_, [&](const Input& input) {
            return input.view == read.view && input.on_chip == read.on_chip && input.is_apart == is_apart &&
                   (frame.border_x == 0 || input.border_x == frame.border_x) &&
                   (frame.border_y == 0 || input.border_y == frame.border_y);
        });
        const auto index = static_cast<std::size_t>(found - inputs_.begin());
        if (found == inputs_.end()) {
            const Type type(read.op == Op::load ? read.type.depth : read.view_depth, read.type.channels);
            inputs_.push_back({read.view, read.on_chip, type, frame.border_x, frame.border_y, is_apart});
        }
        inputs_[index].above = std::max(inputs_[index].above, frame.top);
        inputs_[index].below = std::max(inputs_[index].below, frame.bottom());
        inputs_[index].beside = std::max({inputs_[index].beside, frame.left, frame.right()});
        return index;
    }

    std::size_t wide_row_for(const Instruction& window) {
        const Frame frame = window.variant.frame();
        const WideRow wanted{input_for(window, frame),
                             {.border_x = frame.border_x, .border_y = frame.border_y},
                             frame.has_value ? window.in[0] : -1};
        auto found = std::ranges::find_if(wide_rows_, [&](const WideRow& row) {
            return row.input == wanted.input && row.outside == wanted.outside &&
                   row.borders.packed() == wanted.borders.packed();
        });
        if (found == wide_rows_.end()) found = wide_rows_.insert(found, wanted);
        // A rectangle's extremum is taken down the columns first.
        const bool is_extremum = window.op == Op::window_min || window.op == Op::window_max;
        if (!is_extremum || !window.variant.window_form().is_full()) {
            found->left = std::max(found->left, frame.left);
            found->right = std::max(found->right, frame.right());
        }
        return found - wide_rows_.begin();
    }

    void note_reads(const Instruction& i) {
        if (!i.has_frame()) return;
        if (i.op != Op::filter) return static_cast<void>(wide_row_for(i));
        for (const Instruction& read : program_.sources[i.source].code) {
            if (is_own_load(read)) input_for(read, i.variant.frame());
        }
    }

    std::string row_of(std::size_t input, int row) const {
        return text("in", input, '[', row + inputs_[input].above, ']');
    }

    void write_members(const std::string& earlier_begins) {
        write_begin(earlier_begins);
        write_load();
        if (program_.resizes_tiles()) return write_resized_pixels();
        line("void apply(Loaded<pixels>& loaded, const Tile& tile, int y) {");
        line("constexpr int P = pixels; constexpr Access A = access; const int x = tile.x;");
        line("load<P, A>(loaded, x, y);");
        write_computed();
        for (const ir::Store& store : program_.stores) {
            if (program_.code[store.value].stage != Stage::pixel) continue;
            if (store.on_chip >= 0)
                line(on_chip(store.on_chip), ".write_group(y, ", value(store.value), ");");
            if (store.view >= 0)
                line("store_owned<P, A>(", plane(store.view), ", tile, y, ", value(store.value), ");");
        }
        for_each(Stage::after, [&](int index, const Instruction& i) {
            if (ir::family(i.op) == ir::Family::reduction)
                line("add_owned<P, A>(totals.r", index, has_turns() ? ".turn()" : "", ", tile, y, ",
                     operands(i), ");");
        });
        line("}\nvoid compute_swath(const Tile& tile) {\nconstexpr int P = pixels;");
        line(walks_rows() ? "const int R = arguments.geometry.tile_rows / (threads / 32U);"
                          : text("constexpr int R = ", tier_.swath_rows, ";"));
        line("int top = tile.swath_top(R, ", tier_.halo, ");");
        // Warps that trade must all come to the barriers.
        if (!trades()) line("if (!tile.needs_swath(top, R, ", tier_.halo, ")) return;");
        line("Loaded<P> loaded; const int shift = 0;");
        for (std::size_t index = 0; index < inputs_.size(); ++index) {
            const Input& input = inputs_[index];
            line("Vec<", type_name(input.type.depth), ", P * ", input.type.channels, "> in", index, '[',
                 input.above + tier_.swath_rows + input.below, "] = {};");
        }
        walks_rows() ? write_walk() : write_stream();
        line("}");
    }

    /// Where a resize may skip rows of the tier before it, and nothing else needs them: a mask of the others.
    std::string rows_to_resize() const {
        const auto leaves_chip = [](const ir::Store& store) { return store.view >= 0; };
        if (!program_.resizes_tiles() || std::ranges::any_of(program_.tiers.back().stores, leaves_chip))
            return "";
        const Instruction& resize = *std::ranges::find(program_.code, Op::resize, &Instruction::op);
        const ir::ResizeForm form = resize.variant.resize_form();
        if (form.down > ir::Sampling::linear) return "";
        return text("rows_with_taps<", form.packed(), ", ", type_name(resize.type.depth), ">(",
                    payload(resize.payload), ", top)");
    }

    /// The tile lies in the source of the resize, and its block computes the pixels that come from it.
    void write_resized_pixels() {
        const Instruction& resize = *std::ranges::find(program_.code, Op::resize, &Instruction::op);
        write_apply();
        line("void compute_swath(const Tile& tile) {\nsource", resize.source, ".tile = &tile;");
        line("for_each_resized<Body, ", resize.variant.resize_form().packed(), ", ",
             type_name(resize.type.depth), ">(tile, ", payload(resize.payload), ", ",
             plane(program_.stores[0].view), ", [&](int x, int y) {");
        line("Loaded<1> loaded; load<1, Access::elements>(loaded, x, y);");
        line("apply<1, Access::elements>(loaded, x, y);");
        line("});\n}");
    }

    /// A loop, for resizes.
    void write_walk() {
        line("const int rows = min(R, tile.bottom - top);");
        std::string results;
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.op != Op::resize) return;
            if (ir::halves_bytes(program_, i) && shape_.pixels == 4) {
                line("HalvingSwath<", i.type.channels, "> node", index, '(',
                     plane(program_.sources[i.source].code[0].view), ", tile.x, top);");
            } else {
                line("ResizeSwath<", i.variant.resize_form().packed(), ", ", type_name(i.type.depth), ", P, ",
                     i.type.channels, ", decltype(source", i.source, ")> node", index, "(source", i.source,
                     ", ", payload(i.payload), ", tile.x, top, rows, ", follower(i), ");");
            }
            results += text(value(index), " = node", index, ".row(row);\n");
        });
        line("#pragma unroll 1\nfor (int row = 0; row < rows; ++row, ++top) {");
        line(
            "__builtin_assume(static_cast<u32>(top - tile.top) < static_cast<u32>(tile.bottom - tile.top));");
        line("const bool is_inner = tile.is_inner<P, access>(0, 0);");
        for (const Input& input : inputs_) {
            line("if (row + 2 < rows && tile.owned > 0) prefetch_bytes(pixel_address<u8, ",
                 size_of(input.type), ">(", plane(input.view), ", tile.x, top + 2));");
        }
        write_reads(0, 1);
        code_ += results;
        write_result(0);
        line("}");
    }

    void write_stream() {
        int above = 0;
        int below = 0;
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (!i.has_frame()) return;
            above = std::max(above, i.variant.frame().top);
            below = std::max(below, i.variant.frame().bottom());
            if (ir::boxes_bytes(program_, i)) {
                return line("ByteBoxSwath<P, ", i.type.channels, ", R, ", i.variant.frame().packed(),
                            "> node", index, ';');
            }
            line(ir::name(i.op), "_swath<", type_name(i.type.depth), ", P, ", i.type.channels, ", R, ",
                 i.op == Op::filter ? i.variant.filter_form().packed() : i.variant.window_form().packed(),
                 "U, ", i.variant.frame().packed(), "> node", index, '{',
                 i.weights >= 0 ? payload(i.weights) : "", "};");
        });
        int words = 0;
        for (const Input& input : inputs_)
            words += detail::divide_up(static_cast<int>(size_of(input.type)) * shape_.pixels, 4);
        const int most_at_once = std::max(words_in_flight / std::max(words, 1), 1);
        // Rows that are read together, as evenly as they divide.
        const auto even_share = [&](int rows) {
            return detail::divide_up(rows, detail::divide_up(rows, most_at_once));
        };
        const auto write_rows = [&](int first, int end) {
            for (int row = first; row < end; ++row) {
                if ((row - first) % even_share(end - first) == 0)
                    write_reads(row, std::min(row + even_share(end - first), end));
                write_source_row(row);
                if (row >= below) write_result(row - below);
            }
        };
        line("[[maybe_unused]] const bool is_inner = tile.is_inner<P, access>(top - ", above, ", top + R + ",
             below, ");");
        if (!needed_rows_.empty()) line("const u32 needed_rows = ", needed_rows_, ";");
        int next = -above;
        if (tier_.looped_rows > 0) {
            const int turns = std::max(detail::divide_up(tier_.looped_rows, most_at_once), 2);
            const int each = tier_.looped_rows / turns;
            write_rows(next, tier_.first_looped);
            line("#pragma unroll 1\nfor (int shift = 0; shift < ", turns * each, "; shift += ", each, ") {");
            write_rows(tier_.first_looped, tier_.first_looped + each);
            line("}");
            next = tier_.first_looped + turns * each;
        }
        // The rows of the pixels themselves are needed last.
        if (tier_.looped_rows > 0) write_reads(0, tier_.swath_rows, true);
        write_rows(next, tier_.swath_rows + below);
    }

    void write_reads(int first, int end, bool apart = false) {
        for (std::size_t index = 0; index < inputs_.size(); ++index) {
            const Input& input = inputs_[index];
            if (input.is_apart != apart) continue;
            const int from = std::max(first, -input.above);
            const int count = std::min(end, tier_.swath_rows + input.below) - from;
            if (count <= 0) continue;
            if (input.on_chip >= 0) {
                line(on_chip(input.on_chip), ".read_groups<", count, ">(&", row_of(index, from),
                     ", top + shift + ", from, ");");
                continue;
            }
            line("read_rows<", count, ", ", input.border_x, ", ", input.border_y, ">(&", row_of(index, from),
                 ", ", image_of(input), ", tile, is_inner, top + shift + ", from, ");");
        }
    }

    std::string image_of(const Input& input) const {
        const std::string arguments = text(type_name(input.type.depth), ", P, ",
                                           input.type.channels * shape_.tiling.turns, ", access>{");
        return has_turns() ? text("ChannelInMemory<", arguments, '{', plane(input.view), "}, tile.channel}")
                           : text("InMemory<", arguments, plane(input.view), '}');
    }

    void write_source_row(int row) {
        const auto surrounded = [row](const std::string& pixels, Frame frame, const std::string& outside) {
            if (frame.border_x != 0 && frame.border_y != 0) return pixels;
            return text("with_outside<P, ", frame.packed(), ">(", pixels, ", ", outside,
                        ", tile, top + shift + ", row, ')');
        };
        std::vector<bool> is_widened(wide_rows_.size());
        line("{");
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            const Frame frame = i.variant.frame();
            if (!i.has_frame() || row < -frame.top || row >= tier_.swath_rows + frame.bottom()) return;
            if (i.op == Op::filter) {
                const std::string pixels = source_row_of(i, row);
                return line("node", index, ".add<", row, ">(", surrounded(pixels, frame, "{}"), ", shift);");
            }
            const std::size_t number = wide_row_for(i);
            const auto& [input, borders, outside, left, right] = wide_rows_[number];
            if (!is_widened[number]) {
                line("const auto wide", number, " = widened<", left * i.type.channels, ", ",
                     right * i.type.channels, ">(",
                     surrounded(row_of(input, row), borders, outside >= 0 ? value(outside) : "{}"), ");");
            }
            is_widened[number] = true;
            line("node", index, ".add<", row, ">(wide", number, ");");
        });
        line("}");
    }

    std::string source_row_of(const Instruction& filter, int row) {
        std::string loaded = loaded_for(filter, row);
        if (ir::boxes_bytes(program_, filter)) return loaded;
        std::string computed = text("source", filter.source, ".of<P>({", loaded, "})");
        if (!filter.variant.filter_form().weighs_bytes) return computed;
        return text("bits_as_floats(", widens_bytes(program_.sources[filter.source]) ? loaded : computed,
                    ')');
    }

    /// The members of the Loaded of a filter's source.
    std::string loaded_for(const Instruction& filter, int row) {
        std::string rows;
        for (const Instruction& read : program_.sources[filter.source].code) {
            if (is_own_load(read))
                rows += (rows.empty() ? "" : ", ") + row_of(input_for(read, filter.variant.frame()), row);
        }
        return rows;
    }

    void write_result(int row) {
        std::map<int, std::string> traded;
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (!trades() || i.op != Op::filter) return;
            const int offset = shape_.tiling.trading_offsets[traded.size()];
            traded[index] = text("TradedRow<Body, ", type_name(i.type.depth), ", P * ", i.type.channels,
                                 ">(tile, ", offset, ", ", row, ')');
            line(traded[index], ".put(node", index, ".column_sums<", row, ">());");
        });
        if (trades()) line("__syncthreads();");
        line(needed_rows_.empty() ? "{" : text("if (needed_rows & ", 1 << row, ") {"));
        for_each(Stage::pixel, [&](int index, const Instruction& i) {
            if (i.has_frame())
                line(value(index), " = node", index, ".result<", row, ">(", traded[index], ");");
            if (is_own_load(i)) line(value(index), " = ", row_of(input_for(i, {1, 1}), row), ";");
        });
        line("apply(loaded, tile, top + ", row, ");\n}");
    }

    ir::Tiling::Tier tier_;
    std::string needed_rows_;  ///< Empty if all are.
    std::vector<Input> inputs_;
    std::vector<WideRow> wide_rows_;
};

}  // namespace

std::string write_tile_body(const ir::Program& program, const KernelShape& shape, bool shifted) {
    const ir::Program turn = shape.tiling.turns > 1 ? ir::for_one_channel(program) : program;
    return TierWriter(turn, shape, program.tiers.size()).write_body(shifted);
}

}  // namespace pixfuse::cuda
