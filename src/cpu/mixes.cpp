#include "cpu/mixes.hpp"

#include <algorithm>
#include <optional>

#include "cpu/steps.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Instruction;
using ir::Op;

/// Tells whether one instruction ends a Mix.
class MixReader {
public:
    MixReader(const ir::Program& program, std::span<const int> readers)
        : code_(program.code), readers_(readers) {}

    /// `in` receives the sources of the terms.
    std::optional<Mix> read(int last, std::array<int, ir::max_operands>& in) && {
        const Instruction& root = code_[last];
        if (root.stage != ir::Stage::pixel || root.type.depth != Depth::u8 || root.type.channels > 4)
            return {};
        for (int c = 0; c < root.type.channels; ++c) {
            if (!read_sum(root.op == Op::join ? root.in[c] : last, rows_.emplace_back())) return {};
        }
        if (terms_.size() < 2 || terms_.size() > Mix::term_count || !order_terms()) return {};
        if (terms_.size() == 2) terms_.push_back(terms_[1]);
        const Mix::Layout layout = layout_of_terms();
        const auto has_offset = [](const Term& term) { return term.offset >= 0; };
        // For one sum, a chain does as well if the planes are there anyway.
        if (rows_.size() == 1 &&
            (shares_terms_ || layout == Mix::Layout::planes || std::ranges::any_of(terms_, has_offset)))
            return {};
        Mix mix{mix_loop(layout, depth_, root.type.channels), {}, {}};
        if (mix.loop == nullptr) return {};
        in.fill(-1);
        for (int t = 0; t < Mix::term_count; ++t) {
            const auto [plane, floor, offset] = terms_[t];
            const bool is_picked = layout > (t == 0 ? Mix::Layout::plane_and_pairs : Mix::Layout::planes);
            in[t] = is_picked ? code_[plane].in[0] : plane;
            mix.terms[t] = {is_picked ? code_[plane].variant.first_channel() : 0, floor, offset};
        }
        for (std::size_t c = 0; c < rows_.size(); ++c) {
            mix.sums[c] = {rows_[c].start, rows_[c].products.empty()};
            for (const auto& [term, weight] : rows_[c].products) mix.sums[c].weights[place_of(term)] = weight;
        }
        return mix;
    }

private:
    struct Term {
        int plane;
        int floor;
        int offset;

        friend auto operator<=>(const Term&, const Term&) = default;
    };

    struct Row {
        int start = Mix::absent;
        std::vector<std::pair<Term, int>> products;  ///< With their weights, in the order of adding.
    };

    /// The one number at every pixel of `value`, if there is one.
    int scalar_in(int value) const {
        const Instruction& i = code_[value];
        return i.op == Op::splat && code_[i.in[0]].type.channels == 1 ? i.in[0] : Mix::absent;
    }

    bool converts(int value, Depth from) const {
        return code_[value].op == Op::convert && code_[code_[value].in[0]].type.depth == from;
    }

    /// If `value` is another less one number, it becomes that other.
    int take_subtrahend(int& value, Depth depth) const {
        const Instruction& i = code_[value];
        if (i.op != Op::subtract || i.type.depth != depth || scalar_in(i.in[1]) < 0) return Mix::absent;
        value = i.in[0];
        return scalar_in(i.in[1]);
    }

    std::optional<Term> term_in(int value) {
        if (converts(value, Depth::f32)) value = code_[value].in[0];
        const int offset = take_subtrahend(value, Depth::f32);
        if (!converts(value, Depth::u8)) return {};
        shares_terms_ |= readers_[value] > 1 || readers_[code_[value].in[0]] > 1;
        value = code_[value].in[0];
        const int floor = take_subtrahend(value, Depth::u8);
        return Term{value, floor, offset};
    }

    bool add_product(int value, int weight, Row& row) {
        const std::optional<Term> term = term_in(value);
        if (!term || weight == Mix::absent) return false;
        row.products.emplace_back(*term, weight);
        if (place_of(*term) == std::ssize(terms_)) terms_.push_back(*term);
        return true;
    }

