#pragma once

#include "core/fail.hpp"
#include "cuda/codegen/generator.hpp"

namespace pixfuse::cuda {

using detail::text;

/// What the kinds of generated Body share: how they name things, and how they add lines.
class BodyWriter {
public:
    BodyWriter(const ir::Program& program, const KernelShape& shape) : program_(program), shape_(shape) {}

protected:
    template <class... Parts>
    void line(const Parts&... parts) {
        code_ += text(parts..., '\n');
    }

    static std::string plane(int view) { return text("arguments.plane[", view, "]"); }
    std::string payload(int slot) const { return text("arguments.word + ", shape_.payload_words[slot]); }

    /// A function from a Run in the domain to the Run at the instruction's map.
    std::string follower(const ir::Instruction& i) const {
        const bool reads_memory = i.op == ir::Op::load || i.op == ir::Op::resize;
        std::string run = computes_outside_ && reads_memory ? "within(arguments.geometry, run)" : "run";
        std::vector<int> chain;
        for (int map = i.map; map >= 0; map = program_.maps[map].parent) chain.insert(chain.begin(), map);
        for (const int index : chain) {
            const ir::Map& step = program_.maps[index];
            run = text("ir::follow(ir::Mapping(", static_cast<int>(step.mapping), "), source_rect(",
                       payload(step.payload), "), ", run, ")");
        }
        return text("[&](ir::Run run) { return ", run, "; }");
    }

    /// The call of a resize of P pixels.
    std::string resize(const ir::Instruction& i, const char* pixels, int channels,
                       const std::string& source) const {
        return text("resize<", i.variant.resize_form().packed(), ", ", type_name(i.type.depth), ", ", pixels,
                    ", ", channels, ">(", source, ", ", payload(i.payload), ", x, y, ", follower(i), ")");
    }

    /// `channels` of a sample's or a window's source, from `first` on. `outside` has as many.
    static std::string bordered(const ir::Instruction& i, int channels, const std::string& first,
                                const std::string& outside) {
        return text("Bordered<", type_name(i.view_depth), ", ", channels, ", ", i.type.channels, ">{",
                    plane(i.view), ", ", first, ", ", outside, "}");
    }

    static std::string sample(const ir::Instruction& i, const char* pixels, const std::string& source,
                              const std::string& positions) {
        return text("sample<", type_name(i.type.depth), ", ", pixels, ", ", i.variant.sample_form().packed(),
                    ">(", source, ", ", positions, ")");
    }

    std::string window(const ir::Instruction& i, const char* pixels, const std::string& source,
                       const std::string& tables = "") const {
        const std::string weights = i.weights >= 0 ? payload(i.weights) : "NoWeights{}";
        return text(ir::name(i.op), '<', type_name(i.type.depth), ">(window_at<", pixels, ", ",
                    i.variant.window_form().packed(), "U>(", source, ", ", payload(i.payload), ", x, y), ",
                    tables.empty() ? weights : tables, ")");
    }

    /// The call of an element-wise node's device function.
    std::string elementwise(const ir::Instruction& i, const std::string& operands) const {
        const bool names_type = i.op == ir::Op::convert || i.op == ir::Op::mask;
        const ir::Op source = i.op == ir::Op::mask ? program_.code[i.in[0]].op : i.op;
        const bool masks_comparison =
            source == ir::Op::equal || source == ir::Op::less || source == ir::Op::less_equal;
        const std::string call =
            text("op::", ir::name(i.op),
                 names_type ? text('<', type_name(i.type.depth), masks_comparison ? ", true>" : ">") : "",
                 '(', operands, ')');
        // The compiler takes a comparison of scalars for cheap, and would repeat it for each pixel, in 64F.
        const bool compares_in_64f = i.stage == ir::Stage::before && i.op == ir::Op::mask &&
                                     program_.code[i.in[0]].type.depth == Depth::f64;
        return compares_in_64f ? text("computed_here(", call, ')') : call;
    }

    std::string result(int reduction) const {
        return text("totals.r", reduction, ".result(",
                    ir::is_extremum(program_.code[reduction].op) ? "arguments.geometry.joined_width" : "",
                    ")");
    }

    /// Declares `totals`, with the accumulator `r<index>` for each reduction.
    void write_totals() {
        std::string reset;
        std::string merge;
        line("struct Totals {");
        for (int index = 0; index < std::ssize(program_.code); ++index) {
            const ir::Instruction& i = program_.code[index];
            if (ir::family(i.op) != ir::Family::reduction) continue;
            const Depth depth = program_.code[i.in[0]].type.depth;
            const char* element = type_name(depth);
            if (ir::is_extremum(i.op)) {
                line(program_.uses_place(index) ? "Best<" : "Peak<", i.op == ir::Op::maximum, ", ", element,
                     "> r", index, ";");
            } else {
                line(i.op == ir::Op::spread ? "Spread<" : text("Sum<Term::", ir::name(i.op), ", "), element,
                     ", ", shape_.by_elements ? 1 : i.type.channels, "> r", index, ";");
            }
            reset += text(" r", index, ".reset();");
            merge += text(" r", index, ".merge(other.r", index, ");");
        }
        line("__forceinline__ void reset() {", reset, " }");
        line("__forceinline__ void merge(const Totals& other) {", merge, " }");
        line("} totals;");
    }

    const ir::Program& program_;
    const KernelShape& shape_;
    std::string code_;
    bool computes_outside_ = false;  ///< Of the domain too, where it must read nothing wild.
};

/// The members of a Body for run_by_groups, run_by_tiles and run_by_elements.
std::string write_group_body(const ir::Program& program, const KernelShape& shape, bool shifted);
std::string write_tile_body(const ir::Program& program, const KernelShape& shape, bool shifted);
std::string write_element_body(const ir::Program& program, const KernelShape& shape);
/// The members of a primitive's Source.
std::string write_source_body(const ir::Program& program, const KernelShape& shape);

}  // namespace pixfuse::cuda
