#pragma once

#include <pixfuse/filters.hpp>

#include <algorithm>
#include <cmath>

#include "ops/windows.hpp"

// Chooses the nodes of a linear filter: a frame in a tile, a primitive, or passes of windows.
namespace pixfuse::ops {

using Weights = std::span<const double>;

void check_taps(std::string_view name, std::int64_t count);

/// The taps of one axis. Few take no allocation.
class AxisWeights {
public:
    AxisWeights(std::string_view name, std::int64_t count, double value = 0) : count_(count) {
        check_taps(name, count);
        few_.fill(value);
        if (count_ > few_.size()) many_.assign(count, value);
    }
    AxisWeights(std::string_view name, Weights given) : AxisWeights(name, std::ssize(given)) {
        std::ranges::copy(given, taps().begin());
    }

    std::span<double> taps() { return {many_.empty() ? few_.data() : many_.data(), count_}; }
    Weights taps() const { return {many_.empty() ? few_.data() : many_.data(), count_}; }
    AxisWeights& scale(double factor) {
        for (double& tap : taps()) tap *= factor;
        return *this;
    }

private:
    std::array<double, ir::Frame::max_side> few_{};
    std::vector<double> many_;
    std::size_t count_;
};

/// What becomes of a filter's sums.
struct Ending {
    Depth depth;
    double scale = 1;
    /// Unless 0, the scale is its inverse, and the quotient is wanted without that one's rounding.
    double count = 0;
};

/// One call's image and options, once checked. Its sums are in the working depth.
struct Filtering {
    Filtering(std::string_view operation, const Expr& image, const FilterOptions& options)
        : name(operation),
          x(image),
          result(result_depth(name, {x}, options.depth)),
          work(working_depth({x}, result)),
          outside(surroundings_of(name, x, options.border, options.vertical_border.value_or(options.border),
                                  options.border_value)),
          anchor_x(options.anchor_x),
          anchor_y(options.anchor_y) {}

    Cells cells_of(Size taps) const {
        check_taps(name, taps.width);
        check_taps(name, taps.height);
        return anchored(name, taps, anchor_x, anchor_y);
    }

    Expr separable(Weights across, Weights down, Ending ending) const;
    Expr separable_sum(Weights across, Weights down) const { return separable(across, down, {work}); }
    Expr box(Cells cells, Ending ending) const;
    Expr kernel_sum(const Matrix& kernel) const;

    Expr finish(const Expr& sum, double scale = 1) const { return ended(sum, {result, scale}); }

    std::string_view name;
    const Expr& x;
    Depth result;
    Depth work;
    Surroundings outside;
    int anchor_x;
    int anchor_y;
    bool guards = true;

private:
    /// Whether the `filter` node serves, which fuses with the work before it.
    bool fits_a_tile(Cells cells) const {
        const auto [size, left, top] = cells;
        return std::max({left, top, size.width - 1 - left, size.height - 1 - top}) <= ir::Frame::max_reach &&
               !outside.value.defined();
    }

    /// Whether rounding, or a NaN, can show in the result. Sums of whole numbers are exact.
    bool needs_guard(Weights weights) const {
        if (!guards) return false;
        const auto is_whole = [](double weight) { return weight == std::floor(weight); };
        return is_float(x.depth()) || (is_float(result) && !std::ranges::all_of(weights, is_whole));
    }

    Expr stored_image() const { return ir::convert(x, arithmetic_depth(x.depth())); }
    Expr ended(const Expr& sum, Ending ending) const;
    Expr tile_node(const Expr& pixels, Weights across, Weights down, int left, int top, bool guarded) const;
    bool crowds_a_tile(Size taps) const;
    bool fits_a_ring(Weights across, Weights down, bool guarded) const;
    Expr wide_filter(Cells cells, Weights across, Weights down, bool guarded, Ending ending) const;
    Expr sum_by_tiles(Cells cells, Weights across, Weights down, bool guarded) const;
    Expr sum_by_windows(Cells cells, Weights across, Weights down, bool guarded) const;
    bool is_wide_box(Cells cells) const;
    Expr wide_box(Cells cells, Depth depth, double scale) const;
};

}  // namespace pixfuse::ops
