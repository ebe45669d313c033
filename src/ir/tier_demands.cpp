#include "ir/tier_demands.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace pixfuse::ir {
namespace {

constexpr int fewest_looped_rows = 16;
/// More take long to compile, and outgrow the cache.
constexpr double ample_instructions = 2400;

// In instructions.
constexpr double cost_of_row = 16;
constexpr double cost_of_swath = 96;
constexpr double cost_of_shuffle = 3;
constexpr double cost_of_taps = 60;
constexpr double cost_of_barrier = 24;
constexpr double cost_of_skipped_word = 2;
/// For each byte, where a warp's accesses are not whole sectors.
constexpr double cost_of_poor_access = 4;

}  // namespace

double pixel_work(const Program& program) {
    double work = 0;
    for (const Instruction& i : program.code) {
        if (i.stage == Stage::before || i.has_frame()) continue;
        work += facts(i.op).effort * i.type.channels * (i.op == Op::splat ? 0 : 1.5);
    }
    return work;
}

TierDemands::TierDemands(const Program& tier, int turns)
    : takes_turns_(turns > 1), per_row_(pixel_work(tier)) {
    if (tier.resizes_tiles()) return;
    for (const Instruction& i : tier.code) {
        if (i.stage != Stage::pixel) continue;
        widest = std::max(widest, words_of(i.type));
        if (i.has_frame()) {
            add_frame(tier, i);
        } else if (i.op == Op::resize) {
            // Here each row works out its taps anew.
            const int taps = taps_of(i.variant.resize_form().down);
            always_held_ += taps * (words_of(i.type) + 1);
            per_row_ +=
                cost_of_taps + taps * taps * (pixel_work(tier.sources[i.source]) + 2 * i.type.channels);
        } else if (stored_operand(i.op) == 0) {
            always_held_ += 3 * words_of(i.type);
        }
        if (i.op == Op::load && i.map < 0 && i.view >= 0) accessed_.push_back(i.type);
    }
    for (const Store& store : tier.stores) {
        if (store.view >= 0 && tier.code[store.value].stage == Stage::pixel)
            accessed_.push_back(tier.code[store.value].type);
    }
    if (turns > 1) add_turns(tier, turns);
}

// Each turn has all channels go through the cache.
void TierDemands::add_turns(const Program& tier, int turns) {
    std::map<int, double> words_read;
    const auto note = [&](const Instruction& i) {
        if (i.stage == Stage::pixel && i.view >= 0)
            words_read[i.view] = words_of(i.op == Op::load ? i.type.depth : i.view_depth);
    };
    std::ranges::for_each(tier.code, note);
    for (const Program& source : tier.sources) source.for_each_instruction(note);
    for (const auto& [view, words] : words_read) per_source_row_ += cost_of_skipped_word * words * turns;
}

void TierDemands::add_frame(const Program& tier, const Instruction& i) {
    const Frame frame = i.variant.frame();
    const int channels = i.type.channels;
    const double words = words_of(i.type);
    const int cells = std::popcount(i.variant.window_form().cells);
    above_ = std::max(above_, frame.top);
    below_ = std::max(below_, frame.bottom());
    least_above_ = std::min(least_above_, i.op == Op::filter ? frame.top : 0);
    least_below_ = std::min(least_below_, i.op == Op::filter ? frame.bottom() : 0);
    if (i.op == Op::filter) {
        const bool stays_bytes = boxes_bytes(tier, i);
        per_source_row_ += (stays_bytes ? 0 : pixel_work(tier.sources[i.source])) + channels;
        const bool slides = i.variant.filter_form().counts;
        per_row_ += (slides ? 6 : frame.width + frame.height) * channels;
        shuffles_ += (frame.width - 1) * words;
        held_.push_back({stays_bytes ? words / 4 : words, frame.height});
        return;
    }
    whole_words.emplace_back(i.view_depth, channels);
    per_source_row_ += 2 * channels;
    if (i.op == Op::window_sum) {
        per_row_ += cells * channels;
        held_.push_back({words, frame.height});
    } else if (i.op == Op::window_median) {
        per_row_ += cells * (frame.width + 1) / 2.0 * std::max(words, channels / 2.0);
        always_held_ += cells * std::max(words, channels / 2.0);
    } else if (i.op == Op::neighbour) {
        always_held_ += words / 2;
    } else {
        per_row_ += (frame.width + frame.height) * std::max(words, channels / 2.0);
        held_.push_back({std::max(words, channels / 2.0), frame.height});
    }
}

// Source rows that count in every result of every filter are all treated alike.
Tiling::Tier TierDemands::tier_of(int halo, int rows) const {
    const int alike = least_above_ + least_below_ - rows;
    return {halo, rows, rows - least_above_, !held_.empty() && alike >= fewest_looped_rows ? alike : 0};
}

double TierDemands::registers(int pixels, int rows) const {
    double words = always_held_ + widest;
    for (const auto& [each, most_rows] : held_) words += each * std::min(rows, most_rows);
    return words * pixels;
}

double TierDemands::cost(int pixels, int rows, bool trades) const {
    const int source_rows = rows + above_ + below_;
    const double instructions = pixels * (per_source_row_ * source_rows + per_row_ * rows);
    const double registers = this->registers(pixels, rows);
    // The sums down the columns are about half of the work, and a loop has about a third of their code.
    const double code = instructions * (1 - tier_of(0, rows).looped_rows / (2.5 * source_rows));
    double poor_bytes = 0;
    for (const Type type : accessed_) {
        const auto bytes = static_cast<int>(size_of(type));
        const int piece = std::gcd(bytes * pixels, 32);
        poor_bytes += piece < 4 || piece > 16 ? bytes : 0;
        // In a row that is not aligned, each of these pixels is a read that takes a line for every two lanes.
        poor_bytes += pixels > 4 && bytes >= 8 ? 2 * bytes : 0;
    }
    const double crowding = std::max(registers / ample_registers, 1.0);
    return (instructions + cost_of_row * (source_rows + rows) / 2 + cost_of_swath +
            (cost_of_shuffle * shuffles_ + (trades ? cost_of_barrier : 0) +
             cost_of_poor_access * poor_bytes * pixels) *
                rows) *
           (1 + registers / ample_registers / 2) * crowding * crowding *
           std::max(code / ample_instructions / (takes_turns_ ? 1.5 : 1), 1.0);
}

}  // namespace pixfuse::ir