    bool read_partial_sum(int value, Row& row) {
        const auto [a, b, c, unused] = code_[value].in;
        const auto add_own_product = [&, a = a, b = b] {
            return add_product(a, scalar_in(b), row) || add_product(b, scalar_in(a), row);
        };
        switch (code_[value].op) {
            case Op::splat: row.start = scalar_in(value); return row.start >= 0;
            case Op::fma: return read_partial_sum(c, row) && add_own_product();
            case Op::multiply: return add_own_product();
            case Op::add: row.start = scalar_in(b); return row.start >= 0 && add_product(a, Mix::one, row);
            default: return add_product(value, Mix::one, row);
        }
    }

    bool read_sum(int plane, Row& row) {
        if (plane < 0 || code_[plane].type.channels != 1) return false;
        row.start = scalar_in(plane);
        if (row.start >= 0) return true;
        if (!converts(plane, Depth::f32) && !converts(plane, Depth::f64)) return false;
        const Depth depth = code_[code_[plane].in[0]].type.depth;
        if (!terms_.empty() && depth != depth_) return false;
        depth_ = depth;
        return read_partial_sum(code_[plane].in[0], row) && !row.products.empty();
    }

    std::ptrdiff_t place_of(const Term& term) const {
        return std::ranges::find(terms_, term) - terms_.begin();
    }

    /// Looks for one order in which every sum adds its terms.
    bool order_terms() {
        const auto keeps_order = [&](const Row& row) {
            return std::ranges::adjacent_find(row.products, [&](const auto& a, const auto& b) {
                       return place_of(a.first) >= place_of(b.first);
                   }) == row.products.end();
        };
        std::ranges::sort(terms_);
        do {
            if (std::ranges::all_of(rows_, keeps_order)) return true;
        } while (std::ranges::next_permutation(terms_).found);
        return false;
    }

    Mix::Layout layout_of_terms() const {
        const auto source_of = [&](const Term& term) {
            return code_[term.plane].op == Op::pick && term.floor < 0 ? code_[term.plane].in[0] : -1;
        };
        const int source = source_of(terms_[1]);
        if (source < 0 || source_of(terms_[2]) != source) return Mix::Layout::planes;
        const int channels = code_[source].type.channels;
        if (channels == 2) return Mix::Layout::plane_and_pairs;
        if (channels > 4 || source_of(terms_[0]) != source) return Mix::Layout::planes;
        return channels == 3 ? Mix::Layout::triples : Mix::Layout::quadruples;
    }

    const std::vector<Instruction>& code_;
    std::span<const int> readers_;  ///< How many each instruction has.
    bool shares_terms_ = false;
    Depth depth_ = Depth::f32;
    std::vector<Term> terms_;
    std::vector<Row> rows_;
};

void renumber(Mix& mix, std::span<const int> moved_to) {
    const auto move = [&](int& scalar) { scalar = scalar < 0 ? scalar : moved_to[scalar]; };
    for (Mix::Term& term : mix.terms) {
        move(term.floor);
        move(term.offset);
    }
    for (Mix::Sum& sum : mix.sums) {
        move(sum.start);
        std::ranges::for_each(sum.weights, move);
    }
}

}  // namespace

Mixes extract_mixes(ir::Program& program) {
    const int size = static_cast<int>(program.code.size());
    std::vector<bool> is_read(size);
    for (const ir::Store& store : program.stores) is_read[store.value] = true;
    std::vector<int> readers(size);
    for (const Instruction& instruction : program.code) {
        for (const int operand : instruction.in) {
            if (operand >= 0) ++readers[operand];
        }
    }
    Mixes found;
    for (int index = size; index-- > 0;) {
        Instruction& instruction = program.code[index];
        if (instruction.stage != ir::Stage::pixel) is_read[index] = true;
        if (!is_read[index]) continue;
        if (const auto mix = MixReader(program, readers).read(index, instruction.in)) found[index] = *mix;
        read_bytes_directly(program, readers, instruction);
        for (const int operand : instruction.in) {
            if (operand >= 0) is_read[operand] = true;
        }
    }

    std::vector<int> kept;
    for (int index = 0; index < size; ++index) {
        if (is_read[index]) kept.push_back(index);
    }
    const std::vector<int> moved_to = rearrange(program, kept);
    Mixes mixes;
    for (const auto& [last, mix] : found) renumber(mixes[moved_to[last]] = mix, moved_to);
    return mixes;
}

}  // namespace pixfuse::cpu
