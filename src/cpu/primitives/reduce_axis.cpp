#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/primitives/reduce_axis.cpp"
#include <hwy/foreach_target.h>

#include <pixfuse/integrals.hpp>

#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "cpu/loops/lanes-inl.hpp"
#include "cpu/primitives/primitives.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using detail::View;

/// Elements that are reduced side by side. Their running results stay in L1.
constexpr std::size_t strip_elements = 1024;

/// Each takes `rows` runs of `count` elements, `step` bytes apart, and gives one result per position.
using Reducer = void (*)(const std::byte* first, std::size_t step, std::int64_t rows, std::size_t count,
                         double* results);

template <class T, bool greatest>
void extremes_down(const std::byte* first, std::size_t step, std::int64_t rows, std::size_t count,
                   double* results) {
    const Tag<T> d;
    constexpr auto better = greatest ? greater<T> : lesser<T>;
    std::array<T, strip_elements> best;  // NOLINT(*-member-init)
    std::memcpy(best.data(), first, count * sizeof(T));
    for (std::int64_t y = 1; y < rows; ++y) {
        const auto* row = reinterpret_cast<const T*>(first + y * step);
        std::size_t i = 0;
        for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
            hn::StoreU(better(hn::LoadU(d, &best[i]), hn::LoadU(d, row + i)), d, &best[i]);
        for (; i < count; ++i) best[i] = hn::GetLane(better(hn::Set(d, best[i]), hn::Set(d, row[i])));
    }
    std::copy_n(best.begin(), count, results);
}

/// Sums in lanes for as many rows as those hold exactly, and then moves the sums on to wider totals.
template <class T, bool squares>
void sums_down(const std::byte* first, std::size_t step, std::int64_t rows, std::size_t count,
               double* results) {
    constexpr bool fits_lanes = !(std::is_same_v<T, std::int32_t> && squares);
    using Lane = std::conditional_t<fits_lanes, SumLane<T, squares>, long long>;
    constexpr std::int64_t batch = fits_lanes ? max_tile_pixels : 1;
    std::array<std::conditional_t<is_real<T>, double, ir::WideSum>, strip_elements> totals{};
    for (std::int64_t top = 0; top < rows; top += batch) {
        std::array<Lane, strip_elements> sums;  // NOLINT(*-member-init)
        std::fill_n(sums.begin(), count, 0);
        for (std::int64_t y = top; y < std::min(top + batch, rows); ++y) {
            add_row<T, Lane, squares>(reinterpret_cast<const T*>(first + y * step), sums.data(), count);
        }
        for (std::size_t i = 0; i < count; ++i)
            totals[i] += static_cast<std::conditional_t<is_real<T>, double, long long>>(sums[i]);
    }
    std::transform(totals.begin(), totals.begin() + count, results,
                   [](auto total) { return static_cast<double>(total); });
}

template <class T>
struct Reducers {
    static Reducer choose(Reduction reduction) {
        if (reduction == Reduction::min) return extremes_down<T, false>;
        if (reduction == Reduction::max) return extremes_down<T, true>;
        return reduction == Reduction::sqr_sum ? sums_down<T, true> : sums_down<T, false>;
    }
};

class AxisReduction {
public:
    explicit AxisReduction(const detail::PrimitiveCall& call)
        : source_(call.operand(0)),
          target_(call.result()),
          reduction_(call.variant.reduction()),
          channels_(source_.type.channels),
          reducer_(choose_for<Reducers>(source_.type.depth, reduction_)) {}

    void to_row() const {
        const std::size_t elements = source_.row_elements();
        // Narrower strips where there would be too few for the threads.
        const std::size_t strip = std::clamp(
            detail::round_up(elements / detail::thread_count(), loop_granule), loop_granule, strip_elements);
        const auto strips = static_cast<std::int64_t>(detail::divide_up(elements, strip));
        detail::parallel_for(strips, source_.bytes(), [&](std::int64_t first, std::int64_t last) {
            std::array<double, strip_elements> results{};
            for (std::size_t left = first * strip; left < last * strip; left += strip) {
                const std::size_t count = std::min(strip, elements - left);
                reducer_(source_.data + left * size_of(source_.type.depth), source_.step, source_.size.height,
                         count, results.data());
                for (std::size_t i = 0; i < count; ++i) write(0, left + i, results[i], source_.size.height);
            }
        });
    }

    void to_column() const {
        const bool selects = reduction_ == Reduction::min || reduction_ == Reduction::max;
        detail::parallel_for(source_.size.height, source_.bytes(),
                             [&](std::int64_t first, std::int64_t last) {
                                 selects ? select_in_rows(first, last) : sum_rows(first, last);
                             });
    }

private:
    void write(std::int64_t y, std::size_t index, double value, int reduced) const {
        detail::write_element(target_.row(y), static_cast<int>(index), target_.type.depth,
                              reduction_ == Reduction::mean ? value / reduced : value);
    }

    void sum_rows(std::int64_t first, std::int64_t last) const {
        const Accumulator add =
            reduction_loop(reduction_ == Reduction::sqr_sum ? Op::sqr_sum : Op::sum, source_.type.depth);
        const std::size_t width = source_.size.width;
        std::vector<Total> totals;
        for (std::int64_t y = first; y < last; ++y) {
            totals.assign(channels_, {});
            for (std::size_t x = 0; x < width; x += max_tile_pixels) {
                add({.in = {source_.row(y) + x * size_of(source_.type)},
                     .pixels = std::min(max_tile_pixels, width - x),
                     .in_channels = {source_.type.channels}},
                    0, 0, totals.data());
            }
            for (std::size_t c = 0; c < channels_; ++c)
                write(y, c, static_cast<double>(totals[c].exact) + totals[c].real, source_.size.width);
        }
    }

    /// Folds a row into a few short ones, reduces those like columns, and then the results by channel.
    void select_in_rows(std::int64_t first, std::int64_t last) const {
        const std::size_t pixel_bytes = size_of(source_.type);
        const std::size_t width = source_.size.width;
        const std::size_t fold = std::min({std::size_t{32}, strip_elements / channels_, width});
        const Reducer finish = Reducers<double>::choose(reduction_);
        std::vector<double> parts(2 * fold * channels_);
        std::vector<double> results(channels_);
        for (std::int64_t y = first; y < last; ++y) {
            reducer_(source_.row(y), fold * pixel_bytes, static_cast<std::int64_t>(width / fold),
                     fold * channels_, parts.data());
            reducer_(source_.row(y) + (width - width % fold) * pixel_bytes, 0, 1, width % fold * channels_,
                     &parts[fold * channels_]);
            finish(reinterpret_cast<const std::byte*>(parts.data()), channels_ * sizeof(double),
                   static_cast<std::int64_t>(fold + width % fold), channels_, results.data());
            for (std::size_t c = 0; c < channels_; ++c) write(y, c, results[c], 1);
        }
    }

    View source_;
    View target_;
    Reduction reduction_;
    std::size_t channels_;
    Reducer reducer_;
};

void run_reduce_axis(const detail::PrimitiveCall& call) {
    const AxisReduction reduction(call);
    call.op == Op::reduce_to_row ? reduction.to_row() : reduction.to_column();
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(run_reduce_axis);

void reduce_to_row(const detail::PrimitiveCall& call) {
    HWY_DYNAMIC_DISPATCH(run_reduce_axis)(call);
}

void reduce_to_column(const detail::PrimitiveCall& call) {
    HWY_DYNAMIC_DISPATCH(run_reduce_axis)(call);
}

}  // namespace pixfuse::cpu
#endif
