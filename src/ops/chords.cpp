#include "ops/chords.hpp"

#include <algorithm>
#include <vector>

#include "core/geometry.hpp"

// After Urbach and Wilkinson, "Efficient 2-D grayscale morphological transformations with arbitrary flat
// structuring elements", 2008. A table has the extremum of the run of some length from each pixel on. A few
// such runs cover a chord, as they may overlap.
namespace pixfuse::ops {
namespace {

struct Chord {
    Offset start;
    int length;
};

std::vector<Chord> chords_of(Cells cells, std::span<const double> shape) {
    std::vector<Chord> chords;
    for (int y = 0; y < cells.size.height; ++y) {
        const auto row = shape.subspan(static_cast<std::size_t>(y) * cells.size.width, cells.size.width);
        for (int x = 0; x < cells.size.width; ++x) {
            if (row[x] == 0) continue;
            if (x == 0 || row[x - 1] == 0) chords.push_back({{x - cells.left, y - cells.top}, 0});
            ++chords.back().length;
        }
    }
    return chords;
}

/// The lengths of the tables that save more reads than they cost, from 1 up. That one is the image itself.
std::vector<int> table_lengths(std::span<const Chord> chords) {
    constexpr int reads_for_a_pass = 12;
    constexpr int growth = 4;
    std::vector candidates{detail::divide_up(std::ranges::max(chords, {}, &Chord::length).length, 2)};
    while (candidates.back() > reads_for_a_pass)
        candidates.push_back(detail::divide_up(candidates.back(), growth));
    std::ranges::reverse(candidates);
    std::vector lengths{1};
    for (const int length : candidates) {
        int saved = 0;
        for (const Chord& chord : chords) {
            if (chord.length >= length)
                saved +=
                    detail::divide_up(chord.length, lengths.back()) - detail::divide_up(chord.length, length);
        }
        if (saved > reads_for_a_pass + detail::divide_up(length, lengths.back())) lengths.push_back(length);
    }
    return lengths;
}

struct RunTable {
    Expr image;
    int length;
    Offset origin;  ///< Where the source's first pixel lies in it.

    /// Lists the runs that cover a chord, which is no shorter than one.
    void cover(Chord chord, std::vector<Offset>& runs) const {
        for (int done = 0; done < chord.length; done += length) {
            runs.push_back(
                {origin.x + chord.start.x + std::min(done, chord.length - length), origin.y + chord.start.y});
        }
    }
};

}  // namespace

Expr fold_chords(Op op, const Expr& x, Cells cells, std::span<const double> shape,
                 const Surroundings& outside) {
    const std::vector<Chord> chords = chords_of(cells, shape);
    const std::vector<int> lengths =
        can_be_padded(x) && !x.size().empty() ? table_lengths(chords) : std::vector{1};
    // A table has every run that a result needs, and room around them for a GPU's widest accesses.
    constexpr int aligned_pixels = 16;
    const Offset origin{detail::round_up(cells.left, aligned_pixels) + aligned_pixels, cells.top};
    const int right = cells.size.width - cells.left + aligned_pixels;
    const Size padded{detail::round_up(origin.x + x.size().width + right, aligned_pixels),
                      x.size().height + cells.size.height - 1};
    RunTable table{x, 1, {0, 0}};
    Expr whole;
    for (std::size_t level = 0;; ++level) {
        const bool is_last = level + 1 == lengths.size();
        std::vector<Offset> runs;
        for (const Chord& chord : chords) {
            if (chord.length >= table.length && (is_last || chord.length < lengths[level + 1]))
                table.cover(chord, runs);
        }
        if (!runs.empty())
            whole = better_of(op, whole, fold_listed(op, table.image, runs, outside, x.size()));
        if (is_last) return whole;
        runs.clear();
        table.cover({{-origin.x, -origin.y}, lengths[level + 1]}, runs);
        table = {fold_listed(op, table.image, runs, outside, padded), lengths[level + 1], origin};
    }
}

}  // namespace pixfuse::ops
